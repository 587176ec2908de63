"""A folder of files, on disk or in a .tar or .zip that is read without unpacking it."""

import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rselm.errors import InputError
from rselm.gis.locations import is_url
from rselm.gis.remote import download

ARCHIVE_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".zip")
METADATA_BYTES = 1 << 20


@dataclass(frozen=True)
class Folder:
    location: Path
    members: dict[str, str]  # Each file's path inside the folder or archive, by its name.
    repeated: frozenset[str] = frozenset()  # The names that occur in several subfolders.
    paths: tuple[str, ...] = ()  # The path of every file, including those with repeated names.

    @classmethod
    def of(cls, location: Path, recursive: bool = False) -> "Folder":
        """List the files of a folder or archive. An archive's subfolders are always included."""
        with _reading(location):
            if location.is_dir():
                items = location.rglob("*") if recursive else location.iterdir()
                paths = [item.relative_to(location).as_posix() for item in items if item.is_file()]
            elif _is_zip(location):
                with zipfile.ZipFile(location) as zipped:
                    paths = [item.filename for item in zipped.infolist() if not item.is_dir()]
            else:
                with tarfile.open(location) as archive:
                    paths = [member.name for member in archive if member.isfile()]
        # Names such as ._B1.TIF are the attribute files of macOS.
        visible = [path for path in sorted(set(paths)) if not Path(path).name.startswith(".")]
        counts = Counter(Path(path).name for path in visible)
        repeated = frozenset(name for name, count in counts.items() if count > 1)
        return cls(location, {Path(path).name: path for path in visible}, repeated, tuple(visible))

    @staticmethod
    def entries(location: Path) -> list[Path]:
        """A folder's files and subfolders, by name."""
        with _reading(location):
            return sorted(location.iterdir())

    def gdal_path(self, name: str) -> str:
        return self.path_of(self.members[name])

    def path_of(self, member: str) -> str:
        if self.location.is_dir():
            return str(self.location.absolute() / member)
        system = "vsizip" if _is_zip(self.location) else "vsitar"
        return f"/{system}/{self.location.absolute()}/{member.removeprefix('./')}"

    def read_text(self, name: str, most_bytes: int = METADATA_BYTES) -> str:
        with _reading(self.location):
            if self.location.is_dir():
                with (self.location / self.members[name]).open("rb") as file:
                    content = file.read(most_bytes)
            elif _is_zip(self.location):
                with zipfile.ZipFile(self.location) as zipped:
                    content = zipped.open(self.members[name]).read(most_bytes)
            else:
                with tarfile.open(self.location) as archive:
                    member = archive.extractfile(self.members[name])
                    content = member.read(most_bytes) if member else b""
        return content.decode("utf-8-sig", "replace")


class LinkedFolder(Folder):
    """Files that a catalogue links to. Its members are their absolute paths or URLs."""

    def path_of(self, member: str) -> str:
        return member

    def read_text(self, name: str, most_bytes: int = METADATA_BYTES) -> str:
        return read_document(self.members[name], most_bytes).decode("utf-8-sig", "replace")


def read_document(location: str, most_bytes: int) -> bytes:
    """The start of a local file or of a URL."""
    if is_url(location):
        return download(location, most_bytes)
    with _reading(Path(location)), Path(location).open("rb") as file:
        return file.read(min(most_bytes, Path(location).stat().st_size))


def _is_zip(location: Path) -> bool:
    return location.suffix.lower() == ".zip"


@contextmanager
def _reading(location: Path) -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError(f"{location} is truncated or damaged. Download it again.") from None
    except RuntimeError:  # zipfile raises this for a password, and for a rare compression.
        raise InputError(f"Cannot read inside {location}. Unzip it, and give the folder.") from None
    except OSError as error:
        raise InputError(f"Cannot read {location}: {error.strerror or error}.") from None
