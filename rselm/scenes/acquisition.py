"""When a scene was acquired, from its metadata or from the names of its files and folders."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import PurePosixPath

from rselm.gis.locations import shown, split_subdataset

_YEAR = r"(?P<year>(19[7-9]|20\d)\d)"
_CLOCK = r"([T_ -]?(?P<hour>[01]\d|2[0-3])[:-]?(?P<minute>[0-5]\d)[:-]?(?P<second>[0-5]\d))?(?!\d)"
# The first of these that a name has is used.
_FORMS = tuple(
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"L[COTEM]\d{{7}}{_YEAR}(?P<ordinal>\d{{3}})[A-Z]{{3}}",  # LE70220491999322EDC01
        rf"(?<!\d){_YEAR}[-_.]?(?P<month>\d\d)[-_.]?(?P<day>\d\d){_CLOCK}",
        rf"(?<![a-z0-9])(A|doy)?{_YEAR}(?P<ordinal>\d{{3}}){_CLOCK}",  # MODIS and HLS
        rf"(?<!\d){_YEAR}[-_](?P<month>\d\d)(?![-_]?\d)",  # A month stands for its middle.
    )
)


def time_in(text: str) -> datetime | None:
    """The first date in a name or a metadata item, with its time of day if it has one."""
    for match in (match for form in _FORMS for match in form.finditer(text)):
        parts = {name: int(value) for name, value in match.groupdict().items() if value}
        with suppress(ValueError):
            if (ordinal := parts.pop("ordinal", None)) is None:
                return datetime(**{"day": 15} | parts)  # type: ignore[arg-type]
            time = datetime(month=1, day=1, **parts) + timedelta(ordinal - 1)  # type: ignore[arg-type]
            if time.year == parts["year"]:
                return time
    return None


def without_times(text: str) -> str:
    for form in _FORMS:
        text = form.sub("", text)
    return text


def time_of_file(path: str) -> datetime | None:
    """Read a file's date from its name, a path such as 2020/04/16, or its two parent folders."""
    file = (split_subdataset(path) or (path,))[0]
    path = shown(file).replace("\\", "/")
    names = list(PurePosixPath(path).parts[:-4:-1])
    if folders := re.search(r"/(\d{4})/(\d\d?)/(\d\d?)/([^/]+/){0,2}[^/]+$", f"/{path}"):
        names.insert(1, "-".join(part.zfill(2) for part in folders.groups()[:3]))
    return next(filter(None, map(time_in, names)), None)


def shared_time(times: Iterable[datetime | None]) -> datetime | None:
    """The time of acquisition that a scene's files share, or None if their dates differ."""
    known = [time for time in times if time]
    return known[0] if len({time.date() for time in known}) == 1 else None
