"""Write the simulated sample: a scene, its labels and its wall-to-wall truth.

It has the size and classes of the Wuhan study of Qian et al., but every pixel is simulated. So it
shows how rselm works, and not how accurate it is.

Usage: python scripts/make_sample.py [FOLDER]     (default: sample_data)
"""

import sys
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import rasterio
import shapely
from rasterio import features
from rasterio.transform import Affine
from scipy import ndimage, spatial

HEIGHT, WIDTH = 597, 598
FINE = 3  # The ground is drawn at 10 m, and averaged into mixed 30 m pixels.
GRID = {"crs": "EPSG:32650", "transform": Affine(30, 0, 491025, 0, -30, 3390015)}
BANDS = ("coastal", "blue", "green", "red", "nir", "swir1", "swir2")
GAIN, OFFSET = 0.0000275, -0.2
BUILDING, GRASS, TREE, BARE, WATER = 1, 2, 3, 4, 5
# Each code has a name, a number of labelled pixels and a colour.
CLASSES = {
    BUILDING: ("building", 750, (210, 65, 58)),
    GRASS: ("grass", 569, (159, 211, 106)),
    TREE: ("tree", 512, (28, 114, 51)),
    BARE: ("bare land", 989, (207, 174, 130)),
    WATER: ("water", 730, (43, 108, 196)),
}
# The reflectance of a class lies between two extremes.
SPECTRA = {
    BUILDING: (
        [0.07, 0.08, 0.095, 0.10, 0.15, 0.16, 0.14],
        [0.13, 0.145, 0.17, 0.185, 0.23, 0.25, 0.22],
    ),
    GRASS: (
        [0.025, 0.032, 0.068, 0.045, 0.40, 0.19, 0.085],
        [0.045, 0.058, 0.095, 0.105, 0.27, 0.26, 0.15],
    ),
    TREE: (
        [0.014, 0.018, 0.036, 0.024, 0.22, 0.10, 0.043],
        [0.022, 0.028, 0.058, 0.038, 0.36, 0.17, 0.075],
    ),
    BARE: (
        [0.05, 0.064, 0.098, 0.12, 0.19, 0.23, 0.18],
        [0.09, 0.115, 0.17, 0.22, 0.30, 0.37, 0.29],
    ),
    WATER: (
        [0.018, 0.022, 0.035, 0.02, 0.012, 0.006, 0.004],
        [0.05, 0.062, 0.10, 0.10, 0.05, 0.018, 0.012],
    ),
}
PATCHES_PER_CLASS = 16


def smooth_noise(
    rng: np.random.Generator, size: float, shape: tuple[int, ...] = (HEIGHT * FINE, WIDTH * FINE)
) -> np.ndarray:
    """Standardised fractal noise on the fine grid, with features about ``size`` cells across."""
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.rfftfreq(shape[1]))
    field = np.fft.irfft2(
        np.fft.rfft2(rng.normal(size=shape)) / (1 + (frequency * size) ** 2), shape
    )
    return (field - field.mean()) / field.std()


def draw_ground(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The class of each fine cell, and where its reflectance lies between the class's extremes."""
    y, x = np.indices((HEIGHT * FINE, WIDTH * FINE))
    course = 1250 - 0.42 * x + 120 * np.sin(x / 170) + 35 * np.sin(x / 71 + 1)
    to_river = np.abs(y - course + 6 * smooth_noise(rng, 200))
    height = smooth_noise(rng, 500) + (np.minimum(to_river, 700) - 400) / 330

    slant = np.stack([x + 0.3 * y, y - 0.3 * x], axis=-1) + 5 * smooth_noise(rng, 400)[..., None]
    seeds = rng.uniform([0, -560], [2350, 1800], (4500, 2))
    parcel = spatial.KDTree(seeds).query(slant, p=np.inf)[1]
    ground = rng.choice([GRASS, BARE, TREE], len(seeds), p=[0.54, 0.38, 0.08])[parcel]
    blend = rng.beta(1.4, 1.4, len(seeds))[parcel] + 0.08 * smooth_noise(rng, 15)

    forest = height > 0.75
    ground[forest] = TREE
    relief = np.gradient(ndimage.gaussian_filter(height, 4), axis=1)
    blend[forest] = (0.5 + 0.2 * smooth_noise(rng, 90) + 0.2 * relief / relief.std())[forest]

    towns = [(760, 700, 250), (1080, 1010, 190), (330, 1520, 80), (1560, 230, 70)]
    density = sum(np.exp(-((x - a) ** 2 + (y - b) ** 2) / size**2) for a, b, size in towns)
    built = (density > rng.uniform(0.12, 0.75, len(seeds))[parcel]) & ~forest
    streets = (density > 0.2) & ((slant % 60) < 2).any(axis=-1)
    roads = (np.abs(x - 560 - 0.35 * y - 40 * np.sin(y / 260)) < 2) | (np.abs(y - course - 230) < 2)
    ground[built | streets | roads] = BUILDING
    blend[built] += 0.3 * smooth_noise(rng, 5)[built]
    blend[streets | roads] = 0.05
    ground[built & (smooth_noise(rng, 8) > 1.5)] = TREE

    lakes, river = height < -1.55, to_river < 34
    ground[to_river < 38 + 5 * smooth_noise(rng, 150)] = BARE
    ground[lakes | river] = WATER
    blend[lakes] = (0.2 + 0.12 * smooth_noise(rng, 200))[lakes]
    blend[river] = (0.85 + 0.07 * smooth_noise(rng, 200))[river]
    return ground, blend.clip(-0.1, 1.2)


def coarsen(fine: np.ndarray) -> np.ndarray:
    return fine.reshape(len(fine) // FINE, FINE, -1, FINE).mean(axis=(1, 3))


def observe(ground: np.ndarray, blend: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Digital numbers of Collection 2 surface reflectance, with blur, local tints and noise."""
    extremes = np.array([SPECTRA[code] for code in sorted(SPECTRA)])
    bands = []
    for low, high in extremes.transpose(2, 1, 0):
        fine = low[ground - 1] + blend * (high - low)[ground - 1]
        fine *= 1 + 0.06 * smooth_noise(rng, 60, ground.shape)
        seen = coarsen(ndimage.gaussian_filter(fine, 1.0))
        seen += rng.normal(0, 0.0015, seen.shape)
        bands.append(((seen - OFFSET) / GAIN / 16).round() * 16)  # Rounding keeps the file small.
    return np.array(bands, "uint16")


def draw_labels(truth: np.ndarray, rng: np.random.Generator) -> geopandas.GeoDataFrame:
    """Compact patches inside each class, which do not touch and hold the paper's pixel counts."""
    rows, free = [], np.ones(truth.shape, bool)
    down, across = np.indices(truth.shape)
    for code, (name, total, _) in CLASSES.items():
        for size in rng.multinomial(total, rng.dirichlet([12] * PATCHES_PER_CLASS)):
            patch = np.zeros(truth.shape, bool)
            usable = free & (truth == code)
            centres = np.argwhere(ndimage.uniform_filter(usable.astype(float), 7) > 0.9)
            while ndimage.label(patch)[1] != 1:
                row, column = rng.choice(centres)
                distance = (
                    np.maximum(np.abs(down - row), np.abs(across - column)) + (down - row) / 100
                )
                nearest = np.argsort(np.where(usable, distance, np.inf), axis=None, kind="stable")[
                    :size
                ]
                patch = np.isin(np.arange(truth.size), nearest).reshape(truth.shape)
            free &= ~ndimage.maximum_filter(patch, 21)
            [(outline, _)] = features.shapes(
                patch.astype("uint8"), patch, transform=GRID["transform"]
            )
            rows.append({"class": name, "code": code, "geometry": shapely.geometry.shape(outline)})
    return geopandas.GeoDataFrame(rows, crs=GRID["crs"])


def _profile(values: np.ndarray) -> dict[str, Any]:
    count, height, width = values.shape
    layout = {"count": count, "height": height, "width": width, "dtype": values.dtype, "nodata": 0}
    return {"driver": "GTiff", "tiled": True, "compress": "deflate", "zlevel": 9, **layout, **GRID}


def write_scene(path: Path, values: np.ndarray) -> None:
    """An eighth band is Landsat's quality layer."""
    others = len(values) - len(BANDS)
    with rasterio.open(path, "w", predictor=2, **_profile(values)) as scene:
        scene.write(values)
        scene.descriptions = [*BANDS, *["QA_PIXEL"] * others]
        scene.units = ["surface reflectance"] * len(BANDS) + [""] * others
        scene.scales = [GAIN] * len(BANDS) + [1] * others
        scene.offsets = [OFFSET] * len(BANDS) + [0] * others
        scene.update_tags(TIFFTAG_IMAGEDESCRIPTION="Simulated Landsat 8 scene; no real place")


def write_truth(path: Path, truth: np.ndarray) -> None:
    with rasterio.open(path, "w", **_profile(truth[None])) as target:
        target.write(truth, 1)
        target.write_colormap(1, {code: colour for code, (*_, colour) in CLASSES.items()})
        target.update_tags(
            TIFFTAG_IMAGEDESCRIPTION="Simulated truth: the commonest class of each pixel"
        )


def commonest_class(ground: np.ndarray) -> np.ndarray:
    return (np.argmax([coarsen(ground == code) for code in CLASSES], axis=0) + 1).astype("uint8")


def main(folder: Path) -> None:
    rng = np.random.default_rng(11)
    ground, blend = draw_ground(rng)
    truth = commonest_class(ground)
    folder.mkdir(parents=True, exist_ok=True)
    write_scene(folder / "scene.tif", observe(ground, blend, rng))
    write_truth(folder / "truth.tif", truth)
    draw_labels(truth, rng).to_file(folder / "labels.shp")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "sample_data"))
