"""The settings of a run as reports show them, and the shell command that repeats the run."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rselm.base.messages import Remarks
from rselm.base.shell import LIST_SEPARATOR, quoted
from rselm.gis.locations import shown
from rselm.options import Option, Options, flag_of
from rselm.options.arguments import LIST_ARGUMENTS
from rselm.outputs.destinations import Destination
from rselm.version import VERSION


def run_fields(
    options: Options, arguments: Sequence[Any], destination: Destination, remarks: Remarks
) -> dict[str, Any]:
    """The fields that say how a run was made, which every result with a report has."""
    return {
        "command": type(options).__name__.lower(),
        "version": VERSION,
        "settings": {name: _reported(value) for name, value in options.settings().items()},
        "command_line": _command_line(options, arguments, destination.main),
        "outputs": destination.listed,
        "notes": remarks.notes,
        "warnings": remarks.warnings,
    }


def _command_line(options: Options, arguments: Sequence[Any], output: Path) -> str:
    """Write the shell command that repeats a run. ``arguments`` are its positional inputs."""
    command = type(options).__name__.lower()
    # The files of one scene or series can be separate words. Elsewhere, it would be unclear where a
    # list
    # ends, because labels can be a raster too.
    is_combined = "combine" in options.given() and len(arguments) == 2
    lists = LIST_ARGUMENTS if command != "train" or is_combined else ()
    list_at = next((at for at, name in enumerate(options.arguments) if name in lists), None)
    words = ["rselm", command]
    for at, argument in enumerate(arguments):
        files = _files(argument)
        words += files if at == list_at else [LIST_SEPARATOR.join(files)]
    words += ["-o", str(output)]
    for name, value in options.settings().items():
        if options.is_changed(name):
            words += _words(flag_of(name), options.declared[name], value)
    return " ".join(map(quoted, words))


def _files(argument: Any) -> list[str]:
    names = _reported(argument if isinstance(argument, list | tuple) else [argument])
    words = (LIST_SEPARATOR.join(name) if isinstance(name, list) else str(name) for name in names)
    return [f"./{word}" if word.startswith("-") else word for word in words]


def _words(flag: str, option: Option, value: Any) -> Iterator[str]:
    if value is True:
        yield flag
        return
    for item in _repeated(option, value) if isinstance(value, tuple) else [value]:
        yield from (flag, str(_reported(item)))


def _repeated(option: Option, values: tuple[Any, ...]) -> Sequence[Any]:
    """Return a value for each use of a repeatable flag, joining names where commas are allowed."""
    if all(isinstance(value, str) for value in values):
        joined = ",".join(values)
        try:
            return [joined] if option.parse(joined) == values else values
        except ValueError:
            return values
    return values


def _reported(value: Any) -> Any:
    """A value that JSON can hold. An object such as a GeoDataFrame becomes the name of its type."""
    if isinstance(value, str | os.PathLike):
        return shown(value)
    if isinstance(value, list | tuple):
        return [_reported(item) for item in value]
    is_plain = value is None or isinstance(value, int | float)
    return value if is_plain else f"<{type(value).__name__}>"
