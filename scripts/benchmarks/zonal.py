"""Areas by class and zone with exactextract, to time beside rselm areas.

Usage: python zonal.py MAP ZONES OUTPUT.csv
"""

import sys

import geopandas
import rasterio
from exactextract import exact_extract


def main(classified: str, zones: str, output: str) -> None:
    with rasterio.open(classified) as raster:
        table = geopandas.read_file(zones).to_crs(raster.crs)
        found = exact_extract(raster, table, ["unique", "frac", "count"], output="pandas")
    found.explode(["unique", "frac"]).to_csv(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
