"""Run one job of a batch, unless its record shows that it is finished and unchanged."""

import os
from dataclasses import replace
from typing import Any

from rselm.base.messages import shareable
from rselm.errors import RselmError
from rselm.gis.locations import shown
from rselm.jobs import resume
from rselm.jobs.job_file import Job
from rselm.jobs.resume import JobRecord
from rselm.options.types import Progress
from rselm.outputs.tile_folder import lacks_tiles
from rselm.results import JobResult, Regression, Result
from rselm.running.process_settings import working_folder


def run_job(job: Job, progress: Progress | None = None) -> JobResult:
    """Run one job. A failure is returned and not raised, so that the other jobs still run."""
    try:
        return _run(job, progress)
    except RselmError as error:
        return failure(job, str(error))
    except _Cancelled as cancelled:
        raise cancelled.args[0] from None
    except Exception as error:  # noqa: BLE001
        return failure(job, f"Unexpected {type(error).__name__}: {error}")


def failure(job: Job, message: str) -> JobResult:
    return JobResult(shown(job.subject), str(job.destination.main), "failed", shareable(message))


def run_job_from(folder: str, job: Job) -> JobResult:
    """Run a job on a cluster's worker. Its paths start from the batch's working folder."""
    if not os.path.isdir(folder) and not job.destination.main.is_absolute():  # noqa: PTH112
        return failure(job, "A worker cannot see the batch's folder. Give it the same paths.")
    with working_folder(folder):
        return run_job(job)


class _Cancelled(Exception):
    """Wraps an exception from the progress function, which must stop the whole batch."""


def _run(job: Job, progress: Progress | None) -> JobResult:
    def relay(done: float, step: str) -> None:
        try:
            if progress:
                progress(done, step)
        except Exception as error:
            raise _Cancelled(error) from error

    outputs = job.destination.outputs
    earlier, fingerprint = resume.read_record(job), resume.fingerprint(job)
    if not job.options.overwrite:
        is_whole = not lacks_tiles(job.destination.main)
        if earlier.result and is_whole and earlier.is_finished(job, fingerprint):
            return replace(earlier.result, status="skipped", **_paths(job))
        outputs.refuse_existing(path for path in outputs.files if path.name not in earlier.stamps)

    names = [path.name for path in outputs.files]
    resume.write_record(job, JobRecord(earlier.stamps | dict.fromkeys(names)))
    options = job.options.replaced(output=job.destination.main, progress=relay, overwrite=True)
    before = resume.stamp(outputs.files[0])
    try:
        outcome = job.command.execute(options)
    except BaseException:
        if resume.stamp(outputs.files[0]) == before:  # No output was replaced.
            resume.write_record(job, earlier)
        raise
    result = _summarise(job, outcome)
    stamps = {path.name: resume.stamp(path) for path in outputs.files}
    resume.write_record(job, JobRecord(stamps, fingerprint, result))
    return result


def _paths(job: Job) -> dict[str, Any]:
    """The fields of a ``JobResult`` that name its files."""
    listed = job.destination.listed
    return {
        "scene": shown(job.subject),
        "output": next(iter(listed.values())),
        "report": listed.get("report_html"),
    }


def _summarise(job: Job, outcome: Any) -> JobResult:
    result = JobResult(**_paths(job), status="done", warnings=outcome.warnings)
    if not isinstance(outcome, Result | Regression):
        return result
    result = replace(result, accuracy_of="scene")
    if training := outcome.training:
        names = ("rmse", "r2") if isinstance(outcome, Regression) else ("overall_accuracy", "kappa")
        figures = {name: getattr(training, name) for name in names}
        result = replace(result, accuracy_of="model", training=figures)
    if isinstance(outcome, Regression):
        means = {item.name: item.mapped.mean for item in outcome.fields if item.mapped}
        return replace(result, rmse=outcome.methods[0].rmse, r2=outcome.methods[0].r2, means=means)
    main, classes = outcome.methods[0], {item.code: item.name for item in outcome.classes}
    result = replace(
        result, areas_ha={classes[area.code]: area.area_ha for area in main.areas or ()}
    )
    # The kappa of a stratified sample is not that of the map.
    kappa = None if main.area_adjusted else main.kappa
    return replace(result, overall_accuracy=outcome.overall_accuracy, kappa=kappa)
