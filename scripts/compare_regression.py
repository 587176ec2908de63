"""Print the tables of docs/regression.md.

Usage: python scripts/compare_regression.py [DATA]     (default: RSELM_TEST_DATA or ../shared/data)

DATA holds regression/. The first table has RMSEs on held-out blocks. The second has the percentage
of plots within the 90% bounds, among plots that were kept from rselm altogether.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas
import rasterio
from compare_accuracy import run, show

import rselm

SEEDS, PARTS = range(5), 4
# The scene, the plots and their field, and the side in metres of the squares that are kept back.
SETS = {
    "Depth, m": ("sdb-s2", "image.tif", "depth_sample.shp", "Z_Koreksi", 100),
    "Height, m": ("bc-lidar-landsat", "Landsat_BAP_2008.tif", "ALS_metrics_p95.tif", "v", 510),
    "Cover, %": ("bc-lidar-landsat", "Landsat_BAP_2008.tif", "ALS_metrics_cov_mean.tif", "v", 510),
}


def errors(scene: Path, plots: Path, field: str) -> np.ndarray:
    options: dict[str, Any] = {"compare": "forest", "save_samples": "plots.csv", "overwrite": True}
    rows = []
    for seed in SEEDS:
        others = [
            rselm.train(scene, plots, field=field, seed=seed, overwrite=True, **more).methods[0]
            for more in ({"smooth": 3}, {"best": True})
        ]
        result = rselm.regress(scene, plots, field=field, seed=seed, **options)
        rows.append([method.rmse for method in (*result.peers, *result.methods[::-1], *others)])
    return np.array(rows)


def within_bounds(scene: Path, table: Any, field: str, groups: np.ndarray) -> Iterator[float]:
    """Each part of the groups in turn is kept back, and the rest train and set the bounds."""
    parts = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % PARTS
    for part in range(PARTS):
        kept = table[parts == part]
        rselm.regress(
            scene, table[parts != part], "m.tif", field=field, interval=True, overwrite=True
        )
        with rasterio.open("m.interval.tif") as source:
            low, high = np.array(list(source.sample(kept[["x", "y"]].to_numpy()))).T
        # A plot in an unfamiliar place has no bounds.
        yield from kept[field].between(low, high).where(~np.isnan(low)).astype(float)


def main(data: Path) -> None:
    inside: dict[str, list[list[float]]] = {}
    print(
        "| | Forest | Plain | A-optimal | `--smooth 3` | `--best` | Worst seed over the forest's |"
    )
    print("|---" + "|--:" * 6 + "|")
    for name, (folder, scene_name, plots, field, side) in SETS.items():
        scene = data / "regression" / folder / scene_name
        rmse = errors(scene, scene.with_name(plots), field)
        means = " | ".join(f"{value:.2f}" for value in rmse.mean(axis=0))
        print(f"| {name} | {means} | {(rmse[:, 2] / rmse[:, 0]).max():.3f} |", flush=True)
        table = pandas.read_csv("plots.csv")
        with rasterio.open(scene) as source:
            points = geopandas.points_from_xy(table["x"], table["y"], crs=source.crs)
        table = geopandas.GeoDataFrame(table, geometry=points)
        squares = np.unique(table[["x", "y"]] // side, axis=0, return_inverse=True)[1].ravel()
        splits = squares, np.arange(len(table))
        inside[name] = [list(within_bounds(scene, table, field, groups)) for groups in splits]
    inside["**Pooled**"] = [list(np.concatenate(own)) for own in zip(*inside.values(), strict=True)]
    rows = (
        (name, [100 * share for own in found for share in (np.nanmean(own), np.isnan(own).mean())])
        for name, found in inside.items()
    )
    show(["Squares kept back", "Without bounds", "Random plots kept back", "Without bounds"], rows)


if __name__ == "__main__":
    run(main)
