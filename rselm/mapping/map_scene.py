"""Map a whole scene with a model: write its rasters, and collect what the report needs."""

from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rselm.base.legend import Legend
from rselm.features import edges
from rselm.learners.elm.predictor import compile_early
from rselm.map_files.beside import FAMILIARITY
from rselm.map_files.styles import write_styles
from rselm.map_files.training_points import as_tags
from rselm.map_files.writer import MapWriter
from rselm.mapping.class_maps import ClassMaps
from rselm.mapping.output_rasters import OutputRasters, TargetMaps
from rselm.mapping.scene_checks import SceneChecks, require_valid_pixels
from rselm.mapping.sinks.familiarity import FamiliarityCheck
from rselm.mapping.sinks.pictures import ScenePicture
from rselm.mapping.sinks.rasters import unfamiliar_places
from rselm.mapping.sources import ModelWindows
from rselm.mapping.streaming import Sink, stream
from rselm.mapping.value_maps import ValueMaps
from rselm.model.classes import Classes
from rselm.model.model import Model
from rselm.model.target import Target
from rselm.model.values import Values
from rselm.options.mapping import MapOptions
from rselm.outputs.destinations import Destination
from rselm.outputs.files import Stage
from rselm.outputs.tile_folder import is_index
from rselm.report.colours import ColourBands
from rselm.report.pictures import Pictures
from rselm.running.run import Run
from rselm.scenes.read_ahead import ReadAhead
from rselm.scenes.scene import Scene

if TYPE_CHECKING:
    from rselm.labels.parcels import Parcels


@dataclass(frozen=True)
class SceneToMap:
    scene: Scene
    colours: ColourBands  # The bands that show it in the report.
    options: MapOptions
    is_new: bool = False  # False for the scene that trained the model.
    parcels: "Parcels | None" = None
    parcel_fields: dict[str, Any] = field(default_factory=dict)  # For the parcels' file.

    @classmethod
    def prepared(
        cls, run: Run, scene: Scene, options: MapOptions, activation: str = "softsign"
    ) -> "SceneToMap":
        """Decode the first windows and compile the loops while the labels are opened.

        Neither needs Python's lock, which the imports for the labels hold.
        """
        colours = ColourBands.of(scene, options.rgb)
        if options.scheduler or is_index(Path(vars(options).get("output") or "")):
            return cls(scene, colours, options)  # Its windows are read elsewhere, or by tile.
        ahead = ReadAhead(**scene.description(), inner=scene)

        def prepare() -> None:
            ahead.fill(run.rasters)
            compile_early(activation, scene.dtype)
            edges.compile_early(scene.dtype)

        run.pool.submit(prepare)
        return cls(ahead, colours, options)

    def with_parcels(self, run: Run, destination: Destination) -> "SceneToMap":
        """A copy with the polygons of --parcels, if it is given."""
        if (options := self.options).parcels is None:
            return self
        from rselm.labels.parcels import open_parcels  # It imports geopandas, which is slow.
        from rselm.map_files.parcel_file import LAYER
        from rselm.map_files.vector_writer import refuse_other_layers

        refuse_other_layers(destination.named["parcels"], LAYER)
        layer, encoding = (getattr(options, name, None) for name in ("layer", "encoding"))
        return replace(
            self,
            parcels=open_parcels(
                options.parcels, layer, encoding, self.scene.grid, run.remarks, run.map
            ),
        )


@dataclass(frozen=True)
class Mapped:
    findings: dict[str, Any]  # The fields of the result.
    pictures: Pictures | None
    target: Target  # The model's target. For classes, it now holds their shares of this map.


@contextmanager
def mapped_scene(
    run: Run,
    to_map: SceneToMap,
    model: Model,
    findings: dict[str, Any],
    destination: Destination,
    stage: Stage,
    more_sinks: Sequence[Sink] = (),
) -> Iterator[Mapped]:
    """Write the maps. Their overviews are built while the caller's ``with`` block runs."""
    scene, named = to_map.scene, destination.named
    checks, familiarity = SceneChecks(scene), FamiliarityCheck(scene, model)
    colours = ScenePicture(scene, to_map.colours)
    with OutputRasters.of(run, scene, destination, stage, to_map.options.overwrite) as rasters:
        maps = _maps_of(scene, model, rasters)
        by_parcel = None
        if to_map.parcels:
            from rselm.mapping.parcel_maps import ParcelMaps  # It imports geopandas.

            folder = stage(destination.main).parent
            by_parcel = ParcelMaps(to_map.parcels, model, scene.extent, maps.keeps_scores, folder)
            rasters.callback(by_parcel.close)
        sinks = [*checks.sinks, familiarity, colours, *more_sinks]
        if path := named.get("unfamiliar"):
            rasters.add(path, partial(MapWriter, legend=FAMILIARITY), unfamiliar_places)
        checks_every_pixel = bool(named.keys() & {"interval", "unfamiliar"})
        source = ModelWindows(
            scene, model, maps.keeps_scores, checks_every_pixel, by_parcel is not None
        )
        scheduler = to_map.options.scheduler
        if by_parcel:
            stream(run.part(0, 0.8), source, [by_parcel, *sinks], "Mapping", scheduler)
        else:
            rasters.fill(run, source, [*maps.sinks, *sinks], "Mapping", scheduler)
        run.rasters.close()  # The overviews and the report can then use the memory of its tiles.
        if path:
            write_styles(path, stage, FAMILIARITY, familiarity.pixels)

        summary = checks.summary(run.remarks)
        require_valid_pixels(scene, summary)
        if by_parcel:
            # GDAL writes the GeoPackage on one thread, so the others fill the maps meanwhile.
            fields = to_map.parcel_fields
            writing = run.beside(
                lambda _: by_parcel.write(named["parcels"], stage, fields, run.remarks)
            )
            rasters.callback(wait, [writing])
            rasters.fill(run.part(0.8, 1), by_parcel, maps.sinks, "Filling the parcels", None)
            tested = findings.get("parcels") or writing.result()
            findings = findings | {"parcels": replace(tested, mapped=writing.result().mapped)}
        unfamiliar = familiarity.report(checks.fill.share, run.remarks, to_map.is_new)
        summary = replace(summary, unfamiliar_share=unfamiliar)
        pictures = Pictures(
            legend=Legend(()),
            grid=scene.grid.part(scene.extent),
            maps={},
            colours=colours.image,
            colour_bands=to_map.colours,
            unfamiliar=familiarity.image,
            observations=checks.clear_counts.image if scene.sources else None,
        )
        with rasters.finishing(maps.finish(summary), as_tags([model.training_points])):
            findings = maps.added_to(findings | {"scene": summary})
            yield Mapped(findings, maps.pictured(pictures), maps.target)


def _maps_of(scene: Scene, model: Model, rasters: OutputRasters) -> TargetMaps:
    if isinstance(model.target, Values):
        return ValueMaps(scene, model.target, rasters)
    assert isinstance(model.target, Classes)
    return ClassMaps(scene, model.target, list(model.predictors), rasters)
