"""Tell which columns of a job file are options, which are notes, and which are misspelt."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import SequenceMatcher

from rselm.base.csv_tables import CsvTable, column_key
from rselm.base.messages import Remarks
from rselm.errors import InputError
from rselm.options import Option

KEEP_NOTES = "To keep a column of notes, start its name with # or with the word note."
_NOTES = re.compile(r"#|(notes?|comments?|remarks?)(?![a-z])", re.IGNORECASE)


def column_options(
    table: CsvTable, known: Mapping[str, Option | None], source: object, remarks: Remarks
) -> list[str | None]:
    """The option or argument that each column gives, or None for a column of notes.

    ``known`` has the declaration of each option, and None for each argument.
    """
    options: list[str | None] = []
    for at, name in enumerate(table.columns):
        key, cells = column_key(name), [row[at] for row in table.rows.values() if row[at]]
        if _NOTES.match(name):
            options.append(None)
        elif key in known:
            if key == "clouds" and any(re.fullmatch(r"[\d.,]+ ?%?", cell) for cell in cells):
                raise InputError(
                    f"The numbers in the column {name!r} of {source} could be bands or cloud "
                    f"cover. Write a band as 'band 8'. {KEEP_NOTES}"
                )
            options.append(key)
        elif (meant := _meant(key, known)) and _could_be(key, meant, known[meant], cells):
            raise InputError(
                f"{source} has the unknown column {name!r}. Did you mean {meant!r}? {KEEP_NOTES}"
            )
        else:
            remarks.warn(
                f"The column {name!r} of {source} is not an option, and was ignored. {KEEP_NOTES}"
            )
            options.append(None)
    return options


def _meant(key: str, known: Collection[str]) -> str | None:
    """The option that this name is a misspelling or a short form of."""
    likeness = {name: SequenceMatcher(None, key, name).ratio() for name in sorted(known)}
    close = [
        name
        for name, ratio in likeness.items()
        if ratio >= 0.78
        or sorted(key) == sorted(name)
        or (len(key) == len(name) > 3 and sum(map(str.__ne__, key, name)) == 1)
        or (len(key) > 2 and name.startswith(key.removesuffix("s")) and "_" not in name)
    ]
    return max(close, key=likeness.__getitem__, default=None)


def _could_be(key: str, name: str, option: Option | None, cells: list[str]) -> bool:
    """Whether a column's cells suit the option that it resembles, and so are not notes."""
    # Notes on clouds or zones are numbers or single words, unlike paths.
    if (option and option.is_input_file) or name in ("plots", "map"):
        return not cells or any(re.search(r"[\\/*]|\.[a-z]|^band|qa|scl", c, re.I) for c in cells)
    if not option or option.kind not in ("switch", "whole", "real"):
        return name != "title" or key != "tile"
    for cell in cells:
        with suppress(ValueError):
            option.parse(cell)
            return True
    return not cells
