"""The labels interface: a legend, and the class of each pixel in any window of a grid."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from rselm.base.legend import NO_CLASS, Legend
from rselm.base.messages import Remarks, listing
from rselm.gis.grid import Grid, Window
from rselm.gis.reading import Rasters
from rselm.map_files.user_legend import UserLegend
from rselm.options.training import LabelOptions


class Dropped(StrEnum):
    """Why labels were not used. The values are keys of the JSON report, so they must not change."""

    ON_CLOUD = "pixels on cloud or shadow"
    ON_ZERO_FILL = "pixels on zero fill"
    ON_NODATA = "pixels on nodata"
    OUTSIDE_MASK = "pixels outside the mask"
    ALSO_TRAINING = "pixels shared with the training labels"
    IN_CONFLICT = "pixels in conflict with another class"
    OFF_SCENE = "features off the scene"
    TOO_SMALL = "features without a pixel centre"

    @property
    def counts_pixels(self) -> bool:
        return self not in (Dropped.OFF_SCENE, Dropped.TOO_SMALL)


_NEED_ACTION = (Dropped.IN_CONFLICT, Dropped.ON_NODATA, Dropped.ON_ZERO_FILL)


class LabelWindow(NamedTuple):
    window: Window  # The part of the requested window that can hold labels.
    classes: np.ndarray  # Positions in the legend, or NO_CLASS.
    shape_numbers: np.ndarray | None  # The vector feature on each pixel, counted from 0.


class Strata(NamedTuple):
    """The strata in which the features of a sample were drawn."""

    numbers: np.ndarray  # Each feature's stratum, from 0, or -1 where the field is empty.
    are_stated: bool  # False if they are only implied, by a field with the map's class.
    sizes: np.ndarray | None = None  # The hectares of each stratum, if the points carry them.
    origin: str = ""  # The name of the map that they were drawn from, if they carry it.


class Places(NamedTuple):
    """The features of a sample as points. Each array has a row for each feature."""

    pixels: np.ndarray  # The column and the row, with fractions. They are NaN off the grid.
    spots: np.ndarray  # A number that features at one place share, or -1 for no place.
    classes: np.ndarray  # Positions in the legend, or NO_CLASS.
    mean_pixels: float  # The mean size of the features.


class Labels(ABC):
    """Labels on a grid. A pass calls `start`, reads each window once, and calls `finish`."""

    has_foreign_names = False  # True for a raster whose classes another program named.
    doubtful_field = ""  # The name of the class field, if its numbers could also be measurements.
    has_stratum_field: bool = False
    strata: Strata | None = None  # Those of a reference.
    # For reference labels: the class field's name, and other fields that may hold the true class.
    field_name, other_answers = "", list[str]()

    def __init__(self, name: str, grid: Grid, legend: Legend, files: tuple[str, ...]) -> None:
        self.name, self.grid, self.legend, self.files = name, grid, legend, files
        self.dropped: Counter[tuple[Dropped, int]] = Counter()  # By reason and class.

    def start(self) -> None:
        """Forget what an earlier pass counted."""
        self.dropped = Counter()

    @abstractmethod
    def read(self, window: Window, rasters: Rasters) -> LabelWindow | None:
        """The labels in a window, or None if it has none."""

    def finish(self, remarks: Remarks) -> None:
        """After the last window, say what was dropped."""
        for reason in sorted({reason for reason, _ in self.dropped if reason.counts_pixels}):
            # Labels on cloud or beyond a mask are to be expected.
            say = remarks.warn if reason in _NEED_ACTION else remarks.note
            say(f"Dropped from {self.name}, {reason}: {self.by_class(reason)}.")

    def by_class(self, reason: Dropped) -> str:
        counts = ((name, self.dropped[reason, at]) for at, name in enumerate(self.legend.titles))
        return listing((f"{count:,} of {name}" for name, count in counts if count), 20)

    def feature_id(self, number: int) -> str | None:
        """The id by which the user knows a vector feature. A raster has none."""
        return None

    def places(self, remarks: Remarks) -> Places:
        """In place of a pass, give the features as points. Only labels with ``strata`` can."""
        raise NotImplementedError

    def drop(self, reason: Dropped, classes: np.ndarray) -> None:
        counts = np.bincount(classes[classes != NO_CLASS])
        self.dropped.update({(reason, at): int(count) for at, count in enumerate(counts) if count})


@dataclass(frozen=True)
class LabelRequest:
    """Which labels to open, and for what."""

    location: Any
    options: LabelOptions
    role: str = "labels"  # What messages call them.
    flag: str = "--"  # How the options that messages suggest begin: "--" or "--validation-".
    likely_field: str | None = None  # The class field, if the file has it and none is asked for.
    known_codes: Collection[int] = ()  # These are classes, even if they look like a raster's fill.
    is_reference: bool = False  # True if they measure a map, and False if they train one.
    fallback_crs: str | None = None  # Used if they have no CRS, or miss the scene in their own.
    legend: UserLegend | None = None
    is_cropped: bool = False  # Whether --crop cut the grid from a larger scene.


def edge_words(is_cropped: bool) -> tuple[str, str]:
    """How messages say that a feature lies beyond the grid, and that it lies across its edge."""
    if is_cropped:
        return "outside the cropped area", "at the edge of the cropped area"
    return "off the scene", "at the edge of the scene"


def dropped_by_class(
    placed: Sequence[tuple[Labels, Sequence[int]]], legend: Legend
) -> list[dict[str, int]]:
    """What each class lost, by reason. Each file comes with its classes' legend positions."""
    dropped: list[Counter[str]] = [Counter() for _ in legend]
    for labels, positions in placed:
        for (reason, at), count in sorted(labels.dropped.items()):
            dropped[positions[at]][reason.value] += count
    return list(map(dict, dropped))
