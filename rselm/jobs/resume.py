"""The record of a job, which lets a batch resume. It is a hidden file beside the job's output.

Before the job runs, the record lists the outputs. Afterwards it gains their sizes and times. So a
rerun may replace what a killed run left, but never a file that no batch wrote.
"""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

import msgspec

from rselm.core.command import Options
from rselm.core.options.scenes import AreaOptions, SceneOptions
from rselm.core.results import JobResult
from rselm.gis.locations import is_url, local_path
from rselm.gis.rasters import gdal_session
from rselm.jobs.job_file import Job
from rselm.model.files import load_model
from rselm.scenes.opening import input_files

_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg", ".SHX", ".DBF", ".PRJ", ".CPG")
# Changes to these files are expected: users label the points, and QGIS stores statistics.
_EXPECTED_TO_CHANGE = (".gpkg", ".aux.xml")


@dataclass(frozen=True)
class JobRecord:
    stamps: dict[str, str | None]  # Each output's size and time, or None until it is written.
    fingerprint: str | None = None
    result: JobResult | None = None

    @property
    def changed(self) -> list[str]:
        """The outputs that something else has written to since."""
        return [
            path
            for path, written in self.stamps.items()
            if written and stamp(Path(path)) not in (written, None)
            if not path.endswith(_EXPECTED_TO_CHANGE)
        ]

    def is_finished(self, job: Job, current: str) -> bool:
        """Whether it ran with these inputs, and its outputs are intact. Styles may differ."""
        changed = self.changed
        return self.fingerprint == current and all(
            path.exists() and str(path) not in changed for path in job.destination.named.values()
        )


def read_record(job: Job) -> JobRecord:
    try:
        return msgspec.json.decode(_location(job).read_bytes(), type=JobRecord)
    except (OSError, msgspec.MsgspecError):
        return JobRecord({})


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


def keep_copy(path: str) -> str:
    """Make a backup of a file, under a name that no run writes or reads."""
    return str(shutil.copyfile(path, f"{path}.{Path(path).stat().st_mtime:.0f}.bak"))


def fingerprint(job: Job, options: Options) -> str:
    """A hash that changes with the options, and with the size or the time of any input file."""
    files: list[Path] = []
    scene = job.arguments.get("scene", ())
    scenes = [scene] if isinstance(scene, str) else scene
    for location in job.inputs:
        path = Path(location)
        if is_url(location):
            continue
        if location in scenes[:1]:
            files += map(Path, _scene_files(job, options))
        elif location in scenes:
            continue
        elif path.is_dir():
            files += sorted(path.iterdir())
        else:
            files += [path, Path(f"{path}-wal"), *map(path.with_suffix, _SHAPEFILE_PARTS)]
    stamps = {str(file): stamp(file) for file in files if file.is_file() and file.stat().st_size}
    contents = (job.command.name, job.arguments, options.affecting_results(), stamps)
    return hashlib.sha256(repr(contents).encode()).hexdigest()


def _scene_files(job: Job, options: Options) -> list[str]:
    area, model = options[AreaOptions], job.arguments.get("model")
    trained = load_model(local_path(model, "model")).training.settings if model else {}
    splits = bool(area.combine or trained.get("combine"))
    with gdal_session():
        return input_files(job.arguments["scene"], options[SceneOptions], area, splits)


def stamp(path: Path) -> str | None:
    """A file's size and time of last change, or None if it is absent."""
    if not path.is_file():
        return None
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _location(job: Job) -> Path:
    main = job.destination.main
    return main.with_name(f".{main.name}.rselm-job")
