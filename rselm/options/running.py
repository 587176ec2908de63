"""The options for how a command runs. None of them changes a result."""

import os

from rselm.options import Options, Parsed, Topic, option, parsers, switch
from rselm.options.types import FileOption, Progress


class RunOptions(Options, topic=Topic.RUNNING):
    jobs: int | None = option(
        parsers.whole(1, 1024),
        "Threads; by default one a core.",
        "Threads (one per core if not set)",
    )
    progress: Progress | None = option(
        parsers.progress,
        "It is called with the share done, from 0 to 1, and the name of the step.",
        topic=Topic.PYTHON,
        more="If it raises an exception, the run is cancelled.",
    )

    @property
    def threads(self) -> int:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return self.jobs or (len(usable) if usable else os.cpu_count() or 1)


class WriteOptions(RunOptions, topic=Topic.RUNNING):
    overwrite: bool = switch(
        "Replace outputs that exist.",
        more="Edited ones are kept as backups. A batch then runs its finished jobs again.",
        page="#replacing-outputs",
    )


class PageOptions(Options, topic=Topic.RUNNING):
    background: FileOption = option(
        parsers.path,
        "A sharper image on any grid, such as an aerial photo, to look at.",
        "A sharper image to look at",
        topic=Topic.BANDS,
        more="It never trains the model.",
        page="live-map.md#see",
    )
    port: int | None = option(
        parsers.whole(0, 65535), "The port to serve the page on; by default a free one.", "Port"
    )
    no_browser: bool = switch("Only print the page's address.", "Do not open the browser")


class ClusterOptions(Options, topic=Topic.RUNNING):
    scheduler: Parsed[object, str | None] = option(
        parsers.address,
        "Run on this Dask scheduler, such as tcp://127.0.0.1:8786.",
        "Address of a Dask scheduler",
        more="Python also takes a distributed.Client.",
        page="country.md#on-a-dask-cluster",
    )
