"""Read the files that QGIS's batch dialog saves for rselm's algorithms."""

from typing import Any

from rselm.errors import InputError


def read_qgis_rows(text: str, name: str) -> list[tuple[str, dict[str, Any]]]:
    """For each row: where it is, for messages, and its values by the columns of a CSV job file."""
    raise InputError(f"{name} is not a CSV job file.")
