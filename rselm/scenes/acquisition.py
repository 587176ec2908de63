"""When a scene was acquired, from its metadata or from the names of its files and folders."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from rselm.gis.locations import shown, split_subdataset

_YEAR = r"(?P<year>(19[7-9]|20\d)\d)"
_CLOCK = r"([T_ -]?(?P<hour>[01]\d|2[0-3])[:-]?(?P<minute>[0-5]\d)[:-]?(?P<second>[0-5]\d))?(?!\d)"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# The day and the month in either order, and then a year that starts no date of its own.
_YEAR_LAST = re.compile(
    rf"(?<!\d)(?<!\d{{4}}[-_.])(?P<first>[0-3]?\d)(?P<gap>[-_.])(?P<second>[0-3]?\d)(?P=gap){_YEAR}"
    r"(?!\d|((?P=gap)|-)(0\d|1[0-2])((?P=gap)|-)[0-3]\d(?!\d))"
)
_YEAR_LAST_COMPACT = re.compile(
    rf"(?<!\d)(?P<first>[0-3]\d)(?P<second>[0-3]\d)(?<!19\d\d)(?<!20(1[3-9]|2\d)){_YEAR}(?!\d)"
)
# The first of these that a name has is used.
_FORMS = tuple(
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"L[COTEM]\d{{7}}{_YEAR}(?P<ordinal>\d{{3}})[A-Z]{{3}}",  # LE70220491999322EDC01
        rf"(?<!\d)(?P<day>[0-3]?\d)[-_ ]?(?P<name>{'|'.join(_MONTHS)})"
        rf"[a-z]{{0,6}}[-_ ]?{_YEAR}(?!\d)",
        # A date with hyphens can follow a digit, as it does in the names that gdalcubes gives.
        rf"((?<!\d)|(?=\d{{4}}-\d\d-\d\d)){_YEAR}"
        rf"(?P<gap>[-_.]?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d)(?!m\b){_CLOCK}",
        rf"(?<![a-z0-9])(A|doy)?{_YEAR}(?P<ordinal>\d{{3}}){_CLOCK}",  # MODIS and HLS
        # A month stands for its middle. In "2020_10m", 10 is a resolution.
        rf"(?<!\d){_YEAR}[-_](?P<month>\d\d)(?![-_]?\d(?!\d*m(?![a-z]))|[ck]?m(?![a-z])|\d)",
    )
)


def time_in(text: str, is_day_first: bool | None = None) -> datetime | None:
    """The first date in a name or a metadata item, with its time of day if it has one.

    A date such as 05-04-2020 gives None, unless ``is_day_first`` says how to read it.
    """
    if _YEAR_LAST.search(text):
        return _only(_readings(text), is_day_first)
    for match in (match for form in _FORMS for match in form.finditer(text)):
        found = match.groupdict() | {"gap": None}
        if name := found.pop("name", None):
            found["month"] = str(_MONTHS.index(name.lower()) + 1)
        parts = {name: int(value) for name, value in found.items() if value}
        with suppress(ValueError):
            if (ordinal := parts.pop("ordinal", None)) is None:
                return datetime(**{"day": 15} | parts)  # type: ignore[arg-type]
            time = datetime(month=1, day=1, **parts) + timedelta(ordinal - 1)  # type: ignore[arg-type]
            if time.year == parts["year"]:
                return time
    return _only(_readings(text), is_day_first)


def has_date(text: str) -> bool:
    """Whether a name has a date, even one whose day and month cannot be told apart."""
    return time_in(text, True) is not None or time_in(text, False) is not None


def are_day_first(names: Iterable[str]) -> bool | None:
    """How some names write their dates, if one such as 16-04-2020 shows it and none disagrees."""
    orders = {order for name in names if len(found := _readings(name)) == 1 for order in found}
    return orders.pop() if len(orders) == 1 else None


def _readings(text: str) -> dict[bool, datetime]:
    """The dates that a name with the year last can mean, by whether the day comes first."""
    readings = {}
    if match := _YEAR_LAST.search(text) or _YEAR_LAST_COMPACT.search(text):
        year, first, second = map(int, match.group("year", "first", "second"))
        for is_day_first, month, day in ((True, second, first), (False, first, second)):
            with suppress(ValueError):
                readings[is_day_first] = datetime(year, month, day)
    return readings


def _only(readings: dict[bool, datetime], is_day_first: bool | None) -> datetime | None:
    if len(times := set(readings.values())) == 1:
        return times.pop()
    return None if is_day_first is None else readings.get(is_day_first)


def without_times(text: str) -> str:
    for form in (_YEAR_LAST, *_FORMS, _YEAR_LAST_COMPACT):
        text = form.sub("", text)
    return text


def time_of_file(path: str, is_day_first: bool | None = None) -> datetime | None:
    """Read a file's date from its name, a path such as 2020/04/16, or its two parent folders."""
    file = (split_subdataset(path) or (path,))[0]
    path = shown(file).replace("\\", "/")
    names = list(PurePosixPath(path).parts[:-4:-1])
    if folders := re.search(r"/(\d{4})/(\d\d?)/(\d\d?)/([^/]+/){0,2}[^/]+$", f"/{path}"):
        names.insert(1, "-".join(part.zfill(2) for part in folders.groups()[:3]))
    return time_in(next(filter(has_date, names), ""), is_day_first)


def shared_time(times: Iterable[datetime | None]) -> datetime | None:
    """The time of acquisition that a scene's files share, or None if their dates differ."""
    known = [time for time in times if time]
    return known[0] if len({time.date() for time in known}) == 1 else None
