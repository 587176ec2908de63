"""Large inputs for timing. They are not suitable for measuring accuracy."""

import datetime
import shutil
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import rasterio
import shapely
from rasterio.transform import Affine
from scipy import ndimage

COMPRESSED = {
    "driver": "GTiff",
    "compress": "deflate",
    "predictor": 2,
    "zlevel": 1,
    "bigtiff": "if_safer",
}
COMPRESSED |= {"num_threads": "all_cpus"}
PRODUCT = "LC08_L2SP_001001_20200101_20200102_02_T1"
SAFE = "S2B_MSIL2A_20200601T100031_N0500_R122_T11UPT_20230818T143300.SAFE"
CLEAR, CLOUD, FILL = 21824, 22280, 1


def tiles(side: int) -> dict[str, Any]:
    return {"tiled": True, "blockxsize": side, "blockysize": side}


def enlarged(scene: Path, path: Path, factor: float) -> Path:
    """The scene, repeated to the right and down, so that its labels stay in place."""
    with rasterio.open(scene) as source:
        pixels, profile = source.read(), source.profile | COMPRESSED | tiles(512)
    size = {name: round(profile[name] * factor) for name in ("width", "height")}
    with rasterio.open(path, "w", **profile | size) as target:
        for _, window in target.block_windows():
            rows, columns = (np.arange(*span) for span in window.toranges())
            strip = pixels[:, rows[:, None] % pixels.shape[1], columns % pixels.shape[2]]
            target.write(strip, window=window)
    return path


def striped(scene: Path, folder: Path) -> Path:
    with rasterio.open(scene) as source:
        profile = source.profile | COMPRESSED | {"tiled": False, "blockysize": 1}
        with rasterio.open(folder / "striped.tif", "w", **profile) as target:
            target.write(source.read())
    return folder / "striped.tif"


def clouds(height: int, width: int, share: float, seed: int) -> np.ndarray:
    noise = np.random.default_rng(seed).normal(size=(height // 8 + 1, width // 8 + 1))
    coarse = ndimage.gaussian_filter(noise, 4)
    return (coarse > np.quantile(coarse, 1 - share)).repeat(8, 0).repeat(8, 1)[:height, :width]


def moved(scene: Path, path: Path, rows: int, columns: int) -> Path:
    """A copy of the scene whose corner lies this many pixels further down and right."""
    with rasterio.open(shutil.copyfile(scene, path), "r+") as copy:
        copy.transform *= Affine.translation(columns, rows)
    return path


def series(scene: Path, folder: Path, count: int) -> tuple[list[Path], list[Path]]:
    """Dates two weeks apart, and their masks, each a fifth cloud.

    As with real products, their corners differ, so their tiles do not line up.
    """
    (folder := folder / "series").mkdir()
    corners = ((0, 0), (-20, 30), (10, -40))
    copies = [moved(scene, folder / f"{at}.copy", *corner) for at, corner in enumerate(corners)]
    scenes, masks = [], []
    for at in range(count):
        day = datetime.date(2020, 1, 1) + datetime.timedelta(14 * at)
        scenes.append(folder / f"scene_{day}.tif")
        masks.append(folder / f"clouds_{day}.tif")
        scenes[-1].hardlink_to(copies[at % len(copies)])
        with rasterio.open(scenes[-1]) as source:
            profile = source.profile | {"count": 1, "dtype": "uint8", "nodata": None}
        with rasterio.open(masks[-1], "w", **profile) as target:
            target.write(clouds(*target.shape, share=0.2, seed=at).astype("uint8"), 1)
    return scenes, masks


def extent(scenes: list[Path]) -> list[float]:
    """The west, south, east and north edges of all the scenes together."""
    boxes = []
    for scene in scenes:
        with rasterio.open(scene) as source:
            boxes.append(shapely.box(*source.bounds))
    return shapely.total_bounds(boxes).tolist()


def neighbours(scene: Path, folder: Path, count: int) -> list[Path]:
    """Copies in rows of five, which overlap by a fifth."""
    with rasterio.open(scene) as source:
        down, across = (size * 4 // 5 for size in source.shape)
    return [
        moved(scene, folder / f"neighbour_{at}.tif", at // 5 * down, at % 5 * across)
        for at in range(count)
    ]


def product(scene: Path, folder: Path) -> Path:
    """A USGS product: one file per band, in tiles of 256, with a tenth of the scene cloudy."""
    (folder := folder / PRODUCT).mkdir()
    with rasterio.open(scene) as source:
        pixels, profile = source.read(), source.profile | COMPRESSED | tiles(256) | {"count": 1}
    cloud = clouds(*pixels.shape[1:], share=0.1, seed=0)
    quality = np.where(pixels.all(axis=0), np.where(cloud, CLOUD, CLEAR), FILL)
    layers = {f"SR_B{number}": band for number, band in enumerate(pixels[:7], 1)} | {
        "QA_PIXEL": quality
    }
    for name, layer in layers.items():
        with rasterio.open(folder / f"{PRODUCT}_{name}.TIF", "w", **profile) as target:
            target.write(layer.astype(profile["dtype"]), 1)
    return folder


def sentinel2(scene: Path, labels: Path, field: str, folder: Path) -> tuple[Path, Path]:
    """A Level-2A tile of the scene's pixels, and its labels.

    Like ESA's, it has 10,980 pixels a side, in lossless JPEG 2000 with tiles of 1,024 pixels at
    10 m and of 640 at 20 m. A tenth of it is cloudy, and none of it is fill.
    """
    with rasterio.open(scene) as source:
        pixels, crs, west, north = source.read(), source.crs, source.bounds.left, source.bounds.top
        shrink = 10 / source.res[0]
    # Fill would decode too quickly, so it is replaced by pixels from the middle of the scene.
    middle = np.ix_(*(size // 4 + np.arange(size) % (size // 2) for size in pixels.shape[1:]))
    pixels = np.where(pixels.all(axis=0), pixels, pixels[:, *middle])
    # Level-2A stores 10,000 x reflectance + 1,000.
    pixels = ((pixels * np.float32(0.275)).clip(2001) - 1000).astype("uint16")
    wrapped = [np.arange(10980) % size for size in pixels.shape[1:]]
    rows = {10: {"B02": 1, "B03": 2, "B04": 3, "B08": 4}}
    rows[20] = {"B05": 3, "B06": 4, "B07": 4, "B8A": 4, "B11": 5, "B12": 6, "SCL": 0}
    for metres, bands in rows.items():
        step, tile = metres // 10, 1024 if metres == 10 else 640
        side, images = 10980 // step, folder / SAFE / f"GRANULE/L2A/IMG_DATA/R{metres}m"
        images.mkdir(parents=True)
        for band, row in bands.items():
            layer = pixels[row % len(pixels)][np.ix_(*(own[::step] for own in wrapped))]
            if band == "SCL":
                layer = np.where(clouds(side, side, share=0.1, seed=0), 9, 4).astype("uint8")
            with rasterio.open(
                images / f"T11UPT_20200601T100031_{band}_{metres}m.jp2", "w", driver="JP2OpenJPEG",
                width=side, height=side, count=1, dtype=layer.dtype, crs=crs, quality=100,
                transform=Affine(metres, 0, west, 0, -metres, north), reversible="yes",
                blockxsize=tile, blockysize=tile,
            ) as target:  # fmt: skip
                target.write(layer, 1)
    table = geopandas.read_file(labels).to_crs(crs)
    shapes = table.scale(shrink, shrink, origin=(west, north))
    geopandas.GeoDataFrame({"class": table[field]}, geometry=shapes).to_file(folder / "tile.gpkg")
    return folder / SAFE, folder / "tile.gpkg"


def hyperspectral(folder: Path, side: int = 1500) -> tuple[Path, Path]:
    """A simulated cube of 200 bands, whose 16 classes are vertical stripes, and its labels."""
    rng, width = np.random.default_rng(0), side // 16 + 1
    spectra = 3000 + rng.normal(0, 25, (200, 16)).cumsum(axis=0)
    grid = {
        "crs": "EPSG:32633",
        "transform": Affine(1, 0, 500_000, 0, -1, side),
        "width": side,
        "height": side,
    }
    with rasterio.open(
        folder / "cube.tif", "w", count=200, dtype="int16", **grid, **COMPRESSED, **tiles(256)
    ) as cube:
        for _, window in cube.block_windows():
            means = spectra[:, None, np.arange(*window.toranges()[1]) // width]
            noise = rng.integers(-400, 400, (200, window.height, window.width))
            cube.write((means + noise).astype("int16"), window=window)
    corners = [
        (at, 500_000 + at * width + 5, y)
        for at in range(16)
        for y in rng.choice(side // 20, 8, replace=False) * 20
    ]
    squares = [shapely.box(x, y, x + 8, y + 8) for _, x, y in corners]
    table = geopandas.GeoDataFrame(
        {"class": [at + 1 for at, _, _ in corners]}, geometry=squares, crs=grid["crs"]
    )
    table.to_file(folder / "cube.shp")
    return folder / "cube.tif", folder / "cube.shp"


def zones(raster: Path, folder: Path, count: int) -> Path:
    """Voronoi cells that tile the raster, in longitude and latitude, with a vertex every 300 m."""
    with rasterio.open(raster) as source:
        bounds, crs = source.bounds, source.crs
    seeds = np.random.default_rng(0).uniform(bounds[:2], bounds[2:], (count, 2))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds)))
    cells = shapely.segmentize(cells & shapely.box(*bounds), 300)
    names = {"name": [f"zone {number}" for number in range(count)]}
    geopandas.GeoDataFrame(names, geometry=cells, crs=crs).to_crs(4326).to_file(
        folder / "zones.gpkg"
    )
    return folder / "zones.gpkg"


def plots(scene: Path, folder: Path, count: int) -> Path:
    """Points all over the scene, whose simulated biomass is a noisy function of two bands."""
    rng = np.random.default_rng(0)
    with rasterio.open(scene) as source:
        places = rng.uniform(source.bounds[:2], source.bounds[2:], (3 * count, 2))
        places = places[np.lexsort((places[:, 0], places[:, 1] // 15360))]
        values, crs = np.array(list(source.sample(places)), float), source.crs
    kept = rng.permutation(np.flatnonzero(values.all(axis=1)))[:count]
    red, nir = values[kept, 3:5].T
    biomass = (600 * (nir - red) / (nir + red) + rng.normal(0, 20, len(kept))).clip(0)
    points = shapely.points(places[kept])
    table = geopandas.GeoDataFrame({"biomass": biomass}, geometry=points, crs=crs)
    table.to_file(path := folder / f"plots{count}.gpkg")
    return path
