"""Make the Processing parameters of a command."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from qgis.core import (
    NULL,
    QgsProcessing,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
    QgsProcessingParameterVectorDestination,
)

from .commands import Input

OUTPUT = "OUTPUT"
_MODEL_FILES = "rselm models (*.rselm)"
# QGIS's default, *.*, would refuse a folder with no dot in its name.
_SCENE_FILES = "All files (*)"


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


class _Choices(QgsProcessingParameterEnum):
    """A choice of several values, which scripts can give by name.

    They are stored by position, since QGIS 3.22 cannot show a multiple choice of names.
    """

    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        return super().checkValueIsAcceptable(as_positions(value, self.options()), context)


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


def output_parameter(writes: str) -> Any:
    """The main output. With more destinations, the batch dialog would demand a name for each."""
    if writes == "map":
        return QgsProcessingParameterRasterDestination(OUTPUT, "Map")
    if writes == "points":
        points = QgsProcessing.SourceType.TypeVectorPoint
        return QgsProcessingParameterVectorDestination(OUTPUT, "Validation points", points)
    if writes == "model":
        return QgsProcessingParameterFileDestination(OUTPUT, "Model", _MODEL_FILES)
    return QgsProcessingParameterFileDestination(OUTPUT, "Assessment", "HTML files (*.html)")


def _scene(item: Input) -> list[Any]:
    return [
        QgsProcessingParameterRasterLayer(item.key, item.label, optional=True),
        _File(item.other_key, item.other_label, optional=True, fileFilter=_SCENE_FILES),
    ]


def _features(item: Input) -> list[Any]:
    types = [QgsProcessing.SourceType.TypeVectorAnyGeometry]
    return [
        QgsProcessingParameterFeatureSource(item.key, item.label, types, optional=True),
        QgsProcessingParameterRasterLayer(item.other_key, item.other_label, optional=True),
    ]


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
    return [
        QgsProcessingParameterNumber(
            item.key, item.label, kind, item.default, optional, *item.limits
        )
    ]


BUILDERS: dict[str, Callable[[Input], list[Any]]] = {
    "scene": _scene,
    "features": _features,
    "choice": _choice,
    "choices": _choices,
    "whole": _number,
    "real": _number,
    "raster": lambda item: [QgsProcessingParameterRasterLayer(item.key, item.label)],
    "model": lambda item: [_File(item.key, item.label, fileFilter=_MODEL_FILES)],
    "field": lambda item: [_Field(item.key, item.label, None, item.parent, optional=True)],
    "text": lambda item: [QgsProcessingParameterString(item.key, item.label, optional=True)],
    "switch": lambda item: [QgsProcessingParameterBoolean(item.key, item.label, item.default)],
}
