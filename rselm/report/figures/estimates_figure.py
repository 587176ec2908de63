"""Draw the estimated areas of an assessment as bars with their intervals."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rselm.base import limits
from rselm.base.csv_tables import column_key, parse_csv, read_text
from rselm.base.legend import Legend
from rselm.errors import InputError
from rselm.report.estimates import TOO_FEW
from rselm.report.figures.lettering import INK
from rselm.report.figures.matrices import read_report
from rselm.report.figures.sheet import Sheet
from rselm.report.formats import SMALL_MAP_HA, plus_minus
from rselm.report.ramp import round_ticks
from rselm.results import Result
from rselm.results.maps import WHOLE_MAP

MOST_BARS = 150
_NUMBERS = ("mapped_ha", "area_ha", "area_ha_ci95", "share", "share_ci95")


class Bar(NamedTuple):
    """A figure that is not known is NaN."""

    zone: str
    name: str
    mapped: float
    value: float
    margin: float


@dataclass(frozen=True)
class Estimates:
    bars: list[Bar]
    colours: dict[str, str]  # By class.
    unit: str

    @property
    def names(self) -> list[str]:
        return [text for bar in self.bars for text in (bar.zone, bar.name)]


def read_estimates(path: Path, encoding: str | None) -> Estimates:
    """Read the CSV of assess, also after a spreadsheet has saved it with some rows deleted."""
    needed = ("zone", "class", *_NUMBERS)
    table = parse_csv(read_text(path, encoding), str(path), lambda keys: {*needed} <= {*keys})
    if not table or not table.rows:
        raise InputError(
            f"Cannot draw {path}. The only table that can be is the .estimates.csv of assess."
        )
    keys = [*map(column_key, table.columns)]
    rows = [[cells[keys.index(key)] for key in needed] for cells in table.rows.values()]
    # Shares are below 1, so they show whether a comma marks decimals or thousands.
    has_commas = any("," in row[-2] for row in rows)
    try:
        numbers = np.array([[_number(text, has_commas) for text in row[2:]] for row in rows])
    except ValueError as error:
        raise InputError(f"{path} has {error} among its figures. Run rselm assess again.") from None
    if np.isnan(numbers[:, 0]).all():  # The map has no CRS.
        unit, numbers = "%", 100 * numbers[:, [0, 3, 4]]
    elif np.nansum(numbers[:, 0]) < SMALL_MAP_HA:
        unit, numbers = "m²", 1e4 * numbers[:, :3]
    else:
        unit, numbers = "ha", numbers[:, :3]
    # A name that a spreadsheet would run as a formula was written with a mark before it.
    names = ([re.sub(r"^'(?=\s*[=+@-])", "", text) for text in row[:2]] for row in rows)
    bars = [
        Bar(zone, name, *row) for (zone, name), row in zip(names, numbers.tolist(), strict=True)
    ]
    colours = _colours(path, [*dict.fromkeys(bar.name for bar in bars)])
    bars = [bar for bar in bars if bar.mapped > 0 or bar.value > 0]
    limits.require_at_most(len(bars), MOST_BARS, "Bars", "Delete the rows of some zones.")
    if not any(bar.value > 0 for bar in bars):
        raise InputError(f"{path} has no estimate to draw, since its points were too few.")
    return Estimates(bars, colours, unit)


def _number(text: str, has_commas: bool) -> float:
    plain = re.sub(r"[\s.]" if has_commas else r"[\s,]", "", text).replace(",", ".")
    with suppress(ValueError):
        return float(plain.removesuffix("%") or "nan") / (100 if plain.endswith("%") else 1)
    raise ValueError(repr(text))


def _colours(path: Path, names: list[str]) -> dict[str, str]:
    """The map's colours are in the report beside the table. Without it, the names suggest some."""
    classes = Legend.of(dict(enumerate(names)), most=limits.MAP_CLASSES)
    colours = {item.name: item.colour for item in classes}
    with suppress(InputError):
        report = read_report(path.with_name(path.stem.removesuffix(".estimates") + ".report.json"))
        if isinstance(report, Result):
            colours |= {item.name: item.colour for item in report.classes}
    return colours


def draw_estimates(sheet: Sheet, estimates: Estimates, title: str | None) -> None:
    ax, lettering, size = sheet.ax, sheet.lettering, sheet.lettering.size
    groups = [(zone, [*bars]) for zone, bars in groupby(estimates.bars, lambda bar: bar.zone)]
    has_zones = [zone for zone, _ in groups] != [WHOLE_MAP]
    rows, bars, row = list[float](), list[Bar](), 0.0
    for zone, members in groups:
        known = [bar for bar in members if not np.isnan(bar.value)]
        if has_zones:
            heading = "Whole map" if zone == WHOLE_MAP else zone
            heading = lettering.wrapped(heading, sheet.room / 2, 1) + f": {TOO_FEW}" * (not known)
            style = lettering.style(fontweight="bold", va="center", textcoords="offset points")
            ax.annotate(heading, (0, row + 0.2), (0.4 * size, 0), **style)
        rows += [row + 1.2 * has_zones + at for at in range(len(known))]
        bars, row = bars + known, row + 1.4 * has_zones + len(known)
    mapped, values, margins = np.array([bar[2:] for bar in bars]).T
    names = [lettering.wrapped(bar.name, sheet.room / 3, 1) for bar in bars]
    figures = [plus_minus(bar.value, None if np.isnan(bar.margin) else bar.margin) for bar in bars]
    width = (
        sheet.room - sum(max(map(lettering.width, texts)) for texts in (names, figures)) - 2 * size
    )
    if sheet.page_width:
        sheet.resize(width, 1.8 * size * (row + 0.4))
    margins = np.nan_to_num(margins)
    ax.barh(rows, values, 0.7, color=[estimates.colours[bar.name] for bar in bars], zorder=2)
    reach = [np.minimum(margins, values), margins]
    ax.errorbar(
        values,
        rows,
        xerr=reach,
        fmt="none",
        ecolor=INK,
        elinewidth=size / 8,
        capsize=size / 4,
        zorder=3,
    )
    ax.scatter(
        mapped,
        rows,
        0.3 * size**2,
        "white",
        marker="D",
        edgecolors=INK,
        linewidths=size / 12,
        zorder=4,
        clip_on=False,
    )
    end = 1.03 * np.nanmax([mapped, values + margins])
    ticks = round_ticks(0, end)
    step = 1 if width / len(ticks) > max(lettering.width(text) for _, text in ticks) + size else 2
    ax.set_xticks(*zip(*ticks[::step], strict=True), **lettering.style())
    ax.set_yticks(rows, names, **lettering.style())
    ax.set(xlim=(0, end), ylim=(row - 0.3, -0.7))
    ax.tick_params(length=0.35 * size, width=size / 14, left=False)
    ax.spines[["top", "right"]].set_visible(False)
    for place, text in zip(rows, figures, strict=True):
        beside: dict[str, Any] = {
            "xycoords": ("axes fraction", "data"),
            "textcoords": "offset points",
        }
        ax.annotate(text, (1, place), (0.5 * size, 0), **lettering.style(va="center", **beside))
    ax.set_xlabel(f"Estimated area, {estimates.unit}", **lettering.style())
    sheet.add_title(title, width, loc="left")
    sheet.add_caption("A line is a 95% interval, and a diamond is the area as mapped.", width)
