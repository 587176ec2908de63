"""Run one job of a batch, unless its record shows that it is finished and unchanged."""

from dataclasses import replace
from typing import Any

from rselm.core.arguments import Progress
from rselm.core.command import Options
from rselm.core.options.running import WriteOptions
from rselm.core.results import JobResult, Regression, Result
from rselm.errors import RselmError
from rselm.gis.locations import shown
from rselm.jobs import resume
from rselm.jobs.job_file import Job
from rselm.jobs.resume import JobRecord


def run_job(job: Job, progress: Progress | None = None) -> JobResult:
    """A failure is returned as the job's result and not raised, so that the other jobs run."""
    try:
        return _run(job, progress)
    except RselmError as error:
        return failure(job, str(error))
    except _Cancelled as cancelled:
        raise cancelled.args[0] from None
    except Exception as error:  # noqa: BLE001
        return failure(job, f"Unexpected {type(error).__name__}: {error}")


def failure(job: Job, message: str) -> JobResult:
    return JobResult(shown(job.subject), str(job.destination.main), "failed", message)


class _Cancelled(Exception):
    """Wraps an exception from the progress function, which must stop the whole batch."""


def _run(job: Job, progress: Progress | None) -> JobResult:
    def relay(done: float, step: str) -> None:
        try:
            if progress:
                progress(done, step)
        except Exception as error:
            raise _Cancelled(error) from error

    options, outputs = Options(job.command, job.options), job.destination.outputs
    earlier, fingerprint = resume.read_record(job), resume.fingerprint(job, options)
    copies = []
    if not options[WriteOptions].overwrite:
        if earlier.result and earlier.is_finished(job, fingerprint):
            return replace(earlier.result, status="skipped")
        outputs.refuse_existing(path for path in outputs.files if str(path) not in earlier.stamps)
        with outputs.as_output_error():
            copies = [resume.keep_copy(path) for path in earlier.changed]

    resume.write_record(job, JobRecord(earlier.stamps | dict.fromkeys(map(str, outputs.files))))
    arguments = (*job.arguments.values(), job.destination.main)
    before = resume.stamp(job.destination.main)
    try:
        outcome = job.command.function(
            *arguments, progress=relay, **job.options | {"overwrite": True}
        )
    except BaseException:
        if resume.stamp(job.destination.main) == before:  # No output was replaced.
            resume.write_record(job, earlier)
        raise
    result = _summarise(job, outcome)
    stamps = {str(path): resume.stamp(path) for path in outputs.files}
    resume.write_record(job, JobRecord(stamps, fingerprint, result))
    kept = [
        f"An output had been changed since the last run, and is kept as {copy}." for copy in copies
    ]
    return replace(result, warnings=result.warnings + kept)


def _summarise(job: Job, outcome: Any) -> JobResult:
    result = JobResult(
        shown(job.subject),
        next(iter(outcome.outputs.values())),
        "done",
        report=outcome.outputs.get("report_html"),
        warnings=outcome.warnings,
    )
    if isinstance(outcome, Regression):
        source = "model" if job.command.name == "predict" else "scene"
        means = {item.name: item.mapped.mean for item in outcome.fields if item.mapped}
        first = outcome.methods[0]
        return replace(result, rmse=first.rmse, r2=first.r2, accuracy_of=source, means=means)
    if not isinstance(outcome, Result):
        return result
    names = {item.code: item.name for item in outcome.classes}
    return replace(
        result,
        overall_accuracy=outcome.overall_accuracy,
        kappa=outcome.kappa,
        accuracy_of="model" if job.command.name == "predict" else "scene",
        areas_ha={names[area.code]: area.area_ha for area in outcome.methods[0].areas or ()},
    )
