"""The names of the files that a run writes. A test checks them against rselm's own."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from .commands import Command

_TABLES = {"confusion_csv": "confusion.csv", "transitions_csv": "transitions.csv"}
# A run that does not ask for these leaves the earlier ones alone.
_ON_REQUEST = {
    "--review": "review.gpkg",
    "--save-samples": "samples.csv",
    "--parcels": "parcels.gpkg",
}


def layer_files(
    command: Command, output: Path, flags: Collection[str], methods: Iterable[str]
) -> list[Path]:
    """The files that a run may replace or remove, and that QGIS can load as layers."""
    if command.main == "last_change":
        rasters = [output / "last_change.tif", *output.glob("steady_*.tif")]
        return [*rasters, *(Path(f"{path}.vat.dbf") for path in rasters), output / "areas.csv"]
    endings = [ending for key, ending in _TABLES.items() if key in command.writes]
    endings += [ending for flag, ending in _ON_REQUEST.items() if flag in flags]
    endings += ["estimates.csv"] * (command.main == "report_html")
    files = [output]
    if command.main in ("map", "composite"):  # It removes the files of any map that it replaces.
        endings += _TABLES.values()
        further = ("confidence", "probabilities", "interval", "unfamiliar", *methods)
        files += [output.with_stem(f"{output.stem}.{name}") for name in further]
        files += [path.with_name(path.name + ".vat.dbf") for path in files]
    return files + [_beside(command, output, ending) for ending in endings]


def staging_folder(command: Command, output: Path) -> Path:
    """The hidden folder in which rselm writes its files, before it gives them their names."""
    is_report = command.main == "report_html"
    first = _beside(command, output, _TABLES["confusion_csv"]) if is_report else output
    first = output / "last_change.tif" if command.main == "last_change" else first
    return first.with_name(".rselm-" + hashlib.sha256(os.fsencode(first.name)).hexdigest()[:12])


def _beside(command: Command, output: Path, ending: str) -> Path:
    stem = output.stem.removesuffix(".report") if command.main == "report_html" else output.stem
    return output.with_name(f"{stem}.{ending}")
