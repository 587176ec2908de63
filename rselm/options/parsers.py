"""Check and convert an option's value, whether typed, read from a job file or passed in Python.

A parser raises ValueError with the words that complete the sentence "The option must be ...".
"""

import codecs
import math
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from rselm.base import limits

# The value of --nodata. The only text is "none", which sets aside the fill that a file has.
Fill = float | str | tuple[float | str, ...]
Scale = tuple[float, float]  # The value of --scale: a gain and an offset.
BECOMES = r"\s+to\s+|\s*-+>\s*"  # What stands between the two sides of a rule of --forbid.


@dataclass(frozen=True)
class Parser:
    """A function that checks a value, and what the help and QGIS need to know about that value."""

    parse: Callable[[Any], Any]
    value: str  # What --help calls it. It is empty for a switch.
    kind: str = "text"  # How QGIS asks for it.
    repeats: bool = False  # Whether its flag can be given several times.
    choices: Collection[str] = ()
    limits: tuple[float, ...] = ()

    def __call__(self, value: Any) -> Any:
        return self.parse(value)


def _parser(*facts: Any, **more: Any) -> Callable[[Callable[[Any], Any]], Parser]:
    return lambda parse: Parser(parse, *facts, **more)


def text(value: str, kind: str = "text") -> Parser:
    return Parser(str, value, kind)


def _number(value: Any) -> float:
    text = re.sub(r"(?<=\d)\s(?=\d{3})", "", str(value).strip())
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError("written without a comma, which could mark thousands or decimals")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError("a number") from None


def _at_least_one(items: Iterable[str], what: str) -> tuple[str, ...]:
    if not (filled := tuple(filter(None, map(str.strip, items)))):
        raise ValueError(f"a list with at least one {what}")
    return filled


def real(low: float, high: float, unit: str = "NUMBER") -> Parser:
    def parse(value: Any) -> float:
        if not low <= (number := _number(value)) <= high:
            raise ValueError(f"from {low:g} to {high:g}")
        return number

    return Parser(parse, unit, "real", limits=(low, high))


def whole(low: int, high: int) -> Parser:
    def parse(value: Any) -> int:
        if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", value.strip()):
            raise ValueError("written without a point, which could mark thousands or decimals")
        if not low <= (number := _number(value)) <= high or number % 1:
            raise ValueError(f"a whole number from {low:,} to the limit of {high:,}")
        return int(number)

    return Parser(parse, "N", "whole", limits=(low, high))


@_parser("N", "whole", limits=(1, limits.NEIGHBOURHOOD))
def window(value: Any) -> int:
    size = whole(0, limits.NEIGHBOURHOOD)(value) or 1
    if size % 2 == 0:
        raise ValueError("odd, such as 3 or 5, so that the window has a centre")
    return size


def choice(allowed: Collection[str]) -> Parser:
    def parse(value: Any) -> str:
        spellings = {name.lower(): name for name in allowed}
        if (text := re.sub(r"[_ ]", "-", str(value).strip().lower())) not in spellings:
            raise ValueError(f"one of {', '.join(allowed)}")
        return spellings[text]

    return Parser(parse, "NAME", "choice", choices=allowed)


@_parser("LIST", repeats=True)
def texts(value: Any) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) or not hasattr(value, "__iter__") else value
    parts = (part for item in items for part in re.split(r"[,;+|]", str(item)))
    return _at_least_one(parts, "entry")


@_parser("LIST", repeats=True)
def whole_numbers(value: Any) -> tuple[int, ...]:
    return tuple(map(whole(0, 65_535), texts(value)))


@_parser("LIST")
def three_bands(value: Any) -> tuple[str, ...]:
    if len(parsed := texts(value)) != 3:
        raise ValueError("three bands, such as nir,red,green or 5,4,3")
    return parsed


@_parser("RULE", repeats=True)
def merges(value: Any) -> tuple[str, ...]:
    """Rules such as "Oak,Pine=Forest". In one text, ";", "|" or else "+" separates them."""
    if isinstance(value, Mapping):
        value = [f"{old}={new}" for old, new in value.items()]
    items = [value] if isinstance(value, str) else value if isinstance(value, Iterable) else []
    # A text with one "=" is one rule, whatever its class names hold.
    split = (
        re.split("[;|]" if {*";|"} & {*text} else "[+]", text) if text.count("=") > 1 else [text]
        for text in map(str, items)
    )
    rules = tuple(rule.strip() for part in split for rule in part if rule.strip())
    if not rules or not all(re.fullmatch(r"[^=]+=[^=]+", rule) for rule in rules):
        raise ValueError('a class, "=" and its new name, as in "Floodplain=Water"')
    return rules


@_parser("RULE", repeats=True)
def changes(value: Any) -> tuple[str, ...]:
    """Rules such as "built to *". In one text, ";" or "|" separates them."""
    items = value if isinstance(value, list | tuple) else [value]
    rules = _at_least_one((rule for item in items for rule in re.split("[;|]", str(item))), "rule")
    if not all(re.fullmatch(rf".+({BECOMES}).+", rule, re.IGNORECASE) for rule in rules):
        raise ValueError('a class, "to" and another class or *, as in "built to *"')
    return rules


def choices(allowed: Collection[str]) -> Parser:
    def parse(value: Any) -> tuple[str, ...]:
        # Spaces separate names, except in "a optimal".
        names = (name for item in texts(value) for name in re.split(r"(?<!\b[aA])\s+", item))
        return tuple(dict.fromkeys(map(choice(allowed), names)))

    return Parser(parse, "NAME", "choices", True, allowed)


@_parser("NAME", "fields", repeats=True)
def names(value: Any) -> tuple[str, ...]:
    """Names that can hold any character, so that they are not split here."""
    items = value if isinstance(value, list | tuple) else [value]
    return _at_least_one(map(str, items), "name")


@_parser("LOW:HIGH")
def value_range(value: Any) -> tuple[float | None, float | None]:
    """Two limits, either of which can be missing."""
    if isinstance(value, str):
        text = "" if value.strip().lower() == "none" else value
        ends = re.split(r":|;|\bto\b", text) if re.search(r":|;|\bto\b", text) else text.split(",")
        value = ends if text else (None, None)
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("two limits, such as 0:100 or 0:, or none")
    parsed = [None if end is None or not str(end).strip() else _number(end) for end in value]
    low, high = (end if end is not None and math.isfinite(end) else None for end in parsed)
    if low is not None and high is not None and low >= high:
        raise ValueError("a lower limit and then a higher one")
    return low, high


def names_or_estimators(allowed: Collection[str]) -> Parser:
    """Some of the ``allowed`` names, and in Python also scikit-learn estimators."""

    def parse(value: Any) -> tuple[Any, ...]:
        models: list[Any] = []
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, str):
                models += [name for name in choices(allowed)(item) if name not in models]
            elif hasattr(item, "__sklearn_tags__") and not isinstance(item, type):
                models.append(item)
            else:
                raise ValueError(f"{', '.join(allowed)} or a scikit-learn classifier or regressor")
        return tuple(models)

    return Parser(parse, "NAME", "choices", True, allowed)


@_parser("")
def progress(value: Any) -> Any:
    if not callable(value):
        raise ValueError("a function of the share done and the step's name")
    return value


@_parser("", "switch")
def switch(value: Any) -> bool:
    text = str(value).strip().lower()
    if text in ("true", "yes", "y", "x", "on", "1", "1.0", "wahr", "vrai", "verdadero"):
        return True
    if text in ("false", "no", "n", "off", "0", "0.0", "falsch", "faux", "falso"):
        return False
    raise ValueError("true or false")


@_parser("VALUE", repeats=True)
def nodata(value: Any) -> Fill:
    """One value stays a number, as the JSON report's settings have it. Several are a tuple."""
    items = [value] if isinstance(value, str) or not hasattr(value, "__iter__") else value
    # A comma with no space after it is a decimal comma.
    texts = [
        text.strip() for item in items for text in re.split(r"[;|]|,\s|(?<=[\d\s])\+", str(item))
    ]
    if not any(texts):
        raise ValueError("a number")
    # NaN is always taken as missing, so naming it only clears what the files declare.
    values = (text.lower() if text.lower() == "none" else _number(text) for text in texts if text)
    kept = (item for item in values if isinstance(item, str) or not math.isnan(item))
    parsed = tuple(dict.fromkeys(kept))
    return parsed if len(parsed) > 1 else parsed[0] if parsed else "none"


def fill_values(given: Fill | None) -> tuple[float, ...]:
    """The numbers that ``nodata`` parsed."""
    items = given if isinstance(given, tuple) else (given,)
    return tuple(item for item in items if isinstance(item, int | float))


def sets_fill_aside(given: Fill | None) -> bool:
    """Whether --nodata has the value "none"."""
    return "none" in (given if isinstance(given, tuple) else (given,))


@_parser("GAIN[:OFFSET]")
def scale(value: Any) -> Scale:
    # A comma separates the two numbers only where it cannot be a decimal comma.
    comma = r",(?=\s|-)|," if "." in str(value) else r",(?=\s|-)"
    parts = value if isinstance(value, list | tuple) else re.split(f"[:;]|{comma}", str(value))
    gain, offset, *rest = *map(_number, parts), 0.0
    if rest[1:] or not 0 < gain < math.inf or not math.isfinite(offset):
        raise ValueError("a gain above 0 and perhaps an offset, such as 0.0001 or 0.0001:-0.1")
    return gain, offset


@_parser("NAME")
def encoding(value: Any) -> str:
    try:
        "".encode(codecs.lookup(str(value)).name)
    except LookupError:
        raise ValueError("an encoding such as utf-8, cp1252 or gbk") from None
    return str(value)


@_parser("FILE", "file")
def path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("the path of a file")
    return os.fspath(value)


@_parser("FILE", "rasters", repeats=True)
def paths(value: Any) -> tuple[str, ...]:
    """Several files. In one text, such as a cell of a job file, "|" separates them."""
    items = value if isinstance(value, list | tuple) else [value]
    texts = (str(item) if isinstance(item, int) else path(item) for item in items)
    parts = ([text] if os.path.exists(text) else text.split("|") for text in texts)  # noqa: PTH110
    return _at_least_one(chain.from_iterable(parts), "file")


@_parser("CRS", "crs")
def crs(value: Any) -> str:
    """It is checked when the scene is opened, since that needs GDAL."""
    return str(value).strip()


@_parser("FILE", "features")
def path_or_features(value: Any) -> Any:
    return value if hasattr(value, "geometry") else path(value)


@_parser("ADDRESS")
def address(value: Any) -> str:
    """A Dask scheduler's address, given as text or taken from a client or a cluster."""
    parsed = getattr(getattr(value, "scheduler", None), "address", value)
    if not isinstance(parsed, str):
        raise ValueError("an address such as tcp://127.0.0.1:8786")
    return parsed
