"""Print the table of docs/accuracy.md on --combine median, percentiles and dates.

Usage: python scripts/compare_combining.py [DATA]     (default: RSELM_TEST_DATA or ../shared/data)

A model trains on a random half of each class's labels, and its maps are scored on the other half.
The scores are mean class accuracies in percent, as means over ten such halvings.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
from compare_accuracy import run, show

import rselm

WAYS = ("median", "percentiles", "dates")
SEEDS = range(10)


def halves(labels: Any, units: Any, seed: int) -> tuple[Any, Any]:
    """Labels of one unit, such as a field, stay together."""
    rng, trains = np.random.default_rng(seed), np.zeros(len(labels), bool)
    for name in labels["class"].unique():
        own = rng.permutation(np.unique(units[labels["class"] == name]))
        trains |= (labels["class"] == name) & np.isin(units, own[::2])
    return labels[trains], labels[~trains]


def scored(
    trained: list[Path], others: list[list[Path]], labels: Any, units: Any, **options: Any
) -> Iterator[list[float]]:
    """A row for the dates that trained the model, and one for each set of ``others``."""
    found = np.zeros((1 + len(others), len(WAYS), len(SEEDS)))
    for seed in SEEDS:
        train, test = halves(labels, units, seed)
        for at, way in enumerate(WAYS):
            model = rselm.train(trained, train, combine=way, seed=seed, overwrite=True, **options)
            for row, dates in enumerate([trained, *others]):
                made = rselm.predict(model, dates, "map.tif", overwrite=True, **options)
                result = rselm.assess(made, test, overwrite=True)
                found[row, at, seed] = result.methods[0].mean_class_accuracy
    yield from (100 * found.mean(axis=2)).tolist()


def main(data: Path) -> None:
    slovenia, crops = data / "series/slovenia-s2", data / "series/matogrosso-modis"
    land_use = geopandas.read_file(slovenia / "LULC.gpkg").query("LULC_ID > 0")
    land_use = land_use.rename(columns={"LULC_ID": "class"})[["class", "geometry"]]
    years = [sorted(slovenia.glob(f"ndvi/NDVI_{year}*")) for year in (2017, 2016)]
    rows = [*scored(years[0], years[1:], land_use, land_use.index, clouds=slovenia / "ndvi/CLM_*")]

    points = geopandas.read_file(crops / "samples.gpkg").rename(columns={"label": "class"})
    dates = sorted(crops.glob("MOD13Q1_*"))
    # The points are neighbouring pixels of a few fields, so squares of about 1 km stay together.
    squares = points.to_crs(points.estimate_utm_crs()).get_coordinates() // 1000 @ [1, 1e5]
    rows += scored(dates[::2], [dates[1::2]], points, squares, bands="1-6")
    names = (
        "Land use in Slovenia, 2017",
        "The same model on 2016",
        "Crops in Mato Grosso, every other date",
        "The same model on the dates between",
    )
    show([f"`{way}`" for way in WAYS], zip(names, rows, strict=True))


if __name__ == "__main__":
    run(main)
