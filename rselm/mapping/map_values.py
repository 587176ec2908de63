"""Map measured quantities over a whole scene, and collect what the report needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from rselm.core.legend import Legend
from rselm.core.results import FieldSummary, MappedValues, SceneSummary
from rselm.core.results.maps import WHOLE_MAP
from rselm.gis.ground_area import GroundArea
from rselm.mapping.map_scene import SceneSinks, colour_bands
from rselm.mapping.output_rasters import OutputRasters
from rselm.mapping.sinks.subgrid import PICTURE_SIDE, SMALL_SIDE
from rselm.mapping.sinks.values import ValueFile, ValuePicture, ValueTotals
from rselm.mapping.sources import PredictedWindows
from rselm.mapping.streaming import Sink
from rselm.maps.area_totals import mapped_values
from rselm.maps.beside import UNFAMILIAR_TAG
from rselm.maps.styles import write_ramp_style
from rselm.maps.value_raster import BOUNDS
from rselm.maps.writer import ValueWriter
from rselm.model.model import Model
from rselm.model.values import Values
from rselm.report.pictures import Pictures
from rselm.running.destinations import Destination
from rselm.running.outputs import Stage
from rselm.running.run import Run
from rselm.scenes.scene import Scene


@dataclass(frozen=True)
class MappedFields:
    scene: SceneSummary
    totals: list[MappedValues]
    pictures: Pictures

    def with_totals(self, fields: list[FieldSummary]) -> list[FieldSummary]:
        return [replace(item, mapped=own) for item, own in zip(fields, self.totals, strict=True)]


@contextmanager
def mapped_fields(
    run: Run,
    scene: Scene,
    model: Model[Values],
    destination: Destination,
    stage: Stage,
    scheduler: str | None = None,
) -> Iterator[MappedFields]:
    """Write the rasters. Their overviews are built while the caller's ``with`` block runs."""
    target, named, ground = model.target, destination.named, GroundArea(scene.grid)
    shared = SceneSinks(scene, model, colour_bands(run, scene))
    totals = ValueTotals(ground, len(target.names))
    pictures = {
        item.name: ValuePicture(scene.extent, at, item, SMALL_SIDE if at else PICTURE_SIDE)
        for at, item in enumerate(target.quantities)
    }
    ramps = {"map": {item.name: item.ramp for item in target.quantities}}
    if "interval" in named:
        ramps["interval"] = {
            f"{name} {e}": own for name, own in ramps["map"].items() for e in BOUNDS
        }
    useless = [item.name for item in target.quantities if not item.has_skill]
    with OutputRasters(run, scene.grid, destination, stage) as rasters:
        writers = {
            key: rasters.add(
                ValueWriter(stage(named[key]), scene.grid, bands, useless, run.threads)
            )
            for key, bands in ramps.items()
        }
        sinks: list[Sink] = [*shared, totals, *pictures.values()]
        sinks += [ValueFile(own, None if key == "map" else target) for key, own in writers.items()]
        rasters.fill(PredictedWindows(scene, model), sinks, model.novelty, scheduler)
        images = {name: picture.image for name, picture in pictures.items()}
        summary, shown = shared.summarise(run, Legend(()), images)
        share = summary.unfamiliar_share
        if share is not None:
            writers["map"].add_tags({UNFAMILIAR_TAG: repr(share)})
        for key in writers:
            write_ramp_style(stage(named[key].with_suffix(".qml")), target.quantities[0].ramp)
        sums = zip(target.names, totals.sums, strict=True)
        found = [mapped_values(WHOLE_MAP, name, own, ground.is_known) for name, own in sums]
        found = [replace(own, unmapped_ha=None, unfamiliar_share=share) for own in found]
        with rasters.finishing(totals.sums.astype("float32").tolist()):
            yield MappedFields(summary, found, shown)
