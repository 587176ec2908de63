"""Save and load model files, which are zips of one JSON header and some arrays."""

import io
import zipfile
import zlib
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from rselm.base import limits
from rselm.errors import InputError
from rselm.model.checks import check_model, require
from rselm.model.migrations import migrated
from rselm.model.model import Model
from rselm.model.records import UnknownKind, as_records, from_records
from rselm.results import Regression, Result
from rselm.version import VERSION

SUFFIX = ".rselm"
FORMAT, FORMAT_VERSION = "rselm-model", 5
_HEADER = "model.json"
_READ_ERRORS = (
    OSError, zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError,
    AttributeError, RuntimeError, msgspec.MsgspecError,
)  # fmt: skip


class StoredModel(NamedTuple):
    model: Model
    training: Result | Regression  # It is only reported, and has no part in any map.
    format_version: int


def save_model(path: Path, model: Model, training: Result | Regression) -> None:
    tree, arrays = as_records(model)
    size = sum(array.size for array in arrays.values()) * 8
    limits.require_at_most(
        size, limits.MODEL_BYTES // 2, "Bytes of weights", "Use fewer --neurons."
    )
    if isinstance(training, Regression):  # A model is passed on, and its plots may be private.
        fields = [replace(item, held_out=None, mapped=None) for item in training.fields]
        training = replace(training, fields=fields, peers=[])
    else:
        training = replace(training, peers=[])
    training = replace(training, parcels=None)
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": VERSION}
    text = msgspec.json.format(msgspec.json.encode(header | {"model": tree, "training": training}))
    with zipfile.ZipFile(path, "w") as archive:
        # A ZipInfo's default date is fixed, so the same training always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.lib.format.write_array(member, np.ascontiguousarray(array, "<f8"), (1, 0))


def load_model(path: Path) -> StoredModel:
    """Read a model of any format version. Nothing in the file is ever executed."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(path, archive)
    except InputError:
        raise
    except UnknownKind as kind:
        raise InputError(
            f"{path} has a part of the kind {str(kind)!r}, which rselm {VERSION} does not know. "
            "Upgrade rselm."
        ) from None
    except _READ_ERRORS as error:
        if path.suffix.lower() != SUFFIX:
            raise InputError(
                f"{path} is not an rselm model. Are the arguments swapped? The model comes first."
            ) from None
        raise InputError(
            f"{path} is damaged or not an rselm model ({error}). Copy or train it again."
        ) from None


def _read(path: Path, archive: zipfile.ZipFile) -> StoredModel:
    size = max(path.stat().st_size, sum(member.file_size for member in archive.infolist()))
    limits.require_at_most(
        size, limits.MODEL_BYTES, f"Bytes in the model {path}", "Train it again."
    )
    header = msgspec.json.decode(archive.read(_HEADER))
    version, read_array = header["format_version"], cache(partial(_read_array, archive))
    require(header["format"] == FORMAT and version >= 1, "format")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has the newer model format version {version}; rselm {VERSION} reads up to "
            f"version {FORMAT_VERSION}. Upgrade rselm."
        )
    if version < FORMAT_VERSION:
        header = migrated(header, archive, read_array)
    model = from_records(header["model"], read_array)
    training = msgspec.convert(header["training"], model.target.result_type)
    check_model(model, training)
    return StoredModel(model, training, version)


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    # numpy.load would allocate whatever shape a damaged file claims.
    content = io.BytesIO(archive.read(f"{name}.npy"))
    require(np.lib.format.read_magic(content) == (1, 0), name)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(content)
    require(not is_fortran and dtype == "<f8", name)
    values = np.frombuffer(content.read(), dtype).reshape(shape)
    require(bool(np.isfinite(values).all()), name)
    return values
