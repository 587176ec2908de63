"""Replace an earlier set of outputs with a new one, or leave the earlier set as it was."""

import errno
import os
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from rselm.errors import OutputError

# Virus scanners and search indexers hold a new file open for a moment, so a rename is retried.
RETRY_SECONDS = (0.05, 0.1, 0.2, 0.4) if os.name == "nt" else ()
_SHARING_VIOLATIONS = (32, 33)  # Windows' error codes for a file that another program has open.


def require_replaceable(paths: Iterable[Path]) -> None:
    """Refuse a file that Windows would not let go of. Other systems replace even an open file."""
    for path in filter(os.path.isfile, paths) if os.name == "nt" else ():
        if not os.access(path, os.W_OK):
            raise OutputError(f"{path} is read-only. Make it writable, or choose another -o.")
        try:
            # Renaming a file to its own name changes nothing, but needs what a real rename needs.
            rename(path.resolve(), path.resolve())
        except OSError as error:
            raise write_error(path, error) from None


def replace_all(new: Mapping[Path, Path], earlier: Mapping[Path, Path], folders: set[Path]) -> None:
    """Move each output in from the path that ``new`` gives it. The main output comes first.

    ``earlier`` gives each file that is replaced or removed a path to move to, from which it can be
    restored. Those that wait in ``folders`` are deleted at the end.

    The main output leaves first and arrives last, so even a killed run cannot leave a map beside
    the report of another run.
    """
    moves = [(path, path, aside) for path, aside in earlier.items() if os.path.lexists(path)]
    moves += [(path, staged, path) for path, staged in reversed(list(new.items()))]
    started = []
    try:
        for output, source, target in moves:
            try:
                source.lstat()  # A missing file must fail before it counts as moved.
                started.append((source, target))
                target.parent.mkdir(exist_ok=True)
                rename(source, target)
            except OSError as error:
                raise write_error(output, error) from None
    except BaseException:
        _undo(started, folders)
        raise
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def write_error(path: Path, error: OSError) -> OutputError:
    """The error for an output that cannot be written, with the remedy that fits its cause."""
    if getattr(error, "winerror", None) in _SHARING_VIOLATIONS:
        return OutputError(f"{path} is open in another program. Close it, or choose another -o.")
    remedy = "Choose another name or folder with -o."
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        remedy = "Free some disk space, or choose another drive with -o."
    elif error.errno == errno.EFBIG:
        remedy = "Raise the limit on the size of a file, or choose another drive with -o."
    elif error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        remedy = "Choose a writable folder with -o."
    return OutputError(f"Cannot write {path}: {str(error.strerror).rstrip('.')}. {remedy}")


def remove_empty(folders: Iterable[Path]) -> None:
    """Remove those of the folders that are empty, the deepest first."""
    for folder in sorted(folders, key=lambda folder: len(folder.absolute().parts), reverse=True):
        with suppress(OSError):  # It is absent, or it holds outputs or a killed run's files.
            folder.rmdir()


def _undo(moves: list[tuple[Path, Path]], folders: set[Path]) -> None:
    try:
        for source, target in reversed(moves):
            if not os.path.lexists(source):  # Otherwise, this is the move that failed.
                rename(target, source)
    except OSError as error:
        backups = (place for _, place in moves if place.suffix == ".bak" and place.exists())
        places = [*(folder for folder in folders if folder.exists()), *backups]
        kept = " and ".join(sorted(map(str, places)))
        raise OutputError(
            f"The outputs could not be moved into place, and {target} could not be moved back "
            f"({error.strerror}). "
            + (f"The earlier outputs are in {kept}." if kept else "Delete it, and run again.")
        ) from None
    remove_empty(folders)


def rename(source: Path, target: Path) -> None:
    for seconds in RETRY_SECONDS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(seconds)
    source.replace(target)
