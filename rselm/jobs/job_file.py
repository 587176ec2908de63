"""Turn a job file, or a list of scenes, into checked jobs."""

import difflib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rselm.core import parsers
from rselm.core.command import Command, Options
from rselm.core.csv_tables import column_key, parse_csv, read_text
from rselm.core.messages import Remarks, listing
from rselm.core.options import flag_of
from rselm.core.shell import LIST_SEPARATOR
from rselm.errors import InputError, OptionError
from rselm.gis.locations import is_url, local_path, shown, split_subdataset
from rselm.gis.raster_file import is_own_output
from rselm.jobs.later_columns import LATER_COLUMNS, is_notes
from rselm.jobs.qgis_batch import read_qgis_rows
from rselm.running.destinations import Destination
from rselm.scenes.finding.patterns import expand_pattern, is_pattern
from rselm.scenes.finding.splitting import can_be_scene
from rselm.scenes.layers.clouds import names_file

# In a row without a command, the first of these columns that is filled decides it.
_COMMAND_BY_COLUMN = {"model": "predict", "reference": "assess", "map": "points"}
_SUBJECTS = ("scene", "map", "after")
_INPUT_OPTIONS = ("mask", "exclude", "validation", "zones", "legend")
_LIST_COLUMNS = ("scene", "clouds", "extra")  # A cell can list several files, separated by "|".
PATH_OPTIONS = (*_INPUT_OPTIONS, "clouds", "extra", "save_model", "save_samples")

Row = tuple[str, dict[str, Any]]  # Its position in the file, for messages, and its cells.


@dataclass(frozen=True)
class Job:
    """One run of a command, with its options checked and its outputs named."""

    where: str  # Such as "jobs.csv, line 3", for messages.
    command: Command
    arguments: dict[str, Any]  # Absolute paths or URLs. The scene can be a list of them.
    options: dict[str, Any]
    destination: Destination

    @property
    def subject(self) -> str:
        """The scene or map that the job is listed under."""
        found = next(self.arguments[key] for key in _SUBJECTS if key in self.arguments)
        return found if isinstance(found, str) else LIST_SEPARATOR.join(map(shown, found))

    @property
    def inputs(self) -> list[str]:
        options = (self.options.get(name, ()) for name in (*_INPUT_OPTIONS, "clouds", "extra"))
        given = (*self.arguments.values(), *options)
        return [path for item in given for path in ([item] if isinstance(item, str) else item)]


def read_jobs(
    commands: Mapping[str, Command],
    items: list[Any],
    folder: Path,
    defaults: dict[str, Any],
    remarks: Remarks,
) -> list[Job]:
    """``defaults`` are the batch's own options, which apply wherever a row has no value."""
    commands = {name: command for name, command in commands.items() if command.is_job}
    paths = {
        "output",
        *PATH_OPTIONS,
        *(name for row in commands.values() for name in row.arguments),
    }
    defaults = _absolute(defaults, paths, Path())
    # This is the job file's encoding. That of the labels has a column of its own.
    encoding = defaults.pop("encoding", None)
    if len(items) == 1 and is_job_file(items[0]):
        path = local_path(items[0], "job file")
        rows = [
            (where, _absolute(row, paths, path.parent))
            for where, row in _read_rows(commands, path, folder, encoding, remarks)
        ]
    elif any(str(item).lower().endswith((".xlsx", ".xls", ".ods")) for item in items):
        raise InputError("A job file cannot be a workbook. Save its sheet as CSV.")
    elif "model" in defaults:
        scenes = [
            scene
            for item in items
            for scene in (expand_pattern(item) or [item] if is_pattern(item) else [item])
        ]
        # A pattern also matches the maps of an earlier run into the same folder.
        scenes = [
            scene for scene in scenes if is_url(scene) or not is_own_output(str(scene), False)
        ]
        rows = [(str(scene), _absolute({"scene": scene}, paths, Path())) for scene in scenes]
    else:
        raise InputError(
            "Give one job file (.csv, or QGIS's .json or .batch), or scenes together with --model."
        )
    if not rows:
        raise InputError(
            f"There is no job in {listing(items) or 'the list'}. Add a row for each scene."
        )
    jobs = [_job(commands, where, row, folder, defaults, remarks) for where, row in rows]
    for name in defaults.keys() - {"model"}:
        if not any(name in job.command.fields for job in jobs):
            raise OptionError(f"{flag_of(name)} applies to none of these jobs. Leave it out.")
    return jobs


def is_job_file(item: Any) -> bool:
    name = str(item).lower()
    if name.endswith(".json") and (is_url(item) or is_pattern(item) or can_be_scene(Path(item))):
        return False  # It is a STAC item, or Landsat's metadata.
    return name.endswith((".csv", ".tsv", ".txt", ".json", ".batch")) and "_mtl." not in name


def _read_rows(
    commands: Mapping[str, Command],
    path: Path,
    folder: Path,
    encoding: str | None,
    remarks: Remarks,
) -> list[Row]:
    text = read_text(path, encoding, ", or name its encoding, as in --encoding cp1252")
    if path.suffix.lower() in (".json", ".batch"):
        return read_qgis_rows(commands, text, str(path), folder)
    known = {name for row in commands.values() for name in (*row.arguments, *row.fields)}
    known = {"command", "output", *known} - {"scheduler"}
    # A title such as "Scene" alone, above a table of several columns, is not its header.
    table = parse_csv(
        text,
        str(path),
        lambda keys: bool(set(_SUBJECTS) & set(keys)) and len(known & set(keys)) > 1,
    )
    table = table or parse_csv(text, str(path), lambda keys: "scene" in keys)
    if table is None:
        raise InputError(
            f"{path} has no header with a column 'scene'. It needs scene, and labels or model."
        )
    keys = [column_key(name) for name in table.columns]
    for at, (name, key) in enumerate(zip(table.columns, keys, strict=True)):
        if is_notes(key, [cells[at] for cells in table.rows.values() if cells[at]]):
            remarks.warn(
                f"The column {name!r} of {path} holds no value for {flag_of(key)}, and was ignored."
            )
            keys[at] = ""
        elif key not in known:
            if close := difflib.get_close_matches(key, sorted(known - set(LATER_COLUMNS)), 1, 0.78):
                raise InputError(
                    f"{path} has the unknown column {name!r}. Did you mean {close[0]!r}? Rename it."
                )
            remarks.warn(f"The column {name!r} of {path} is not an option, and was ignored.")
    return [
        (
            f"{path}, line {line}",
            {key: cell for key, cell in zip(keys, cells, strict=True) if cell and key in known},
        )
        for line, cells in table.rows.items()
    ]


def _absolute(row: dict[str, Any], paths: set[str], base: Path) -> dict[str, Any]:
    """The row with the columns in ``paths`` made absolute, from the folder ``base``."""

    def resolve(value: Any) -> str:
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"A batch takes paths, not a {type(value).__name__}. Save it first.")
        if is_url(value):
            return str(value)
        if subdataset := split_subdataset(value):  # Such as NETCDF:"cube.nc":red.
            return str(value).replace(subdataset[0], resolve(subdataset[0]), 1)
        text = os.fspath(value).replace("\\", "/")  # The job file may come from Windows.
        path = os.path.normpath(base.absolute() / Path(text).expanduser())
        return f"{path}/" if text.endswith("/") else path

    def resolve_cell(name: str, value: Any) -> Any:
        is_list = name in _LIST_COLUMNS and isinstance(value, str | tuple)
        if not is_list or (isinstance(value, str) and os.path.exists(resolve(value))):  # noqa: PTH110
            return resolve(value)
        items = parsers.paths(value) if str(value).strip(f"{LIST_SEPARATOR} ") else [value]
        found = [
            item if name == "clouds" and not names_file(item) else resolve(item) for item in items
        ]
        return found if len(found) > 1 else found[0]

    return {
        name: resolve_cell(name, value) if name in paths else value for name, value in row.items()
    }


def _job(
    commands: Mapping[str, Command],
    where: str,
    row: dict[str, Any],
    folder: Path,
    defaults: dict[str, Any],
    remarks: Remarks,
) -> Job:
    row = dict(row)
    # Older job files can have notes in the columns that imply the later commands.
    later = None
    if "after" in row and not {"scene", "map"} & row.keys():
        later = "change"
    elif "plots" in row and not {"labels", "model", "map"} & row.keys() and "model" not in defaults:
        later = "regress"
    if str(row.get("command", "")).lower() == "regress":
        later = "regress"
        if "labels" in row:
            row.setdefault("plots", row.pop("labels"))
    if str(row.get("command", "")).lower() in ("composite", "change"):
        later = row["command"]  # The batch's --model is not for these.
    if "model" in defaults and not {"labels", "model", "map"} & row.keys() and not later:
        row["model"] = defaults["model"]
    if "labels" in row and "model" in row:
        raise InputError(
            f"{where} names both labels and a model. Keep one. To save a new model, use the "
            "column save_model."
        )
    implied = next(
        (name for column, name in _COMMAND_BY_COLUMN.items() if column in row), "classify"
    )
    wanted = str(row.pop("command", later or implied)).lower()
    if not (command := commands.get(wanted)):
        raise InputError(
            f"{where}: the command must be one of {listing(commands)}, not {wanted!r}."
        )
    if missing := [name for name in command.arguments if name not in row]:
        raise InputError(
            f"{where} has no {missing[0].replace('labels', 'labels or model')}. Fill it in."
        )
    arguments = {name: row.pop(name) for name in command.arguments}
    output = row.pop("output", f"{folder.absolute()}/")
    for name in [name for name in row if name in LATER_COLUMNS and name not in command.fields]:
        remarks.warn(f"The column {name!r} is not an option of {command.name}, and was ignored.")
        del row[name]
    options = {name: value for name, value in defaults.items() if name in command.fields} | row
    try:
        return Job(
            where,
            command,
            arguments,
            options,
            command.destination(output, arguments, Options(command, options)),
        )
    except OptionError as error:
        raise InputError(f"{where}: {error}") from None
