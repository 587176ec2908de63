"""Tidy and compare class names, and recognise codes and common kinds of land cover in them."""

import difflib
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

# The answer at a validation point whose class the map lacks. Leaving it out would flatter the map.
NONE_OF_THESE = "none of these"

# Each pattern is matched at the start of a word in a class name. The first match wins, and several
# classes of one kind take its colours in turn.
_USUAL_COLOURS = {
    "wetland|marsh|swamp|flood|mangrove|bog|peat": "#5fb3a6 #2f7f78 #a5d8cc",
    "water|lake|river|sea$|ocean|pond|reservoir|subtidal|eau|agua|água|wasser|水": (
        "#2b6cc4 #6fb1ec #173f7d"
    ),
    # Neither is white, since nodata is white in most programs.
    "cloud": "#c3b8dc #7f7896",
    "snow|ice$|glacier": "#bfe9f5 #8fcbe0",
    "burn|deforest|clearcut": "#5b3a29 #a3402c",
    "non.?forest": "#d9d28a",
    "forest|tree|wood|conifer|decid|evergreen|forêt|foret|bosque|floresta|wald|林": (
        "#1c7233 #4d9c45 #0d4721"
    ),
    "shrub|scrub|bush|heath": "#9a9b45 #6f7230",
    "grass|meadow|pasture|herb|prairie|savann|veget|草": "#9fd36a #c9e79b #74b84c",
    "crop|agri|farm|arable|rice|paddy|orchard|田": "#efcb4f #d9a128 #f6e596",
    "urban|built|build|develop|residen|settle|city|imperv|industr|road|bâti|建": (
        "#d2413a #8c2a2e #ee8b7f"
    ),
    "bare|barren|soil|sand|rock|desert|sediment|beach|裸": "#cfae82 #9c7e58 #ebd9b4",
}
# The colours of a class that holds whatever is left, which should not draw the eye.
_REST = re.compile(
    r"(all|any|everything|the)?(others?|else|rest)|remainder|unclassified|background"
)
_REST_COLOURS = ("#d9d7d2", "#b5b3ae")
_LOSS_COLOURS = ("#d7301f", "#fc8d59", "#7f0000")
# Words that differ only by these have different meanings, as developed and undeveloped do.
_PREFIXES = (
    "un", "non", "not", "in", "im", "ir", "il", "dis", "de", "re", "af", "semi", "sub", "inter",
    "supra", "peri", "ex", "pre", "post", "agro", "nicht", "não", "nao", "no", "des",
)  # fmt: skip


def tidy_name(name: str) -> str:
    """The name as one line of printable text with single spaces."""
    text = unicodedata.normalize("NFC", name)
    visible = (
        " " if unicodedata.category(c) == "Cc" else c for c in text if c not in "\ufeff\u200b"
    )
    return " ".join("".join(visible).split())


def name_key(name: str) -> str:
    """A name for comparing, without its case, spaces, hyphens and final full stop."""
    # Going through capitals and dropping the dot makes the Turkish dotted and dotless i equal.
    plain = tidy_name(unicodedata.normalize("NFKC", name).replace("_", " "))
    plain = plain.upper().casefold().replace("\u0307", "").rstrip(".")
    return re.sub(r"(?<=[^\W\d])[ \-\u2010-\u2014]+(?=[^\W\d])", "", plain) or name


def class_title(name: str) -> str:
    """The name for use in sentences: "class 3", since a bare 3 would read as a count."""
    return f"class {name}" if whole_number(name) is not None else name


def unnumbered(name: str, code: int | None = None) -> str:
    """The name without the number before it, as published legends have it in "3.1. Pasture".

    A number with only a space after it goes only if it is the class's code, unlike in "2015 loss".
    """
    number = rf"\d+(\.\d+)+\.?\s*[-:]?|\d+\s*([:.=)]|\s-)|{code}\s*[-\s]|[\[(]\d+[\])]"
    return re.sub(rf"^({number})\s*(?=[^\W\d])", "", name)


def finest_names(columns: Mapping[str, list[Any]]) -> list[Any]:
    """Of a legend's columns of names, the first with the most different ones.

    Published legends name their classes at several levels, and only the finest tells all apart. A
    description is taken only if there is nothing else.
    """
    worded = {
        name: cells
        for name, cells in columns.items()
        if any(re.search(r"[^\W\deE]", str(cell)) for cell in cells)
    }
    names = [cells for name, cells in worded.items() if "desc" not in name.lower()]

    def count(cells: list[Any]) -> int:
        return len({name_key(tidy_name(str(cell))) for cell in cells} - {""})

    return max(names or worded.values(), key=count, default=[])


def look_alike(first: str, second: str) -> bool:
    """Whether one could be a misspelling or the plural of the other, unlike Crop 1 and Crop 2."""
    words = [name.casefold().split() for name in (first, second)]
    return len(words[0]) == len(words[1]) and all(
        a == b or _is_misspelt(a, b) for a, b in zip(*words, strict=True)
    )


def _is_misspelt(first: str, second: str) -> bool:
    if not (first + second).isalpha() or difflib.SequenceMatcher(None, first, second).ratio() < 0.8:
        return False
    stems = [{word.removeprefix(prefix) for prefix in ("", *_PREFIXES)} for word in (first, second)]
    return not stems[0] & stems[1]


def whole_number(value: object) -> int | None:
    """3 for 3, 3.0, "3", "3.0" and "3,0"; None for anything else."""
    text = str(value).strip()
    match = re.fullmatch(r"([+-]?[0-9]{1,30})(\.0*|,0{1,2})?", text)
    return int(match[1]) if match else None


def usual_colours(name: str) -> list[str]:
    """The colours in which this kind of cover is usually mapped; none for an unknown kind."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    for pattern, colours in _USUAL_COLOURS.items():
        if re.search(rf"(?<![a-z])({pattern})", words):
            return colours.split()
    return []


def role_colours(name: str) -> list[str]:
    """The colours for a class that means a loss, or "everything else". Others get none."""
    if _REST.fullmatch(name_key(name)):
        return list(_REST_COLOURS)
    return list(_LOSS_COLOURS) if re.search(r"(?<![a-z])los[st](?![a-z])", name.casefold()) else []
