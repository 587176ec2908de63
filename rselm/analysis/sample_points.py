"""Read the points of a validation sample, and a map's class at each."""

from dataclasses import dataclass

import numpy as np

from rselm.accuracy.confusion import cross_tabulate
from rselm.analysis.comparing import MOVED_POINTS
from rselm.base.legend import NO_CLASS
from rselm.base.messages import Remarks, counted, listing
from rselm.gis.grid import Grid, Window
from rselm.labels.labels import Labels
from rselm.map_files.class_raster import ClassRaster
from rselm.running.run import Run

_REDRAW = "Draw new points from this map, or leave out --design."


class NoSample(Exception):
    """The reference cannot be weighted. The arguments are the cause and the remedy."""


@dataclass(frozen=True)
class Points:
    """Every point that was drawn, labelled or not."""

    places: np.ndarray  # As in `Places`.
    strata: np.ndarray
    classes: np.ndarray  # Positions in the labels' legend, or NO_CLASS.

    def take(self, rows: np.ndarray) -> "Points":
        return Points(self.places[rows], self.strata[rows], self.classes[rows])


def read_points(labels: Labels, remarks: Remarks) -> Points:
    if not labels.strata:
        raise NoSample(
            f"{labels.name} does not say in which class of the map each point was drawn",
            "Give that class in a field named stratum, or leave out --design.",
        )
    found = labels.places(remarks)
    if found.mean_pixels > 2:
        cause = f"{labels.name} has features of many pixels, unlike a random sample of pixels"
        raise NoSample(cause, _REDRAW)
    points = Points(found.pixels, labels.strata.numbers, found.classes)
    is_counted = (points.classes != NO_CLASS) & ~np.isnan(points.places[:, 0])
    if len(lacking := np.flatnonzero(is_counted & (points.strata < 0))):
        ids = listing(map(labels.feature_id, lacking.tolist()))
        raise NoSample(
            f"Some points of {labels.name} have no stratum (ids: {ids})",
            "Fill it in if they were drawn at random, and otherwise remove them.",
        )
    # A point can stand in several rows, as when two people labelled it.
    rows = np.flatnonzero((points.strata >= 0) & (found.spots >= 0))
    rows = rows[np.argsort(points.classes[rows], kind="stable")]
    _, first, spot = np.unique(found.spots[rows], return_index=True, return_inverse=True)
    distinct, classes = points.take(rows[first]), points.classes[rows]
    if len(
        disputed := np.unique(spot[(classes != distinct.classes[spot]) & (classes != NO_CLASS)])
    ):
        ids = listing(map(labels.feature_id, rows[first][disputed].tolist()))
        remarks.warn(
            f"Skipped {counted(len(disputed), 'point')} of {labels.name} with several classes "
            f"(ids: {ids}). Settle each one, since skipping the hard points flatters the map."
        )
        distinct.classes[disputed] = NO_CLASS
    return distinct


def classes_at(run: Run, raster: ClassRaster, grid: Grid, places: np.ndarray) -> np.ndarray:
    """The raster's class at these places of ``grid``, or NO_CLASS."""
    with np.errstate(invalid="ignore"):
        cells = np.floor(places if grid is raster.grid else raster.grid.pixels_under(grid, places))
        inside = np.flatnonzero(
            ((cells >= 0) & (cells < raster.grid.window.shape[::-1])).all(axis=1)
        )
    classes, (columns, rows) = np.full(len(places), NO_CLASS), cells[inside].astype("int64").T
    height, width = raster.windows[0].shape
    windows = rows // height * raster.grid.width + columns // width
    order = np.argsort(windows, kind="stable")

    def read(group: np.ndarray) -> None:
        box = Window.around_pixels(rows[group], columns[group])
        image = raster.read(box, run.rasters)
        classes[inside[group]] = image[rows[group] - box.top, columns[group] - box.left]

    groups = np.split(order, np.flatnonzero(np.diff(windows[order])) + 1) if len(order) else []
    list(run.map(read, groups))
    return classes


def classes_of_strata(strata: np.ndarray, mapped: np.ndarray) -> np.ndarray | None:
    """The class of a map that each stratum is, or -1 if it is off the map. None if they differ."""
    is_on_map = mapped != NO_CLASS
    table = cross_tabulate(strata[is_on_map], mapped[is_on_map], (strata.max() + 1, NO_CLASS))
    classes = np.where(table.any(axis=1), table.argmax(axis=1), -1)
    fits = table.any() and table.max(axis=1).sum() >= (1 - MOVED_POINTS) * table.sum()
    return classes if fits and len({*classes} - {-1}) == (classes >= 0).sum() else None
