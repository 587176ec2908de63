"""Save and load model files of every format version. See docs/model-format.md."""

import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from rselm.core import limits
from rselm.core.results import Regression, Result
from rselm.errors import InputError
from rselm.model import format1, format2, format3, format4
from rselm.model.archive import FORMAT, HEADER, require
from rselm.model.model import Model
from rselm.model.reference import append_reference, read_reference
from rselm.model.values import Values
from rselm.version import VERSION

SUFFIX = ".rselm"
READERS: dict[int, Callable[[bytes, zipfile.ZipFile], tuple[Any, Any]]] = {
    1: format1.read,
    2: format2.read,
    3: format3.read,
    4: format4.read,
}

_READ_ERRORS = (
    OSError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError,
    msgspec.MsgspecError,
)  # fmt: skip


class StoredModel(NamedTuple):
    model: Model
    training: Result
    format_version: int


class StoredValueModel(NamedTuple):
    model: Model[Values]
    training: Regression
    format_version: int


class _Version(msgspec.Struct):
    format: str
    format_version: int


def save_model(path: Path, model: Model, training: Result) -> None:
    """Use the oldest format that can hold the model, so that earlier releases open it too."""
    if not format1.holds(model):
        format3.write(path, model, training)
    else:
        (format2 if model.inputs.recipe else format1).write(path, model, training)
    if model.reference:
        append_reference(path, model.reference)


def save_value_model(path: Path, model: Model[Values], training: Regression) -> None:
    format4.write(path, model, training)


def load_model(path: Path) -> StoredModel | StoredValueModel:
    """Read a model and the report of its training. Nothing in the file is ever executed."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = max(path.stat().st_size, sum(member.file_size for member in archive.infolist()))
            limits.require_at_most(
                size, limits.MODEL_BYTES, f"Bytes in the model {path}", "Train it again."
            )
            header = archive.read(HEADER)
            found = msgspec.json.decode(header, type=_Version)
            require(found.format == FORMAT and found.format_version >= 1, "format")
            if found.format_version not in READERS:
                raise InputError(
                    f"{path} has the newer model format version {found.format_version}; rselm "
                    f"{VERSION} reads up to version {max(READERS)}. Upgrade rselm."
                )
            model, training = READERS[found.format_version](header, archive)
            if isinstance(training, Regression):
                return StoredValueModel(model, training, found.format_version)
            reference = read_reference(archive, len(model.inputs.bands), len(model.target.legend))
            return StoredModel(replace(model, reference=reference), training, found.format_version)
    except InputError:
        raise
    except _READ_ERRORS as error:
        if path.suffix.lower() != SUFFIX:
            raise InputError(
                f"{path} is not an rselm model. Are the arguments swapped? The model comes first."
            ) from None
        raise InputError(
            f"{path} is damaged or not an rselm model ({error}). Copy or train it again."
        ) from None
