"""Write a set of files whole or not at all, never over an input, and without losing any work.

Files are written in a hidden staging folder under neutral names, and then renamed. GDAL never sees
a final name, because when it overwrites a file it deletes others that it takes for related, such as
a product's MTL file.
"""

import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rselm.base.messages import Remarks, as_unicode, listing
from rselm.errors import OptionError, OutputError
from rselm.options.types import PathLike
from rselm.outputs.checksums import backups, checksum, checksum_file, read_checksums
from rselm.outputs.replacing import remove_empty, replace_all, require_replaceable, write_error
from rselm.outputs.staging import staging_folder
from rselm.running.stopping import stop_if_asked

# Given an output, it returns the temporary path at which to write it.
Stage = Callable[[Path], Path]

# Python puts one of these characters in place of each byte of a file name that is not UTF-8.
_NOT_UTF8 = re.compile("[\ud800-\udfff]")
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
# Models, archives and metadata are not layers, so a style of the same name is not theirs.
_UNSTYLED = (".rselm", ".tar", ".tgz", ".gz", ".zip", ".json", ".txt", ".xml", ".batch")


def resolve_output(given: PathLike | None, default: str, suffixes: tuple[str, ...]) -> Path:
    """The given name, or ``default`` in the given folder or the working one."""
    default = _NOT_UTF8.sub("_", default)  # It comes from the name of an input.
    if given is None:
        return Path(default)
    path = output_path(given)
    if os.fspath(given).endswith(("/", os.sep)) or os.path.isdir(path):  # noqa: PTH112 (never raises)
        return path / default
    if path.suffix.lower() in suffixes:
        return path
    if re.fullmatch(r"\.[A-Za-z][A-Za-z0-9]{1,6}", path.suffix):
        raise OptionError(f"The output {path} must end in {' or '.join(suffixes)}.")
    return path.with_name(path.name + suffixes[0])


def output_path(given: PathLike) -> Path:
    """The path of an output file or folder. GDAL and JSON both need it to be UTF-8."""
    path = Path(given).expanduser()
    if _NOT_UTF8.search(str(path)):
        raise OptionError(
            f"The output {as_unicode(str(path))} has a name that is not UTF-8. Rename its "
            "folder, or choose another name."
        )
    return path


def sibling(path: Path, ending: str) -> Path:
    """``out/map.tif`` with the ending ``report.html`` is ``out/map.report.html``."""
    return path.with_name(f"{path.stem}.{ending}")


@dataclass(frozen=True)
class Outputs:
    """The files of one run, the main one first."""

    files: tuple[Path, ...]
    stale: tuple[Path, ...] = ()  # These would describe an earlier run, so they are removed.

    def check(self, inputs: Iterable[str], overwrite: bool) -> None:
        """Refuse outputs that are inputs, that must not be replaced, or that cannot be."""
        with self.as_output_error():
            protected = _protected_files(inputs)
            for path in self.files:
                if _identity(path) in protected:
                    raise OutputError(f"{path} belongs to an input. Choose another name with -o.")
                if path.is_dir():
                    raise OutputError(f"{path} is a folder. Choose another name with -o.")
            if not overwrite:
                self.refuse_existing(self.files)
            require_replaceable(self._replaced(protected))

    def refuse_existing(self, paths: Iterable[Path]) -> None:
        with self.as_output_error():
            if taken := next((path for path in paths if path.exists()), None):
                raise OutputError(f"{taken} exists. Add --overwrite, or choose another -o.")

    @contextmanager
    def staging(
        self,
        inputs: Iterable[str] = (),
        overwrite: bool = False,
        remarks: Remarks | None = None,
        at_end: Callable[[bool], None] = lambda _: None,
    ) -> Iterator[Stage]:
        """Check and lock the outputs. If the block ends without error, move them into place.

        An earlier file that is not as rselm wrote it gets a backup, which ``remarks`` then names.
        ``at_end`` is told whether all went well, while the outputs are still locked.
        """
        inputs, checksums = list(inputs), checksum_file(self.files[0])
        with self.as_output_error(), ExitStack() as stack:
            folders = self._staging_folders(stack)
            # With the lock held, no other run can finish between this check and the work.
            self.check(inputs, overwrite)
            stack.push(lambda error, *_: at_end(error is None))
            run = secrets.token_hex(3)  # Runs must not share a file, even on a drive with no locks.
            staged = {
                path: folders[path.parent] / f"{run}-{number}{path.suffix}"
                for number, path in enumerate((*self.files, checksums))
            }
            yield staged.__getitem__
            self.check(inputs, overwrite)  # The user may have saved or opened a file meanwhile.
            written = read_checksums(self.files[0])
            new = {path.name: checksum(staged[path], path.name) for path in self.files}
            staged[checksums].write_bytes(msgspec.json.encode(written | new))
            replaced = self._replaced(_protected_files(inputs))
            kept = backups(replaced, written)
            # The other earlier files wait outside the staging folder, so that no clean-up deletes
            # them. Their names are shortened there, as Windows limits a path to 260 characters.
            waiting = {
                path: Path(f"{folders[path.parent]}-earlier", f"{number}-{path.name[-20:]}")
                for number, path in enumerate((*replaced, checksums))
            }
            stop_if_asked()
            replace_all(staged, waiting | kept, {path.parent for path in waiting.values()})
        if kept and remarks:
            remarks.warn(
                "Some replaced files were not as rselm wrote them, so they are kept as "
                f"{listing(kept.values())}."
            )

    @contextmanager
    def as_output_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno is None:  # The caller's progress function raised it, not the system.
                raise
            raise write_error(self.files[0], error) from None

    def _staging_folders(self, stack: ExitStack) -> dict[Path, Path]:
        """A locked staging folder in each folder of outputs. A rename cannot cross drives."""
        parents = {path.parent for path in self.files}
        missing = {up for parent in parents for up in (parent, *parent.parents) if not up.exists()}
        stack.callback(remove_empty, missing)
        for parent in parents:
            parent.mkdir(parents=True, exist_ok=True)
        groups: dict[object, list[Path]] = {}
        for path in self.files:  # One folder can be spelt in two ways.
            groups.setdefault(_identity(path.parent), []).append(path)
        folders: dict[Path, Path] = {}
        for paths in groups.values():
            folder = stack.enter_context(staging_folder(paths))
            folders |= {path.parent: folder for path in paths}
        return folders

    def _replaced(self, protected: set[object]) -> list[Path]:
        """The paths at which an earlier file is replaced or removed."""
        stale = (path for path in self.stale if _identity(path) not in protected)
        return list(dict.fromkeys((*self.files, *(path for path in stale if not path.is_dir()))))


def _protected_files(inputs: Iterable[str]) -> set[object]:
    """The identities of the inputs, of their shapefile parts and of their QGIS styles."""
    paths = []
    for path in (Path(os.path.expanduser(name)) for name in inputs):  # noqa: PTH111 (never raises)
        paths.append(path)
        # A layer's own QGIS style is the user's work, and as much an input as the layer.
        if os.path.isfile(path) and path.suffix.lower() not in _UNSTYLED:  # noqa: PTH113 (never raises)
            paths.append(path.with_suffix(".qml"))
        if path.suffix.lower() == ".shp":
            paths += map(path.with_suffix, _SHAPEFILE_PARTS)
    return set(map(_identity, paths)) - {None}


def _identity(path: Path) -> object:
    """A key that is equal for all names of one file, such as links. None if it is absent."""
    try:
        status = path.stat()
    except OSError:
        return None
    # Some network and cloud drives give every file the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(path.resolve())
