"""The records that results hold."""

from dataclasses import dataclass, field

from rselm.base.bands import Band

Interval = tuple[float, float]


@dataclass(frozen=True)
class ClassSummary:
    """A class, and what became of its labels."""

    code: int
    name: str
    colour: str
    labelled_pixels: int = 0  # Only those on valid pixels of the scene.
    training_pixels: int = 0
    tested_pixels: int = 0
    patches: int = 0
    dropped: dict[str, int] = field(default_factory=dict)  # The unused labels, by reason.
    spectrum_mean: list[float] | None = None
    spectrum_deviation: list[float] | None = None

    @property
    def why_dropped(self) -> str:
        return "; ".join(f"{reason}: {count:,}" for reason, count in self.dropped.items())


@dataclass(frozen=True)
class Validation:
    """How accuracy was measured."""

    # "patches", "blocks", "parcels", "pixels" or "file"; in assess "unknown" or "stratified"; or
    # "none".
    design: str
    description: str
    pixels: int
    patches: int
    folds: int | None = None


@dataclass(frozen=True)
class Comparison:
    """A paired test of this method against another, on the same held-out patches."""

    against: str
    accuracy_difference: float
    p_value: float
    test: str


@dataclass(frozen=True)
class RiskCurve:
    """The two parts of the error that the A-optimal penalty minimises, at a range of penalties."""

    penalty: list[float]
    variance: list[float]
    squared_bias: list[float]


@dataclass(frozen=True)
class Reliability:
    """Held-out pixels in bins of confidence, and how often each bin was right."""

    confidence: list[float]
    accuracy: list[float]
    pixels: list[int]
    expected_calibration_error: float


@dataclass(frozen=True)
class MappedArea:
    """The size of one class in a map. Hectares are None if the map has no CRS."""

    code: int
    pixels: int
    area_ha: float | None


@dataclass(frozen=True)
class Area:
    """The size of some part of a map. Hectares are None if the map has no CRS."""

    pixels: int
    area_ha: float | None


@dataclass(frozen=True)
class ClassArea:
    """A class of a map, and its size."""

    code: int
    name: str
    colour: str
    pixels: int
    area_ha: float | None


@dataclass(frozen=True)
class Transition:
    """The pixels that had one class before and one after. ``code`` is theirs in the new map."""

    before: str
    after: str
    code: int
    pixels: int
    area_ha: float | None


@dataclass(frozen=True)
class AdjustedClass:
    """Estimates for one class. Each ``_ci95`` is the half-width of a 95% interval."""

    code: int
    area_ha: float | None
    area_ha_ci95: float | None
    share: float | None
    share_ci95: float | None
    users_accuracy: float | None
    users_accuracy_ci95: float | None
    producers_accuracy: float | None
    producers_accuracy_ci95: float | None


@dataclass(frozen=True)
class ZoneEstimate:
    """Estimates for one zone. If its points are too few, they are all None."""

    zone: str
    points: int
    has_too_few: bool
    overall_accuracy: float | None
    overall_accuracy_ci95: float | None
    areas: list[MappedArea]
    classes: list[AdjustedClass]


@dataclass(frozen=True)
class AreaAdjusted:
    """Estimates for the whole map, from a stratified random sample."""

    overall_accuracy: float | None
    overall_accuracy_ci95: float | None
    classes: list[AdjustedClass]
    is_own_sample: bool = True  # False if the sample was drawn from another map.
    zones: list[ZoneEstimate] = field(default_factory=list)


@dataclass(frozen=True)
class MethodResult:
    """The accuracy of one method. Lists by class are in the order of ``Result.classes``."""

    name: str
    confusion: list[list[int]]
    overall_accuracy: float | None
    overall_accuracy_interval: Interval | None
    kappa: float | None
    kappa_standard_error: float | None  # This assumes independent pixels, unlike the interval.
    kappa_interval: Interval | None
    mean_class_accuracy: float | None
    quantity_disagreement: float | None
    allocation_disagreement: float | None
    users_accuracy: list[float | None]
    producers_accuracy: list[float | None]
    f1: list[float | None]
    confusion_axes: str = "rows: map, columns: reference"
    penalty: float | None = None
    comparison: Comparison | None = None
    risk_curve: RiskCurve | None = None
    reliability: Reliability | None = None
    areas: list[MappedArea] | None = None  # None if this method made no map.
    area_adjusted: AreaAdjusted | None = None


@dataclass(frozen=True)
class SuspectPatch:
    """A labelled patch that was mostly mapped as another class when it was held out."""

    source: str
    features: list[str]
    labelled_as: str
    mapped_as: str
    pixels: int
    agreement: float
    x: float
    y: float


@dataclass(frozen=True)
class ConfusedPair:
    """Two classes that are often mapped as each other."""

    classes: tuple[str, str]
    confusion: float  # The mean share of each that is mapped as the other.
    jeffries_matusita: float | None  # From 0 for identical classes to 2 for fully separate ones.


@dataclass(frozen=True)
class Diagnostics:
    """Hints for improving the labels and the choice of bands."""

    suspect_patches: list[SuspectPatch]
    confused_pairs: list[ConfusedPair]
    band_importance: list[float] | None  # The mean class accuracy lost by shuffling each band.
    suspect_count: int | None = None  # All of them. ``suspect_patches`` lists the worst ten.


@dataclass(frozen=True)
class DoubtedParcel:
    """A parcel that a model which never saw it gives another class than its label."""

    id: str
    declared_class: str
    held_out_class: str
    declared_probability: float
    pixels: int


@dataclass(frozen=True)
class ParcelSummary:
    """The polygons of --parcels. Only classify tests them."""

    source: str
    count: int
    mapped: int  # Those that have a clear pixel, and so a result.
    tested: int = 0  # Those that have a label, and were held out.
    accuracy_by_parcel: float | None = None
    accuracy_by_parcel_interval: Interval | None = None
    accuracy_by_area: float | None = None
    # The most doubtful come first, and the tiny ones last. It is None unless the parcels are also
    # the labels.
    doubted: list[DoubtedParcel] | None = None


@dataclass(frozen=True)
class SourceScene:
    """One of the scenes that were combined."""

    name: str
    kind: str
    date: str | None  # Such as "2020-04-16".
    clear_share: float | None = None  # Of its pixels with data in the study area. None for train.
    clouds_checked: bool = True  # If no layer masks its clouds, it has no clear share.


@dataclass(frozen=True)
class SceneSummary:
    """The grid and bands of a scene or a map."""

    name: str
    kind: str
    width: int
    height: int
    crs: str | None
    pixel_size: tuple[float, float]
    bounds: tuple[float, float, float, float]
    bands: list[Band]
    pixels: dict[str, int] | None = None  # How many are valid, cloud, nodata and so on.
    unfamiliar_share: float | None = None  # The share of valid pixels unlike any training pixel.
    sources: list[SourceScene] = field(default_factory=list)  # Empty for a single scene.
