"""The results of the commands that work on finished maps, such as clean, areas and change."""

from dataclasses import dataclass
from typing import Any

from rselm.results.arrays import class_array
from rselm.results.parts import Area, ClassArea, SceneSummary, Transition
from rselm.results.record import Record, file_of
from rselm.results.regression import MappedValues

WHOLE_MAP, NOT_MAPPED = "all", "not mapped"  # The name of a zone, and that of a class.


@dataclass(frozen=True, repr=False)
class Cleaned(Record):
    """The classes of a cleaned map, and what moved from one class to another."""

    classes: list[ClassArea]
    transitions: list[Transition]  # From the classes of the input, whether merged or too small.
    moved: Area  # Their sum.
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    def to_xarray(self) -> Any:
        """The map's class codes, as from `Result.to_xarray`."""
        return class_array(file_of(self, "map"))


@dataclass(frozen=True, repr=False)
class Clustered(Record):
    """The clusters of a map that was made without labels."""

    classes: list[ClassArea]
    scene: SceneSummary
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    def to_xarray(self) -> Any:
        """The clusters' codes, as from `Result.to_xarray`."""
        return class_array(file_of(self, "map"))


@dataclass(frozen=True, repr=False)
class Polygons(Record):
    """How many polygons were written, and the area of each class."""

    polygons: int
    vertices: int
    classes: list[ClassArea]
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class ZoneArea:
    """One class within one zone. The part of a zone that is not mapped has no code."""

    zone: str
    code: int | None
    name: str
    pixels: int
    area_ha: float | None
    unfamiliar_share: float | None = None  # Known if the map was made with --unfamiliar.


@dataclass(frozen=True, repr=False)
class Areas(Record):
    """The rows of a table of areas, and the classes of the whole map."""

    areas: list[ZoneArea]
    classes: list[ClassArea]
    values: list[MappedValues]  # A map of values has these rows, and no others and no classes.
    outside_zones: Area  # The mapped pixels that are in no zone.
    overlap: Area  # How much more the zones add up to than they cover, because they overlap.
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]


@dataclass(frozen=True, repr=False)
class Plot(Record):
    """A figure. ``outputs`` is empty if it was only drawn on given axes."""

    kind: str  # "map", "scene", "confusion", "transitions", "scatter" or "estimates".
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    def with_preview(self, png: bytes) -> "Plot":
        """Keep a picture for a notebook to show in place of the file. The JSON leaves it out."""
        object.__setattr__(self, "_preview", png)
        return self


@dataclass(frozen=True)
class ClassChange:
    """A class's size in each map, and what it gained and lost in the change that was counted."""

    code: int
    name: str
    colour: str
    before: Area
    after: Area
    gain: Area
    loss: Area


@dataclass(frozen=True, repr=False)
class Change(Record):
    """What changed between two maps. ``transitions`` also lists the classes that stayed."""

    command: str
    version: str
    before: str
    after: str
    scene: SceneSummary  # The grid of the map of change.
    classes: list[ClassChange]
    transitions: list[Transition]
    compared: Area  # The sum of the transitions.
    changed: Area
    doubtful: Area  # Change that --min-confidence left out of all other figures.
    too_small: Area  # Change that counts as unchanged because of --min-area.
    settings: dict[str, Any]
    command_line: str
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    @property
    def leaves_change_out(self) -> bool:
        """Whether gains and losses fall short of the difference between the maps' areas."""
        return any(
            item.after.pixels - item.before.pixels != item.gain.pixels - item.loss.pixels
            for item in self.classes
        )

    def to_xarray(self) -> Any:
        """The codes of the transitions, as from `Result.to_xarray`."""
        return class_array(file_of(self, "map"))


@dataclass(frozen=True)
class SeriesYear:
    """One year of a series."""

    year: int
    source: str  # The map as it was given.
    classes: list[ClassArea]  # In the steady map.
    as_mapped: list[ClassArea]  # In the map as it was given.
    changed: Area  # Where the steady map differs from that of the year before.
    last_changed: Area  # The part of that which did not change again.
    corrected: Area  # Where the given map has another class.
    bridged: Area  # Where the given map has no class.


@dataclass(frozen=True, repr=False)
class Series(Record):
    """The steady maps of several years. ``outputs`` has each under a key such as "map.2020"."""

    command: str
    version: str
    scene: SceneSummary  # The grid of the steady maps.
    years: list[SeriesYear]
    mapped: Area  # Where any year has a class.
    changed: Area  # Where the steady maps change at least once.
    changed_again: Area  # Where they change more than once.
    changed_as_mapped: Area  # These two are the same figures for the maps as they were given.
    changed_again_as_mapped: Area
    settings: dict[str, Any]
    command_line: str
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    def to_xarray(self) -> Any:
        """The year of the last change, as from `Result.to_xarray`."""
        return class_array(file_of(self, "last_change"))


@dataclass(frozen=True)
class Stratum:
    """One class of the map: its pixels, and how many points were drawn from them."""

    code: int
    name: str
    pixels: int
    points: int


@dataclass(frozen=True, repr=False)
class Sample(Record):
    """A stratified random sample of a map."""

    strata: list[Stratum]
    expected_standard_error: float
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]
