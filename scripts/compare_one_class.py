"""Map each class of four real scenes from 60 of its pixels alone. Prints a table of F1.

Usage: python scripts/compare_one_class.py [DATA] [DRAWS]     (default: ../shared/data, 3 draws)

The pixels are drawn at random from the scene's reference, and every other pixel of the reference
is scored. Beside rselm stands scikit-learn's one-class SVM on the standardised bands.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from simulated_labels import read_case, write_image
from sklearn.metrics import f1_score
from sklearn.svm import OneClassSVM

import rselm

SCENES = ("nc-l7", "loonlake-l8", "slovenia-s2", "dakota-l8")
PIXELS, LEAST_SHARE = 60, 0.015
# The SVM is given the best of these settings for each scene, which no user could know.
SVM_SETTINGS = [
    {"nu": nu, "gamma": gamma} for nu in (0.05, 0.1, 0.3) for gamma in ("scale", "auto")
]


def scores_of(folder: Path, entry: dict[str, str], draws: int, scratch: str) -> np.ndarray:
    """A row for each class and draw, with the F1 of rselm and of each SVM."""
    bands, reference, grid = read_case(folder, entry)
    scene = write_image(f"{scratch}/scene.tif", bands, grid, np.nan)
    known = np.flatnonzero(reference)
    pixels, truth = bands.reshape(len(bands), -1)[:, known].T, reference.ravel()[known]
    pixels, rows = (pixels - pixels.mean(axis=0)) / pixels.std(axis=0), []
    for code in np.flatnonzero(np.bincount(truth) > LEAST_SHARE * len(truth)):
        for seed in range(draws):
            rng, labels = np.random.default_rng(seed), np.zeros(reference.shape, "uint8")
            drawn = rng.choice(np.flatnonzero(truth == code), PIXELS, replace=False)
            labels.flat[known[drawn]] = 1
            path = write_image(f"{scratch}/labels.tif", labels[None], grid, 0)
            result = rselm.classify(scene, path, f"{scratch}/map.tif", overwrite=True)
            with rasterio.open(result.outputs["map"]) as source:
                maps = [source.read(1).ravel()[known] == 1]
            maps += [
                OneClassSVM(**settings).fit(pixels[drawn]).predict(pixels) == 1
                for settings in SVM_SETTINGS
            ]
            is_class = np.delete(truth == code, drawn)
            rows.append([f1_score(is_class, np.delete(found, drawn)) for found in maps])
    return np.array(rows)


def main(data: str = "../shared/data", draws: str = "3") -> None:
    folder = Path(data, "scenes")
    entries, every = json.loads((folder / "whole_maps.json").read_text()), []
    print("| Scene | Classes | rselm | One-class SVM |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in SCENES:
            rows = scores_of(folder / name, entries[name], int(draws), scratch)
            every.append(rows := rows[:, [0, 1 + rows[:, 1:].mean(axis=0).argmax()]])
            ours, theirs = rows.mean(axis=0)
            print(f"| {name} | {len(rows) // int(draws)} | {ours:.3f} | {theirs:.3f} |")
    ours, theirs = (rows := np.vstack(every)).mean(axis=0)
    print(f"| All | {len(rows) // int(draws)} | {ours:.3f} | {theirs:.3f} |")


if __name__ == "__main__":
    main(*sys.argv[1:3])
