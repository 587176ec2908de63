"""Pictures of the scene and of the --background, as rows x columns x (red, green, blue, alpha)."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from PIL import Image

from rselm.errors import InputError
from rselm.gis.grid import Grid, Window
from rselm.gis.output_grid import window_on
from rselm.labelling.pyramid import Pyramid, View
from rselm.report.colours import FALSE_COLOUR, TRUE_COLOUR, ColourBands, Stretch
from rselm.report.pictures import STRETCH_SIDE
from rselm.running.run import Run
from rselm.scenes.scene import CLOUD, VALID, Block

_PRESETS = {
    "True colour": TRUE_COLOUR,
    "False colour (infrared)": FALSE_COLOUR,
    "Short-wave infrared": ("swir1", "nir", "red"),
}
_CLOUD_COLOUR = (214, 219, 226, 255)
_STRIP_ROWS = 32  # A picture is made in strips that fit the CPU's cache.
_MESH = 8  # The background is reprojected exactly at the corners of this many squares a side.


class Imagery:
    def __init__(self, run: Run, pyramid: Pyramid, rgb: tuple[str, ...] | None) -> None:
        self._run, self.pyramid = run, pyramid
        self.default = ColourBands.of(pyramid.scene, rgb)
        self._courses = pyramid.scene.courses
        self._stretches: dict[tuple[int, ...], tuple[int, Stretch]] = {}

    def presets(self) -> list[dict[str, Any]]:
        """The usual combinations of bands that the scene has, with the default one first."""
        roles, default = [band.role for band in self.pyramid.scene.bands], self.default
        named = {
            tuple(map(roles.index, triple)): name
            for name, triple in _PRESETS.items()
            if {*triple} <= {*roles}
        }
        first = tuple(default.positions) if default.axes is None else ()
        title = "Bands " + ", ".join(str(at + 1) for at in first)
        title = "The image's own colours" if len(roles) == 3 and first == (0, 1, 2) else title
        named = {first: named.get(first, title if first else "Principal components")} | named
        return [{"name": name, "bands": bands} for bands, name in named.items()]

    def picture(
        self,
        view: View,
        seconds: float,
        bands: tuple[int, ...] = (),
        date: int = 0,
        is_local: bool = False,
    ) -> tuple[np.ndarray, int]:
        """A picture, and its missing tiles. If ``is_local``, the contrast suits this view alone."""
        block, missing = self.pyramid.read(view, seconds)
        colours, picture = self._colours(bands, date), np.zeros((*view.cells.shape, 4), "uint8")
        is_local = is_local or not self.pyramid.loaded_tiles  # Only overviews have been read.
        stretch = (
            Stretch.fitted(_sample(block, colours), colours.bands)
            if is_local
            else self._overall(bands)
        )

        def paint(top: int) -> None:
            rows = np.s_[top : top + _STRIP_ROWS]
            picture[rows, :, :3] = stretch.apply(colours.shown(block.values[:, rows]))
            picture[rows, :, 3] = (block.status[rows] == VALID) * np.uint8(255)
            picture[rows][block.status[rows] == CLOUD] = _CLOUD_COLOUR

        # If tiles are missing, the pool is still busy with them.
        list((map if missing else self._run.map)(paint, range(0, len(picture), _STRIP_ROWS)))
        return picture, missing

    def _colours(self, bands: tuple[int, ...], date: int) -> ColourBands:
        """The bands on this date. Further layers, such as elevation, have no date."""
        scene = self.pyramid.scene
        if not bands and self.default.axes is not None:
            return self.default
        on_date = {
            at: course[min(date, len(course) - 1)] for course in self._courses for at in course
        }
        positions = [on_date[at] for at in bands or self.default.positions]
        return replace(
            self.default,
            positions=positions,
            bands=[scene.bands[at] for at in positions],
            axes=None,
        )

    def _overall(self, bands: tuple[int, ...]) -> Stretch:
        """One stretch for all places and dates. It is fitted anew as more of the scene is read."""
        loaded, known = self.pyramid.loaded_tiles, self._stretches.get(bands)
        if not known or loaded > 1.25 * known[0]:
            dates = range(max(len(self.pyramid.scene.dates), 1))
            by_date = [self._colours(bands, date) for date in dates]
            samples = sorted((_sample(self.pyramid.loaded(), it) for it in by_date), key=np.mean)
            # Cloudy dates would make all the others dark, so only the darker half counts.
            sample = np.hstack(samples[: (len(samples) + 1) // 2])
            known = self._stretches[bands] = loaded, Stretch.fitted(sample, by_date[0].bands)
        return known[1]


def _sample(block: Block, colours: ColourBands) -> np.ndarray:
    """What some valid pixels show as red, green and blue."""
    down, across = np.nonzero(block.status == VALID)
    step = len(down) // STRETCH_SIDE**2 + 1
    sample = colours.shown(block.values[:, down[::step], across[::step]])
    return sample if sample.size else np.zeros((3, 1))


class Background:
    """A sharper image on any grid. It is only looked at, and never trains."""

    def __init__(self, imagery: Imagery, grid: Grid) -> None:
        self._imagery, self._grid, self._own = imagery, grid, imagery.pyramid.scene.grid
        name = imagery.pyramid.scene.name
        if bool(grid.crs) != bool(self._own.crs):
            raise InputError(f"Only one of {name} and the scene has a CRS. Give the other one too.")
        if not window_on(grid, self._own).overlap(grid.window).size:
            raise InputError(f"{name} misses the scene. Check --background, and the CRS of each.")

    def picture(self, cells: Window, step: float, seconds: float) -> tuple[np.ndarray, int]:
        """``step`` is the size of a cell in the scene's pixels. It can be a fraction."""
        height, width = cells.shape
        rows, columns = (np.unique(np.linspace(0, n, _MESH + 1).astype(int)) for n in cells.shape)
        lattice = np.stack(np.meshgrid(columns + cells.left, rows + cells.top), axis=-1) * step
        corners = self._own.pixels_under(self._grid, lattice.reshape(-1, 2))
        corners = np.nan_to_num(corners, posinf=0, neginf=0).reshape(lattice.shape)
        window = Window.around([*corners.min(axis=(0, 1)), *corners.max(axis=(0, 1))])
        most = min(2 * cells.size, self._imagery.pyramid.most_cells) * self._share_seen(window)
        views = (View.of(window.overlap(self._own.window), 2**power) for power in range(40))
        view = next(view for view in views if view.cells.size <= max(most, 1))
        if not view.cells.size:
            return np.zeros((height, width, 4), "uint8"), 0
        source, missing = self._imagery.picture(view, seconds)
        corners = corners / view.step - (view.cells.left, view.cells.top)
        mesh = [
            (
                (columns[x], rows[y], columns[x + 1], rows[y + 1]),
                corners[[y, y + 1, y + 1, y], [x, x, x + 1, x + 1]].ravel().tolist(),
            )
            for y, x in product(range(len(rows) - 1), range(len(columns) - 1))
        ]
        warped = Image.fromarray(source).transform((width, height), Image.Transform.MESH, mesh)
        return np.asarray(warped), missing

    def _share_seen(self, window: Window) -> float:
        return window.overlap(self._own.window).size / max(window.size, 1)
