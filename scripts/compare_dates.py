"""Print the table of docs/accuracy.md on many dates: --combine dates beside one date and a forest.

Usage: python scripts/compare_dates.py [DATA]     (default: RSELM_TEST_DATA or ../shared/data)

DATA holds series/slovenia-s2. The folds and the scores are those of compare_accuracy.py.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from compare_accuracy import PER_CLASS, Scene, load, on_arrays, peer, score, written_map

import rselm

# The labels have few patches, so one split can be off by five points.
SPLITS = range(30)


def from_files(
    classify: Callable[..., rselm.Result],
    scene: Scene,
    train: np.ndarray,
    test: np.ndarray,
    seed: int,
) -> np.ndarray:
    """Classify the series as it is delivered, with only the training pixels as labels."""
    with tempfile.TemporaryDirectory() as name:
        labels, shape = Path(name, "labels.tif"), train.shape[::-1]
        with rasterio.open(labels, "w", "GTiff", *shape, 1, dtype="uint8", **scene.grid) as target:
            target.write(scene.truth * train, 1)
        result = classify(labels, name, per_class=PER_CLASS, seed=seed)
        with rasterio.open(result.outputs["map"]) as written:
            return written.read(1)[test]


def main(data: Path) -> None:
    folder = data / "series/slovenia-s2"
    dates, options = folder / "ndvi/NDVI_*", {"combine": "dates", "clouds": folder / "ndvi/CLM_*"}
    stack = load(folder, {"bands": "ndvi/NDVI_*", "labels": "LULC.gpkg", "field": "LULC_ID"})
    # The first code is that of the polygons without a class.
    is_labelled = stack.truth > 1
    stack = replace(
        stack, truth=(stack.truth - 1) * is_labelled, patches=stack.patches * is_labelled
    )
    with tempfile.TemporaryDirectory() as name:
        composite = rselm.composite(dates, name, **options)
        with rasterio.open(composite.outputs["composite"]) as written:
            filled = replace(stack, bands=written.read())
    clear = [at for at, source in enumerate(composite.scene.sources) if source.clear_share == 1]
    single = [
        score(partial(on_arrays, {}), replace(stack, bands=stack.bands[[at]]), SPLITS)
        for at in clear
    ]
    combined = partial(from_files, partial(rselm.classify, dates, **options))
    rows = {
        f"One clear date: the median of {len(clear)}": np.median(single),
        "The best of those": max(single),
        "All dates as one stack, clouds left in": score(partial(written_map, {}), stack, SPLITS),
        "Clouds masked and filled, as one stack": score(partial(written_map, {}), filled, SPLITS),
        "**`--combine dates --clouds`**": score(combined, stack, SPLITS),
        "A random forest on those features": score(partial(peer, "forest"), filled, SPLITS),
    }
    print("| | Mean class accuracy |\n|---|--:|")
    for title, value in rows.items():
        print(f"| {title} | {value:.1f} |")


if __name__ == "__main__":
    default = os.environ.get("RSELM_TEST_DATA", Path(__file__).parents[2] / "shared/data")
    main(Path(sys.argv[1] if len(sys.argv) > 1 else default))
