"""Combine scenes as a script would, to time beside rselm's --combine.

Usage: python combining.py merge|median|stack OUTPUT SCENE...

"median" and "stack" need scenes on one grid. The output is not compressed, which is quickest.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import rasterio
from rasterio.merge import merge
from rasterio.windows import Window

LAYOUT = {"tiled": True, "blockxsize": 512, "blockysize": 512, "compress": None, "bigtiff": "yes"}


def median(scenes: list[np.ndarray]) -> np.ndarray:
    """Fill is 0, so it sorts first. This is several times as fast as np.nanmedian."""
    ordered = np.sort(scenes, axis=0)
    fill = np.minimum((ordered == 0).sum(axis=0, keepdims=True), len(scenes) - 1)
    low, high = (np.take_along_axis(ordered, (len(scenes) - n + fill) // 2, 0) for n in (1, 0))
    return (low + (high - low) // 2)[0]


def main(how: str, output: str, *scenes: str) -> None:
    if how == "merge":
        merge(scenes, dst_path=output, dst_kwds=LAYOUT)
        return

    def combined(window: Window) -> np.ndarray:
        parts = []
        for scene in scenes:
            with rasterio.open(scene) as source:
                parts.append(source.read(window=window))
        return median(parts) if how == "median" else np.vstack(parts)

    with rasterio.open(scenes[0]) as first:
        count = first.count * (1 if how == "median" else len(scenes))
        profile = first.profile | LAYOUT | {"count": count}
    with (
        rasterio.open(output, "w", **profile) as target,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        windows = [window for _, window in target.block_windows()]
        for window, values in zip(windows, pool.map(combined, windows), strict=True):
            target.write(values, window=window)


if __name__ == "__main__":
    main(*sys.argv[1:])
