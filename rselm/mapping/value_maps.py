"""The map of values, with a band for each field, and its bounds."""

from dataclasses import replace
from typing import Any

from rselm.gis.ground_area import GroundArea
from rselm.map_files.area_totals import mapped_values
from rselm.map_files.beside import UNFAMILIAR_TAG
from rselm.map_files.styles import write_ramp_style
from rselm.map_files.value_raster import BOUNDS
from rselm.map_files.writer import ValueWriter
from rselm.mapping.output_rasters import OutputRasters, TargetMaps
from rselm.mapping.sinks.subgrid import PICTURE_SIDE, SMALL_SIDE
from rselm.mapping.sinks.values import ValueFile, ValuePicture, ValueTotals
from rselm.model.values import Values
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
        self.sinks, self._writers = [self._totals, *self._pictures.values()], {}
        for key, bands in {"map": ramps, "interval": bounds}.items():
            if path := rasters.named.get(key):
                writer = ValueWriter(
                    rasters.stage(path), scene.grid, bands, useless, rasters.run.threads
                )
                self._writers[key] = rasters.add(writer)
                self.sinks.append(ValueFile(writer, None if key == "map" else target))

    def finish(self, scene: SceneSummary) -> object:
        if (share := scene.unfamiliar_share) is not None:
            self._writers["map"].add_tags({UNFAMILIAR_TAG: repr(share)})
        for key in self._writers:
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
