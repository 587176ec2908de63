"""A value that a Dask scheduler hands to each of its workers once."""

import pickle
from functools import cached_property
from typing import Any

from distributed import WorkerPlugin


class SharedValue(WorkerPlugin):
    """It is unpickled on first use, so that a worker of another release can first say so."""

    def __init__(self, value: Any) -> None:
        self._pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    @cached_property
    def value(self) -> Any:
        return pickle.loads(self._pickled)
