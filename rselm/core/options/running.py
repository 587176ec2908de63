"""The options for how a command runs: in batches, on clusters and on threads."""

import os

from rselm.core import parsers
from rselm.core.options import OptionGroup, Topic, option


class BatchOptions(OptionGroup):
    model: str | None = option(
        None,
        parsers.path,
        "FILE",
        "Apply this model to each scene that names no labels or model.",
        Topic.MAPPING,
    )


class ClusterOptions(OptionGroup):
    scheduler: str | None = option(
        None,
        parsers.address,
        "ADDRESS",
        "Run on this Dask scheduler, such as tcp://127.0.0.1:8786.",
        Topic.RUNNING,
        "Address of a Dask scheduler",
    )


class ThreadOptions(OptionGroup):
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


class WriteOptions(OptionGroup):
    overwrite: bool = option(
        False, parsers.switch, "", "Replace outputs that exist.", Topic.RUNNING
    )
