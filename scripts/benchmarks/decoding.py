"""Decode every tile of some files once, with one thread per core: python decoding.py FILE..."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import rasterio


def decode(path: str) -> None:
    with rasterio.Env(GDAL_CACHEMAX=64 << 20, GDAL_NUM_THREADS="1"), rasterio.open(path) as source:
        for _, window in source.block_windows():
            source.read(window=window)


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(decode, sorted(sys.argv[1:], key=os.path.getsize, reverse=True)))
