"""Print the tables of docs/series.md: on simulated maps, and on the Dutch series.

Usage: python scripts/compare_series.py [DATA]     (default: RSELM_TEST_DATA or ../shared/data)
"""

import re
from itertools import product
from pathlib import Path

import geopandas
import numpy as np
import pandas
import rasterio
import simulated_series as simulated
from compare_accuracy import for_each, run, show
from simulated_labels import write_image

import rselm

GRID = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 5_000_000)}
SIDE, SEEDS, BLOBS = 500, range(3), (1, 5, 10, 20)
YEARS, FOLDS = range(2015, 2021), 4


def read(paths: list[str]) -> np.ndarray:
    layers = []
    for path in paths:
        with rasterio.open(path) as source:
            layers.append(source.read(1))
    return np.array(layers)


def steady(paths: list[str]) -> np.ndarray:
    result = rselm.series(paths, "series", overwrite=True, jobs=1)
    return read([result.outputs[f"map.{item.year}"] for item in result.years])


def simulated_scores(case: tuple[int, int, float]) -> list[float]:
    rows, grid = [], GRID | {"width": SIDE, "height": SIDE}
    for blob, seed in product(BLOBS, SEEDS):
        truth, maps = simulated.simulate(seed, *case[:2], blob, case[2], side=SIDE)
        paths = [write_image(f"{2011 + at}.tif", m[None], grid, 0) for at, m in enumerate(maps)]
        rows.append(simulated.scores(truth, steady(paths)))
    return (100 * np.reshape(rows, (len(BLOBS), len(SEEDS), 2)).mean(axis=1)).ravel().tolist()


def dutch_scores(case: tuple[Path, bool, int]) -> np.ndarray:
    """The flicker and held-out accuracy of the maps as made, steady, and with probabilities."""
    folder, is_pooled, seed = case
    points = geopandas.read_file(folder / "samples.gpkg")
    years = pandas.to_datetime(points["date"]).dt.year.to_numpy()
    points = points[["geometry"]].assign(code=points["label"].astype("category").cat.codes + 1)
    scenes = []
    for year in YEARS:
        bands = [
            p for p in sorted(folder.glob("*landsat*")) if re.search(rf"_{year}\d{{4}}_nl", p.name)
        ]
        with rasterio.open(bands[0]) as source:
            grid = {name: source.profile[name] for name in ("width", "height", "crs", "transform")}
            rows, columns = rasterio.transform.rowcol(
                source.transform, *points.get_coordinates().T.to_numpy()
            )
        scenes.append(write_image(f"scene_{year}.tif", read(bands), grid, 255))
    folds, figures = np.random.default_rng(seed).permutation(len(points)) % FOLDS, []
    for fold in range(FOLDS):
        paths, options = [f"map_{year}.tif" for year in YEARS], {"overwrite": True, "jobs": 1}
        if is_pooled:
            labels = [points[(folds != fold) & (years == year)] for year in YEARS]
            model = rselm.train(scenes, labels, "model.rselm", **options)
        for scene, path in zip(scenes, paths, strict=True):
            if is_pooled:
                rselm.predict(model, scene, path, confidence=True, **options)
            else:
                rselm.classify(scene, points[folds != fold], path, confidence=True, **options)
        with_probabilities = steady(paths)
        for path in Path().glob("*.confidence.tif"):
            path.unlink()
        for maps in (read(paths), steady(paths), with_probabilities):
            is_right = maps[years - YEARS[0], rows, columns] == points["code"]
            figures.append(
                (((maps[1:] != maps[:-1]).sum(axis=0) > 1).mean(), is_right[folds == fold].mean())
            )
    return 100 * np.reshape(figures, (FOLDS, -1)).mean(axis=0)


def main(data: Path) -> None:
    cases = [(5, 25, 0.2), (5, 25, 0.03), (3, 25, 0.2), (2, 25, 0.2), (5, 8, 0.2), (5, 1, 0.2)]
    titles = (f"Blobs of {blob}: {what}" for blob in BLOBS for what in ("dated", "invented"))
    names = (f"{count} classes, {share:.0%} in patches of {side}" for count, side, share in cases)
    show(titles, zip(names, for_each(simulated_scores, cases), strict=True))
    kinds, folder = ("As made", "Steady", "With probabilities"), data / "series/netherlands-landsat"
    rows = [
        (
            name,
            np.mean(
                for_each(dutch_scores, [(folder, is_pooled, seed) for seed in range(4)]), axis=0
            ),
        )
        for name, is_pooled in (("A model for each year", False), ("One pooled model", True))
    ]
    show((f"{kind}: {what}" for kind in kinds for what in ("flicker", "accuracy")), rows)


if __name__ == "__main__":
    run(main)
