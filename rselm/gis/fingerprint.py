"""A short hash of all that decides a result, which is the same in every process."""

import hashlib
import os
import pickle
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from rselm.gis.held_rasters import HeldPath
from rselm.gis.locations import is_url, shown
from rselm.gis.stac import is_stac
from rselm.version import VERSION

DIGITS = 12


def fingerprint(work: object, files: Iterable[str]) -> str:
    """Hash a picklable object, and the sizes and times of the files that it reads.

    Any part of it that has an attribute ``fingerprint`` counts only with that.
    """
    digest = hashlib.sha256()
    pickler = _Pickler(SimpleNamespace(write=digest.update))
    pickler.fast = True  # Otherwise the bytes would show which equal objects are the same object.
    # What a catalogue says is in the work already, and saving it again must not count.
    stamps = [stamp_of(file) for file in files if not (is_url(file) or is_stac(file))]
    pickler.dump((VERSION, work, stamps))
    return digest.hexdigest()[:DIGITS]


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> Any:
        """What stands in for a value whose pickle can differ between two equal runs."""
        if isinstance(value, HeldPath):  # Nothing shows whether an array in memory has changed.
            return os.urandom(16)
        if isinstance(value, str):  # A URL's token changes whenever it is signed.
            return [shown(value)] if "?" in value and is_url(value) and _is_signed(value) else None
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        return None if isinstance(value, type) else getattr(value, "fingerprint", None)


def _is_signed(url: str) -> bool:
    return any(word in url.lower() for word in ("sig=", "signature=", "token="))


def stamp_of(file: str | os.PathLike[str]) -> tuple[int, int] | None:
    """A file's size and time of last change, or None if it is not on this machine."""
    try:
        status = os.stat(file)  # noqa: PTH116 (it can be a URL)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns
