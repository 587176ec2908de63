"""The summary CSV and the HTML index of a batch."""

import os
from pathlib import Path
from urllib.parse import quote

from rselm.base.csv_tables import write_csv
from rselm.report.page import render
from rselm.results import BatchResult


def write_summary(path: Path, batch: BatchResult) -> None:
    classes = _class_names(batch)
    columns = ["scene", "status", "error", "output", "overall_accuracy", "kappa", "accuracy_of"]
    columns += ["rmse", "r2"] * batch.has_values
    fields = _field_names(batch)
    trained = list(dict.fromkeys(name for job in batch.jobs for name in job.training or ()))
    rows = [
        [
            *(getattr(job, column) for column in columns),
            len(job.warnings),
            *map(job.areas_ha.get, classes),
            *map(job.means.get, fields),
            *map((job.training or {}).get, trained),
        ]
        for job in batch.jobs
    ]
    sizes = [*(f"area_ha {name}" for name in classes), *(f"mean {name}" for name in fields)]
    write_csv(
        path, [[*columns, "warnings", *sizes, *(f"training_{name}" for name in trained)], *rows]
    )


def write_index(path: Path, batch: BatchResult, folder: Path) -> None:
    def link(target: str) -> str:
        if Path(target).absolute().anchor != folder.absolute().anchor:  # It is on another drive.
            return Path(target).absolute().as_uri()
        return quote(Path(os.path.relpath(target, folder)).as_posix())

    names = [Path(job.scene).name for job in batch.jobs]
    if len(set(names)) < len(names):
        names = [f"{job.scene} ({Path(job.output).name})" for job in batch.jobs]
    path.write_text(
        render(
            "index.html",
            batch=batch,
            names=names,
            classes=_class_names(batch),
            fields=_field_names(batch),
            link=link,
        ),
        "utf-8",
    )


def is_index(path: Path) -> bool:
    """Whether an earlier batch wrote this page, which a rerun may then replace."""
    return path.is_file() and b'name="generator" content="rselm' in path.read_bytes()[:1000]


def _class_names(batch: BatchResult) -> list[str]:
    return list(dict.fromkeys(name for job in batch.jobs for name in job.areas_ha))


def _field_names(batch: BatchResult) -> list[str]:
    return list(dict.fromkeys(name for job in batch.jobs for name in job.means))
