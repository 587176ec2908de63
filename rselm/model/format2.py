"""Model format 2: format 1, with the recipe for bands that are dates, indices or further layers.

Its records are frozen, like those of format 1: never rename, add or remove a field.
"""

import datetime
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from rselm.core.results import Regression, Result, SourceScene
from rselm.model import format1, format1_records
from rselm.model.archive import require, write_archive
from rselm.model.model import Model
from rselm.scenes import recipe

# This list belongs to the format, so it does not grow with rselm's own.
INDICES = ("NDVI", "EVI", "SAVI", "NDWI", "MNDWI", "NDBI", "NDMI", "NBR")

Report = TypeVar("Report", Result, Regression)


class ExtraLayer(Struct):
    name: str
    bands: list[format1_records.Band]
    has_classes: bool


class Recipe(Struct):
    measured: list[format1_records.Band]
    kept: int
    dates: list[datetime.date]
    indices: list[str]
    extras: list[ExtraLayer]


class Source(Struct):
    name: str
    kind: str
    date: str | None
    clear_share: float | None


class Header(format1_records.Header):
    recipe: Recipe
    sources: list[Source]


def write(path: Path, model: Model, training: Result) -> None:
    first, arrays = format1.as_records(model, training, format1.networks_of(model))
    first.format_version = 2
    header = Header(**msgspec.structs.asdict(first), **study_area_records(model, training))
    write_archive(path, header, arrays)


def read(text: bytes, archive: zipfile.ZipFile) -> tuple[Model, Result]:
    header = msgspec.json.decode(text, type=Header)
    model, training = format1.from_records(header, archive)
    return with_study_area(model, training, header.recipe, header.sources)


def study_area_records(model: Model[Any], training: Result | Regression) -> dict[str, Any]:
    own = model.inputs.recipe
    return {
        "recipe": format1.by_json_keys(own, Recipe) if own else None,
        "sources": format1.by_json_keys(training.scene.sources, list[Source]),
    }


def with_study_area(
    model: Model[Any], training: Report, own: Recipe | None, sources: list[Source]
) -> tuple[Model[Any], Report]:
    if own:
        _check(own, len(model.inputs.bands))
        inputs = replace(model.inputs, recipe=format1.by_json_keys(own, recipe.Recipe))
        model = replace(model, inputs=inputs)
    scene = replace(training.scene, sources=format1.by_json_keys(sources, list[SourceScene]))
    return model, replace(training, scene=scene)


def _check(own: Recipe, bands: int) -> None:
    layers = [band for layer in own.extras for band in layer.bands]
    require(1 <= own.kept <= len(own.measured) and set(own.indices) <= set(INDICES), "recipe")
    require(own.dates == sorted(set(own.dates)), "dates")
    require(all(band.gain != 0 for band in own.measured + layers), "band gain")
    indices = bands - own.kept * max(len(own.dates), 1) - len(layers)
    require(indices >= len(own.indices) and bool(indices) == bool(own.indices), "recipe")
