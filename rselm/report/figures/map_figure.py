"""Lay out a map for print: its frame, its pixels, its key, its borders and the rest of its page."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.image import AxesImage
from matplotlib.offsetbox import AnchoredOffsetbox, HPacker, TextArea, VPacker
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D, Bbox, offset_copy
from PIL import Image

from rselm.gis.grid import Grid
from rselm.report.figures.ground import Ground
from rselm.report.figures.map_marks import TEXT_SCALE, add_coordinates, north_arrow, scale_bar
from rselm.report.figures.sheet import MOST_PIXELS, Sheet

TALLEST = 1.15  # The frame's greatest height, as a share of the page's width.
FLAT = 0.6  # A map with less height for its width has its legend below it.
BESIDE = 0.33  # The share of the page's width that a legend can take from the map.
MOST_NAMES = 500  # No page has room for the names of more zones.
_PLURALS = {"foot": "feet", "us survey foot": "US survey feet"}


class Key(Protocol):
    """What explains a map's colours."""

    @property
    def has_nodata(self) -> bool: ...

    @property
    def nodata_style(self) -> dict[str, Any]: ...

    def draw(self, sheet: Sheet, columns: int, **place: Any) -> Artist: ...


def draw_frame(sheet: Sheet, grid: Grid, ground: Ground, key: Key, title: str | None) -> None:
    """Draw all but the map's pixels, since the layout decides how many of them are needed."""
    ax, (left, bottom, right, top) = sheet.ax, grid.bounds
    # A plain image counts its rows from the top.
    ax.set(xlim=(left, right), ylim=(top, bottom) if grid.transform.is_identity else (bottom, top))
    ax.set_aspect(ground.aspect)
    add_coordinates(sheet, ground)
    if key.has_nodata and "hatch" in key.nodata_style:
        size = right - left, top - bottom
        ax.add_patch(Rectangle((left, bottom), *size, linewidth=0, zorder=-1, **key.nodata_style))
    if sheet.page_width:
        _lay_out_page(sheet, ground, key, title, (top - bottom) * ground.aspect / (right - left))
    else:
        _lay_out_axes(sheet, ground, key, title)


def _lay_out_page(sheet: Sheet, ground: Ground, key: Key, title: str | None, shape: float) -> None:
    """Lay out a page, with only the map in the frame. ``shape`` is its height over its width."""
    size = sheet.lettering.size
    room = sheet.room - 2 * size  # The rest is for the coordinates and the ticks.
    width = min(room, TALLEST * sheet.room / shape)
    beside = _legend_beside(sheet, key, room, width, shape) if shape >= FLAT else None
    if not beside:  # A long legend takes height from the map, so that both fit a sheet of paper.
        taken = _legend_below(sheet, key, room, _at(sheet, (0, 0), 0, 0))
        width = min(width, max(TALLEST * sheet.room - taken, FLAT * room) / shape)
    width = beside or width
    sheet.resize(width, width * shape)
    sheet.add_title(title, min(room, width + 0.5 * room), loc="left")

    lines: list[Artist] = []
    if ground.metres_per_x:
        lines.append(scale_bar(sheet, ground.metres_per_x, max(0.35 * width, 11 * size)))
    if caption := _caption(sheet, ground, room - 5 * size):
        lines.append(TextArea(caption, textprops=sheet.lettering.style(TEXT_SCALE * size)))
    drop = 2.4 * size
    if lines:
        parts: list[Artist] = [VPacker(children=lines, align="left", sep=0.55 * size, pad=0)]
        if ground.north is not None:
            parts.insert(0, north_arrow(sheet, ground.north))
        row = HPacker(children=parts, align="top", sep=1.4 * size, pad=0)
        footer = AnchoredOffsetbox(
            child=row, pad=0, borderpad=0, frameon=False, **_at(sheet, (0, 0), 0, -drop)
        )
        sheet.ax.add_artist(footer).set_clip_on(False)
        drop += sheet.size_of(footer.get_window_extent())[1] + 1.3 * size
    if not beside:
        _legend_below(sheet, key, room, _at(sheet, (0, 0), 0, -drop))


def _legend_beside(sheet: Sheet, key: Key, room: float, width: float, shape: float) -> float | None:
    """Draw the legend to the right of the map. Return the map's width, or None if it won't fit."""
    gap = 1.5 * sheet.lettering.size
    for columns in (1, 2):
        legend = key.draw(sheet, columns, **_at(sheet, (1, 1), gap, 0))
        wide, high = sheet.size_of(legend.get_window_extent())
        rest = min(width, room - gap - wide)
        if rest >= min(width, (1 - BESIDE) * room) and high <= rest * shape:
            return rest
    return None


def _legend_below(sheet: Sheet, key: Key, room: float, place: dict[str, Any]) -> float:
    """Draw the legend in as many columns as fit, and return its height."""
    for columns in range(8, 0, -1):
        wide, high = sheet.size_of(key.draw(sheet, columns, **place).get_window_extent())
        if wide <= room:
            break
    return high


def _lay_out_axes(sheet: Sheet, ground: Ground, key: Key, title: str | None) -> None:
    """Lay out the caller's axes, with the scale bar and the north arrow inside the frame."""
    ax, size = sheet.ax, sheet.lettering.size
    ax.apply_aspect()
    room = max(sheet.room, 15 * size)
    sheet.add_title(title, room)
    ax.set_xlabel(_caption(sheet, ground, room), **sheet.lettering.style(TEXT_SCALE * size))
    marks: dict[str, Any] = {}
    if ground.metres_per_x:
        marks["lower left"] = scale_bar(sheet, ground.metres_per_x, 0.35 * sheet.room)
    if ground.north is not None:
        marks["upper right"] = north_arrow(sheet, ground.north)
    for corner, mark in marks.items():
        box = AnchoredOffsetbox(corner, child=mark, pad=0.4, prop={"size": size})  # type: ignore
        box.patch.set(facecolor="white", alpha=0.85, linewidth=0)
        ax.add_artist(box)
    for columns in (1, 2, 3):
        legend = key.draw(sheet, columns, **_at(sheet, (1, 1), 1.2 * size, 0))
        if (
            legend.get_window_extent().height
            <= ax.get_position(True).height * ax.figure.bbox.height
        ):
            break


def _at(sheet: Sheet, corner: tuple[int, int], right: float, up: float) -> dict[str, Any]:
    """Place a box's top left corner so many points from a corner of the frame."""
    moved = offset_copy(sheet.ax.transAxes, sheet.figure, right, up, units="points")
    return {"loc": "upper left", "bbox_to_anchor": corner, "bbox_transform": moved}


def _caption(sheet: Sheet, ground: Ground, width: float) -> str:
    if not ground.crs_name or not ground.unit:
        return ""
    text = f"{ground.crs_name}, in {_PLURALS.get(ground.unit, ground.unit + 's')}."
    if not ground.is_even:
        text += " Scale and north hold at the centre."
    return sheet.lettering.wrapped(text, width, 6, TEXT_SCALE * sheet.lettering.size)


def draw_borders(sheet: Sheet, lines: list[np.ndarray]) -> None:
    """Draw lines given in the map's coordinates, edged in white to show on dark classes."""
    width = sheet.lettering.size / 12
    for colour, scale in (("white", 2.4), ("black", 1)):
        borders = LineCollection(lines, colors=colour, linewidths=scale * width, capstyle="round")
        sheet.ax.add_collection(borders, autolim=False)


def draw_names(sheet: Sheet, names: Sequence[tuple[str, np.ndarray]]) -> list[str]:
    """Write names at their places. Return those left out because they would cover another."""
    lettering, taken, crowded = sheet.lettering, list[Bbox](), []
    halo = [withStroke(linewidth=lettering.size / 3.5, foreground="white")]
    style = lettering.style(ha="center", va="center", path_effects=halo, clip_on=True, zorder=4)
    sheet.ax.apply_aspect()
    for name, (x, y) in names[:MOST_NAMES]:
        text = sheet.ax.text(x, y, lettering.wrapped(name, 12 * lettering.size, 2), **style)
        if (box := text.get_window_extent()).count_overlaps(taken):
            text.remove()
            crowded.append(name)
        else:
            taken.append(box)
    return crowded + [name for name, _ in names[MOST_NAMES:]]


def pixels_needed(sheet: Sheet, grid: Grid) -> tuple[int, int]:
    """How many dots the grid's height and width have in the figure."""
    corners = grid.to_world(np.array([[0, 0], [0, grid.height], [grid.width, 0]]))
    origin, *ends = sheet.ax.transData.transform(corners) * max(sheet.dpi / sheet.figure.dpi, 1)
    rows, columns = (min(math.ceil(math.dist(origin, end)), MOST_PIXELS) for end in ends)
    return max(rows, 1), max(columns, 1)


def draw_pixels(sheet: Sheet, grid: Grid, colours: np.ndarray) -> None:
    """Draw an RGBA image of any resolution over the grid, without blending its colours."""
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
