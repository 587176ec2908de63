"""Turn the words of a command line into a function's positional arguments."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from rselm.base.shell import LIST_SEPARATOR
from rselm.options.command_row import Command

# POSIX shells replace a pattern by the files that match it. cmd.exe and PowerShell do not.
SHELL_EXPANDS_PATTERNS = os.name != "nt"

_LABEL_FILES = (
    ".shp", ".gpkg", ".geojson", ".kml", ".kmz", ".gdb", ".fgb", ".gpx", ".zip", ".csv", ".xlsx",
    ".xlsm", ".ods", ".scp", ".scpx", ".gml", ".tab",
)  # fmt: skip
_TOO_MANY = "Too many arguments. To name the output, use -o."


def positional_arguments(
    command: Command, words: tuple[str, ...], is_combined: bool = False
) -> Sequence[Any]:
    if command.name == "train" and not is_combined:
        return _pairs([_one_input(word) for word in words])
    if command.name == "series":
        return [[file for word in _all_matches(words) for file in _as_list(_file_list(word))]]
    if command.name == "batch":
        return [_all_matches(words)]
    has_optional_labels = command.name in ("info", "label")
    assign = partial(_optional_labels, is_combined) if has_optional_labels else _in_order
    return [
        _one_input(item) if isinstance(item, str) else [*map(_file_list, _all_matches(item))]
        for item in assign(command.arguments, words)
    ]


def with_patterns_expanded(command: Command, given: dict[str, Any]) -> dict[str, Any]:
    """Expand patterns in the options that name input files. Others, as --layer "*", are text."""
    return given | {
        name: _one_input(given[name])
        for name, option in command.flags.items()
        if option.is_input_file and isinstance(given.get(name), str)
    }


def _matches(word: str) -> list[str]:
    """Expand a file pattern where the shell does not. Any other word is returned as it is."""
    if SHELL_EXPANDS_PATTERNS or not set("*?[") & set(word):
        return [word]
    from rselm.scenes.finding.patterns import expand_pattern, is_pattern

    files = [str(path) for path in expand_pattern(word)] if is_pattern(word) else []
    return files or [word]


def _all_matches(words: Sequence[str]) -> list[str]:
    return [file for word in words for file in _matches(word)]


def _one_input(word: str) -> Any:
    """The input that one word stands for. A pattern that matches several files stays a pattern."""
    files = _matches(word)
    return _file_list(files[0] if len(files) == 1 else word)


def _file_list(word: str) -> Any:
    """Split ``B3.tif|B4.tif`` into a list, if each part is an input and the whole is no file."""
    if LIST_SEPARATOR not in word or os.path.exists(word):  # noqa: PTH110 (never raises)
        return word
    from rselm.gis.locations import is_url, split_subdataset
    from rselm.scenes.finding.patterns import is_pattern

    def is_input(part: str) -> bool:
        exists = os.path.exists(os.path.expanduser(part))  # noqa: PTH110, PTH111 (never raise)
        return exists or is_url(part) or is_pattern(part) or bool(split_subdataset(part))

    parts = word.split(LIST_SEPARATOR)
    return parts if all(map(is_input, parts)) else word


def _as_list(files: Any) -> list[str]:
    return files if isinstance(files, list) else [files]


def _in_order(names: tuple[str, ...], words: tuple[str, ...]) -> Sequence[Any]:
    """Give each argument one word. Spare words are further band files of the scene."""
    if len(words) < len(names):
        raise click.UsageError(f"Missing argument '{names[len(words)].upper()}'.")
    if len(words) == len(names):
        return words
    if "scene" not in names:
        raise click.UsageError(_TOO_MANY)
    start = names.index("scene")
    end = start + 1 + len(words) - len(names)
    if any(map(_is_labels, words[start + 1 : end])):
        raise click.UsageError(_TOO_MANY)
    return *words[:start], words[start:end], *words[end:]


def _is_labels(word: str) -> bool:
    """Whether a word names labels. A zip or a GeoJSON is looked into, since it can be a scene."""
    if not word.lower().endswith((".zip", ".geojson")):
        return word.lower().endswith(_LABEL_FILES)
    from pathlib import Path

    from rselm.scenes.finding.patterns import can_be_scene

    return not can_be_scene(Path(word))


def _pairs(inputs: list[Any]) -> Sequence[Any]:
    """The scenes and the labels of ``train``, which alternate."""
    if len(inputs) % 2:
        raise click.UsageError(
            "Give labels after each scene. For a scene in several files, give a pattern or a list "
            'in quotation marks, such as "B*.tif" or "B3.tif|B4.tif". For several scenes with one '
            "set of labels, add --combine."
        )
    return inputs[::2], inputs[1::2]


def _optional_labels(
    is_combined: bool, names: tuple[str, ...], words: tuple[str, ...]
) -> Sequence[Any]:
    has_labels = len(words) > 1 and (_is_labels(words[-1]) or _is_label_raster(*words[-2:]))
    has_labels |= len(words) == 2 and not is_combined and not _are_bands(words)
    return _in_order(names if has_labels else names[:1], words)


def _are_bands(words: tuple[str, ...]) -> bool:
    from rselm.scenes.file_names import FileName

    return all(FileName.of(word).is_from_sensor for word in words)


def _is_label_raster(before: str, word: str) -> bool:
    """Whether the last word is a raster of classes, and not one more band or date of the scene."""
    from rselm.base import limits
    from rselm.base.bands import without_digits
    from rselm.errors import InputError
    from rselm.gis.raster_file import describe_file, glance
    from rselm.gis.rasters import is_raster
    from rselm.scenes.file_names import FileName

    name, other = FileName.of(word), FileName.of(before)
    is_alike = without_digits(name.stem) == without_digits(other.stem)
    if is_alike or name.is_band or name.quantity or name.is_cloud_layer:
        return False
    try:
        path = is_raster(word, "labels")
        codes = set(glance(path).tolist()) if path and len(describe_file(path).bands) == 1 else None
    except InputError:  # The command says what is wrong with it.
        return False
    return codes is not None and len(codes) <= limits.CLASSES // 2 and not any(c % 1 for c in codes)
