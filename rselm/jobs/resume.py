"""The record of a job, which lets a batch resume. It is a hidden file beside the job's output.

Before the job runs, the record lists the outputs. Afterwards it gains their sizes and times. So a
rerun may replace what a killed run left, but never a file that no batch wrote.
"""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from rselm.gis.locations import is_url, local_path
from rselm.gis.rasters import RASTER_SUFFIXES, gdal_session
from rselm.jobs.job_file import Job
from rselm.map_files.beside import path_beside
from rselm.map_files.stored_names import sidecars_of
from rselm.model.files import load_model
from rselm.options.scenes import SceneOptions
from rselm.outputs.checksums import checksum
from rselm.results import JobResult
from rselm.scenes.finding.patterns import expand_pattern, is_pattern
from rselm.scenes.open_scene import input_files

_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg", ".SHX", ".DBF", ".PRJ", ".CPG")
_READ_BESIDE_A_MAP = ("confidence", "probabilities", "interval", "unfamiliar")


@dataclass(frozen=True)
class JobRecord:
    # By its name, each output's size and time, or None until it is written.
    stamps: dict[str, str | None]
    fingerprint: str | None = None
    result: JobResult | None = None

    def is_finished(self, job: Job, current: str) -> bool:
        """Whether the job has run with these inputs, and its outputs, styles aside, are intact."""
        return self.fingerprint == current and all(
            # Users are meant to edit a GeoPackage.
            path.exists() if path.suffix == ".gpkg" else stamp(path) == self.stamps.get(path.name)
            for path in job.destination.named.values()
        )


def read_record(job: Job) -> JobRecord:
    try:
        record = msgspec.json.decode(_location(job).read_bytes(), type=JobRecord)
    except (OSError, msgspec.MsgspecError):
        return JobRecord({})
    # Earlier releases stored whole paths.
    return replace(record, stamps={Path(path).name: text for path, text in record.stamps.items()})


def write_record(job: Job, record: JobRecord) -> None:
    path = _location(job)
    with job.destination.outputs.as_output_error():
        if not record.stamps:
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(path.name + "~")
        draft.write_bytes(msgspec.json.encode(record))
        draft.replace(path)


def fingerprint(job: Job) -> str:
    """A hash that changes with the options, and with the size or the time of any input file."""
    files: list[Path] = []
    scene = job.arguments.get("scene", ())
    scenes = [scene] if isinstance(scene, str) else scene
    for location in job.inputs:
        path = Path(location)
        if is_url(location):
            continue
        if location in scenes[:1]:
            files += map(Path, _scene_files(job))
        elif location in scenes:
            continue
        elif is_pattern(location):
            files += expand_pattern(location)
        elif path.is_dir():
            files += sorted(path.iterdir())
        else:
            files += [path, Path(f"{path}-wal"), *map(path.with_suffix, _SHAPEFILE_PARTS)]
            # The names of a map's classes can lie beside it.
            if path.suffix.lower() in RASTER_SUFFIXES:
                further = (path_beside(path, key) for key in _READ_BESIDE_A_MAP)
                files += [*sidecars_of(path), *further]
    # QGIS adds statistics to an .aux.xml file whenever it shows the raster.
    stamps = {
        str(file.resolve()): checksum(file, file.name) if file.suffix == ".xml" else stamp(file)
        for file in files
        if file.is_file() and file.stat().st_size
    }
    # A batch that is started from another folder has other paths for the same files.
    places = [os.path.realpath(path) if _is_local(path) else path for path in job.inputs]
    # Options at their defaults are left out, so that a release's new options rerun no job.
    settings = {
        name: job.options.declared[name].is_file or value
        for name, value in sorted(job.options.settings().items())
        if job.options.is_changed(name)
    }
    stamps = {file: text for file, text in stamps.items() if text}
    contents = (job.command.name, places, settings, stamps)
    return hashlib.sha256(repr(contents).encode()).hexdigest()


def _is_local(location: str) -> bool:
    return os.path.exists(location) or is_pattern(location)  # noqa: PTH110 (never raises)


def _scene_files(job: Job) -> list[str]:
    assert isinstance(job.options, SceneOptions)
    model = job.arguments.get("model")
    trained = load_model(local_path(model, "model")).model.inputs.combine if model else None
    with gdal_session():
        return input_files(
            job.arguments["scene"], job.options, bool(job.options.combine or trained)
        )


def stamp(path: Path) -> str | None:
    """A file's size and time of last change, or None if it is absent."""
    if not path.is_file():
        return None
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _location(job: Job) -> Path:
    main = job.destination.main
    return main.with_name(f".{main.name}.rselm-job")
