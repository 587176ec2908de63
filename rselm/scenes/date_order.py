"""Check that a scene's files come in the same order of dates as those that trained a model."""

import re
from collections.abc import Mapping
from datetime import date

from rselm.base.bands import natural_key, without_digits
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError
from rselm.scenes.file_names import FileName

_BAND_WORD = re.compile(r"(?<![a-z])(band|b)[ _]?\d+a?(?![a-z0-9])", re.IGNORECASE)


def in_models_order(trained: list[str], given: list[str], name: str, remarks: Remarks) -> list[int]:
    """Order the band names ``given`` like those that ``trained`` a model, as positions.

    If the names run in another order than the model's, either the list or the names could be right.
    The names are followed if the seasons agree with them. Otherwise the scene is refused.
    """
    order = [*range(len(given))]
    old, new = _by_date(trained), _by_date(given)
    if len(old) > 1 and [*map(len, old.values())] == [*map(len, new.values())]:
        for theirs, ours in zip(old.values(), new.values(), strict=True):
            for position, at in zip(theirs, ours, strict=True):
                order[position] = at
        if order == sorted(order):
            return order
        is_complete = sorted(order) == [*range(len(given))]
        if is_complete and _days_apart(trained, given, order) <= _days_apart(
            trained, given, sorted(order)
        ):
            remarks.note(f"The files of {name} were put in the order of the model's dates.")
            return order
    elif not _are_numbered_differently(trained, given):
        return order
    raise InputError(
        f"The dates or numbers in the file names of {name} run in another order than the model's: "
        f"{listing(_files(trained))}. List the files in that order. If they are in it already, "
        "confirm it by naming the bands with --bands."
    )


def _by_date(names: list[str]) -> Mapping[date, list[int]]:
    """The positions of the names that hold each date, from the earliest date on."""
    positions: dict[date, list[int]] = {}
    for at, name in enumerate(names):
        if day := FileName(name).date:
            positions.setdefault(day, []).append(at)
    return dict(sorted(positions.items()))


def _days_apart(trained: list[str], given: list[str], order: list[int]) -> float:
    """Add up the days between paired dates, ignoring their years."""
    pairs = (
        (FileName(a).date, FileName(given[at]).date) for a, at in zip(trained, order, strict=True)
    )
    gaps = ((one - other).days % 365.25 for one, other in pairs if one and other)
    return sum(min(gap, 365.25 - gap) for gap in gaps)


def _files(names: list[str]) -> list[str]:
    return list(dict.fromkeys(_BAND_WORD.sub("", name).strip(" ._/") for name in names))


def _are_numbered_differently(trained: list[str], given: list[str]) -> bool:
    """Whether names such as t1, t2, t10 on one side are t1, t10, t2 on the other."""
    sides = _files(trained), _files(given)
    if len({tuple(map(without_digits, files)) for files in sides}) > 1:
        return False
    old, new = ([files.index(file) for file in sorted(files, key=natural_key)] for files in sides)
    return old != new
