"""The programs that rselm is timed against: baselines.py NAME SCENE LABELS FIELD OUTPUT

Each reads the file block by block with one thread per core, skips fill, and writes a compressed
map. "forest" and "elm" train on 100 pixels per class. "context" is that forest, which also gets
each band's 3 x 3 and 5 x 5 means and its 5 x 5 deviation. "floor" has no model, so it times only
reading and writing. Its SCENE can be several files of one size, joined by "|", and it reads all.
"""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import rasterio
from rasterio.windows import Window

Predict = Callable[[np.ndarray], np.ndarray]
Read = Callable[[rasterio.DatasetReader, Window], np.ndarray]


def read_bands(source: rasterio.DatasetReader, window: Window) -> np.ndarray:
    return source.read(window=window)


def read_with_context(source: rasterio.DatasetReader, window: Window) -> np.ndarray:
    from scipy.ndimage import uniform_filter

    (top, bottom), (left, right) = window.toranges()
    down, across = min(top, 2), min(left, 2)
    rows, columns = (top - down, bottom + 2), (left - across, right + 2)
    bands = source.read(window=(rows, columns)).astype("float32")
    near, far, squares = (
        uniform_filter(values, (1, size, size))
        for values, size in ((bands, 3), (bands, 5), (bands**2, 5))
    )
    features = np.vstack([bands, near, far, np.sqrt(np.maximum(squares - far**2, 0))])
    return features[:, down : down + bottom - top, across : across + right - left]


def training_pixels(
    scene: str, labels: str, field: str, read: Read
) -> tuple[np.ndarray, np.ndarray]:
    import geopandas
    from rasterio.mask import raster_geometry_mask

    def inside(shape: object) -> np.ndarray:
        outside, _, window = raster_geometry_mask(source, [shape], crop=True)
        layers = read(source, window)
        return layers[:, ~outside & layers[: source.count].all(axis=0)].T

    rng, samples = np.random.default_rng(0), {}
    with rasterio.open(scene) as source:
        for code, shapes in geopandas.read_file(labels).to_crs(source.crs).groupby(field).geometry:
            samples[code] = rng.permutation(np.vstack([inside(shape) for shape in shapes]))[:100]
    return np.vstack(list(samples.values())), np.repeat(
        list(samples), [len(rows) for rows in samples.values()]
    )


def forest(pixels: np.ndarray, classes: np.ndarray) -> Predict:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(100, random_state=0).fit(pixels, classes).predict


def elm(pixels: np.ndarray, classes: np.ndarray) -> Predict:
    """An ELM as it is usually written: float64, and the hidden matrix in memory."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)  # The block threads already use every core.
    rng, codes, mean, spread = (
        np.random.default_rng(0),
        np.unique(classes),
        pixels.mean(axis=0),
        pixels.std(axis=0),
    )
    weights, biases = rng.uniform(-1, 1, (pixels.shape[1], 128)), rng.uniform(-1, 1, 128)

    def hidden(rows: np.ndarray) -> np.ndarray:
        return np.tanh((rows - mean) / spread @ weights + biases)

    output = np.linalg.pinv(hidden(pixels)) @ (classes[:, None] == codes)
    return lambda rows: codes[(hidden(rows) @ output).argmax(axis=1)]


def main(name: str, scene: str, labels: str, field: str, output: str) -> None:
    train = {"floor": None, "forest": forest, "context": forest, "elm": elm}[name]
    read = read_with_context if name == "context" else read_bands
    predict = train(*training_pixels(scene, labels, field, read)) if train else None
    sources: dict[int, list[rasterio.DatasetReader]] = {}
    paths = scene.split("|")

    def map_block(window: Window) -> np.ndarray:
        if (thread := threading.get_ident()) not in sources:
            sources[thread] = [rasterio.open(path) for path in paths]
        bands, *_ = (read(source, window) for source in sources[thread])
        if predict is None:
            return (bands[len(bands) * 2 // 3] // 4096).astype("uint8")
        classes, has_data = np.zeros(bands.shape[1:], "uint8"), bands[: source.count].all(axis=0)
        if has_data.any():
            classes[has_data] = predict(bands[:, has_data].T)
        return classes

    with rasterio.Env(GDAL_CACHEMAX=64 << 20), rasterio.open(paths[0]) as source:
        blocks = [window for _, window in source.block_windows()]
        layout = source.profile | {"count": 1, "dtype": "uint8", "nodata": 0, "compress": "deflate"}
        with (
            ThreadPoolExecutor(os.cpu_count()) as pool,
            rasterio.open(output, "w", zlevel=1, **layout) as target,
        ):
            for block, classes in zip(blocks, pool.map(map_block, blocks), strict=True):
                target.write(classes[None], window=block)


if __name__ == "__main__":
    main(*sys.argv[1:])
