"""The rasters of one mapping run, and what a target adds to them and to the report."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from rselm.map_files.beside import run_tags
from rselm.map_files.writer import RasterWriter
from rselm.mapping.streaming import Sink
from rselm.model.target import Target
from rselm.outputs.destinations import Destination
from rselm.outputs.files import Stage
from rselm.report.pictures import Pictures
from rselm.results import SceneSummary
from rselm.running.run import Run

Writer = TypeVar("Writer", bound=RasterWriter)


class OutputRasters(ExitStack):
    """It closes the writers at the end of its ``with`` block."""

    def __init__(self, run: Run, destination: Destination, stage: Stage) -> None:
        super().__init__()
        self.run, self.named, self.stage = run, destination.named, stage
        self._writers: list[RasterWriter] = []

    def add(self, writer: Writer) -> Writer:
        self._writers.append(self.enter_context(writer))
        return writer

    @contextmanager
    def finishing(self, totals: object, tags: Mapping[str, str]) -> Iterator[None]:
        """Build the overviews while the block runs. ``tags`` go into every raster.

        Every raster is tagged with a hash of the map's totals. A later command can then tell
        whether the rasters beside a map came from the same run.
        """
        for writer in self._writers:
            writer.add_tags(run_tags(totals) | dict(tags))
        futures = [self.run.pool.submit(writer.finish) for writer in self._writers]
        self.callback(wait, futures)  # No file may be closed while a thread works on it.
        yield
        for future in futures:
            future.result()


class TargetMaps(ABC):
    """The maps of one kind of target. It opens its rasters, and its sinks then fill them."""

    sinks: list[Sink]
    keeps_scores = False  # Whether a sink needs the main method's scores at every pixel.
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
