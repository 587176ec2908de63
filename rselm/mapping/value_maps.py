"""The map of values, with a band for each field, and its bounds, sums and pictures."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rselm.base.legend import NO_CLASS
from rselm.gis.grid import Window
from rselm.gis.ground_area import GroundArea
from rselm.map_files.area_totals import VALUE_SUMS, mapped_values, value_sums
from rselm.map_files.beside import UNFAMILIAR_TAG
from rselm.map_files.styles import write_ramp_style
from rselm.map_files.value_raster import BOUNDS
from rselm.map_files.writer import ValueWriter
from rselm.mapping.output_rasters import OutputRasters, TargetMaps
from rselm.mapping.sinks.subgrid import PICTURE_SIDE, SMALL_SIDE, Subgrid
from rselm.mapping.streaming import Sink, WindowData
from rselm.model.values import Quantity, Values
from rselm.report.pictures import Pictures
from rselm.results import MappedValues, SceneSummary
from rselm.results.maps import WHOLE_MAP
from rselm.scenes.scene import Scene


class ValueMaps(TargetMaps):
    target: Values

    def __init__(self, scene: Scene, target: Values, rasters: OutputRasters) -> None:
        self.target, self._rasters, self._ground = target, rasters, GroundArea(scene.grid)
        self._totals, self._mapped = ValueTotals(self._ground, target.outputs), list[MappedValues]()
        self._pictures = {
            item.name: ValuePicture(scene.extent, at, item, SMALL_SIDE if at else PICTURE_SIDE)
            for at, item in enumerate(target.quantities)
        }
        ramps = {item.name: item.ramp for item in target.quantities}
        bounds = {f"{name} {end}": ramp for name, ramp in ramps.items() for end in BOUNDS}
        useless = [item.name for item in target.quantities if not item.has_skill]
        self.sinks = [self._totals, *self._pictures.values()]
        for key, bands, extract in (
            ("map", ramps, _values),
            ("interval", bounds, partial(_bounds, target)),
        ):
            if path := rasters.named.get(key):
                rasters.add(path, partial(ValueWriter, ramps=bands, without_skill=useless), extract)

    def finish(self, scene: SceneSummary) -> object:
        if (share := scene.unfamiliar_share) is not None:
            self._rasters.tags[self._rasters.named["map"]][UNFAMILIAR_TAG] = repr(share)
        for key in self._rasters.named.keys() & {"map", "interval"}:
            style = self._rasters.stage(self._rasters.named[key].with_suffix(".qml"))
            write_ramp_style(style, self.target.quantities[0].ramp)
        for name, sums in zip(self.target.names, self._totals.sums, strict=True):
            totals = mapped_values(WHOLE_MAP, name, sums, self._ground.is_known)
            self._mapped.append(replace(totals, unmapped_ha=None, unfamiliar_share=share))
        return self._totals.sums.astype("float32").tolist()

    def pictured(self, pictures: Pictures) -> Pictures:
        return replace(pictures, maps={name: sink.image for name, sink in self._pictures.items()})

    def added_to(self, findings: dict[str, Any]) -> dict[str, Any]:
        pairs = zip(findings["fields"], self._mapped, strict=True)
        return findings | {"fields": [replace(field, mapped=totals) for field, totals in pairs]}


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
