"""The report's line charts, laid out for an SVG template.

matplotlib would take longer to import and draw than a full scene takes to map. In SVG from a
template, names also stay text: selectable, escaped, and in the reader's own fonts.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np
from numpy.typing import ArrayLike

from rselm.base.bands import Band
from rselm.model.values import Quantity
from rselm.report.formats import AreaUnit
from rselm.report.ramp import round_ticks
from rselm.results import HeldOutPlots, MethodResult, Reliability, Result, Series

# The edges of the plot area, in the SVG's units.
LEFT, RIGHT, TOP, BOTTOM = 62, 505, 12, 262
BLACK, BLUE, ORANGE, GREY = "#1d2733", "#2b6cc4", "#d9730d", "#9aa5b1"
# The letters that fit along the x axis. A longer tick is shortened, and a very long one is cut.
AXIS_LETTERS, SHORT_TICK, LONG_TICK = 70, 8, 18
SHADED_CLASSES = 30  # With more, the shades around the spectra would only hide each other.


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    def to_pixels(self, values: ArrayLike, start: float, end: float) -> np.ndarray:
        shares = (np.asarray(values, float) - self.low) / (self.high - self.low)
        return (start + shares.clip(-2, 3) * (end - start)).round(1)


@dataclass
class Chart:
    title: str
    x: Axis
    y: Axis
    lines: list[dict[str, object]] = field(default_factory=list)
    bands: list[dict[str, object]] = field(default_factory=list)
    dots: list[dict[str, object]] = field(default_factory=list)
    cloud: dict[str, object] | None = None  # Many dots that are all alike.
    bottom: int = BOTTOM

    @property
    def x_ticks(self) -> list[tuple[float, str]]:
        return [(self.x.to_pixels([at], LEFT, RIGHT)[0], text) for at, text in self.x.ticks]

    @property
    def y_ticks(self) -> list[tuple[float, str]]:
        return [(self.y.to_pixels([at], self.bottom, TOP)[0], text) for at, text in self.y.ticks]

    def line(
        self, x: np.ndarray, y: np.ndarray, colour: str, name: str, dashed: bool = False
    ) -> None:
        self.lines.append(
            {"points": self._points(x, y), "colour": colour, "name": name, "dashed": dashed}
        )

    def band(self, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str) -> None:
        self.bands.append(
            {"points": self._points(np.r_[x, x[::-1]], np.r_[low, high[::-1]]), "colour": colour}
        )

    def dot(self, x: float, y: float, colour: str, radius: float = 4) -> None:
        (across,), (down,) = self._pixels([x], [y])
        self.dots.append({"x": across, "y": down, "colour": colour, "radius": round(radius, 1)})

    def scatter(self, x: np.ndarray, y: np.ndarray) -> None:
        radius, opacity = (4, 0.6) if len(x) <= 500 else (2.6, 0.35)
        self.cloud = {"points": self._points(x, y), "radius": radius, "opacity": opacity}

    def _pixels(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        return self.x.to_pixels(x, LEFT, RIGHT), self.y.to_pixels(y, self.bottom, TOP)

    def _points(self, x: np.ndarray, y: np.ndarray) -> str:
        pairs = zip(*self._pixels(x, y), strict=True)
        return " ".join(f"{across},{down}" for across, down in pairs)


def spectra_chart(result: Result) -> Chart | None:
    bands = result.scene.bands
    classes = [
        item
        for item in result.classes
        if len(item.spectrum_mean or ()) == len(item.spectrum_deviation or ()) == len(bands) > 0
    ]
    if not classes:
        return None
    means, spreads = np.array(
        [(item.spectrum_mean, item.spectrum_deviation) for item in classes]
    ).swapaxes(0, 1)
    x, units = np.arange(len(bands)), {band.units for band in bands}
    ticks = _band_ticks(bands)
    title = (units.pop() if len(units) == 1 else None) or "value"
    y = _linear_axis(title.capitalize(), (means - spreads).min(), (means + spreads).max())
    chart = Chart("Class spectra", Axis("Band", -0.3, len(bands) - 0.7, ticks), y)
    for item, mean, spread in zip(classes, means, spreads, strict=True):
        if len(classes) <= SHADED_CLASSES:
            chart.band(x, mean - spread, mean + spread, item.colour)
        chart.line(x, mean, item.colour, item.name)
        for at in x.tolist() if len(bands) <= 16 else ():
            chart.dot(at, mean[at], item.colour, 2.5)
    return chart


def series_charts(series: Series, unit: AreaUnit) -> tuple[Chart, Chart]:
    """Each class's area by year, with dots for the maps as given, and its net change."""
    years = np.array([item.year for item in series.years])
    steady, given = (
        np.array([[*map(unit.value, getattr(item, name))] for item in series.years]).T
        for name in ("classes", "as_mapped")
    )
    ticks = [(year, str(year)) for year in range(years[0], years[-1] + 1, np.ptp(years) // 10 + 1)]
    x, gains = (
        replace(_linear_axis("Year", years[0], years[-1]), ticks=ticks),
        steady - steady[:, :1],
    )
    areas = Chart("Area", x, _linear_axis(unit.name, 0, np.max([steady, given])))
    net = Chart(
        f"Net change since {years[0]}", x, _linear_axis(unit.name, gains.min(), gains.max() or 1)
    )
    for at, item in enumerate(series.years[0].classes):
        areas.line(years, steady[at], item.colour, item.name)
        net.line(years, gains[at], item.colour, item.name)
        for year, area in zip(years, given[at], strict=True):
            areas.dot(year, area, item.colour, 2.5)
    return areas, net


def risk_chart(method: MethodResult) -> Chart | None:
    """The estimated error of the output weights against the penalty, for the A-optimal method."""
    if not (curve := method.risk_curve) or not method.penalty:
        return None
    variance, bias = np.array(curve.variance) + 1e-300, np.array(curve.squared_bias) + 1e-300
    x, total = np.log10(curve.penalty), np.log10(variance + bias)
    chosen, lowest = math.log10(method.penalty), total.min()
    y = _log_axis("Error of the output weights", lowest - 1.6, lowest + 1.4)
    chart = Chart("A-optimal curve", _log_axis("Penalty λ", x[0], x[-1]), y)
    chart.line(x, np.log10(variance), BLUE, "variance")
    chart.line(x, np.log10(bias), ORANGE, "squared bias")
    chart.line(x, total, BLACK, "their sum")
    name = f"chosen λ = {method.penalty:.3g}"
    chart.line(np.full(2, chosen), np.array([y.low, y.high]), GREY, name, dashed=True)
    chart.dot(chosen, lowest, BLACK)
    return chart


def reliability_chart(reliability: Reliability | None) -> Chart | None:
    if not reliability:
        return None
    ticks = [(share / 100, f"{share}%") for share in range(0, 101, 20)]
    chart = Chart(
        "Reliability",
        Axis("Confidence", 0, 1.03, ticks),
        Axis("Share that was right", -0.03, 1.05, ticks),
    )
    chart.line(np.array([0, 1]), np.array([0, 1]), GREY, "perfect calibration", dashed=True)
    chart.line(
        np.array(reliability.confidence), np.array(reliability.accuracy), BLUE, "held-out pixels"
    )
    for x, y, pixels in zip(
        reliability.confidence, reliability.accuracy, reliability.pixels, strict=True
    ):
        chart.dot(x, y, BLUE, 2.5 + 7 * math.sqrt(pixels / sum(reliability.pixels)))
    return chart


def scatter_chart(name: str, plots: HeldOutPlots, quantity: Quantity | None = None) -> Chart:
    """Chart observed against predicted values on equal axes, with any ``quantity``'s bounds."""
    values = np.array([plots.predicted, plots.observed])
    low, high = float(values.min()), float(values.max())
    margin = (high - low or 1) / 25
    ends = np.array([low - margin, high + margin])
    ticks = round_ticks(*ends.tolist())
    x, y = (Axis(title, ends[0], ends[1], ticks) for title in ("Predicted", "Observed"))
    chart = Chart(name, x, y, bottom=TOP + RIGHT - LEFT)
    if quantity:
        predicted = np.linspace(values[0].min(), values[0].max(), 60)
        lower, upper = quantity.interval(predicted)
        chart.band(predicted, lower, upper, ORANGE)
    chart.scatter(*values)
    chart.line(ends, ends, BLACK, "1:1 line", dashed=True)
    return chart


def _band_ticks(bands: Sequence[Band]) -> list[tuple[float, str]]:
    """Label as many bands as fit along the axis, without the words that all their names share."""
    roles = [band.role or band.name for band in bands]
    names = roles if len(set(roles)) == len(roles) else [band.name for band in bands]
    if max(map(len, names)) > SHORT_TICK and len(names) > 1:
        words = [re.findall(r"[^\s_.]+", name) for name in names]
        first = _shared_start(words)
        last = _shared_start([parts[first:][::-1] for parts in words])
        rest = [" ".join(parts[first : len(parts) - last]) for parts in words]
        names = rest if all(rest) else names
    if max(map(len, names)) > LONG_TICK:
        half = LONG_TICK // 2
        cut = [
            f"{name[:half]}…{name[1 - half :]}" if len(name) > LONG_TICK else name for name in names
        ]
        names = cut if len(set(cut)) == len(cut) else [f"band {n + 1}" for n in range(len(cut))]
    count = min(AXIS_LETTERS // (max(map(len, names)) + 2), 8)
    return [(at, names[at]) for at in range(0, len(names), -(-len(names) // count))]


def _shared_start(names: list[list[str]]) -> int:
    """How many words all the names begin with."""
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))


def _linear_axis(title: str, low: float, high: float) -> Axis:
    margin = (high - low or 1) / 25
    return Axis(title, low - margin, high + margin, round_ticks(low, high))


def _log_axis(title: str, low: float, high: float) -> Axis:
    """An axis with a tick at each power of ten. Its values are base-10 logarithms."""
    powers = range(math.ceil(low), math.floor(high) + 1)
    return Axis(title, low, high, [(power, f"{10.0**power:g}") for power in powers])
