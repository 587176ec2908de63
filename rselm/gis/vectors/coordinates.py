"""Read coordinates as people write them: decimal numbers, or degrees, minutes and seconds."""

import math
import re

from rselm.base.csv_tables import NO_VALUE

# These are the full-width forms that East Asian keyboards type, the minus sign and the en dash.
_PLAIN_CHARACTERS = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x2212: 45, 0x2013: 45}
_NUMBER = r"\d+(?:[.,]\d+)?"
# Besides the proper marks, these are what keyboards and word processors put in their place.
_DEGREE_MARK = "deg(?:rees?)?|[\u00b0\u00ba\u02da*do]"
_MINUTE_MARK = "['\u2032\u2019\u2018\u00b4`]"
_SECOND_MARK = f'["\u2033\u201d\u201c]|{_MINUTE_MARK}{{2}}'
_SIDE = "north|south|east|west|[nsew]"
_ANGLE = re.compile(
    rf"""(?P<before>{_SIDE})? \s* (?P<sign>[+-])? \s*
    (?P<degrees>{_NUMBER}) (?: \s* (?:{_DEGREE_MARK}) \s* | [\s:-]+ | (?![\d.,]) )
    (?: (?P<minutes>{_NUMBER})
        (?: \s* (?: {_MINUTE_MARK} | (?P<letter>min|m) ) \s* | [\s:-]+ | (?![\d.,]) )
        # In 8m35s the s stands for seconds, and in 8'35S for south.
        (?: (?P<seconds>{_NUMBER}) \s* (?: {_SECOND_MARK} | (?(letter)(?:sec|s)|(?!)) )? )?
    )? \s* (?P<after>{_SIDE})?""",
    re.VERBOSE | re.IGNORECASE,
)


def number_readings(text: str) -> dict[str, float]:
    """Read a number with "." and with "," as its decimal mark, and give the valid readings."""
    if text.lower() in NO_VALUE:
        return {".": math.nan, ",": math.nan}
    plain = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3})|°$", "", _tidy(text))
    readings = {}
    for mark, group in (".,", ",."):
        whole = rf"\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+"
        if re.fullmatch(rf"[+-]?(?=\{mark}?\d)({whole})(\{mark}\d*)?([eE][+-]?\d{{1,3}})?", plain):
            readings[mark] = float(plain.replace(group, "").replace(mark, "."))
    return readings if all(map(math.isfinite, readings.values())) else {}


def read_angle(text: str) -> tuple[float, str] | None:
    """The decimal degrees of a text such as 36°08'35"S, and any letter N, S, E or W in it."""
    if not (match := _ANGLE.fullmatch(" ".join(_tidy(text).split())[:80])):
        return None
    texts = [part for part in match.group("degrees", "minutes", "seconds") if part]
    parts = [float(part.replace(",", ".")) for part in texts]
    side = (match["before"] or match["after"] or " ")[0].upper().strip()
    contradicts = (match["before"] and match["after"]) or (match["sign"], side) in (
        ("-", "N"), ("-", "E"), ("+", "S"), ("+", "W"),
    )  # fmt: skip
    # Only the last part can have decimals. Rounding can give 60 minutes or seconds.
    if contradicts or any(part % 1 for part in parts[:-1]) or max(parts[1:], default=0) > 60:
        return None
    value = sum(part / 60**at for at, part in enumerate(parts))
    return -value if match["sign"] == "-" or side in ("S", "W") else value, side


def _tidy(text: str) -> str:
    """Drop the apostrophe that marks text in a spreadsheet, and use plain digits and signs."""
    return text.translate(_PLAIN_CHARACTERS).removeprefix("'")
