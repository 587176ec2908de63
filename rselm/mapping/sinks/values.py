"""The sinks of a map of values: its rasters, its sums, and its pictures."""

from functools import partial

import numpy as np

from rselm.base.legend import NO_CLASS
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.map_files.area_totals import VALUE_SUMS, value_sums
from rselm.map_files.writer import RasterWriter
from rselm.mapping.sinks.subgrid import Subgrid
from rselm.mapping.streaming import Sink, WindowData
from rselm.model.values import Quantity, Values


class ValueFile(Sink):
    """Writes the values or, given the ``bounds_of`` a target, the two bounds of each."""

    def __init__(self, writer: RasterWriter, bounds_of: Values | None = None) -> None:
        self._writer = writer
        self.extract = partial(_bounds, bounds_of) if bounds_of else _values

    def add(self, window: Window, part: np.ndarray) -> None:
        self._writer.write(window, part)


class ValueTotals(Sink):
    def __init__(self, ground: GroundArea, fields: int) -> None:
        self.sums = np.zeros((fields, VALUE_SUMS))
        self.extract = partial(_sums, ground)

    def add(self, window: Window, part: np.ndarray) -> None:
        self.sums += part


class ValuePicture(Sink):
    """A pixel holds its level on the colour ramp, from 0 to 254."""

    def __init__(self, extent: Window, at: int, quantity: Quantity, side: int) -> None:
        self._subgrid = Subgrid.over(extent, side)
        self.image = np.full(self._subgrid.shape, NO_CLASS, "uint8")
        self.extract = partial(_levels, self._subgrid, at, quantity.ramp)

    def add(self, window: Window, part: np.ndarray) -> None:
        self._subgrid.put(self.image, window, part)


def _values(data: WindowData) -> np.ndarray:
    return data.main_map


def _bounds(target: Values, data: WindowData) -> np.ndarray:
    pairs = zip(target.quantities, data.main_map, strict=True)
    bounds = np.concatenate([quantity.interval(values) for quantity, values in pairs])
    # The errors that set the bounds were measured on plots, so they say nothing of other ground.
    bounds[:, data.unfamiliar] = np.nan
    return bounds


def _sums(ground: GroundArea, data: WindowData) -> np.ndarray:
    return np.array([value_sums(layer, ground.hectares(data.window))[0] for layer in data.main_map])


def _levels(subgrid: Subgrid, at: int, ramp: tuple[float, float], data: WindowData) -> np.ndarray:
    shares = (subgrid.pick(data.main_map[at], data.window) - ramp[0]) / (ramp[1] - ramp[0])
    return np.nan_to_num(np.rint(shares.clip(0, 1) * (NO_CLASS - 1)), nan=NO_CLASS).astype("uint8")
