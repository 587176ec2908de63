"""Run windows or whole jobs on a dask.distributed cluster whose workers see the same paths."""

import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any

from rselm.base.optional_packages import missing_extra
from rselm.base.shell import quoted
from rselm.errors import InputError, RselmError
from rselm.gis.grid import Window
from rselm.gis.rasters import gdal_settings
from rselm.gis.reading import Rasters
from rselm.version import VERSION

CONNECT_SECONDS = 5
# A scheduler that takes longer than this to answer a question is taken to be frozen.
ANSWER_SECONDS = 30
_POLL_SECONDS = 2
# How long a cluster may be without workers while they start or are replaced.
WORKER_SECONDS = 30
WINDOWS_PER_TASK = 8
# A tile's result is small, and a tile of land takes far longer than one of sea. So many can wait.
TILES_AHEAD = 32

OpenWorker = Callable[[Rasters], Callable[[Window], Any]]


class WorkerLost(RselmError):
    """Every worker that tried one task died."""


class ClusterLost(InputError):
    """The scheduler has died, has stopped answering, or has no worker left."""


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._threads = self._wait_for_workers()

    def map(
        self, work: Callable[[Any], Any], items: Iterable[Any], ahead: int = 2
    ) -> Iterator[Callable[[], Any]]:
        """Submit ``work`` for each item, and yield in order a function that awaits its result.

        Only ``ahead`` tasks for each thread are submitted early, so that few results wait in
        memory. The scheduler reruns a task if its worker dies.
        """
        pending: deque[Any] = deque()
        for item in items:
            key = f"rselm-{uuid.uuid4()}"
            with self._as_cluster_lost():
                task = self._client.submit(_on_worker, VERSION, work, item, key=key)
            pending.append(task)
            while len(pending) > ahead * self._threads:
                yield partial(self._result, pending.popleft())
        while pending:
            yield partial(self._result, pending.popleft())

    @contextmanager
    def sharing(self, name: str, value: Any) -> Iterator[None]:
        """Send a value once to every worker, and to those that join later."""
        from rselm.running.shared_value import SharedValue

        plugin, is_lost = SharedValue(value), False
        with self._as_cluster_lost():
            self._client.register_plugin(plugin, name=name)
        try:
            yield
        except ClusterLost:
            is_lost = True  # A frozen scheduler would never confirm the removal.
            raise
        finally:
            with suppress(ClusterLost), self._as_cluster_lost():
                if not is_lost:
                    self._client.unregister_worker_plugin(name)

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        while True:
            with self._as_cluster_lost():
                try:
                    # Wait longer for a finished task, because a timeout restarts its download.
                    outcome = future.result(ANSWER_SECONDS if future.done() else _POLL_SECONDS)
                    break
                except KilledWorker:
                    raise WorkerLost(
                        "The workers died on this task. Give them more memory."
                    ) from None
                except TimeoutError:
                    pass  # A task may take any time, as long as the cluster is alive.
            self._threads = self._wait_for_workers()
        if isinstance(outcome, RselmError):
            raise outcome
        return outcome

    def _wait_for_workers(self) -> int:
        """Wait until the cluster has workers, and return their number of threads."""
        deadline = time.monotonic() + WORKER_SECONDS
        while time.monotonic() < deadline:
            with self._as_cluster_lost():
                threads = self._client.nthreads(callback_timeout=ANSWER_SECONDS)
            if threads:
                return sum(threads.values())
            time.sleep(0.2)
        raise ClusterLost(
            f"The scheduler {self._address} has no workers. Start some: dask worker "
            f"{quoted(self._address)}"
        )

    @contextmanager
    def _as_cluster_lost(self) -> Iterator[None]:
        """Turn the many errors that Dask raises on losing its scheduler into ``ClusterLost``."""
        try:
            yield
        except TimeoutError:
            raise ClusterLost(
                f"The scheduler {self._address} has not answered for {ANSWER_SECONDS} seconds. "
                "Restart it, and run again."
            ) from None
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise ClusterLost(
                f"Lost the scheduler {self._address}. Restart it, and run again."
            ) from None


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("--scheduler", "dask") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}. Check the address, or start one: dask "
            "scheduler"
        ) from None
    try:
        yield Cluster(client, address)
    finally:
        with suppress(OSError):  # A lost scheduler cannot confirm, so this can time out.
            client.close(CONNECT_SECONDS)


def map_shared(
    address: str,
    work: Callable[[Any, Any, Rasters], Any],
    items: Iterable[Any],
    shared: Any,
    name: str,
    ahead: int = TILES_AHEAD,
) -> Generator[Any, None, None]:
    """The result of ``work(item, shared, rasters)`` for each item, in order.

    A run that is killed leaves ``shared`` on the cluster, until one of the same ``name`` ends.
    """
    with connected(address) as cluster, cluster.sharing(f"rselm {name}", shared):
        for wait in cluster.map(partial(_with_shared, work, f"rselm {name}"), items, ahead):
            yield wait()


def map_windows(
    address: str, open_worker: OpenWorker, windows: list[Window]
) -> Generator[Any, None, None]:
    """The result for each window, in order. A task opens its files once for several windows."""
    starts = range(0, len(windows), WINDOWS_PER_TASK)
    tasks = (windows[start : start + WINDOWS_PER_TASK] for start in starts)
    with closing(map_shared(address, _windows, tasks, open_worker, str(uuid.uuid4()), 2)) as parts:
        yield from chain.from_iterable(parts)


def _windows(windows: list[Window], open_worker: OpenWorker, rasters: Rasters) -> list[Any]:
    return list(map(open_worker(rasters), windows))


def _with_shared(work: Callable[[Any, Any, Rasters], Any], name: str, item: Any) -> Any:
    from distributed import get_worker

    with gdal_settings(), Rasters() as rasters:
        return work(item, get_worker().plugins[name].value, rasters)


def _on_worker(version: str, work: Callable[..., Any], *arguments: Any) -> Any:
    """Return an error instead of raising it, since Dask cannot pickle GDAL's errors behind it."""
    if version != VERSION:
        return InputError(
            f"A worker has rselm {VERSION}, and this is {version}. Install one release everywhere."
        )
    try:
        return work(*arguments)
    except RselmError as error:
        return type(error)(f"On a worker, which must see the same paths: {error}")
