"""Read the files that QGIS's batch dialog saves for rselm's algorithms.

Before version 3.40, QGIS saves a .json file whose values are Python source. Later versions save a
.batch file of plain JSON. Neither names the algorithm, so it is worked out from the parameters.
"""

import ast
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rselm.errors import InputError
from rselm.gis.locations import is_url
from rselm.options.arguments import LIST_ARGUMENTS
from rselm.options.command_row import Command

_FORMAT = "batch_3.40"
# The plugin has further parameters for other ways to give an input, such as SCENES and MASK_RASTER.
_OTHER_WAY = re.compile("(_path|_raster|_band|(?<=^scene)s)$")
_PYTHON_CRS = re.compile(r"QgsCoordinateReferenceSystem\((.*)\)", re.DOTALL)
_LAYER_ID = re.compile(r"[^/\\]*[0-9a-f]{8}(_[0-9a-f]{4}){3}_[0-9a-f]{12}")
_PROVIDER_URI = re.compile(r"\w{2,}://|memory:|dbname=|\w+\?(crs|field)=")
_EXPORT = "Export it to a file, and choose that file in the batch."


def read_qgis_rows(
    commands: Mapping[str, Command], text: str, name: str
) -> list[tuple[str, dict[str, Any]]]:
    """Each row's position, for messages, and its values under a CSV job file's column names."""
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"{name} is not valid JSON. Save the batch again in QGIS.") from None
    is_python = isinstance(saved, list)
    if isinstance(saved, dict) and saved.get("format") == _FORMAT:
        saved = saved.get("rows")
    if not isinstance(saved, list) or not all(map(_is_row, saved)):
        raise InputError(f"{name} is not in a format of QGIS's batch dialog. Use a CSV job file.")

    rows = []
    for number, row in enumerate(saved, 1):
        where, values = f"{name}, row {number}", row["PARAMETERS"]
        if is_python:
            values = {key: _literal(value, key, where) for key, value in values.items()}
        command = _command_of(commands, row, where)
        output = _output(row, where)
        columns = _columns(command, values, where, Path(name).parent)
        rows.append((where, columns | output))
    return rows


def _is_row(row: Any) -> bool:
    parts = ("PARAMETERS", "OUTPUTS")
    return isinstance(row, dict) and all(isinstance(row.get(part), dict) for part in parts)


def _literal(source: Any, key: str, where: str) -> Any:
    if isinstance(source, str) and (crs := _PYTHON_CRS.fullmatch(source)):
        source = crs[1] or "None"
    try:
        return ast.literal_eval(source) if isinstance(source, str) else source
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise _needs_qgis(key, where) from None


def _needs_qgis(key: str, where: str) -> InputError:
    return InputError(
        f"{where}: {key} has a selection, settings or an expression that only QGIS can apply. "
        "Give a file or a plain value."
    )


def _column(key: str) -> str:
    return _OTHER_WAY.sub("", key.lower())


def _command_of(commands: Mapping[str, Command], row: dict[str, Any], where: str) -> Command:
    """The first command that has the most of the row's parameters, and all of its arguments."""
    columns = set(map(_column, row["PARAMETERS"]))
    if "SCENES" in row["PARAMETERS"] and not row["OUTPUTS"]:
        raise InputError(f"{where} only inspects its inputs, and writes nothing. Run it in QGIS.")
    fitting = [
        command
        for command in commands.values()
        if command.is_job and command.dialog and columns >= set(command.arguments)
    ]
    if not fitting:
        raise InputError(f"{where} is not for one of rselm's algorithms. Run it in QGIS.")

    def misfit(command: Command) -> tuple[int, bool]:
        # Classify has nearly every parameter of train, so train wins a tie.
        return len(columns - {*command.arguments, *command.flags}), command.name != "train"

    return min(fitting, key=misfit)


def _columns(command: Command, values: dict[str, Any], where: str, folder: Path) -> dict[str, Any]:
    flags, columns = command.flags, dict[str, Any](command=command.name)
    for key, value in values.items():
        column = _column(key)
        if column not in (*flags, *command.arguments):
            raise InputError(
                f"{where}: rselm's {command.name} has no parameter {key!r}. Remove it."
            )
        option = flags.get(column)
        kind, default = (option.kind, option.default) if option else ("file", None)
        if isinstance(value, dict) or (kind == "crs" and value == "ProjectCrs"):
            raise _needs_qgis(key, where)
        if option and kind == "choices" and isinstance(value, list):  # QGIS saves positions.
            names = list(option.parse.choices)
            value = [names[int(at)] if at in range(len(names)) else at for at in value]
        # The dialog saves every value. Defaults are skipped, so the batch's own options apply.
        is_empty = (tuple(value) if isinstance(value, list) else value) in (None, "", (), default)
        if is_empty or (kind == "saved" and value is False):
            continue
        if column in columns:
            raise InputError(f"{where} gives the {column} twice. Empty one of its two cells.")
        if option and not option.is_input_file:
            columns[column] = re.sub("^(PROJ4?|WKT):", "", str(value)) if kind == "crs" else value
        elif isinstance(value, list) and (column in LIST_ARGUMENTS or kind in ("rasters", "masks")):
            sources = (_source(command, column, str(item), where, folder) for item in value)
            columns[column] = tuple(source[column] for source in sources)
        else:
            columns |= _source(command, column, str(value), where, folder)
    return columns


def _source(command: Command, column: str, source: str, where: str, folder: Path) -> dict[str, str]:
    """The file in a layer's source, such as ``survey.gpkg|layername=training``, and its layer."""
    what = f"{where}: {column.upper()}"
    path, *parts = source.split("|")
    if _LAYER_ID.fullmatch(path) or (_PROVIDER_URI.match(path) and not is_url(path)):
        raise InputError(f"{what} is a project, memory or database layer, not a file. {_EXPORT}")
    settings = dict(part.partition("=")[::2] for part in parts if part != "layerid=0")
    layer = settings.pop("layername", None)
    if settings:
        raise InputError(f"{what} is only part of a file ({next(iter(settings))!r}). {_EXPORT}")
    if layer and (option := command.layer_option(column)):
        return {column: path, option: layer}
    if layer and _has_several_layers(folder / path):
        raise InputError(f"{what} is one layer of several, and rselm would use them all. {_EXPORT}")
    return {column: path}


def _has_several_layers(path: Path) -> bool:
    from rselm.gis.vectors.open_vectors import open_vectors

    try:
        return len(open_vectors(path, "mask").layers) > 1
    except InputError:
        return False  # This job will fail when it runs, and the others will go on.


def _output(row: dict[str, Any], where: str) -> dict[str, str]:
    """The row's output column. A temporary output is left out, so it gets the default name."""
    output = str(row["OUTPUTS"].get("OUTPUT") or "").strip("'")
    if output in ("", "TEMPORARY_OUTPUT"):
        return {}
    if _PROVIDER_URI.match(output) or output.startswith("ogr:"):
        raise InputError(f"{where}: OUTPUT is a memory or database layer. Name a file instead.")
    return {"output": output}
