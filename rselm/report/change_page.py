"""The self-contained HTML report on the change between two maps."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from rselm.base.legend import Legend
from rselm.gis.grid import Grid
from rselm.report.encoding import Encoded, classes_uri, within
from rselm.report.file_names import distinct_names
from rselm.report.formats import AreaUnit
from rselm.report.page import write_report
from rselm.report.pictures import MAP_LIMIT
from rselm.report.viewer import KeyEntry, Layer, Viewer
from rselm.results import Change

LISTED_TRANSITIONS = 15
KEYED_TRANSITIONS = 30


def write_change_page(
    path: Path, change: Change, grid: Grid, maps: Mapping[str, tuple[np.ndarray, Legend]]
) -> None:
    """Write the page. ``maps`` has the pictures "before", "after" and "change", with legends."""
    unit = AreaUnit.of([change.compared])
    names = distinct_names([change.before, change.after])
    moves = [item for item in change.transitions if item.before != item.after and item.pixels]
    moves.sort(key=unit.value, reverse=True)
    layers = [_change_layer(change, *maps["change"], unit)]
    for date, name in zip(("before", "after"), names, strict=True):
        key = [KeyEntry(c.name, c.colour, unit.text(getattr(c, date))) for c in change.classes]
        layers.append(Layer(date.capitalize(), f"The map {name}.", key, _encoded(*maps[date])))
    totals = {"before": Counter[str](), "after": Counter[str]()}  # The matrix's margins.
    for item in change.transitions:
        for date, by_class in totals.items():
            by_class.update({getattr(item, date): unit.value(item)})
    write_report(
        path,
        "change.html",
        change,
        names=names,
        unit=unit,
        viewer=Viewer.of(grid, [change.compared], layers),
        moves=moves,
        listed=LISTED_TRANSITIONS,
        cells={(item.before, item.after): unit.value(item) for item in change.transitions},
        totals=totals,
        by_name={item.name: item for item in change.classes},
    )


def _change_layer(change: Change, image: np.ndarray, legend: Legend, unit: AreaUnit) -> Layer:
    """Make the layer of change. Its key lists the largest transitions, then unchanged classes."""
    by_code = {item.code: item for item in legend}
    transitions = sorted((t for t in change.transitions if t.pixels), key=unit.value, reverse=True)
    moved = [item for item in transitions if item.before != item.after]
    stayed = [item for item in transitions if item.before == item.after]
    key = [
        KeyEntry(by_code[item.code].name, by_code[item.code].colour, unit.text(item))
        for item in moved[:KEYED_TRANSITIONS] + stayed
    ]
    if change.doubtful.pixels:
        doubtful = (item for item in legend if item.name == "doubtful change")
        key += [KeyEntry(item.name, item.colour, unit.text(change.doubtful)) for item in doubtful]
    caption = f"The key has the {KEYED_TRANSITIONS} largest of {len(moved):,} kinds of change."
    rest = [
        KeyEntry(by_code[t.code].name, by_code[t.code].colour) for t in moved[KEYED_TRANSITIONS:]
    ]
    return Layer("Change", caption * bool(rest), key, _encoded(image, legend), unlisted=rest)


def _encoded(image: np.ndarray, legend: Legend) -> Encoded:
    return within(MAP_LIMIT, partial(classes_uri, [item.colour for item in legend]), image)
