"""The folders of tiles beside an index: ``map.vrt`` has its tiles in ``map.tiles/<run>/``.

A run's folder is named after the fingerprint of its model and options, and each tile records that
of its scenes. So a rerun keeps only tiles that it would make again exactly, and an earlier map
stays whole until its index is replaced.
"""

import html
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import msgspec

from rselm.errors import OutputError
from rselm.gis.fingerprint import DIGITS
from rselm.gis.rasters import TILES_MARK
from rselm.map_files.index_writer import INDEX_SUFFIX
from rselm.outputs.checksums import backups, checksum
from rselm.outputs.replacing import remove_empty, rename

_RECORD, _DRAFT = ".record", ".draft-"
_ANY_INDEX = re.compile(r"\.vrt(\..*\.bak)?$", re.IGNORECASE)


class TileRecord(msgspec.Struct):
    """It shows that a tile is finished. A tile without a valid pixel has no files."""

    checksums: dict[str, str]  # By the names of its files.
    sources: str  # A hash of the combined scenes that touch it.
    totals: bytes  # What the tile adds to the report.


@dataclass(frozen=True)
class TileFolder:
    """The tiles of one run. Any number of processes can add to them at once."""

    path: Path
    is_protected: bool = field(default=False, compare=False)  # If so, tiles can only be mended.

    @property
    def relative_path(self) -> str:
        """How an index names it."""
        return "/".join(self.path.parts[-2:])

    def finished(self, tile: str, sources: str) -> TileRecord | None:
        """A tile's record, if it was made from these sources and its files are as they were."""
        if not (record := _read(self._record_path(tile))):
            return None
        if record.sources != sources and self.is_protected:
            raise _made_otherwise(self.path.parent.with_suffix(INDEX_SUFFIX).name)
        stored = record.checksums.items()
        is_sound = (checksum(self.path / name, name) == text for name, text in stored)
        return record if record.sources == sources and all(is_sound) else None

    @contextmanager
    def drafting(self) -> Iterator[Path]:
        """A hidden folder in which to write one tile's files."""
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path.parent / TILES_MARK).touch()
        with tempfile.TemporaryDirectory("", _DRAFT, self.path, ignore_cleanup_errors=True) as name:
            yield Path(name)

    def add(
        self, tile: str, draft: Path, files: Mapping[str, Path], sources: str, totals: bytes
    ) -> TileRecord:
        """Move a tile's files in from ``draft``. One that was edited or damaged gets a backup."""
        checksums = {name: checksum(path, name) for name, path in files.items()}
        record, earlier = TileRecord(checksums, sources, totals), _read(self._record_path(tile))
        written = earlier.checksums if earlier else checksums
        for path, backup in backups(map(self.path.joinpath, written | checksums), written).items():
            rename(path, backup)
        for name in written.keys() - checksums.keys():
            (self.path / name).unlink(missing_ok=True)
        # The record comes first, so that every tile in the folder is known to be rselm's.
        (draft / _RECORD).write_bytes(zlib.compress(msgspec.msgpack.encode(record), 1))
        rename(draft / _RECORD, self._record_path(tile))
        for name, path in files.items():
            rename(path, self.path / name)
        return record

    @property
    def lacks_tiles(self) -> bool:
        """Whether a tile is absent or has another size. This reads no tile."""
        return any(
            not (path := self.path / name).is_file()
            or path.stat().st_size != int(text.partition(" ")[2])
            for name, text in self._checksums().items()
        )

    def remove(self, inputs: set[str]) -> None:
        """Remove all but the tiles that someone has edited, or that were ``inputs``."""
        written = self._checksums()
        for path in self.path.iterdir():
            is_own = checksum(path, path.name) in ("", written.get(path.name))
            if (is_own or path.suffix == _RECORD) and os.path.realpath(path) not in inputs:
                with suppress(OSError):  # On Windows, another program can have it open.
                    path.unlink()
        self.remove_drafts()
        remove_empty([self.path])

    def remove_drafts(self) -> None:
        for draft in self.path.glob(f"{_DRAFT}*"):
            shutil.rmtree(draft, ignore_errors=True)

    def _checksums(self) -> dict[str, str]:
        records = filter(None, map(_read, self.path.glob(f".*{_RECORD}")))
        return {name: text for record in records for name, text in record.checksums.items()}

    def _record_path(self, tile: str) -> Path:
        return self.path / f".{tile}{_RECORD}"


def is_index(path: Path) -> bool:
    return path.suffix.lower() == INDEX_SUFFIX


def lacks_tiles(index: Path) -> bool:
    """Whether an index has lost some of its tiles. Its command may then run again to mend it."""
    return is_index(index) and any(run.lacks_tiles for run in _named_by([index], index))


def folder_for(index: Path, fingerprint: str, overwrite: bool) -> TileFolder:
    """The folder of the run with this fingerprint. A whole map is never taken up again."""
    for run in _named_by([index], index):
        if run.path.name.startswith(fingerprint) and run.lacks_tiles:
            return replace(run, is_protected=not overwrite)
    if index.exists() and not overwrite:
        raise _made_otherwise(index)
    used = _in_use(index)
    runs = (TileFolder(_root(index) / f"{fingerprint}-{number}") for number in count(1))
    return next(run for run in runs if run not in used)


def tidy(index: Path, inputs: list[str], has_succeeded: bool) -> list[Path]:
    """Remove the tiles that no index needs, and return the folders that still hold some.

    After a failure, every tile stays for the next run.
    """
    used, left = _in_use(index), []
    protected = set(map(os.path.realpath, inputs))
    for run in _runs(index):
        run.remove_drafts()
        if run not in used and (has_succeeded or not any(run.path.glob("*.tif"))):
            run.remove(protected)
            left += [run.path] * run.path.exists()
    if not _runs(index):
        (_root(index) / TILES_MARK).unlink(missing_ok=True)
        remove_empty([_root(index)])
    return left


def _made_otherwise(index: object) -> OutputError:
    return OutputError(
        f"{index} exists, and was made from other inputs or options. Add --overwrite, or choose "
        "another -o."
    )


def _root(index: Path) -> Path:
    return index.absolute().with_suffix(".tiles")


def _runs(index: Path) -> list[TileFolder]:
    folders = _root(index).glob(f"{'[0-9a-f]' * DIGITS}-*")
    return [TileFolder(path) for path in sorted(folders) if path.is_dir()]


def _in_use(index: Path) -> list[TileFolder]:
    """A copy or a backup of the index, or one that was renamed, needs its tiles too."""
    paths = index.parent.glob("*")
    return _named_by([path for path in paths if _ANY_INDEX.search(path.name)], index)


def _named_by(indexes: list[Path], index: Path) -> list[TileFolder]:
    """Those runs in the tile folder of ``index`` that any of these ``indexes`` uses."""
    runs, named = _runs(index), set()
    for path in filter(Path.is_file, indexes if runs else ()):
        # GDAL rewrites a VRT to add statistics, and Windows ignores the case of a name.
        text = html.unescape(path.read_text("utf-8", "replace")).replace("\\", "/").lower()
        named |= {run for run in runs if f"{run.relative_path}/".lower() in text}
    return [run for run in runs if run in named]


def _read(path: Path) -> TileRecord | None:
    try:
        return msgspec.msgpack.decode(zlib.decompress(path.read_bytes()), type=TileRecord)
    except (OSError, zlib.error, msgspec.DecodeError):
        return None
