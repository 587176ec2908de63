"""What the map viewer's template shows: layers, their keys, and the map's size on the ground."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rselm.gis.grid import Grid, Window
from rselm.gis.ground_area import ECCENTRICITY_SQUARED, EQUATOR_RADIUS
from rselm.report.encoding import Encoded
from rselm.report.formats import Measured
from rselm.report.ramp import Ramp, round_length

# A unit of a CRS that is longer than this many metres is a degree.
LONGEST_LINEAR_UNIT = 5000
# The scale bar takes up to this share of the map's width.
BAR_SHARE = 0.25
# A close-up leaves room around its dots, and shows at least so many pixels on its longer side.
CLOSE_UP_ROOM, CLOSE_UP_PIXELS = 1.3, 40


class KeyEntry(NamedTuple):
    name: str
    colour: str
    figure: str = ""
    is_weak: bool = False  # Whether the class was mostly wrong when it was tested.


class Dots(NamedTuple):
    paths: Sequence[tuple[str, str]]  # Colours, and SVG paths with a short stroke for each dot.
    size: float  # In pixels of the screen.
    bounds: Window  # The pixels that hold them.


@dataclass(frozen=True)
class Layer:
    name: str
    caption: str
    key: Sequence[KeyEntry] = ()
    picture: Encoded | None = None
    mask: Encoded | None = None  # Where the picture has data, if it cannot be transparent itself.
    paths: Sequence[tuple[str, str]] = ()  # Colours and SVG paths, in place of a picture.
    is_overlay: bool = False  # An overlay is drawn on top of whichever other layer is shown.
    is_scene: bool = False
    is_year: bool = False  # Such layers come first, and a slider chooses among them.
    ramp: Ramp | None = None  # The key of a layer of values.
    dots: Dots | None = None  # In place of a picture.
    unlisted: Sequence[KeyEntry] = ()  # The colours that are too many for the key.

    @property
    def meanings(self) -> dict[str, Any]:
        """What each colour of the picture stands for, so that a click can name it."""
        if ramp := self.ramp:
            return {"low": ramp.low, "high": ramp.high, "colours": ramp.colours()}
        entries = [*self.key, *self.unlisted]
        return {
            "names": [entry.name for entry in entries],
            "colours": [entry.colour for entry in entries],
        }


@dataclass(frozen=True)
class Viewer:
    """A map's layers, the main one first, and its size. Lengths are in the scene's pixels."""

    width: int
    height: int
    aspect: float  # The width over the height on the ground, where pixels need not be square.
    pixel_metres: float | None  # A pixel's width on the ground. It is None without a CRS.
    is_in_degrees: bool
    layers: list[Layer] = field(default_factory=list)
    flips: tuple[bool, bool] = (False, False)  # See ``Grid.flips``.

    @classmethod
    def of(cls, grid: Grid, parts: Iterable[Measured], layers: list[Layer]) -> "Viewer":
        """Make the viewer of a grid. The hectares and pixels of ``parts`` give a pixel's size."""
        (height, width), (across, down), parts = grid.window.shape, grid.pixel_size, list(parts)
        square_metres = 1e4 * sum(part.area_ha or 0 for part in parts)
        unit = math.sqrt(square_metres / (sum(part.pixels for part in parts) or 1) / across / down)
        if is_in_degrees := unit > LONGEST_LINEAR_UNIT:
            east, north = _metres_in_a_degree((grid.bounds[1] + grid.bounds[3]) / 2)
            across, down = across * east, down * north
        elif unit:
            across, down = across * unit, down * unit
        aspect = width * across / (height * down)
        metres = across if unit else None
        return cls(width, height, aspect, metres, is_in_degrees, layers, grid.flips)

    @property
    def transform(self) -> str:
        """The SVG transform that flips a layer, so that the map is not shown mirrored."""
        rows, columns = self.flips
        scales = f"{-1 if columns else 1} 0 0 {-1 if rows else 1}"
        return f"matrix({scales} {self.width * columns} {self.height * rows})"

    def size_of(self, picture: Encoded) -> tuple[int, int]:
        """The width and height in scene pixels of a thinned picture, which can exceed the map's."""
        rows, columns = picture.shape
        step = max(-(-self.height // rows), -(-self.width // columns))
        return columns * step, rows * step

    def close_up(self, layer: Layer) -> tuple[int, int, "Viewer"]:
        """Return the left, top and viewer of a layer's figure, zoomed in on any dots."""
        if not layer.dots:
            return 0, 0, self
        box = layer.dots.bounds
        share = CLOSE_UP_ROOM * max(box.shape[0] / self.height, box.shape[1] / self.width)
        share = min(max(share, CLOSE_UP_PIXELS / max(self.width, self.height)), 1)
        width, height = math.ceil(share * self.width), math.ceil(share * self.height)
        left = min(max((box.left + box.right - width) // 2, 0), self.width - width)
        top = min(max((box.top + box.bottom - height) // 2, 0), self.height - height)
        top = self.height - height - top if self.flips[0] else top
        left = self.width - width - left if self.flips[1] else left
        aspect = self.aspect * (width / self.width) / (height / self.height)
        return left, top, replace(self, width=width, height=height, aspect=aspect)

    @property
    def scale_bar(self) -> tuple[float, str] | None:
        """A round length as a share of the whole map's width, and its text."""
        if self.pixel_metres is None:
            return None
        whole = self.width * self.pixel_metres
        metres = round_length(whole * BAR_SHARE)
        return metres / whole, length_text(metres)

    @property
    def step(self) -> int:
        """How many of the scene's rows, or columns, each one of the main picture stands for."""
        picture = self.layers[0].picture
        return self.size_of(picture)[0] // picture.shape[1] if picture else 1


def length_text(metres: float) -> str:
    if metres >= 1000:
        return f"{metres / 1000:.4g} km"
    return f"{metres:.3g} m" if metres >= 1 else f"{metres * 100:.3g} cm"


def _metres_in_a_degree(latitude: float) -> tuple[float, float]:
    """The metres in a degree of longitude and of latitude, on the WGS 84 ellipsoid."""
    angle = math.radians(latitude)
    flattened = 1 - ECCENTRICITY_SQUARED * math.sin(angle) ** 2
    across = math.radians(EQUATOR_RADIUS) / math.sqrt(flattened)
    return across * abs(math.cos(angle)), across * (1 - ECCENTRICITY_SQUARED) / flattened
