"""The command that runs many jobs."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from rselm.base.class_names import name_key
from rselm.commands import COMMANDS
from rselm.commands.public import public
from rselm.errors import InputError, OutputError
from rselm.jobs.job_file import Job, is_job_file, read_jobs
from rselm.jobs.runner import failure, run_job, run_job_from
from rselm.options import commands
from rselm.options.types import PathLike
from rselm.outputs.files import Outputs, output_path
from rselm.report.batch_index import is_index, write_index, write_summary
from rselm.results import BatchResult, JobResult
from rselm.running.run import Run

DEFAULT_FOLDER = "rselm_batch"
_OF_THE_BATCH = ("scheduler", "progress")  # The other options are passed on to the jobs.


@public(commands.Batch)
def batch(run: Run, options: commands.Batch) -> BatchResult:
    """Run many jobs, and write a summary and an index page of them.

    An option that is given holds for every job that does not set it. A job that fails raises no
    exception and does not stop the others. A rerun skips those that are finished and unchanged.

    Returns
    -------
    BatchResult
        The outcome of each job. Its ``failed`` lists those that failed.

    Examples
    --------
    >>> import rselm
    >>> _ = rselm.train("sample_data/scene.tif", "sample_data/labels.shp", "model.rselm")
    >>> result = rselm.batch(["sample_data/scene.tif"], "maps", model="model.rselm")
    >>> [job.status for job in result.jobs]
    ['done']
    """
    source = options.source
    items = (
        list(source) if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    )
    defaults = {name: value for name, value in options.given().items() if name not in _OF_THE_BATCH}
    folder = output_path(options.output or DEFAULT_FOLDER)
    jobs = read_jobs(COMMANDS, items, folder, defaults, run.remarks)
    index, summary = folder / "index.html", folder / "summary.csv"
    overview = Outputs((index, summary))
    job_files = [str(item) for item in items if is_job_file(item)]
    _refuse_collisions(jobs, job_files, overview)
    overwrite = options.overwrite or is_index(index)
    listed = {"index_html": str(index), "summary_csv": str(summary)}
    # The lock on these two files also keeps a second batch out of the folder.
    with overview.staging(job_files, overwrite, run.remarks) as stage:
        finished = _with_one_spelling(list(_run_all(run, jobs, options.scheduler)))
        result = BatchResult(finished, listed, run.remarks.notes, run.remarks.warnings)
        write_index(stage(index), result, folder)
        write_summary(stage(summary), result)
    return result


def _refuse_collisions(jobs: list[Job], job_files: list[str], overview: Outputs) -> None:
    def key(path: PathLike) -> str:
        # Windows and macOS ignore letter case.
        return os.path.realpath(os.path.expanduser(path)).casefold()  # noqa: PTH111 (never raises)

    readers = {key(location): job.where for job in jobs for location in job.inputs}
    readers |= dict.fromkeys(map(key, job_files), "the batch")
    writers: dict[str, str] = {}
    every = ((job.where, job.destination.outputs) for job in jobs)
    for writer, outputs in (("The batch's summary", overview), *every):
        for path in outputs.files:
            if key(path) in readers:
                raise OutputError(
                    f"{writer} would write over {path}, which belongs to an input of "
                    f"{readers[key(path)]}. Give it another output; jobs that build on each other "
                    "need separate batches."
                )
            if key(path) in writers:
                raise InputError(
                    f"Outputs collide: {writers[key(path)]} and {writer} both write {path}. Give "
                    "each its own output in a job file."
                )
            writers[key(path)] = writer


def _with_one_spelling(jobs: list[JobResult]) -> list[JobResult]:
    """Spell each class as the first job does, so that it has one column in the summary."""
    spelling = {name_key(name): name for job in reversed(jobs) for name in job.areas_ha}
    return [
        replace(job, areas_ha={spelling[name_key(name)]: ha for name, ha in job.areas_ha.items()})
        for job in jobs
    ]


def _run_all(run: Run, jobs: list[Job], scheduler: str | None) -> Iterator[JobResult]:
    if not scheduler:
        for at, job in enumerate(jobs):
            part = run.part(at / len(jobs), (at + 1) / len(jobs))
            yield run_job(job, lambda done, _: part.tell(done, f"Job {at + 1} of {len(jobs)}"))  # noqa: B023
        return
    from rselm.running.cluster import ClusterLost, WorkerLost, connected

    with connected(scheduler) as cluster:
        results, lost = cluster.map(partial(run_job_from, str(Path.cwd())), jobs), None
        for job in run.track(jobs, "Running jobs"):
            try:
                yield failure(job, lost) if lost else next(results)()
            except WorkerLost as error:
                yield failure(job, str(error))
            except ClusterLost as error:  # The jobs that have finished still get their summary.
                lost = str(error)
                yield failure(job, lost)
