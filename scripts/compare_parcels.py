"""Print the table of docs/parcels.md, with the patches of each scene's reference as its parcels.

Usage: python scripts/compare_parcels.py [DATA]     (default: RSELM_TEST_DATA or ../shared/data)

The labels are simulated polygons, and every other pixel of the reference is scored.
"""

from pathlib import Path

import geopandas
import numpy as np
import simulated_labels as simulated
from compare_accuracy import for_each, run, show
from compare_whole_maps import SEEDS, Case, classified, read_cases
from rasterio import features
from shapely.geometry import shape


def scores(case: Case) -> np.ndarray:
    """The accuracy of each map in the table."""
    bands, reference, grid = simulated.read_case(*case)
    simulated.write_image("scene.tif", bands, grid, np.nan)
    outlines = features.shapes(reference, reference > 0, transform=grid["transform"])
    parcels = geopandas.GeoDataFrame(geometry=[shape(it) for it, _ in outlines], crs=grid["crs"])
    numbered = zip(parcels.geometry, parcels.index + 1, strict=True)
    ids, rows = features.rasterize(numbered, reference.shape, transform=grid["transform"]), []

    def majority(classes: np.ndarray) -> np.ndarray:
        counts = np.zeros((len(parcels) + 1, 256), "int32")
        np.add.at(counts, (ids, classes), 1)
        return counts.argmax(axis=1)[ids]

    for seed in SEEDS:
        labels = simulated.drawn(reference, np.random.default_rng(seed), 8, 3)
        plain, by_pixel, by_parcel = (
            classified(labels, grid, seed=seed, **options)[0]
            for options in ({}, {"smooth": 1}, {"parcels": parcels})
        )
        maps, is_tested = (
            (plain, majority(plain), majority(by_pixel), by_parcel),
            (reference > 0) & (labels == 0),
        )
        rows.append([100 * (classes == reference)[is_tested].mean() for classes in maps])
    return np.mean(rows, axis=0)


def main(data: Path) -> None:
    cases = read_cases(data)
    table = for_each(scores, cases.values())
    titles = "No parcels", "Its majority", "Majority of `--smooth 1`", "`--parcels`"
    show(titles, [*zip(cases, table, strict=True), ("**Mean**", np.mean(table, axis=0))])


if __name__ == "__main__":
    run(main)
