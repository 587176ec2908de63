"""Map measured quantities over a whole scene, and collect what the report needs."""

from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from rselm.core.legend import Legend
from rselm.core.results import FieldSummary, MappedValues, SceneSummary
from rselm.core.results.maps import WHOLE_MAP
from rselm.gis.ground_area import GroundArea
from rselm.mapping.map_scene import SceneSinks, colour_bands, unfamiliar_file
from rselm.mapping.sinks.subgrid import PICTURE_SIDE, SMALL_SIDE
from rselm.mapping.sinks.values import ValueFile, ValuePicture, ValueTotals
from rselm.mapping.sources import PredictedWindows, WithUnfamiliar
from rselm.mapping.streaming import Sink, WindowSource, stream
from rselm.maps.area_totals import mapped_values
from rselm.maps.beside import UNFAMILIAR_TAG, run_tags
from rselm.maps.styles import write_ramp_style
from rselm.maps.value_raster import BOUNDS
from rselm.maps.writer import RasterWriter, ValueWriter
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
    with ExitStack() as stack:
        writers = {
            key: stack.enter_context(
                ValueWriter(stage(named[key]), scene.grid, bands, useless, run.threads)
            )
            for key, bands in ramps.items()
        }
        sinks: list[Sink] = [*shared, totals, *pictures.values()]
        sinks += [ValueFile(own, None if key == "map" else target) for key, own in writers.items()]
        every: list[RasterWriter] = list(writers.values())
        if path := named.get("unfamiliar"):
            sinks.append(places := stack.enter_context(unfamiliar_file(run, scene, path, stage)))
            every.append(places.writer)
        source: WindowSource = PredictedWindows(scene, model)
        if named.keys() & {"interval", "unfamiliar"}:
            source = WithUnfamiliar(source, model.novelty)
        stream(run, source, sinks, "Mapping", scheduler)
        images = {name: picture.image for name, picture in pictures.items()}
        summary, shown = shared.summarise(run, Legend(()), images)
        share = summary.unfamiliar_share
        for writer in every:
            writer.add_tags(run_tags(totals.sums.astype("float32").tolist()))
        if share is not None:
            writers["map"].add_tags({UNFAMILIAR_TAG: repr(share)})
        finishing = [run.pool.submit(writer.finish) for writer in every]
        stack.callback(wait, finishing)  # No file may be closed while a thread works on it.
        for key in writers:
            write_ramp_style(stage(named[key].with_suffix(".qml")), target.quantities[0].ramp)
        sums = zip(target.names, totals.sums, strict=True)
        found = [mapped_values(WHOLE_MAP, name, own, ground.is_known) for name, own in sums]
        found = [replace(own, unmapped_ha=None, unfamiliar_share=share) for own in found]
        yield MappedFields(summary, found, shown)
        for future in finishing:
            future.result()
