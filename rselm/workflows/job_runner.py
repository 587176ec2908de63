"""Run one job of a batch, unless its receipt shows that it is finished and nothing has changed.

The receipt is a hidden file beside the job's output. It is written empty before the work, which
claims the output's names, and filled in after it. So a rerun may replace what a killed run left,
but never a file that no batch wrote.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from rselm.errors import Remarks, RselmError
from rselm.geo.discovery import find_source
from rselm.geo.rasters import gdal_session, is_address, shown
from rselm.options import Options, WriteOptions
from rselm.results import JobResult, Result
from rselm.workflows.job_file import Job
from rselm.workflows.run import Progress

_COMPANIONS = (".shx", ".dbf", ".prj", ".cpg", ".SHX", ".DBF", ".PRJ", ".CPG")


@dataclass(frozen=True)
class _Receipt:
    fingerprint: str
    written: dict[str, str]  # each output's stamp
    result: JobResult


def run_job(job: Job, progress: Progress | None = None) -> JobResult:
    """Whatever goes wrong with a job is its result, and leaves the other jobs to run."""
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
    """Carries an exception of the progress callback past the handling of a job's own."""


def _run(job: Job, progress: Progress | None) -> JobResult:
    def relay(done: float, step: str) -> None:
        try:
            if progress:
                progress(done, step)
        except Exception as error:
            raise _Cancelled(error) from error

    main, options = job.destination.main, Options(job.command, job.options)
    receipt = main.with_name(f".{main.name}.rselm-job")
    fingerprint, overwrite = _fingerprint(job, options), options[WriteOptions].overwrite
    if not overwrite and (finished := _finished(receipt, fingerprint)):
        return replace(finished, status="skipped")
    was_claimed = receipt.exists()
    job.destination.outputs.check((), overwrite or was_claimed)
    with job.destination.outputs.as_output_error():
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()
    workflow = getattr(import_module(f"rselm.workflows.{job.command}"), job.command)
    try:
        outcome = workflow(
            *job.arguments.values(),
            main,
            progress=relay,
            **job.options | {"overwrite": overwrite or was_claimed},
        )
    except BaseException:
        if not was_claimed and not main.exists():
            receipt.unlink(missing_ok=True)
        raise
    result = _summarise(job, outcome)
    written = {path: _stamp(Path(path)) for path in outcome.outputs.values()}
    with job.destination.outputs.as_output_error():
        receipt.write_bytes(msgspec.json.encode(_Receipt(fingerprint, written, result)))
    return result


def _finished(receipt: Path, fingerprint: str) -> JobResult | None:
    with suppress(OSError, msgspec.MsgspecError):
        found = msgspec.json.decode(receipt.read_bytes(), type=_Receipt)
        # Points are made to be edited, and must then not be drawn again.
        is_intact = all(
            Path(path).exists() and (path.endswith(".gpkg") or _stamp(Path(path)) == stamp)
            for path, stamp in found.written.items()
        )
        if found.fingerprint == fingerprint and is_intact:
            return found.result
    return None


def _fingerprint(job: Job, options: Options) -> str:
    """Changes with the options, and with the size or the time of any input file."""
    files: list[Path] = []
    for location in job.inputs:
        path = Path(location)
        if is_address(location):
            continue
        if location == job.arguments.get("scene"):
            with gdal_session():
                files += map(Path, find_source(location, Remarks()).files)
        elif path.is_dir():
            files += sorted(path.iterdir())
        else:
            files += [
                path,
                Path(f"{path}-wal"),
                *(path.with_suffix(ending) for ending in _COMPANIONS),
            ]
    stamps = {str(file): _stamp(file) for file in files if file.is_file() and file.stat().st_size}
    return hashlib.sha256(
        repr((job.command, job.arguments, options.deciding(), stamps)).encode()
    ).hexdigest()


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _summarise(job: Job, outcome: Any) -> JobResult:
    result = JobResult(
        shown(job.subject), next(iter(outcome.outputs.values())), "done", warnings=outcome.warnings
    )
    if not isinstance(outcome, Result):
        return result
    names = {item.code: item.name for item in outcome.classes}
    return replace(
        result,
        report=outcome.outputs["report_html"],
        overall_accuracy=outcome.overall_accuracy,
        kappa=outcome.kappa,
        accuracy_of="model" if job.command == "predict" else "scene",
        areas_ha={names[area.code]: area.area_ha for area in outcome.methods[0].areas or ()},
    )
