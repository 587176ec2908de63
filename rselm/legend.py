"""Classes: their codes, names and colours."""

import colorsys
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rselm import limits
from rselm.errors import InputError, Remarks, listing

# In arrays a class is its position in the legend, as one byte; this one is no class.
NO_CLASS = 255

# Words that start a word of a class name, and their usual colours. The first match wins, and
# several classes of one kind take its colours in turn.
_USUAL_COLOURS = {
    "wetland|marsh|swamp|flood|mangrove|bog|peat": "#5fb3a6 #2f7f78 #a5d8cc",
    "water|lake|river|sea$|ocean|pond|reservoir|subtidal|eau|agua|água|wasser|水": (
        "#2b6cc4 #6fb1ec #173f7d"
    ),
    "snow|ice$|glacier|cloud": "#eef3f8 #c9d6e2",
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
_OTHER_COLOURS = (
    "#e69f00", "#7b52ab", "#009e73", "#56b4e9", "#cc79a7", "#f0e442", "#d55e00", "#44546a",
)  # fmt: skip


@dataclass(frozen=True)
class LandClass:
    code: int
    name: str
    colour: str  # "#rrggbb"

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.colour[1:]))


@dataclass(frozen=True)
class Legend:
    classes: tuple[LandClass, ...]
    own_codes: bool = True  # False where the labels had only names, and rselm numbered them

    @classmethod
    def of(cls, names: Mapping[int, str], own_codes: bool = True) -> "Legend":
        """The legend of these codes and names, in the order of the codes."""
        return cls((), own_codes)._plus(dict(sorted(names.items())))

    def __len__(self) -> int:
        return len(self.classes)

    def __iter__(self) -> Iterator[LandClass]:
        return iter(self.classes)

    @property
    def codes(self) -> list[int]:
        return [item.code for item in self]

    @property
    def names(self) -> list[str]:
        return [item.name for item in self]

    @property
    def titles(self) -> list[str]:
        """For sentences, in which a bare code would read as a count."""
        return [f"class {name}" if whole_number(name) is not None else name for name in self.names]

    @property
    def has_names(self) -> bool:
        return any(item.name != str(item.code) for item in self)

    def keep(self, positions: list[int]) -> "Legend":
        return Legend(tuple(self.classes[position] for position in positions), self.own_codes)

    def renamed(self, names: Mapping[int, str]) -> "Legend":
        """With these names, by position, and the colours that go with them."""
        renamed = {item.code: names.get(at, item.name) for at, item in enumerate(self)}
        return Legend((), self.own_codes)._plus(renamed)

    def union(self, other: "Legend") -> tuple["Legend", list[int]]:
        """This legend plus the classes that only ``other`` has, and where each of those went.

        Names decide where both sides share some, since two files often number classes differently.
        Otherwise codes do. A class of ``other`` that has no name goes by its code in either case.
        """
        by_name = {name_key(item.name): at for at, item in enumerate(self)}
        by_code = {code: at for at, code in enumerate(self.codes)} if self.own_codes else {}
        names_meet = self.has_names and any(name_key(item.name) in by_name for item in other)
        added: dict[int, str] = {}
        positions = []
        for item in other:
            found = by_name.get(name_key(item.name))
            if found is None and (code := whole_number(item.name)) is not None:
                found = by_code.get(code)
            elif found is None and other.own_codes and not names_meet:
                found = by_code.get(item.code)
            if found is None:
                taken = {*self.codes, *added}
                is_free = other.own_codes and item.code not in taken
                found = len(self) + len(added)
                added[item.code if is_free else max(taken) + 1] = item.name
            positions.append(found)
        return self._plus(added), positions

    def matched(
        self, other: "Legend", source: str, owner: str, remarks: Remarks
    ) -> tuple["Legend", list[int]]:
        """As ``union``, for labels that must share a class with this legend of ``owner``."""
        legend, positions = self.union(other)
        if min(positions) >= len(self):
            raise InputError(
                f"No class of {source} ({listing(other.names)}) is a class of {owner} "
                f"({listing(self.names)}). Use the same names or codes, or choose another field."
            )
        if added := legend.names[len(self) :]:
            remarks.warn(f"{source} adds classes to those of {owner}: {listing(added)}.")
        renamed = [
            f"{name} as {legend.names[at]}"
            for name, at in zip(other.names, positions, strict=True)
            if whole_number(name) is None and name_key(name) != name_key(legend.names[at])
        ]
        if renamed and self.has_names:
            remarks.warn(
                f"The names in {source} differ, so its codes were used: {listing(renamed)}."
            )
        return legend, positions

    def _plus(self, names: Mapping[int, str]) -> "Legend":
        limits.require_at_most(
            len(self) + len(names), limits.CLASSES, "Classes", "Is this the right class --field?"
        )
        classes = list(self.classes)
        for code, name in names.items():
            taken = {item.colour for item in classes}
            classes.append(LandClass(code, name, next(c for c in _colours(name) if c not in taken)))
        return Legend(tuple(classes), self.own_codes)


def tidy_name(name: str) -> str:
    """One line of printable text with single spaces."""
    text = unicodedata.normalize("NFC", name)
    visible = (
        " " if unicodedata.category(c) == "Cc" else c for c in text if c not in "\ufeff\u200b"
    )
    return " ".join("".join(visible).split())


def name_key(name: str) -> str:
    """Equal for two spellings of one name."""
    plain = unicodedata.normalize("NFKC", name).replace("_", " ")
    return tidy_name(plain).casefold().rstrip(".") or name


def whole_number(value: object) -> int | None:
    """3 for 3, 3.0, "3", "3.0" and "3,0"; None for anything else."""
    text = str(value).strip()
    found = re.fullmatch(r"([+-]?[0-9]{1,30})(\.0*|,0{1,2})?", text)
    return int(found[1]) if found else None


def _colours(name: str) -> Iterator[str]:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    for pattern, colours in _USUAL_COLOURS.items():
        if re.search(rf"(?<![a-z])({pattern})", words):
            yield from colours.split()
            break
    yield from _OTHER_COLOURS
    for step in range(2 * limits.CLASSES):
        shade = colorsys.hls_to_rgb(step * 0.381966 % 1, 0.35 + 0.15 * (step % 3), 0.6)
        yield "#" + bytes(round(255 * part) for part in shade).hex()
