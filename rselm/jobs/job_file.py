"""Turn a job file, or a list of scenes, into checked jobs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rselm.base.csv_tables import parse_csv, read_text
from rselm.base.messages import Remarks, listing
from rselm.base.shell import LIST_SEPARATOR
from rselm.errors import InputError, OptionError
from rselm.gis.locations import is_url, local_path, shown, split_subdataset
from rselm.gis.raster_file import is_own_output
from rselm.jobs.columns import KEEP_NOTES, column_options
from rselm.jobs.qgis_batch import read_qgis_rows
from rselm.options import Option, flag_of, parsers
from rselm.options.arguments import LIST_ARGUMENTS
from rselm.options.command_row import Command
from rselm.options.maps import ContentOptions
from rselm.options.running import WriteOptions
from rselm.outputs.destinations import Destination
from rselm.scenes.finding.patterns import can_be_scene, expand_pattern, is_pattern
from rselm.scenes.layers.clouds import names_file

# In a row without a command, the first of these columns that is filled decides it.
_COMMAND_BY_COLUMN = {
    "model": "predict", "reference": "assess", "map": "points", "labels": "classify",
    "plots": "regress", "after": "change", "maps": "series",
}  # fmt: skip
_SUBJECTS = ("scene", "map", "after", "maps")
_LIST_COLUMNS = (*LIST_ARGUMENTS, "clouds", "extra")  # A cell can list files, separated by "|".
_QGIS_SUFFIXES = (".json", ".batch")

Row = tuple[str, dict[str, Any]]  # Its position in the file, for messages, and its cells.


@dataclass(frozen=True)
class Job:
    """One run of a command, with its options checked and its outputs named."""

    where: str  # Such as "jobs.csv, line 3", for messages.
    command: Command
    options: WriteOptions  # Its paths start from the working folder.
    destination: Destination

    @property
    def arguments(self) -> dict[str, Any]:
        """The job's positional inputs by name, as paths or URLs. A scene can be a list of them."""
        return {name: getattr(self.options, name) for name in self.command.arguments}

    @property
    def subject(self) -> str:
        """The scene or map that the job is listed under."""
        files = next(self.arguments[key] for key in _SUBJECTS if key in self.arguments)
        return files if isinstance(files, str) else LIST_SEPARATOR.join(map(shown, files))

    @property
    def inputs(self) -> list[str]:
        given = (*self.arguments.values(), self.options.input_files())
        paths = (path for item in given for path in ([item] if isinstance(item, str) else item))
        return list(map(os.path.expanduser, paths))


def read_jobs(
    commands: Mapping[str, Command],
    items: list[Any],
    folder: Path,
    defaults: dict[str, Any],
    remarks: Remarks,
) -> list[Job]:
    """Read and check a batch's jobs. ``defaults`` are options for the rows that lack a value."""
    commands = {name: command for name, command in commands.items() if command.is_job}
    paths = {name for name, option in _columns(commands).items() if not option or option.is_file}
    paths.remove("command")
    defaults = _from_folder(defaults, paths, Path())
    # The batch's --encoding is that of the job file. A column gives the encoding of the labels.
    encoding, hint = defaults.pop("encoding", None), ""
    if len(items) == 1 and is_job_file(items[0]):
        path = local_path(items[0], "job file")
        hint = "" if path.suffix.lower() in _QGIS_SUFFIXES else KEEP_NOTES
        rows = [
            (where, _from_folder(row, paths, Path(items[0]).parent))
            for where, row in _read_rows(commands, path, encoding, remarks)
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
        rows = [(str(scene), _from_folder({"scene": scene}, paths, Path())) for scene in scenes]
    else:
        raise InputError(
            "Give one job file (.csv, or QGIS's .json or .batch), or scenes together with --model."
        )
    if not rows:
        raise InputError(
            f"There is no job in {listing(items) or 'the list'}. Add a row for each scene."
        )
    jobs = [_job(commands, where, row, folder, defaults, hint) for where, row in rows]
    for name in defaults.keys() - {"model"}:
        if not any(name in job.command.flags for job in jobs):
            raise OptionError(f"{flag_of(name)} applies to none of these jobs. Leave it out.")
    return jobs


def is_job_file(item: Any) -> bool:
    name = str(item).lower()
    if name.endswith(".json") and (is_url(item) or is_pattern(item) or can_be_scene(Path(item))):
        return False  # It is a STAC item, or Landsat's metadata.
    return name.endswith((".csv", ".tsv", ".txt", ".json", ".batch")) and "_mtl." not in name


def _columns(commands: Mapping[str, Command]) -> dict[str, Option | None]:
    """Every column that a job can have. Those that are not options have no declaration."""
    arguments = (name for row in commands.values() for name in row.options.arguments)
    flags = {name: option for row in commands.values() for name, option in row.flags.items()}
    return {**dict.fromkeys(("command", *arguments)), **flags}


def _read_rows(
    commands: Mapping[str, Command],
    path: Path,
    encoding: str | None,
    remarks: Remarks,
) -> list[Row]:
    text = read_text(path, encoding, ", or name its encoding, as in --encoding cp1252")
    if path.suffix.lower() in _QGIS_SUFFIXES:
        return read_qgis_rows(commands, text, str(path))
    known = _columns(commands)
    # A title such as "Scene" alone, above a table of several columns, is not its header.
    table = parse_csv(
        text,
        str(path),
        lambda keys: bool(set(_SUBJECTS) & set(keys)) and len(known.keys() & keys) > 1,
    )
    table = table or parse_csv(text, str(path), lambda keys: "scene" in keys)
    if table is None:
        raise InputError(
            f"{path} has no header with a column 'scene'. It needs scene, and labels or model."
        )
    keys = column_options(table, known, path, remarks)
    if "scheduler" in keys:
        raise InputError(f"{path} has a column 'scheduler'. Give --scheduler to the whole batch.")
    return [
        (
            f"{path}, line {line}",
            {key: cell for key, cell in zip(keys, cells, strict=True) if cell and key},
        )
        for line, cells in table.rows.items()
    ]


def _from_folder(row: dict[str, Any], paths: set[str], base: Path) -> dict[str, Any]:
    """The row with the folder ``base`` put before each relative path in the columns ``paths``.

    They are not made absolute, since reports and models would then show the user's folders.
    """

    def resolve(value: Any) -> str:
        if not isinstance(value, str | os.PathLike):
            raise InputError(f"A batch takes paths, not a {type(value).__name__}. Save it first.")
        if is_url(value):
            return str(value)
        if subdataset := split_subdataset(value):  # Such as NETCDF:"cube.nc":red.
            return str(value).replace(subdataset[0], resolve(subdataset[0]), 1)
        text = os.fspath(value).replace("\\", "/")  # The job file may come from Windows.
        path = os.path.normpath(text if text.startswith("~") else base / text)
        return f"{path}/" if text.endswith("/") else path

    def resolve_cell(name: str, value: Any) -> Any:
        if value is True:  # QGIS has a switch for a file that is named after the output.
            return value
        is_list = name in _LIST_COLUMNS and isinstance(value, str | tuple)
        if not is_list or (isinstance(value, str) and os.path.exists(resolve(value))):  # noqa: PTH110
            return resolve(value)
        items = parsers.paths(value) if str(value).strip(f"{LIST_SEPARATOR} ") else [value]
        files = [
            item if name == "clouds" and not names_file(item) else resolve(item) for item in items
        ]
        return files if len(files) > 1 else files[0]

    return {
        name: resolve_cell(name, value) if name in paths else value for name, value in row.items()
    }


def _job(
    commands: Mapping[str, Command],
    where: str,
    row: dict[str, Any],
    folder: Path,
    defaults: dict[str, Any],
    hint: str,
) -> Job:
    """Make the job of one row. ``hint`` is added to the error for a cell that is not valid."""
    row = dict(row)
    wanted = str(row.pop("command", "")).lower()
    if wanted == "regress" and "labels" in row:
        row.setdefault("plots", row.pop("labels"))
    has_own_task = wanted in ("composite", "cluster") or _COMMAND_BY_COLUMN.keys() & row.keys()
    if "model" in defaults and not has_own_task:
        row["model"] = defaults["model"]
    if "labels" in row and "model" in row:
        raise InputError(
            f"{where} names both labels and a model. Keep one. To save a new model, use the "
            "column save_model."
        )
    implied = next((name for key, name in _COMMAND_BY_COLUMN.items() if key in row), "classify")
    if not (command := commands.get(wanted or implied)):
        raise InputError(
            f"{where}: the command must be one of {listing(commands)}, not {wanted!r}."
        )
    if missing := [name for name in command.arguments if name not in row]:
        raise InputError(
            f"{where} has no {missing[0].replace('labels', 'labels or model')}. Fill it in."
        )
    arguments = {name: row.pop(name) for name in command.arguments}
    output = row.pop("output", f"{folder}/")
    for name in ("save_model", "save_samples"):
        if row.get(name) is True:
            row[name] = f"{os.path.dirname(output) or os.curdir}/"  # noqa: PTH120 (it can end in /)
    # The batch's --field is a field of labels, and never the band of a finished map.
    is_for_maps = issubclass(command.options, ContentOptions)
    taken = command.flags.keys() - {"field"} if is_for_maps else command.flags.keys()
    given = {name: value for name, value in defaults.items() if name in taken} | row
    try:
        options: Any = command.options(**arguments | given | {"output": output})
        return Job(where, command, options, command.destination(options))
    except OptionError as error:
        raise InputError(f"{where}: {error} {hint}".strip()) from None
