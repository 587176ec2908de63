"""Settings of the whole process that a run changes: BLAS's threads, warnings and the folder.

Runs on several threads can end in any order. If each only restored what it found at its start, the
last could leave another run's settings in place of the caller's.
"""

import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, contextmanager, suppress

from threadpoolctl import ThreadpoolController


class _SharedSettings:
    """Restores the caller's settings when the last of several overlapping runs has ended.

    threadpoolctl lets only the thread that set OpenBLAS's limit lift it. The run that ends last
    may be on any thread, so a separate thread sets the limit and lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._runs, self._restore = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self, libraries: ThreadpoolController) -> Iterator[None]:
        with self._lock:
            if not self._runs:
                self._thread = ThreadPoolExecutor(1)
            self._runs += 1
        try:
            self._thread.submit(self._apply, libraries).result()
            yield
        finally:
            with self._lock:
                self._runs -= 1
                if not self._runs:
                    self._thread.submit(self._restore.close)
                    self._thread.shutdown()

    def _apply(self, libraries: ThreadpoolController) -> None:
        self._restore.enter_context(warnings.catch_warnings())
        self._restore.enter_context(libraries.limit(limits=1))


_shared = _SharedSettings()


@contextmanager
def process_settings() -> Iterator[None]:
    """Hold BLAS to one thread, so that results do not depend on how many threads rselm uses."""
    libraries = ThreadpoolController().select(user_api="blas")
    # OpenBLAS has one limit for the process, but MKL has one for each thread. So both are set.
    with _shared.held(libraries), libraries.limit(limits=1):
        yield


class _WorkingFolder:
    """Sets the working folder for a worker's jobs. A job that needs another folder waits."""

    def __init__(self) -> None:
        self._free, self._restore = threading.Condition(), ExitStack()
        self._folder, self._users = "", 0

    @contextmanager
    def __call__(self, folder: str) -> Iterator[None]:
        with self._free:
            self._free.wait_for(lambda: not self._users or self._folder == folder)
            if not self._users:
                with suppress(OSError):  # A job of absolute paths does not need the folder.
                    self._restore.enter_context(chdir(folder))
            self._folder, self._users = folder, self._users + 1
        try:
            yield
        finally:
            with self._free:
                self._users -= 1
                if not self._users:
                    self._restore.close()
                    self._free.notify_all()


working_folder = _WorkingFolder()
