"""Write the simulated data of docs/tutorial.md: a district in which trees were cleared.

The ground is that of the sample, at half its size. Scenes, labels and borders are all simulated.

Usage: python scripts/make_tutorial.py FOLDER
"""

import sys
from pathlib import Path

import geopandas
import make_sample as sample
import numpy as np
import rasterio
import shapely
from scipy import ndimage

SAMPLE_TRUTH = Path(__file__).resolve().parent.parent / "sample_data" / "truth.tif"
SIDE = 290  # In pixels of 30 m.
CLEAR, CLOUD, SHADOW = 1 << 6, 1 << 3, 1 << 4  # The bits of Landsat's QA_PIXEL.
LABELS_PER_CLASS, LABEL_SIDE = 6, 3
LEGEND = "code,name,colour\n1,tree loss,#d7301f\n2,tree,#5fa76b\n3,other,#e3d5b8\n"


def read_ground() -> np.ndarray:
    """The class of each fine cell in 2015."""
    with rasterio.open(SAMPLE_TRUTH) as source:
        truth = source.read(1)
    cells = np.arange(SIDE * sample.FINE) * 2 // sample.FINE
    return truth[np.ix_(cells, cells)]


def with_clearings(ground: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The ground in 2025. The older clearings have become grass."""
    pressure = ndimage.gaussian_filter(sample.smooth_noise(rng, 150, ground.shape), 4)
    cleared = (ground == sample.TREE) & (pressure > np.quantile(pressure, 0.75))
    is_old = sample.smooth_noise(rng, 500, ground.shape) > 0
    return np.where(cleared, np.where(is_old, sample.GRASS, sample.BARE), ground)


def with_clouds(values: np.ndarray, is_cloud: np.ndarray) -> np.ndarray:
    """The scene under these clouds and their shadows, with a quality layer that flags both."""
    is_shadow = ndimage.shift(is_cloud, (4, -3), order=0) & ~is_cloud
    black, white = (np.array([0, 0.6]) - sample.OFFSET) / sample.GAIN
    values = np.where(is_shadow, black + 0.35 * (values - black), values)
    values = np.where(is_cloud, 0.2 * values + 0.8 * white, values)
    quality = np.select([is_cloud, is_shadow], [CLOUD, SHADOW], CLEAR)
    return np.concatenate([values, quality[None]]).astype("uint16")


def on_the_ground(shapes: list[shapely.Geometry], **fields: list[str]) -> geopandas.GeoDataFrame:
    """A table of shapes that were drawn in columns and rows."""
    placed = geopandas.GeoSeries(shapes, crs=sample.GRID["crs"])
    return geopandas.GeoDataFrame(
        fields, geometry=placed.affine_transform(sample.GRID["transform"].to_shapely())
    )


def draw_labels(truth: np.ndarray, rng: np.random.Generator) -> geopandas.GeoDataFrame:
    """Squares that lie apart, well inside the classes of ``truth``, which is 0 elsewhere."""
    shapes, names, free = [], [], np.ones(truth.shape, bool)
    for code, (name, *_) in sample.CLASSES.items():
        inside = ndimage.binary_erosion(truth == code, np.ones((LABEL_SIDE + 2,) * 2))
        for _ in range(LABELS_PER_CLASS):
            row, column = rng.choice(np.argwhere(inside & free))
            free[max(row - 6, 0) : row + 7, max(column - 6, 0) : column + 7] = False
            centre = shapely.Point(column + 0.5, row + 0.5)
            shapes.append(centre.buffer(LABEL_SIDE / 2, cap_style="square"))
            names.append(name)
    return on_the_ground(shapes, **{"class": names})


def main(folder: Path) -> None:
    rng = np.random.default_rng(5)
    (folder / "scenes_2025").mkdir(parents=True, exist_ok=True)
    before = read_ground()
    after = with_clearings(before, rng)
    blend = (0.5 + 0.25 * sample.smooth_noise(rng, 50, before.shape)).clip(-0.1, 1.2)
    sample.write_scene(folder / "scene_2015.tif", sample.observe(before, blend, rng))
    weather = ndimage.gaussian_filter(sample.smooth_noise(rng, 70, (SIDE, SIDE)), 2)
    low, high = np.quantile(weather, [0.2, 0.8])
    for date, is_cloud in {"2025-06-04": weather < low, "2025-06-20": weather > high}.items():
        values = with_clouds(sample.observe(after, blend, rng), is_cloud)
        sample.write_scene(folder / "scenes_2025" / f"{date}.tif", values)

    truths = {2015: sample.commonest_class(before), 2025: sample.commonest_class(after)}
    for year, truth in truths.items():
        sample.write_truth(folder / f"truth_{year}.tif", truth)

    corners = [(30, 40), (120, 10), (250, 20), (280, 130), (265, 265), (140, 280), (15, 240)]
    district = shapely.Polygon(np.add(corners, (0.13, 0.29)))  # No border hits a pixel centre.
    on_the_ground([district]).to_file(folder / "district.gpkg")
    seats = shapely.MultiPoint([(150, 60), (70, 200), (220, 200)])
    wards = shapely.voronoi_polygons(seats, extend_to=district, ordered=True).geoms
    names = ["North", "Southwest", "Southeast"]
    on_the_ground([ward & district for ward in wards], ward=names).to_file(folder / "wards.gpkg")

    rows, columns = np.indices((SIDE, SIDE))
    inside = shapely.contains_xy(district.buffer(-3), columns, rows)
    draw_labels(np.where(inside, truths[2015], 0), rng).to_file(folder / "simulated_labels.gpkg")
    (folder / "loss_legend.csv").write_text(LEGEND, "utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
