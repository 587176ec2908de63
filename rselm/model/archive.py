"""What all model formats share: a zip of one JSON header and some arrays."""

import io
import zipfile
from pathlib import Path

import msgspec
import numpy as np

from rselm.core import limits

FORMAT = "rselm-model"
HEADER = "model.json"


def require(holds: bool, what: str) -> None:
    """Unless the condition holds, raise the error that ``load_model`` reports as damage."""
    if not holds:
        raise ValueError(f"invalid {what}")


def write_archive(path: Path, header: msgspec.Struct, arrays: dict[str, np.ndarray]) -> None:
    size = sum(array.size for array in arrays.values()) * 8
    limits.require_at_most(
        size, limits.MODEL_BYTES // 2, "Bytes of weights", "Use fewer --neurons."
    )
    with zipfile.ZipFile(path, "w") as archive:
        write_members(archive, HEADER, header, arrays)


def write_members(
    archive: zipfile.ZipFile, name: str, record: msgspec.Struct, arrays: dict[str, np.ndarray]
) -> None:
    # A ZipInfo's default date is fixed, so the same training always gives the same bytes.
    archive.writestr(zipfile.ZipInfo(name), msgspec.json.format(msgspec.json.encode(record)))
    for key, array in arrays.items():
        with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w") as member:
            np.lib.format.write_array(member, np.ascontiguousarray(array, "<f8"), (1, 0))


def read_array(archive: zipfile.ZipFile, name: str, *shape: int) -> np.ndarray:
    # numpy.load would allocate whatever shape a damaged file claims, so the shape is checked first.
    content = io.BytesIO(archive.read(f"{name}.npy"))
    require(np.lib.format.read_magic(content) == (1, 0), name)
    require(np.lib.format.read_array_header_1_0(content) == (shape, False, np.dtype("<f8")), name)
    values = np.frombuffer(content.read(), "<f8").reshape(shape)
    require(bool(np.isfinite(values).all()), name)
    return values
