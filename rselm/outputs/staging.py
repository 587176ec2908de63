"""The hidden folder in which a run writes its files, and the lock that keeps other runs out.

The lock is the operating system's, so it ends with the process, even with one that is killed.
"""

import errno
import hashlib
import os
import random
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from rselm.errors import OutputError
from rselm.outputs.replacing import remove_empty

# The QGIS plugin works out the same name, to remove the folder of a run that it has killed.
_PREFIX, _HASH_DIGITS = ".rselm-", 12
_LOCK = "lock"
# This file lists the run's outputs. Two runs can share one: a.tif and a.rselm have the same report.
_CLAIMS = "claims"
_ATTEMPTS = 4


@contextmanager
def staging_folder(files: Sequence[Path]) -> Iterator[Path]:
    """An empty folder beside ``files``, which share a parent. No other run can then write them."""
    digest = hashlib.sha256(os.fsencode(files[0].name)).hexdigest()[:_HASH_DIGITS]
    folder = files[0].with_name(_PREFIX + digest)
    # Two runs that start together can each see the other and give way, so they try again.
    for attempts_left in reversed(range(_ATTEMPTS)):
        with ExitStack() as stack:
            contested = _claim(folder, files) if _lock(folder, stack) else files[0]
            if not contested:
                yield folder
                return
        if attempts_left:
            time.sleep(random.SystemRandom().uniform(0.01, 0.15))
    raise OutputError(
        f"Another rselm run is writing {contested}. Wait until it ends, or choose another -o."
    )


def _lock(folder: Path, stack: ExitStack) -> bool:
    """Take the folder, unless a live run has it. ``stack`` removes it afterwards."""
    with suppress(FileExistsError):
        folder.mkdir(parents=True)
    stack.callback(remove_empty, [folder])
    try:
        stack.enter_context(FileLock(folder / _LOCK, timeout=0))
    except Timeout:
        return False
    except FileNotFoundError:
        if folder.exists():
            raise
        return False  # The other run has just ended, and removed the folder.
    except OSError as error:
        # Some network drives have no locks. A run there goes ahead without one.
        if error.errno not in (errno.ENOLCK, errno.ENOTSUP, errno.ENOSYS):
            raise
    if os.name != "nt":  # On Windows, filelock removes its file when it has closed it.
        stack.callback((folder / _LOCK).unlink, missing_ok=True)
    stack.callback(_empty, folder)
    _empty(folder)  # A killed run leaves its files here.
    return True


def _claim(folder: Path, files: Sequence[Path]) -> Path | None:
    """Announce the files to other runs. Return one that a live run has announced too, if any."""
    names = [file.name for file in files]
    (folder / _CLAIMS).write_bytes(os.fsencode("\0".join(names)))
    spelling = str.lower if (folder / _CLAIMS.upper()).exists() else str  # Is letter case ignored?
    for other in folder.parent.glob(_PREFIX + "?" * _HASH_DIGITS):
        with suppress(OSError):  # The other run can end at any moment.
            claimed = spelling(os.fsdecode((other / _CLAIMS).read_bytes())).split("\0")
            shared = [file for file in files if spelling(file.name) in claimed]
            if shared and other != folder and _is_live(other):
                return shared[0]
    return None


def _is_live(folder: Path) -> bool:
    """Whether a run has the folder. If its run was killed, the folder is removed."""
    with ExitStack() as stack:
        return not _lock(folder, stack)


def _empty(folder: Path) -> None:
    for item in folder.glob("*"):
        if item.is_dir():
            shutil.rmtree(item, ignore_errors=True)
        elif item.name != _LOCK:
            with suppress(OSError):
                item.unlink()
