"""Find the pixels that a tool labels. Places are (column, row), counted from the grid's corner."""

import numpy as np
import shapely
from scipy import ndimage

from rselm.errors import InputError
from rselm.features.box_filter import trim
from rselm.features.edges import Guide, mean_within_edges
from rselm.gis.grid import Grid, Window
from rselm.gis.vectors.pixel_shapes import covered, ids_of
from rselm.labelling.pyramid import Pyramid
from rselm.scenes.scene import VALID

Place = tuple[float, float]
LARGEST_WINDOW = 8192**2  # The pixels of the box around one stroke.
WAND_RADIUS = 30
_USUAL_STEP = 0.3  # About a quarter of a scene's adjacent pixels are closer than this in its guide.
_WAND_STRIDES = (1, 2)  # The wand looks at layers that are smoothed within edges, to ignore noise.


def brushed(path: list[Place], width: float, grid: Grid) -> np.ndarray:
    """The pixels that the path runs through, and those whose centres lie under the brush."""
    line = shapely.LineString(path) if len({*path}) > 1 else shapely.Point(path[0])
    if not (window := _window_of(swept := line.buffer(width / 2), grid)).size:
        return np.zeros(0, "int64")
    return ids_of(covered(swept, window) | covered(line, window, is_path=True), window, grid)


def enclosed(corners: list[Place], grid: Grid) -> np.ndarray:
    """The pixels whose centres lie inside a polygon. Where it crosses itself, each loop counts."""
    polygon = shapely.make_valid(shapely.Polygon(corners), method="structure", keep_collapsed=False)
    if polygon.is_empty or not (window := _window_of(polygon, grid)).size:
        return np.zeros(0, "int64")
    return ids_of(covered(polygon, window), window, grid)


def grown(place: Place, tolerance: float, pyramid: Pyramid, guide: Guide) -> np.ndarray:
    """The pixels around a place, up to the nearest edges.

    ``tolerance`` is a distance in the guide, where adjacent pixels are 0.65 apart on average.
    """
    window, halo = Window.around([*place, *place]).grown(WAND_RADIUS), sum(_WAND_STRIDES)
    values, status, _ = pyramid.read_here(window.grown(halo))
    valid, seed = status == VALID, (WAND_RADIUS, WAND_RADIUS)
    layers = guide.layers(values, valid)
    if trim(valid, WAND_RADIUS).all():
        # Bright or rough ground varies more from pixel to pixel, and is of one class all the same.
        steps = np.linalg.norm(np.diff(trim(layers, WAND_RADIUS)), axis=0)
        tolerance *= float(np.clip(np.quantile(steps, 0.25) / _USUAL_STEP, 1, 3))
    layers = mean_within_edges(np.where(valid, layers, np.float32(0)), layers, _WAND_STRIDES)
    with np.errstate(all="ignore"):  # Invalid pixels can hold anything.
        distances = np.linalg.norm(layers - layers[:, *seed, None, None], axis=0)
    is_near = np.hypot(*(np.indices(window.shape) - WAND_RADIUS)) <= WAND_RADIUS
    regions = ndimage.label((distances <= tolerance) & trim(valid, halo) & is_near)[0]
    return ids_of((regions == regions[seed]) & (regions > 0), window, pyramid.scene.grid)


def _window_of(shape: shapely.Geometry, grid: Grid) -> Window:
    window = Window.around(shape.bounds).overlap(grid.window)
    if window.size > LARGEST_WINDOW:
        raise InputError(
            "That stroke spans too much of the scene. Zoom in, and label small places."
        )
    return window
