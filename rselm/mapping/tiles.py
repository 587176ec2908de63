"""Stream a source tile by tile. Whoever maps a tile writes it, and returns only its totals."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from rselm.base.messages import counted
from rselm.gis.grid import Grid, Window
from rselm.gis.reading import Rasters
from rselm.map_files.writer import OpenWriter, RasterWriter
from rselm.mapping.streaming import Extractor, Sink, WindowData, WindowSource, open_worker
from rselm.outputs.replacing import write_error
from rselm.outputs.tile_folder import TileFolder, TileRecord
from rselm.running.run import Run

# A tile's side, and the longest side of a grid that gets it. Large tiles decode fewer pixels twice
# at their edges, and small ones let several workers share a small map.
SIDES, LARGEST_SIDE = ((1024, 4096), (2048, 16384)), 4096


class TiledRaster(NamedTuple):
    ending: str  # Of its tiles' names, such as ".confidence.tif".
    open_writer: OpenWriter
    extract: Callable[[WindowData], np.ndarray]


@dataclass(frozen=True)
class TileWork:
    """All that decides the tiles. A worker gets it once."""

    source: WindowSource
    grid: Grid
    rasters: Sequence[TiledRaster]
    extractors: Sequence[Extractor]

    def name(self, tile: Window) -> str:
        """The tile's row and column."""
        side = tile_side(self.grid)
        return f"{tile.top // side:03}-{tile.left // side:03}"


def tile_side(grid: Grid) -> int:
    return next((side for side, most in SIDES if max(grid.window.shape) <= most), LARGEST_SIDE)


def stream_tiles(
    run: Run,
    work: TileWork,
    folder: TileFolder,
    sinks: Sequence[Sink],
    step: str,
    scheduler: str | None,
) -> dict[str, Window]:
    """Write the tiles that the folder lacks. Return those that have valid pixels, by name."""
    tiles = work.grid.window.split((tile_side(work.grid),) * 2)
    if scheduler:
        from rselm.running.cluster import map_shared

        outcomes = map_shared(scheduler, _tile_on_worker, tiles, (work, folder), str(folder.path))
    else:
        outcomes = (_tile(work, folder, tile, run.rasters, run.map, run.threads) for tile in tiles)
    written, kept = {}, 0
    with closing(outcomes):
        for tile, (record, is_kept) in zip(run.track(tiles, step), outcomes, strict=True):
            for window, parts in msgspec.msgpack.decode(record.totals, ext_hook=_array):
                for sink, part in zip(sinks, parts, strict=True):
                    if part is not None:
                        sink.add(Window(*window), part)
            if record.checksums:
                written[work.name(tile)] = tile
                kept += is_kept
    if kept:
        run.remarks.note(
            f"Kept {counted(kept, 'tile')} of {len(written):,} from an earlier run with the same "
            "inputs and options."
        )
    return written


def _tile_on_worker(
    tile: Window, shared: tuple[TileWork, TileFolder], rasters: Rasters
) -> tuple[TileRecord, bool]:
    return _tile(*shared, tile, rasters, map, 1)


def _tile(
    work: TileWork,
    folder: TileFolder,
    tile: Window,
    rasters: Rasters,
    each: Callable[[Callable[[Window], Any], Iterable[Window]], Iterator[Any]],
    threads: int,
) -> tuple[TileRecord, bool]:
    """A tile's record, and whether an earlier run had finished it. ``each`` maps its windows."""
    name, source = work.name(tile), work.source.within(tile)
    extractors = [(raster.extract, False) for raster in work.rasters] + [*work.extractors]
    try:
        if record := folder.finished(name, sources := source.sources_hash()):
            return record, True
        with folder.drafting() as draft, ExitStack() as stack:
            writers, totals, windows = dict[str, RasterWriter](), [], source.windows
            outcomes = each(open_worker(source, extractors, rasters), windows)
            for window, parts in zip(windows, outcomes, strict=True):
                inside = window.overlap(tile)
                for at, (ending, open_writer, _) in enumerate(work.rasters):
                    if parts[at] is None:
                        continue
                    if (file := name + ending) not in writers:
                        writer = open_writer(draft / str(at), work.grid.part(tile), threads=threads)
                        writers[file] = stack.enter_context(writer)
                    place = inside.moved(-tile.top, -tile.left)
                    writers[file].write(place, parts[at][inside.within(window)])
                if inside[:2] == window[:2]:  # A window in several tiles counts in the first.
                    totals.append((window, parts[len(work.rasters) :]))
            files = {file: writer.finish_for_the_cloud() for file, writer in writers.items()}
            encoded = msgspec.msgpack.encode(totals, enc_hook=_plain)
            return folder.add(name, draft, files, sources, encoded), False
    except OSError as error:
        raise write_error(Path(folder.path, name), error) from None


def _plain(value: Any) -> Any:
    """The totals are stored without pickle, since loading a pickle can run any code in it."""
    if isinstance(value, np.generic):
        return value.item()
    np.save(stored := io.BytesIO(), value, allow_pickle=False)
    return msgspec.msgpack.Ext(0, stored.getvalue())


def _array(_: int, stored: memoryview) -> np.ndarray:
    return np.load(io.BytesIO(stored))
