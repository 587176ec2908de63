"""The options for how a command runs: in batches, on clusters and on threads."""

import os
from dataclasses import dataclass

from rselm.core import parsers
from rselm.core.options import Topic, option


@dataclass(frozen=True)
class BatchOptions:
    model: str | None = option(
        None,
        parsers.path,
        "FILE",
        "Apply this model to each scene that names no labels or model.",
        Topic.MAPPING,
    )


@dataclass(frozen=True)
class ClusterOptions:
    scheduler: str | None = option(
        None,
        parsers.address,
        "ADDRESS",
        "Run on this Dask scheduler, such as tcp://127.0.0.1:8786.",
        Topic.RUNNING,
        "Address of a Dask scheduler",
    )


@dataclass(frozen=True)
class ThreadOptions:
    jobs: int | None = option(
        None,
        parsers.whole(1, 1024),
        "N",
        "Threads; by default one a core.",
        Topic.RUNNING,
        "Threads (one per core if not set)",
    )

    @property
    def threads(self) -> int:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return self.jobs or (len(usable) if usable else os.cpu_count() or 1)


@dataclass(frozen=True)
class WriteOptions:
    overwrite: bool = option(
        False, parsers.switch, "", "Replace outputs that exist.", Topic.RUNNING
    )
