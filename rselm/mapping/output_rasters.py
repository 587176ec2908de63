"""The rasters of one mapping run, as single files or as tiles, and what a target adds to them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rselm.gis.fingerprint import fingerprint
from rselm.gis.grid import Window
from rselm.map_files.beside import run_tags
from rselm.map_files.index_writer import write_index
from rselm.map_files.styles import style_files
from rselm.map_files.writer import OpenWriter, RasterWriter
from rselm.mapping.sinks.rasters import RasterSink
from rselm.mapping.streaming import Sink, WindowData, WindowSource, extractors_of, stream
from rselm.mapping.tiles import TiledRaster, TileWork, stream_tiles
from rselm.model.target import Target
from rselm.outputs.destinations import Destination
from rselm.outputs.files import Stage
from rselm.outputs.tile_folder import folder_for, is_index
from rselm.report.pictures import Pictures
from rselm.results import SceneSummary
from rselm.running.run import Run
from rselm.scenes.scene import Scene

Extract = Callable[[WindowData], np.ndarray]


class OutputRasters(ExitStack, ABC):
    """It closes its files at the end of its ``with`` block."""

    def __init__(
        self, run: Run, scene: Scene, destination: Destination, stage: Stage, overwrite: bool
    ) -> None:
        super().__init__()
        self.named, self.stage = destination.named, stage
        self._run, self._scene, self._destination = run, scene, destination
        self._overwrite = overwrite
        self.tags: dict[Path, dict[str, str]] = {}  # Further metadata of each raster.

    @staticmethod
    def of(
        run: Run, scene: Scene, destination: Destination, stage: Stage, overwrite: bool
    ) -> "OutputRasters":
        kind = _Tiles if is_index(destination.main) else _SingleFiles
        return kind(run, scene, destination, stage, overwrite)

    @abstractmethod
    def add(self, path: Path, open_writer: OpenWriter, extract: Extract) -> None:
        """Add a raster. ``extract`` takes its bands from a window, and must be picklable."""

    @abstractmethod
    def fill(
        self,
        run: Run,
        source: WindowSource,
        sinks: Sequence[Sink],
        step: str,
        scheduler: str | None,
    ) -> None:
        """Write all the rasters, and pass the same windows to further ``sinks``."""

    @contextmanager
    def finishing(self, totals: object = None, tags: Mapping[str, str] = {}) -> Iterator[None]:
        """Finish the rasters while the block runs. ``tags`` go into every raster.

        Every raster is tagged with a hash of the map's ``totals``. A later command can then tell
        whether the rasters beside a map came from the same run.
        """
        shared = (run_tags(totals) if totals else {}) | dict(tags)
        futures = [
            self._run.pool.submit(self._finish, path, shared | own)
            for path, own in self.tags.items()
        ]
        self.callback(wait, futures)  # No file may be closed while a thread works on it.
        yield
        for future in futures:
            future.result()

    @abstractmethod
    def _finish(self, path: Path, tags: Mapping[str, str]) -> None: ...


class _SingleFiles(OutputRasters):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._sinks: dict[Path, RasterSink] = {}

    def add(self, path: Path, open_writer: OpenWriter, extract: Extract) -> None:
        writer: RasterWriter = open_writer(
            self.stage(path), self._scene.grid, threads=self._run.threads
        )
        self._sinks[path], self.tags[path] = RasterSink(self.enter_context(writer), extract), {}

    def fill(
        self,
        run: Run,
        source: WindowSource,
        sinks: Sequence[Sink],
        step: str,
        scheduler: str | None,
    ) -> None:
        stream(run, source, [*sinks, *self._sinks.values()], step, scheduler)

    def _finish(self, path: Path, tags: Mapping[str, str]) -> None:
        self._sinks[path].writer.add_tags(tags)
        self._sinks[path].writer.finish()


class _Tiles(OutputRasters):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._rasters: dict[Path, TiledRaster] = {}
        self._tiles: dict[str, Window] = {}  # By their paths from the index, without an ending.

    def add(self, path: Path, open_writer: OpenWriter, extract: Extract) -> None:
        ending = path.stem.removeprefix(self._destination.main.stem) + ".tif"
        self._rasters[path], self.tags[path] = TiledRaster(ending, open_writer, extract), {}

    def fill(
        self,
        run: Run,
        source: WindowSource,
        sinks: Sequence[Sink],
        step: str,
        scheduler: str | None,
    ) -> None:
        work = TileWork(source, self._scene.grid, [*self._rasters.values()], extractors_of(sinks))
        groups = self._scene.combined.scenes_in(work.grid.window) if self._scene.combined else []
        by_tile = {file for group in groups for scene in group for file in scene.files}
        files = (file for file in self._scene.files if file not in by_tile)
        folder = folder_for(self._destination.main, fingerprint(work, files), self._overwrite)
        tiles = stream_tiles(run, work, folder, sinks, step, scheduler)
        self._tiles = {f"{folder.relative_path}/{name}": window for name, window in tiles.items()}

    def _finish(self, path: Path, tags: Mapping[str, str]) -> None:
        tiles = {name + self._rasters[path].ending: at for name, at in self._tiles.items()}
        sidecar = style_files(path)[1]
        names = self.stage(sidecar) if sidecar in self._destination.outputs.files else None
        write_index(self.stage(path), self._scene.grid, tiles, path.parent, tags, names)


class TargetMaps(ABC):
    """The maps of one kind of target. It adds its rasters, and its sinks keep their totals."""

    sinks: list[Sink]
    keeps_scores = False  # Whether a raster needs the main method's scores at every pixel.
    target: Target  # After `finish`, it also holds what the map showed.

    @abstractmethod
    def finish(self, scene: SceneSummary) -> object:
        """After the last window, write the styles. Returns the totals of the main map."""

    @abstractmethod
    def pictured(self, pictures: Pictures) -> Pictures:
        """The scene's pictures, with those of the maps."""

    @abstractmethod
    def added_to(self, findings: dict[str, Any]) -> dict[str, Any]:
        """The fields of a result, with the areas or totals of the maps."""
