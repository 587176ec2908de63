"""The command that runs many jobs."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rselm.commands import COMMANDS
from rselm.core.arguments import Bands, FeaturesLike, Names, Nodata, PathLike, Paths, Progress
from rselm.core.class_names import name_key
from rselm.core.options.running import ClusterOptions, WriteOptions
from rselm.core.results import BatchResult, JobResult
from rselm.errors import InputError, OutputError
from rselm.jobs.job_file import Job, is_job_file, read_jobs
from rselm.jobs.runner import failure, run_job, run_job_from
from rselm.report.batch_index import is_index, write_index, write_summary
from rselm.running.outputs import Outputs, output_path
from rselm.running.run import Run, running

DEFAULT_FOLDER = "rselm_batch"


@COMMANDS["batch"].public
def batch(
    source: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    model: PathLike | None = None,
    field: str | None = None,
    layer: str | None = None,
    encoding: str | None = None,
    labels_crs: str | None = None,
    bands: Bands | None = None,
    nodata: Nodata | None = None,
    mask: FeaturesLike | None = None,
    keep_clouds: bool | None = None,
    combine: str | None = None,
    clouds: Paths | None = None,
    extra: Paths | None = None,
    index: Names | None = None,
    exclude: FeaturesLike | None = None,
    crop: bool | None = None,
    crs: object = None,
    resolution: float | None = None,
    best: bool | None = None,
    method: Names | None = None,
    penalty: float | None = None,
    affinity: str | None = None,
    unlabelled: int | None = None,
    per_class: int | None = None,
    neurons: int | None = None,
    activation: str | None = None,
    seed: int | None = None,
    context: int | None = None,
    smooth: int | None = None,
    split: str | None = None,
    validation: FeaturesLike | None = None,
    validation_field: str | None = None,
    validation_layer: str | None = None,
    compare: Names | object = None,
    adapt: bool | None = None,
    priors: str | None = None,
    confidence: bool | None = None,
    probabilities: bool | None = None,
    unfamiliar: bool | None = None,
    interval: bool | None = None,
    scheduler: object = None,
    legend: PathLike | None = None,
    title: str | None = None,
    rgb: Bands | None = None,
    review: bool | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> BatchResult:
    """Run many jobs, and write a summary and an index page of them.

    An option holds for every job that does not set it. If it is None, each job uses its own
    default. A job that fails raises no exception and does not stop the others.

    Parameters
    ----------
    source : path or list of paths
        A job file: a CSV, or a file saved by QGIS's batch dialog. With ``model``, it can instead be
        a list or a pattern of scenes.
    output : path, optional
        The folder for the summary and the maps. By default it is ``rselm_batch``.
    model : path, optional
        Apply this model to each scene that names no labels or model of its own.
    field, layer, encoding, labels_crs
        Where the classes are, as in `classify`.
    bands, nodata, mask, keep_clouds
        Which bands and pixels count, as in `classify`.
    combine, clouds, extra, index, exclude, crop, crs, resolution
        How scenes and further layers make the study area, as in `classify`.
    best, method, penalty, affinity, unlabelled
        Which model to train, as in `classify`.
    per_class, neurons, activation, seed, context, smooth
        How to train it, as in `classify`.
    split, validation, validation_field, validation_layer, compare
        How to measure accuracy, as in `classify`.
    adapt : bool, optional
        As in `predict`.
    priors, confidence, probabilities, unfamiliar, jobs, progress
        As in `classify`.
    interval : bool, optional
        As in `regress`.
    legend, title, rgb, review
        As in `classify`.
    scheduler : str or distributed.Client, optional
        Run the jobs on this Dask cluster.
    overwrite : bool
        Run every job again. Otherwise, jobs that are finished and unchanged are skipped.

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
    defaults = COMMANDS["batch"].parse(COMMANDS["batch"].options_among(locals()))
    # The other options are checked with each job, whose own options may complete them.
    own = {"jobs": jobs, "overwrite": overwrite, "scheduler": defaults.pop("scheduler", None)}
    with running(COMMANDS["batch"], own | {"progress": progress}) as run:
        if isinstance(source, str) or not isinstance(source, Iterable):
            source = [source]
        return _batch(run, list(source), output, defaults)


def _batch(
    run: Run, items: list[Any], output: PathLike | None, defaults: dict[str, Any]
) -> BatchResult:
    folder = output_path(output or DEFAULT_FOLDER)
    jobs = read_jobs(COMMANDS, items, folder, defaults, run.remarks)
    index, summary = folder / "index.html", folder / "summary.csv"
    overview = Outputs((index, summary))
    job_files = [str(item) for item in items if is_job_file(item)]
    _refuse_collisions(jobs, job_files, overview)
    overwrite = run.options[WriteOptions].overwrite or is_index(index)
    listed = {"index_html": str(index), "summary_csv": str(summary)}
    # The lock on these two files also keeps a second batch out of the folder.
    with overview.staging(job_files, overwrite, run.remarks) as stage:
        finished = _with_one_spelling(list(_run_all(run, jobs)))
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


def _run_all(run: Run, jobs: list[Job]) -> Iterator[JobResult]:
    scheduler = run.options[ClusterOptions].scheduler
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
