"""Turn the values of an algorithm's parameters into the command's arguments."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from qgis.core import (
    NULL,
    QgsCoordinateReferenceSystem,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProperty,
)

from .commands import Command, Input
from .layers import export_features, raster_file, vector_file
from .parameters import as_list, as_positions, is_location


def unclear_input(command: Command, values: dict[str, Any]) -> str | None:
    """An error if an input with several parameters is given in two, or is needed and in none."""
    for item in (item for item in command.inputs if len(item.keys) > 1):
        labels = (label.removeprefix("or ") for label in item.labels)
        ways = {key: f"'{label}' ({key})" for key, label in zip(item.keys, labels)}  # noqa: B905 (Python 3.9)
        given = [way for key, way in ways.items() if _is_given(values.get(key))]
        if len(given) > 1:
            return f"Give {given[0]} or {given[1]}, not both."
        if not given and item.is_needed:
            return f"Give {' or '.join(ways.values())}."
    return None


class Arguments:
    """Builds a command line. Layers that are not plain files are copied into ``scratch``."""

    def __init__(
        self, algorithm: Any, values: dict[str, Any], context: Any, feedback: Any, scratch: Path
    ) -> None:
        self._algorithm, self._values, self._context = algorithm, values, context
        self._feedback, self._scratch = feedback, scratch
        self._layer_flags: list[str] = []
        self._copies: dict[str, str] = {}  # The layer's name, by the path of its copy.

    def of(self, command: Command, output: str) -> list[str]:
        if fault := unclear_input(command, self._values):
            raise QgsProcessingException(fault)
        values = {item.name: self._value(item) for item in command.inputs}
        if command.name in ("train", "info", "label"):
            self._mark_the_end_of_the_scene(command, values)
        flags: list[str] = []
        positional: list[str] = []
        for item in command.inputs:
            value = values[item.name]
            if value in (None, "", item.default):
                continue
            if item.is_argument:
                positional += as_list(value)
            elif item.kind == "saved":  # Given a folder, rselm names the file after the output.
                flags += [f"{item.flag}={Path(output).parent}{os.sep}"] if value else []
            elif value is True:
                flags.append(item.flag)
            else:
                flags += [f"{item.flag}={part}" for part in as_list(value)]
        flags += self._layer_flags
        if output:
            # Processing's own algorithms overwrite too, and its file dialog has asked the user.
            flags = ["--json", *flags, f"--output={output}", "--overwrite"]
        return [command.name, *flags, "--", *positional]

    def with_layer_names(self, message: str) -> str:
        for path, name in self._copies.items():
            message = message.replace(path, name)
        return message

    def _mark_the_end_of_the_scene(self, command: Command, values: dict[str, Any]) -> None:
        """Join a scene's files into one argument, so that none is taken for labels."""
        if not values["combine"]:
            values["scene"] = "|".join(as_list(values["scene"]))
        elif command.name != "train" and _is_given(self._values.get("LABELS_RASTER")):
            raise QgsProcessingException(
                "A label raster would be taken as one of the scenes to combine. Run Composite "
                "first, and use its result with these labels."
            )

    def _value(self, item: Input) -> Any:
        algorithm = self._algorithm
        key = next((key for key in item.keys if _is_given(self._values.get(key))), None)
        if key is None:
            return None
        way, value = key.removeprefix(item.key), self._values[key]
        if way == "_PATH":
            return self._read(algorithm.parameterAsFile, key)
        if way == "_BAND":
            return self._read(algorithm.parameterAsString, key)
        if way == "S" or item.kind in ("rasters", "masks"):
            return self._rasters(key)
        if way == "_RASTER" or item.kind in ("scene", "raster", "drawable"):
            return self._raster(key, value)
        if item.kind in ("features", "polygons"):
            return self._features(item)
        if item.kind == "choices":
            given = {key: as_positions(value, item.choices)}
            positions = algorithm.parameterAsEnums(given, key, self._context)
            chosen = tuple(item.choices[at] for at in positions)
            return None if chosen == item.default else ",".join(chosen)
        if item.kind == "crs":
            return self._crs(key)
        if item.kind == "fields":  # Later versions of QGIS have renamed the method.
            read = getattr(algorithm, "parameterAsStrings", None) or algorithm.parameterAsFields
            return self._read(read, key)
        if item.kind == "text" and isinstance(value, (list, tuple)):
            # QGIS would turn the list into an empty text, and the option would be lost.
            return ";".join(map(str, value))
        readers = {
            "switch": algorithm.parameterAsBoolean,
            "saved": algorithm.parameterAsBoolean,
            "whole": algorithm.parameterAsInt,
            "real": algorithm.parameterAsDouble,
            "model": algorithm.parameterAsFile,
            "file": algorithm.parameterAsFile,
        }
        return self._read(readers.get(item.kind, algorithm.parameterAsString), key)

    def _read(self, reader: Any, key: str) -> Any:
        return reader(self._values, key, self._context)

    def _crs(self, key: str) -> str:
        crs = self._read(self._algorithm.parameterAsCrs, key)
        if not crs.isValid():
            raise QgsProcessingException(f"QGIS does not know the CRS {self._values[key]!r}.")
        if crs.authid().startswith("EPSG:"):  # Other codes, such as USER:100000, can be QGIS's own.
            return crs.authid()
        return crs.toWkt(QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED)

    def _raster(self, key: str, value: Any) -> str:
        layer = self._algorithm.parameterAsRasterLayer({key: value}, key, self._context)
        if layer is None:
            raise QgsProcessingException(self._algorithm.invalidRasterError({key: value}, key))
        return raster_file(layer, self._feedback)

    def _rasters(self, key: str) -> list[str]:
        """The files in the user's order. QGIS's own list would drop those that it cannot open."""
        value = self._values[key]
        if isinstance(value, QgsProperty):
            value = value.value(self._context.expressionContext())[0]
        return [item if is_location(item) else self._raster(key, item) for item in as_list(value)]

    def _features(self, item: Input) -> str:
        # A definition stands for part of a layer, such as its selected features.
        if not isinstance(self._values[item.key], QgsProcessingFeatureSourceDefinition):
            stored = vector_file(self._read(self._algorithm.parameterAsVectorLayer, item.key))
            if stored and (stored[1] is None or item.layer_option):
                path, layer = stored
                self._layer_flags += [f"{item.layer_option}={layer}"] if layer else []
                return path
        source = self._read(self._algorithm.parameterAsSource, item.key)
        if source is None:
            raise QgsProcessingException(self._algorithm.invalidSourceError(self._values, item.key))
        copy = self._scratch / f"{item.name}.gpkg"
        export_features(source, copy, self._context, self._feedback)
        self._copies[str(copy)] = source.sourceName() or item.name
        return str(copy)


def _is_given(value: Any) -> bool:
    if isinstance(value, QgsCoordinateReferenceSystem):
        return value.isValid()
    return value not in (None, NULL, "", [])
