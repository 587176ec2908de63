"""Print the table of docs/accuracy.md on the labels that --review suggests.

Usage: python scripts/compare_suggestions.py [DATA]     (default: RSELM_TEST_DATA or ../shared/data)

The labelling is simulated: each new point gets its class from the scene's wall-to-wall reference.
The scores are overall accuracies on all other pixels of that reference, in percent.
"""

from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import rasterio
from compare_accuracy import run, show
from rasterio.features import rasterize

import rselm

ROUNDS, EACH, SEEDS = 4, 30, range(20)
STARTS = (10, 30)  # Random pixels of each class before the first round.
SCENES = {
    "nc-l7": ("lsat7_*.tif", "strata.tif"),
    "loonlake-l8": ("scene.tif", "labels.gpkg"),
    "slovenia-s2": ("scene.tif", "labels.tif"),
    "indianpines-aviris": ("scene.tif", "labels.tif"),
}


def read_truth(scene: str, reference: Path) -> tuple[np.ndarray, dict[str, Any]]:
    """The class of each valid pixel, or 0, and the profile of a raster of labels."""
    with rasterio.open(scene) as source:
        valid = source.read_masks().all(axis=0)
        grid = {name: source.profile[name] for name in ("width", "height", "crs", "transform")}
    if reference.suffix == ".tif":
        with rasterio.open(reference) as source:
            truth = source.read(1, masked=True).filled(0)
    else:
        table = geopandas.read_file(reference).to_crs(grid["crs"])
        codes = np.unique(table["class"], return_inverse=True)[1] + 1
        shapes = zip(table.geometry, codes, strict=True)
        truth = rasterize(shapes, valid.shape, transform=grid["transform"])
    return np.where(valid, truth, 0).astype("uint8"), grid | {
        "count": 1,
        "dtype": "uint8",
        "nodata": 0,
    }


def accuracies(
    scene: str, truth: np.ndarray, profile: dict[str, Any], start: int, seed: int, suggested: bool
) -> list[float]:
    """The score before the first round and after the last."""
    rng, labels, scores = np.random.default_rng(seed), np.zeros_like(truth), []
    for code in np.unique(truth[truth > 0]):
        pixels = np.flatnonzero(truth == code)
        labels.flat[rng.permutation(pixels)[: min(start, len(pixels) // 2)]] = code
    for _ in range(ROUNDS + 1):
        with rasterio.open("labels.tif", "w", **profile) as target:
            target.write(labels, 1)
        rselm.classify(scene, "labels.tif", "map.tif", seed=seed, review=suggested, overwrite=True)
        is_free = (truth > 0) & (labels == 0)
        with rasterio.open("map.tif") as source:
            scores.append(100 * (source.read(1) == truth)[is_free].mean())
        new = rng.permutation(np.flatnonzero(is_free))
        if suggested:
            points = geopandas.read_file("map.review.gpkg", layer="label_next").geometry
            cells = rasterio.transform.rowcol(profile["transform"], points.x, points.y)
            new = np.ravel_multi_index(cells, truth.shape)
            new = new[is_free.flat[new]]  # A point with no reference is passed over.
        labels.flat[new[:EACH]] = truth.flat[new[:EACH]]
    return [scores[0], scores[-1]]


def main(data: Path) -> None:
    rows: dict[str, list[float]] = {}
    for name, (bands, reference) in SCENES.items():
        folder = data / "scenes" / name
        scene = rselm.composite(sorted(folder.glob(bands)), f"{name}.tif").outputs["composite"]
        truth, profile = read_truth(scene, folder / reference)
        for start in STARTS:
            random, suggested = (
                np.mean(
                    [accuracies(scene, truth, profile, start, seed, way) for seed in SEEDS], axis=0
                )
                for way in (False, True)
            )
            rows.setdefault(name, []).extend([*random, suggested[1]])
    rows["**Mean**"] = np.mean(list(rows.values()), axis=0).tolist()
    titles = [
        title for start in STARTS for title in (f"{start} a class", "+ random", "+ suggested")
    ]
    show(titles, rows.items())


if __name__ == "__main__":
    run(main)
