"""Pass every window of a source to some sinks, on threads or on a cluster, in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from rselm.gis.grid import Window
from rselm.gis.reading import Rasters
from rselm.labels.patches import LabelledPixels, PatchFinder
from rselm.running.run import Outcome, Run
from rselm.scenes.scene import Observation

# Takes some pixels from the last two axes of an array that covers a window.
Pick = Callable[[np.ndarray], np.ndarray]


def _empty_array() -> Any:
    return field(default_factory=lambda: np.empty(0))


@dataclass
class WindowData:
    """One window's data, without its halo. An array that the source does not give is empty."""

    window: Window
    has_valid_pixels: bool = True
    status: np.ndarray = _empty_array()
    values: np.ndarray = _empty_array()  # The scene's bands.
    valid: np.ndarray = _empty_array()
    maps: dict[str, np.ndarray] = field(default_factory=dict)  # By method. See `Target.decode`.
    scores: np.ndarray = _empty_array()  # The class scores of the main method.
    # By method, the scores of each pixel by itself. Only parcels need them.
    unsmoothed: dict[str, np.ndarray] = field(default_factory=dict)
    observed: Sequence[Observation] = ()  # What each of several combined scenes saw.
    # Scores some pixels with the first method, if ``scores`` was not needed for the whole window.
    score_pixels: Callable[[Pick], np.ndarray] | None = None
    unfamiliar: np.ndarray | None = None  # Every pixel is checked only if an output needs that.

    @property
    def main_map(self) -> np.ndarray:
        return next(iter(self.maps.values()))

    def sampled_scores(self, pick: Pick) -> np.ndarray:
        """The first method's final scores at the picked pixels, as classes x the picked shape."""
        return self.score_pixels(pick) if self.score_pixels else pick(self.scores)


class WindowSource(ABC):
    """Lists windows and reads them. It is sent to every worker, so it must be picklable."""

    @property
    @abstractmethod
    def windows(self) -> list[Window]: ...

    @abstractmethod
    def open(self, rasters: Rasters) -> Callable[[Window], WindowData]:
        """A function that reads a window. Several threads call it at once."""

    def sources_hash(self) -> str:
        """A hash of the combined scenes that its windows read, which its own hash leaves out."""
        return ""

    def within(self, tile: Window) -> "WindowSource":
        """A source of only the windows that touch a tile."""
        return _SomeWindows(self, [at for at in self.windows if at.overlap(tile).size])


@dataclass(frozen=True)
class _SomeWindows(WindowSource):
    inner: WindowSource
    chosen: list[Window]

    @property
    def windows(self) -> list[Window]:
        return self.chosen

    def open(self, rasters: Rasters) -> Callable[[Window], WindowData]:
        return self.inner.open(rasters)


class Sink(ABC):
    """Builds one output, such as a map file or the class areas, from all windows.

    ``extract`` takes what the sink needs from a window. It runs on a worker, so it is a picklable
    function and not a method. ``add`` gets its results in order, on the calling thread. They are
    stored with a tile, so they can hold only arrays, numbers, texts, sequences and dictionaries.
    """

    extract: Callable[[WindowData], Any]
    takes_empty_windows = False

    @abstractmethod
    def add(self, window: Window, part: Any) -> None: ...


# A sink's ``extract``, and whether it takes windows without a valid pixel.
Extractor = tuple[Callable[[WindowData], Any], bool]


def extractors_of(sinks: Sequence[Sink]) -> list[Extractor]:
    return [(sink.extract, sink.takes_empty_windows) for sink in sinks]


def stream(
    run: Run, source: WindowSource, sinks: Sequence[Sink], step: str, scheduler: str | None = None
) -> None:
    """``step`` names the work in the progress bar. ``scheduler`` is the address of a cluster."""
    windows, opener = source.windows, partial(open_worker, source, extractors_of(sinks))
    if scheduler:
        from rselm.running.cluster import map_windows

        results = map_windows(scheduler, opener, windows)
    else:
        results = run.map(opener(run.rasters), windows)
    with closing(results):
        for window, parts in zip(run.track(windows, step), results, strict=True):
            for sink, part in zip(sinks, parts, strict=True):
                if part is not None:
                    sink.add(window, part)


def stream_labels(
    run: Run,
    finder: PatchFinder,
    windows: Sequence[Window],
    read: Callable[[LabelledPixels], Outcome],
    step: str,
) -> Iterator[Outcome]:
    """Call ``read`` on threads, for only those windows that hold labels."""
    return run.map(read, finder.walk(run.track(windows, step), run.rasters))


def open_worker(
    source: WindowSource, extractors: Sequence[Extractor], rasters: Rasters
) -> Callable[[Window], list[Any]]:
    """A function that reads a window, and returns what each sink needs of it."""
    read = source.open(rasters)

    def work(window: Window) -> list[Any]:
        data = read(window)
        return [
            extract(data) if data.has_valid_pixels or takes_empty else None
            for extract, takes_empty in extractors
        ]

    return work
