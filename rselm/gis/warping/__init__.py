"""Read pixels on another grid: scenes by nearest neighbour, and layers by GDAL's warp."""
