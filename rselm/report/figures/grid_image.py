"""Draw a map's pixels, whichever way its grid is turned, without blending their colours."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.transforms import Affine2D, Bbox
from PIL import Image

from rselm.gis.grid import Grid
from rselm.report.figures.sheet import MOST_PIXELS, Sheet


def pixels_needed(sheet: Sheet, grid: Grid) -> tuple[int, int]:
    """How many dots the grid's height and width have in the figure."""
    corners = grid.to_world(np.array([[0, 0], [0, grid.height], [grid.width, 0]]))
    origin, *ends = sheet.ax.transData.transform(corners) * max(sheet.dpi / sheet.figure.dpi, 1)
    rows, columns = (min(math.ceil(math.dist(origin, end)), MOST_PIXELS) for end in ends)
    return max(rows, 1), max(columns, 1)


def draw_pixels(sheet: Sheet, grid: Grid, colours: np.ndarray) -> None:
    """Draw an RGBA image over the whole grid. The image can have any resolution."""
    sheet.ax.add_image(_GridImage(sheet.ax, grid, colours))


class _GridImage(AxesImage):
    """An image that Pillow resamples, since matplotlib's floats take gigabytes for a poster."""

    def __init__(self, ax: Axes, grid: Grid, colours: np.ndarray) -> None:
        left, bottom, right, top = grid.bounds
        super().__init__(ax, interpolation="nearest", extent=(left, right, bottom, top))
        self.set_data(colours)
        self.set_clip_path(ax.patch)
        self._ax = ax
        cell = Affine2D().scale(grid.width / colours.shape[1], grid.height / colours.shape[0])
        self._to_world = cell + Affine2D(np.reshape(grid.transform, (3, 3)))

    def make_image(self, renderer: Any, magnification: float = 1, unsampled: bool = False) -> Any:
        """The visible part in the output's dots, from the bottom up, and where it starts."""
        box = self.get_window_extent(renderer)
        visible = Bbox.intersection(box, self._ax.bbox)
        if visible is None:
            return None, 0, 0, None
        left, bottom, right, top = (round(edge * magnification) for edge in visible.extents)
        to_dots = Affine2D().scale(magnification).translate(-left, -bottom)
        to_cells = (self._to_world + self._ax.transData + to_dots).get_affine().inverted()
        dots = Image.fromarray(np.asarray(self.get_array())).transform(
            (max(right - left, 1), max(top - bottom, 1)),
            Image.Transform.AFFINE,
            to_cells.get_matrix()[:2].ravel().tolist(),
            Image.Resampling.NEAREST,
        )
        return np.array(dots), left / magnification, bottom / magnification, None
