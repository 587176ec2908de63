"""What all results share: their JSON, and the files that they stand for."""

import os
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import msgspec

from rselm.base.messages import as_unicode
from rselm.errors import InputError

SCHEMA = 1


class Record:
    """The result of a command. Subclasses are dataclasses, whose fields are the JSON's keys."""

    notes: list[str]
    warnings: list[str]

    def __post_init__(self) -> None:
        # Output paths can be relative, and the caller may change folder before passing them on.
        with suppress(OSError):  # The working folder can have been deleted.
            object.__setattr__(self, "_folder", Path.cwd())
        try:
            msgspec.json.encode(self)
        except UnicodeEncodeError:  # The name of an input is not UTF-8.
            for name, value in _unicode_fields(self).items():
                object.__setattr__(self, name, value)

    def to_dict(self) -> dict[str, Any]:
        """The content of the JSON report."""
        return {"schema": SCHEMA} | msgspec.json.decode(msgspec.json.encode(self))

    def __str__(self) -> str:
        # report/ imports the records, so it is looked up only when a record is shown.
        return resolve_name("rselm.report.summaries:as_text")(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return resolve_name("rselm.report.summaries:as_html")(self)


def _unicode_fields(record: Any) -> dict[str, Any]:
    """The fields of a dataclass, with ``as_unicode`` applied to every text inside them."""

    def convert(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(convert, value))
        if isinstance(value, dict):
            return dict(map(convert, value.items()))
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **_unicode_fields(value))
        return as_unicode(value) if isinstance(value, str) else value

    return {field.name: convert(getattr(record, field.name)) for field in fields(record)}


def file_of(given: Any, key: str) -> Any:
    """Return the path of a result's output ``key``. What is not a result is returned unchanged."""
    if not isinstance(given, Record):
        return given
    if not (path := getattr(given, "outputs", {}).get(key)):
        remedy = {
            "model": "Pass the result of train, or of classify or regress with save_model.",
            "map": "Pass the result of classify, regress, predict, clean or change. For a "
            "series, pass one of the paths in its outputs.",
            "composite": "Pass a scene, or the result of composite.",
        }
        raise InputError(f"This result has no {key} file. {remedy[key]}")
    folder = vars(given).get("_folder")
    return path if not folder or folder == Path.cwd() else os.fspath(folder / path)
