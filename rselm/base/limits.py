"""The stated limits. Each is well above real use, and is checked before the work that it guards."""

from rselm.errors import InputError

BANDS = 1_000
SCENES = 50_000
DATED_BANDS = 10_000  # Dates times the bands of each, with --combine dates.
CLASSES = 250  # A pixel's class index is stored in one byte.
CLUSTERS = 100
MAP_CLASSES = 10_000  # In a finished map, such as one of change. They take two bytes.
LEGEND_ROWS = 20_000  # A class can stand in several rows.
POLYGONS = 1_000_000
CLASS_CODE = 2**31 - 2
FIELDS = 20  # The quantities in one map of values.
NEURONS = 5_000
TRAINING_PIXELS = 1_000_000
TRAINING_VALUES = 100_000_000  # Training pixels times the features of each.
NEIGHBOURHOOD = 15
YEARS = 200  # In a series of maps.
PARCELS = 2_000_000
PARCEL_VALUES = 50_000_000  # Parcels times classes.
VALIDATION_POINTS = 1_000_000
# What the page of rselm label takes: labelled pixels, those times the bands, and shapes or points.
LIVE_PIXELS, LIVE_VALUES, LIVE_SHAPES = 1_000_000, 20_000_000, 50_000
MODEL_BYTES = 256 << 20
CSV_BYTES = 256 << 20
STAC_BYTES = 1 << 30


def require_at_most(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{what}: {count:,} is past the limit of {limit:,}. {remedy}")
