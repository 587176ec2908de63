"""Tell which columns of a job file are options, which are notes, and which are misspelt."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

from rselm.core.csv_tables import CsvTable, column_key
from rselm.core.messages import Remarks
from rselm.errors import InputError

KEEP_NOTES = "To keep a column of notes, start its name with # or with the word note."
_NOTES = re.compile(r"#|(notes?|comments?|remarks?)(?![a-z])", re.IGNORECASE)
# These usual headings of notes only happen to be spelt much like an option.
_USUAL_NOTES = ("tile", "zone", "plot", "site", "test", "crops")


def column_options(
    table: CsvTable, known: Collection[str], source: object, remarks: Remarks
) -> list[str | None]:
    """The option or argument that each column gives, or None for a column of notes."""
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
        elif key not in _USUAL_NOTES and (meant := _meant(key, known)):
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
