"""The rasters of one mapping run, of classes or of values: fill them, tag them and finish them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from rselm.gis.grid import Grid
from rselm.mapping.sinks.rasters import UnfamiliarFile
from rselm.mapping.sources import WithUnfamiliar
from rselm.mapping.streaming import Sink, WindowSource, stream
from rselm.maps.beside import FAMILIARITY, run_tags
from rselm.maps.styles import write_styles
from rselm.maps.writer import MapWriter, RasterWriter
from rselm.model.novelty import Novelty
from rselm.running.destinations import Destination
from rselm.running.outputs import Stage
from rselm.running.run import Run

Writer = TypeVar("Writer", bound=RasterWriter)


class OutputRasters(ExitStack):
    """It closes the writers at the end of its ``with`` block."""

    def __init__(self, run: Run, grid: Grid, destination: Destination, stage: Stage) -> None:
        super().__init__()
        self._run, self._grid, self._named, self._stage = run, grid, destination.named, stage
        self._writers: list[RasterWriter] = []

    def add(self, writer: Writer) -> Writer:
        self._writers.append(self.enter_context(writer))
        return writer

    def fill(
        self, source: WindowSource, sinks: Sequence[Sink], novelty: Novelty, scheduler: str | None
    ) -> None:
        """Map every window. This also writes the raster of --unfamiliar."""
        if self._named.keys() & {"interval", "unfamiliar"}:
            source = WithUnfamiliar(source, novelty)
        if not (path := self._named.get("unfamiliar")):
            stream(self._run, source, sinks, "Mapping", scheduler)
            return
        writer = MapWriter(self._stage(path), self._grid, FAMILIARITY, self._run.threads)
        places = UnfamiliarFile(self.add(writer))
        stream(self._run, source, [*sinks, places], "Mapping", scheduler)
        write_styles(path, self._stage, FAMILIARITY, places.pixels.tolist())

    @contextmanager
    def finishing(self, totals: object) -> Iterator[None]:
        """Build the overviews while the block runs. The map's totals mark them as of one run."""
        for writer in self._writers:
            writer.add_tags(run_tags(totals))
        futures = [self._run.pool.submit(writer.finish) for writer in self._writers]
        self.callback(wait, futures)  # No file may be closed while a thread works on it.
        yield
        for future in futures:
            future.result()
