"""Qian's image protocol, on public scenes in place of the Wuhan one."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import rselm
from papers import page
from papers.fitting import DEFAULT_NEURONS, QIAN_METHODS, make_problem, predict
from papers.study import Study
from rselm.accuracy.confusion import cross_tabulate, kappa, overall_accuracy
from rselm.accuracy.sampling import pixel_split
from rselm.learners.learner import class_targets


@dataclass(frozen=True)
class Scene:
    folder: str
    raster: str  # It is empty if the folder has one file per band.
    labels: str
    field: str
    bands: str | None = None


@dataclass(frozen=True)
class Draw:
    classes: list[str]
    training_pixels: int
    matrices: dict[str, np.ndarray]  # A confusion matrix for each method.


PER_CLASS = 100
REPEATS = 10
SCENES = {
    "Bangladesh (Landsat 5)": Scene("bangladesh-l5", "roi_2000.tif", "samples2000.gpkg", "id"),
    "Chiapas (Landsat 7)": Scene(
        # The eighth band is a cloud mask.
        "chiapas-l7",
        "LE70220491999322EDC01_stack.gtif",
        "training_data.shp",
        "class",
        "1-7",
    ),
    "North Carolina (Landsat 7)": Scene("nc-l7", "", "landsat96_polygons.shp", "label"),
    "Rondônia (Landsat 8)": Scene(
        "rondonia-l8", "LC08_232066_20190727.tif", "endmembers.shp", "class"
    ),
    "Leipzig (Sentinel-2)": Scene(
        "leipzig-s2", "leipzig_raster.tif", "leipzig_points.gpkg", "land_cover"
    ),
    "Carolina coast (Sentinel-2)": Scene("carolina-s2", "", "rcr_landcover.shp", "Classname"),
}
STATLOG_FILES = ("landsat_satellite_train", "landsat_satellite_test")
STATLOG_CLASSES = {
    "1": "red soil",
    "2": "cotton crop",
    "3": "grey soil",
    "4": "damp grey soil",
    "5": "vegetation stubble",
    "7": "very damp grey soil",
}
# Plain, then A-optimal.
WUHAN_ACCURACY, WUHAN_KAPPA = (84.11, 93.16), (0.7596, 0.9189)
WUHAN_MATRICES = {
    "plain": [
        [730, 0, 0, 0, 0],
        [80, 890, 1, 7, 11],
        [31, 2, 156, 323, 0],
        [0, 0, 0, 569, 0],
        [31, 7, 0, 0, 712],
    ],
    "a-optimal": [
        [730, 0, 0, 0, 0],
        [35, 941, 2, 5, 6],
        [7, 14, 384, 107, 0],
        [0, 0, 1, 568, 0],
        [13, 7, 0, 7, 723],
    ],
}


def section(study: Study) -> list[str]:
    seeds = study.seeds(REPEATS)
    absent = [
        scene.folder for scene in SCENES.values() if not (study.scenes / scene.folder).is_dir()
    ]
    draws = {
        name: [_classify_scene(study, scene, seed) for seed in seeds]
        for name, scene in SCENES.items()
        if scene.folder not in absent
    }
    draws["Statlog Landsat"] = [_classify_statlog(study, seed) for seed in seeds]
    gains = {
        name: np.mean(_accuracies(own, "a-optimal") - _accuracies(own, "plain"))
        for name, own in draws.items()
    }
    by_set = ", ".join(f"{name.partition(' (')[0]} {gain:+.1f}" for name, gain in gains.items())
    wuhan = {method: np.array(matrix) for method, matrix in WUHAN_MATRICES.items()}
    findings = [
        f"The slides have A-optimal {WUHAN_ACCURACY[1] - WUHAN_ACCURACY[0]:.1f} points ahead of "
        f"plain. Here it is ahead on {sum(gain > 0 for gain in gains.values())} of {len(gains)}: "
        f"{by_set}.",
        "These figures are optimistic wherever test pixels lie next to training pixels. By "
        "default, rselm holds out whole patches instead.",
        "**Not reproduced:** Wuhan, whose labels are not public. Its printed matrices sum to "
        f"{wuhan['plain'].sum():,}, so they include the training pixels, and they do not give the "
        f"printed figures but these: {_describe(wuhan)}.",
    ]
    if absent:
        findings.append(f"**Skipped**, as they are not in `scenes/`: {', '.join(absent)}.")
    header = [f"{kind}, {name}" for kind in ("Accuracy", "Kappa") for name in QIAN_METHODS.values()]
    printed = (f"({figure})" for figure in WUHAN_ACCURACY + WUHAN_KAPPA)
    wuhan_row = ["Wuhan (Landsat 8), as printed", len(wuhan["plain"]), "500 / 3,050", *printed]
    return [
        "## Qian: image classification",
        page.paragraph(
            f"{PER_CLASS} random pixels a class train and all other labelled pixels test, over "
            f"{len(seeds)} draws; a class with too few keeps some back. Scenes go through "
            f'`rselm.classify(..., per_class={PER_CLASS}, split="pixels")`. Statlog Landsat, a '
            "table of 3 x 3 neighbourhoods with its two files pooled, gets the defaults of "
            "`ELMClassifier`."
        ),
        page.table(
            ["Data", "Classes", "Training / test pixels", *header],
            [wuhan_row, *(_row(name, own) for name, own in draws.items())],
        ),
        page.bullets(*findings),
        page.folded(
            "Confusion matrices of the first draw",
            "Rows are the map and columns the reference. Each cell is plain / A-optimal.",
            *(_matrices(name, own[0]) for name, own in draws.items()),
        ),
    ]


def _classify_scene(study: Study, scene: Scene, seed: int) -> Draw:
    folder = study.scenes / scene.folder
    with tempfile.TemporaryDirectory() as scratch:
        result = rselm.classify(
            folder / scene.raster,
            folder / scene.labels,
            Path(scratch, "map.tif"),
            field=scene.field,
            bands=scene.bands,
            per_class=PER_CLASS,
            split="pixels",
            seed=seed,
            jobs=1,
        )
    return Draw(
        [item.name for item in result.classes],
        sum(item.training_pixels for item in result.classes),
        {method.name: np.array(method.confusion) for method in result.methods},
    )


def _classify_statlog(study: Study, seed: int) -> Draw:
    parts = zip(*map(study.read_table, STATLOG_FILES), strict=True)
    features, labels = map(np.concatenate, parts)
    codes, classes = np.unique(labels, return_inverse=True)
    train = pixel_split(classes, np.random.default_rng(seed).permutation(len(classes)), PER_CLASS)
    targets, neurons = class_targets(classes[train], len(codes)), study.neurons(DEFAULT_NEURONS)
    problem = make_problem(features[train], targets, n_neurons=neurons, random_state=seed)
    matrices = {
        method: cross_tabulate(
            predict(problem, method, features[~train]).argmax(axis=1),
            classes[~train],
            (len(codes), len(codes)),
        )
        for method in QIAN_METHODS
    }
    return Draw([STATLOG_CLASSES[code] for code in codes], int(train.sum()), matrices)


def _accuracies(draws: list[Draw], method: str) -> np.ndarray:
    return np.array([100 * overall_accuracy(draw.matrices[method]) for draw in draws])


def _row(name: str, draws: list[Draw]) -> list[object]:
    first = draws[0]
    return [
        name,
        len(first.classes),
        f"{first.training_pixels:,} / {first.matrices['plain'].sum():,}",
        *(page.spread(_accuracies(draws, method), 1) for method in QIAN_METHODS),
        *(page.spread([kappa(draw.matrices[key]) for draw in draws], 3) for key in QIAN_METHODS),
    ]


def _describe(matrices: dict[str, np.ndarray]) -> str:
    return "; ".join(
        f"{name} {overall_accuracy(matrices[key]):.2%}, kappa {kappa(matrices[key]):.4f}"
        for key, name in QIAN_METHODS.items()
    )


def _matrices(name: str, draw: Draw) -> str:
    pairs = np.stack([draw.matrices[method] for method in QIAN_METHODS], axis=-1)
    rows = (
        [f"**{label}**", *(f"{plain} / {optimal}" for plain, optimal in row)]
        for label, row in zip(draw.classes, pairs, strict=True)
    )
    caption = page.paragraph(f"**{name}:** {_describe(draw.matrices)}.")
    return page.join([caption, page.table(["", *draw.classes], rows)])
