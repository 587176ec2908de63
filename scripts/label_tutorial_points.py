"""Label the points of docs/tutorial.md from the simulation's truth, as you would from imagery.

Usage: python scripts/label_tutorial_points.py POINTS     (the truth's rasters lie beside POINTS)
"""

import sys
from pathlib import Path

import geopandas
import numpy as np
import rasterio
from make_sample import TREE


def is_tree(truth: Path, points: geopandas.GeoDataFrame) -> np.ndarray:
    with rasterio.open(truth) as source:
        return np.concatenate([*source.sample(points.get_coordinates().to_numpy())]) == TREE


def main(path: Path) -> None:
    points = geopandas.read_file(path, layer="points")
    before, after = (is_tree(path.with_name(f"truth_{year}.tif"), points) for year in (2015, 2025))
    points["class"] = np.select([before & after, before], ["tree", "tree loss"], "other")
    points.to_file(path, layer="points")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
