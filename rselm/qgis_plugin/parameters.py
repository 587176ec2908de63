"""Make the Processing parameters for the inputs of a command."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import (
    NULL,
    Qgis,
    QgsProcessing,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)

from .commands import Input

MODEL_FILES = "rselm models (*.rselm)"
_REPORT_FILES = "Reports and estimates (*.json *.csv)"
# QGIS's default, *.*, would refuse a folder with no dot in its name.
_ANY_FILE = "All files (*)"


class _SavesNullAsNone:
    """Lets QGIS 3.44 save a batch with an empty cell. It cannot write NULL as JSON."""

    def valueAsJsonObject(self, value: Any, context: Any) -> Any:
        saved = super().valueAsJsonObject(value, context)  # type: ignore[misc]
        return None if saved == NULL else saved


class _Field(_SavesNullAsNone, QgsProcessingParameterField):
    pass


class _File(_SavesNullAsNone, QgsProcessingParameterFile):
    pass


class _Choice(_SavesNullAsNone, QgsProcessingParameterEnum):
    pass


class _Rasters(_SavesNullAsNone, QgsProcessingParameterMultipleLayers):
    """Raster layers, or files that only rselm can open, such as Landsat's archives."""

    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        layers = [item for item in as_list(value) if not is_location(item)]
        if isinstance(value, (str, list)):
            value = layers or None
        return super().checkValueIsAcceptable(value, context)


class _Choices(QgsProcessingParameterEnum):
    """A choice of several values, which scripts can give by name.

    They are stored by position, since QGIS 3.22 cannot show a multiple choice of names.
    """

    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        return super().checkValueIsAcceptable(as_positions(value, self.options()), context)


def as_list(value: Any) -> list[Any]:
    """The items of a value. A model can put a list of layers inside another list."""
    if not isinstance(value, (list, tuple)):
        return [value]
    return [item for part in value for item in as_list(part)]


def is_location(value: Any) -> bool:
    """Whether this is a file, a folder or a URL, and not the name or the id of a layer."""
    if not isinstance(value, str):
        return False
    # A bare word is a layer's name, even if the working folder has a folder of that name.
    is_path = value != Path(value).stem and os.path.exists(value)  # noqa: PTH110 (never raises)
    return is_path or bool(re.match(r"https?://", value))


def as_positions(value: Any, choices: Sequence[str]) -> Any:
    items = value.split(",") if isinstance(value, str) and value else value
    if not isinstance(items, list):
        return value
    return [choices.index(item) if item in choices else item for item in items]


def input_parameters(item: Input) -> list[Any]:
    parameters = BUILDERS[item.kind](item)
    if item.advanced:
        for parameter in parameters:
            advanced = QgsProcessingParameterDefinition.Flag.FlagAdvanced
            parameter.setFlags(parameter.flags() | advanced)
    return parameters


def _in_several_ways(*builders: Callable[[str, str], Any]) -> Callable[[Input], list[Any]]:
    """Offer an input as several optional parameters, of which the user fills in one."""
    return lambda item: [build(item.keys[at], item.labels[at]) for at, build in enumerate(builders)]


def _raster(key: str, label: str) -> Any:
    return QgsProcessingParameterRasterLayer(key, label, optional=True)


def _rasters(key: str, label: str) -> Any:
    return _Rasters(key, label, QgsProcessing.SourceType.TypeRaster, optional=True)


def _features(key: str, label: str) -> Any:
    types = [QgsProcessing.SourceType.TypeVectorAnyGeometry]
    return QgsProcessingParameterFeatureSource(key, label, types, optional=True)


def _polygons(key: str, label: str) -> Any:
    types = [QgsProcessing.SourceType.TypeVectorPolygon]
    return QgsProcessingParameterFeatureSource(key, label, types, optional=True)


def _file(key: str, label: str, files: str = _ANY_FILE) -> Any:
    return _File(key, label, optional=True, fileFilter=files)


def _text(key: str, label: str) -> Any:
    return QgsProcessingParameterString(key, label, optional=True)


def _field(item: Input) -> list[Any]:
    parent, are_several = item.parent.upper(), item.kind == "fields"
    return [_Field(item.key, item.label, None, parent, allowMultiple=are_several, optional=True)]


def _switch(item: Input) -> list[Any]:
    # QGIS 3.22 calls a saved model invalid if it lacks a switch that is not optional. QGIS 3.44
    # takes the default, so its labels can do without "[optional]".
    optional = Qgis.versionInt() < 34400
    return [QgsProcessingParameterBoolean(item.key, item.label, False, optional)]


def _choice(item: Input) -> list[Any]:
    # The value is stored by name, so that scripts and saved batches use the command's words.
    return [
        _Choice(
            item.key,
            item.label,
            item.choices,
            defaultValue=item.default,
            optional=item.default is None,
            usesStaticStrings=True,
        )
    ]


def _choices(item: Input) -> list[Any]:
    default = item.default and as_positions(list(item.default), item.choices)
    return [_Choices(item.key, item.label, item.choices, True, default, optional=default is None)]


def _number(item: Input) -> list[Any]:
    types = QgsProcessingParameterNumber.Type
    kind = types.Integer if item.kind == "whole" else types.Double
    optional = item.default is None
    number = QgsProcessingParameterNumber(
        item.key, item.label, kind, item.default, optional, *item.limits
    )
    if item.kind == "real" and item.limits[0] > 0:  # QGIS would always show six decimals.
        decimals = max(2, math.ceil(-math.log10(item.limits[0])))
        number.setMetadata({"widget_wrapper": {"decimals": decimals}})
    return [number]


BUILDERS: dict[str, Callable[[Input], list[Any]]] = {
    "scene": _in_several_ways(_raster, _rasters, _file),
    "features": _in_several_ways(_features, _raster),
    "masks": _in_several_ways(_rasters, _text),
    "drawable": _in_several_ways(_raster, partial(_file, files=_REPORT_FILES)),
    "choice": _choice,
    "choices": _choices,
    "whole": _number,
    "real": _number,
    "field": _field,
    "fields": _field,
    "switch": _switch,
    "saved": _switch,  # The file is named after the main output.
    "rasters": lambda item: [_rasters(item.key, item.label)],
    "polygons": lambda item: [_polygons(item.key, item.label)],
    "file": lambda item: [_file(item.key, item.label)],
    "text": lambda item: [_text(item.key, item.label)],
    "raster": lambda item: [QgsProcessingParameterRasterLayer(item.key, item.label)],
    "model": lambda item: [_File(item.key, item.label, fileFilter=MODEL_FILES)],
    "crs": lambda item: [QgsProcessingParameterCrs(item.key, item.label, optional=True)],
}
