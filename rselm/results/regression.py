"""The result of ``regress``, and of ``predict`` with its model."""

from dataclasses import dataclass, field, replace
from typing import Any

from rselm.results.arrays import value_array
from rselm.results.parts import Interval, ParcelSummary, SceneSummary, Validation
from rselm.results.record import Record, file_of


@dataclass(frozen=True)
class MethodErrors:
    """How far one method was from the held-out plots of one field, in the field's units.

    The figures are None for the map of predict, on which no plot was tested.
    """

    name: str
    field: str
    rmse: float | None
    rmse_interval: Interval | None  # At 95%, from resampling whole blocks.
    mae: float | None
    bias: float | None  # It is positive if the predictions are too high.
    r2: float | None  # It is negative if the mean of those plots would have been closer.
    penalty: float | None = None


@dataclass(frozen=True)
class HeldOutPlots:
    """Up to 2,000 of the held-out plots, with their places in the scene's CRS."""

    x: list[float]
    y: list[float]
    observed: list[float]
    predicted: list[float]
    count: int = 0  # Of all the held-out plots.


@dataclass(frozen=True)
class MappedValues:
    """One band of a map of values, in one zone or in all."""

    zone: str
    field: str
    pixels: int
    area_ha: float | None
    mean: float | None
    total: float | None  # The mean times the hectares, which suits a value per hectare.
    unmapped_ha: float | None  # The rest of the zone.
    sum_of_pixels: float | None = None  # It suits a count in each pixel, such as of people.
    unfamiliar_share: float | None = None  # Of the mapped area, if that is known.


@dataclass(frozen=True)
class FieldSummary:
    """A measured quantity: its training plots, and what the model makes of it."""

    name: str
    plots: int
    minimum: float
    maximum: float
    mean: float
    deviation: float
    limits: tuple[float | None, float | None]  # The map stays within them.
    ramp: Interval  # The values at the ends of the colour ramp.
    has_skill: bool
    interval_coverage: float | None  # The share of held-out plots within the 90% bounds.
    band_importance: list[float] | None  # How much the RMSE rises when each band is shuffled.
    held_out: HeldOutPlots | None = None  # A model file does not keep them.
    mapped: MappedValues | None = None


@dataclass(frozen=True)
class ValueTraining:
    """How a saved model fared when it was trained. Those are not the errors of its new map."""

    validation: Validation
    methods: list[MethodErrors]
    rmse: float | None
    r2: float | None


@dataclass(frozen=True, repr=False)
class Regression(Record):
    """A map of measured quantities. ``methods[0]`` made the map of the first field."""

    command: str
    version: str
    fields: list[FieldSummary]
    validation: Validation  # Here ``pixels`` counts plots, and ``patches`` spatial blocks.
    methods: list[MethodErrors]  # For each field, the method of the map comes first.
    scene: SceneSummary
    settings: dict[str, Any]
    command_line: str
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]
    peers: list[MethodErrors] = field(default_factory=list)
    training: ValueTraining | None = None  # Set by predict, which tests nothing itself.
    pooled_scenes: list[str] = field(default_factory=list)  # Empty if one scene trained the model.
    parcels: ParcelSummary | None = None

    def as_tested(self) -> "Regression":
        """Return a copy whose errors are those of the model's training, if predict made it."""
        if not (training := self.training):
            return self
        return replace(self, validation=training.validation, methods=training.methods)

    def errors_of(self, name: str) -> MethodErrors:
        """The errors of the method that made the map of this field."""
        return next(item for item in self.methods if item.field == name)

    def to_xarray(self) -> Any:
        """The map as a DataArray in memory, with NaN for nodata. This needs rioxarray.

        With several fields, it has the dimension ``band``, whose labels are their names.
        """
        return value_array(file_of(self, "map"), [item.name for item in self.fields], "values")
