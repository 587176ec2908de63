"""What the page can see of a scene. It needs no vector library, so it is ready at once."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.gis.grid import Window
from rselm.labelling.imagery import Background, Imagery
from rselm.labelling.pyramid import MOST_CELLS, Pyramid, View
from rselm.labelling.requests import Picture, Place
from rselm.options import commands
from rselm.options.scenes import SceneOptions
from rselm.report.figures.ground import Ground
from rselm.report.file_names import scene_title
from rselm.running.run import Run
from rselm.scenes.open_scene import open_scene
from rselm.scenes.scene import STATUSES, VALID

# A scene of up to this many decoded bytes is first shown whole, and a larger one at its middle.
WHOLE_AT_START = 160 << 20
FIRST_VIEW_SECONDS = 2


class Viewing:
    def __init__(self, run: Run, options: commands.Label) -> None:
        # No raster is skipped in the scene's folder, since classify will not skip it later either.
        self.scene = scene = open_scene(options.scene, options, run.remarks)
        given, files = options.labels, (Path(file).resolve() for file in scene.files)
        if isinstance(given, str | os.PathLike) and Path(given).resolve() in files:
            raise InputError(
                f"{given} is also one of the scene's files. Move it to another folder."
            )
        self.pyramid = Pyramid(run, scene)
        self._imagery, self._background = Imagery(run, self.pyramid, options.rgb), None
        if options.background:
            sharper = Pyramid(run, open_scene(options.background, SceneOptions(), Remarks()))
            self._background = Background(Imagery(run, sharper, None), scene.grid)

    def read_first_view(self) -> None:
        """Decode what the page will ask for first, while the browser starts."""
        extent = self.scene.extent
        middle = Window.around(
            [(extent.left + extent.right) / 2, (extent.top + extent.bottom) / 2] * 2
        )
        first = self.pyramid.whole(self.pyramid.most_cells)
        if self.pyramid.size > WHOLE_AT_START:
            first = View(middle.grown(min(512, math.isqrt(self.pyramid.most_cells) // 2)), 1)
        self.pyramid.read(first, FIRST_VIEW_SECONDS)

    def about(self) -> dict[str, Any]:
        scene, grid = self.scene, self.scene.grid
        ground, (across, down) = Ground.of(grid), grid.pixel_size
        return {
            "name": scene_title(scene.name),
            "extent": scene.extent,
            "startsWhole": self.pyramid.size <= WHOLE_AT_START,
            "flips": grid.flips,
            "aspect": ground.aspect * down / across,
            "metres": ground.metres_per_x and ground.metres_per_x * across,
            "bands": [{"position": at, "name": self._band_name(at)} for at, *_ in scene.courses],
            "dates": scene.dates,
            "presets": self._imagery.presets(),
            "unmaskedDates": sum(not source.clouds_checked for source in scene.sources),
            "hasBackground": self._background is not None,
            "mostCells": self.pyramid.most_cells,
        }

    def view(self, asked: Picture) -> View:
        cells = Window(*asked.cells)
        if not 0 < cells.size <= self.pyramid.most_cells or asked.level < 0:
            raise InputError("That view is too large or too small.")
        return View(cells, 2**asked.level)

    def scene_picture(self, asked: Picture) -> tuple[np.ndarray, int]:
        has_bands = len(asked.bands) in (0, 3) and max(asked.bands, default=0) < len(
            self.scene.bands
        )
        if not has_bands or asked.date >= max(len(self.scene.dates), 1):
            raise InputError("The scene has no such band or date.")
        shown = asked.bands, asked.date, asked.is_local
        return self._imagery.picture(self.view(asked), asked.seconds, *shown)

    def background_picture(self, asked: Picture) -> tuple[np.ndarray, int]:
        if not self._background or not 0 < (cells := Window(*asked.cells)).size <= MOST_CELLS:
            raise InputError("There is no such view of a background.")
        return self._background.picture(cells, 2.0**asked.level, asked.seconds)

    def pixel(self, place: Place) -> dict[str, Any]:
        """A pixel's coordinates, and each band's values on all dates, in their own units."""
        scene, grid, window = self.scene, self.scene.grid, Window.around([*place, *place])
        stored, status, _ = self.pyramid.read_here(window)
        values = [
            value * (band.gain or 1) + band.offset
            for value, band in zip(stored.ravel().tolist(), scene.bands, strict=True)
        ]
        courses = [(course[0], [values[at] for at in course]) for course in scene.courses]
        centre = np.array([[window.left, window.top]]) + 0.5
        return {
            "status": "" if status.item() == VALID else STATUSES[status.item()],
            "coordinates": grid.to_world(centre)[0].tolist(),
            "crs": grid.crs_name,
            "degrees": grid.in_degrees(centre),
            "bands": [{"name": self._band_name(at), "values": course} for at, course in courses]
            * (status.item() == VALID),
        }

    def _band_name(self, position: int) -> str:
        """The name of a band without its date."""
        band, dates = self.scene.bands[position], self.scene.dates
        return replace(band, name=band.name.removeprefix(f"{dates[0]} " if dates else "")).label
