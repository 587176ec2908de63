"""Print the tables of docs/accuracy.md on methods, peers and defaults.

Usage: python scripts/compare_accuracy.py [DATA]     (default: RSELM_TEST_DATA or ../shared/data)

DATA holds scenes/ with its list scoreboard.json. Every figure is a mean class accuracy from rselm's
own cross-validation, in percent. The peers come from its option ``compare``.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, chdir, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import rselm
from rselm.learners.elm import methods, scene_learner

PER_CLASS, SEEDS = 100, range(3)
# The options of each run, and a column's title for each of its methods or peers.
RUNS: list[tuple[dict[str, Any], dict[str, str]]] = [
    (
        {"method": ["a-optimal", "multilayer", "ls-svm"], "compare": ["forest", "svm"]},
        {
            "forest": "Random forest",
            "svm": "Tuned SVM",
            "plain": "`plain`",
            "multilayer": "`multilayer`",
            "ls-svm": "`ls-svm`",
            "a-optimal": "**Default**",
        },
    ),
    ({"context": 3}, {"a-optimal": "`--context 3`"}),
    ({"best": True}, {"best": "**`--best`**"}),
]
# The folder and entry of cases with other labels or dates than those in scoreboard.json.
OTHERS: dict[str, tuple[str, dict[str, Any]]] = {
    "chiapas-l7, its scene of 2002": (
        "chiapas-l7",
        {"bands": "LE7*2002*.gtif", "count": 7, "labels": "training_data.shp", "field": "class"},
    ),
    "nc-l7, its scattered points": (
        "nc-l7",
        {"bands": "lsat7_*.tif", "labels": "landsat96_points.shp", "field": "label"},
    ),
    "dehradun-9band, its lines": (
        "dehradun-9band",
        {"bands": "ras.tif", "labels": "lines.shp", "field": "Id"},
    ),
    "berlin-s2-jp2": (
        "berlin-s2-jp2",
        {"bands": "*.jp2", "labels": "gis_osm*.gpkg", "field": "fclass"},
    ),
}


def settings_with(**changes: Any) -> AbstractContextManager[Any]:
    """Change a setting that has no option."""
    usual = scene_learner.scene_settings
    return mock.patch.object(
        scene_learner, "scene_settings", lambda *a: replace(usual(*a), **changes)
    )


def pixels_as_independent() -> AbstractContextManager[Any]:
    usual = methods.estimate_risk
    return mock.patch.object(methods, "estimate_risk", lambda own, _, least: usual(own, 1, least))


# The options of a variant, or a patch to the learner.
VARIANTS: dict[str, Any] = {
    "The default": {},
    "No discriminants": mock.patch.object(
        scene_learner, "fit_discriminant_network", methods.SOLVERS["a-optimal"]
    ),
    "Standardised inputs, not compressed": settings_with(scaling="standard"),
    "Pixels taken as independent": pixels_as_independent(),
    "No floor under the label noise": settings_with(least_noise=0.0),
    "`--activation tanh`": {"activation": "tanh"},
    "`--neurons 64`": {"neurons": 64},
    "`--neurons 1024`": {"neurons": 1024},
    "`--per-class 1000`": {"per_class": 1000},
    "`--method cv`": {"method": "cv"},
    "`--method affinity`": {"method": "affinity"},
    "`--method affinity --affinity gaussian`": {"method": "affinity", "affinity": "gaussian"},
}


def scores(scene: Any, labels: Any, seeds: range = SEEDS, **options: Any) -> dict[str, float]:
    """The score of each method and peer, as a mean over the seeds. The main method comes first."""
    found: dict[str, list[Any]] = {}
    options.setdefault("per_class", PER_CLASS)
    for seed in seeds:
        result = rselm.train(scene, labels, seed=seed, overwrite=True, **options)
        for method in (*result.methods, *result.peers):
            found.setdefault(method.name, []).append(method.mean_class_accuracy)
    return {name: 100 * float(np.mean(values)) for name, values in found.items()}


def entry_scores(folder: Path, entry: Mapping[str, Any], **options: Any) -> dict[str, float]:
    files = sorted(folder.glob(entry["bands"]))
    return scores(
        files if len(files) > 1 else files[0],
        next(folder.glob(entry["labels"])),
        field=entry.get("field"),
        bands=list(range(1, entry["count"] + 1)) if "count" in entry else None,
        **options,
    )


def show(columns: Iterable[str], rows: Iterable[tuple[str, Iterable[float]]]) -> None:
    """Print a Markdown table, row by row."""
    print(f"\n| | {' | '.join(columns := list(columns))} |\n|---|{'--:|' * len(columns)}")
    for name, values in rows:
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in values)} |", flush=True)


def run(main: Callable[[Path], None]) -> None:
    """Call ``main`` with the data folder. The models and maps go to a temporary folder."""
    default = os.environ.get("RSELM_TEST_DATA", Path(__file__).parents[2] / "shared/data")
    data = Path(sys.argv[1] if len(sys.argv) > 1 else default).resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        main(data)


def main(data: Path) -> None:
    entries = json.loads((data / "scenes/scoreboard.json").read_text())
    scenes = {name: (data / "scenes" / name, entry) for name, entry in entries.items()}
    others = {name: (data / "scenes" / folder, entry) for name, (folder, entry) in OTHERS.items()}

    def of_methods(folder: Path, entry: dict[str, Any]) -> list[float]:
        runs = ((entry_scores(folder, entry, **options), titles) for options, titles in RUNS)
        return [found[name] for found, titles in runs for name in titles]

    rows = {name: of_methods(*case) for name, case in scenes.items()}
    rows["**Mean**"] = np.mean(list(rows.values()), axis=0).tolist()
    rows |= {name: of_methods(*case) for name, case in others.items()}
    show((title for _, titles in RUNS for title in titles.values()), rows.items())

    def of_variant(variant: Any) -> list[float]:
        options, patch = (variant, nullcontext()) if isinstance(variant, dict) else ({}, variant)
        with patch:
            found = [entry_scores(*case, **options) for case in scenes.values()]
        return [float(np.mean([next(iter(own.values())) for own in found]))]

    show(["Mean"], ((name, of_variant(variant)) for name, variant in VARIANTS.items()))


if __name__ == "__main__":
    run(main)
