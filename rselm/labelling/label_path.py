"""Choose the file that takes the labels. It is never one that another program wrote."""

import os
import tempfile
from itertools import chain, count
from pathlib import Path
from typing import Any

from rselm.base.messages import Remarks
from rselm.errors import OutputError
from rselm.labels.drawn_file import is_drawn_file
from rselm.options import commands
from rselm.outputs.destinations import main_output
from rselm.outputs.replacing import write_error
from rselm.results import Sample
from rselm.results.record import file_of


def label_path(options: commands.Label, remarks: Remarks) -> tuple[Path, Any]:
    """The file to save to, and what was given as the labels, unless that is the same file."""
    given = file_of(options.labels, "points" if isinstance(options.labels, Sample) else "map")
    source = Path(given).expanduser() if isinstance(given, str | os.PathLike) else None
    drawn = source if source and is_drawn_file(source) else None
    is_named = options.output and not os.path.isdir(options.output)  # noqa: PTH112 (never raises)
    path = drawn if drawn and not is_named else _output(options, remarks)
    try:  # Otherwise the user would learn of a read-only folder only from the first stroke.
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise write_error(path, error) from None
    return path, None if drawn and path.exists() and path.samefile(drawn) else given


def _output(options: commands.Label, remarks: Remarks) -> Path:
    """The output. A default name that another program's file has gets a number."""
    first = main_output(options.output, options.scene, "labels", (".gpkg",))
    numbered = (first.with_stem(f"{first.stem}_{number}") for number in count(2))
    path = next(
        it for it in chain([first], numbered) if not os.path.lexists(it) or is_drawn_file(it)
    )
    if path != first and options.output and Path(options.output).name == first.name:
        raise OutputError(
            f"{first} was not written by rselm label, so it is never changed. Give it as the "
            "labels to start from, and choose another -o."
        )
    if path != first:
        remarks.note(f"{first} was not written by rselm label, so the labels go to {path}.")
    return path
