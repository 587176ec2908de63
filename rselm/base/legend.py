"""Classes: their codes, names and colours."""

import colorsys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from rselm.base import limits
from rselm.base.class_names import (
    NONE_OF_THESE,
    class_title,
    look_alike,
    name_key,
    role_colours,
    unnumbered,
    usual_colours,
    whole_number,
)
from rselm.base.messages import Remarks, listing
from rselm.errors import InputError

# Arrays hold a class as its position in the legend, in one byte. This value means no class.
NO_CLASS = 255

# The colours of a map of values, evenly spaced from low to high. They are those of viridis.
RAMP = (
    "#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30",
    "#fde725",
)  # fmt: skip

# None of these is a light blue, which readers would take for water.
_OTHER_COLOURS = ("#e69f00", "#7b52ab", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#44546a")


@dataclass(frozen=True)
class LandClass:
    code: int
    name: str
    colour: str  # "#rrggbb"

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.colour[1:]))

    @property
    def is_unnamed(self) -> bool:
        return self.name == str(self.code)


@dataclass(frozen=True)
class Legend:
    classes: tuple[LandClass, ...]
    own_codes: bool = True  # False if the labels had only names, and rselm numbered them.

    @classmethod
    def of(
        cls,
        names: Mapping[int, str],
        own_codes: bool = True,
        most: int = limits.CLASSES,
        colours: Mapping[int, str] = {},
    ) -> "Legend":
        """Make a legend in order of code. A class without a colour gets one that suits its name."""
        return cls((), own_codes)._extended(dict(sorted(names.items())), most, colours)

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
        return list(map(class_title, self.names))

    @property
    def no_class(self) -> np.unsignedinteger[Any]:
        """The position that means no class. Its type is that of an array of positions."""
        return np.uint8(NO_CLASS) if len(self) <= limits.CLASSES else np.uint16(65535)

    @property
    def has_names(self) -> bool:
        return not all(item.is_unnamed for item in self)

    def shares_names(self, other: "Legend") -> bool:
        """Whether a class of each has the same name. A bare code is no name."""
        matches = zip(self._by_name(other), other, strict=True)
        return any(at is not None and not item.is_unnamed for at, item in matches)

    def keep(self, positions: list[int]) -> "Legend":
        return Legend(tuple(self.classes[position] for position in positions), self.own_codes)

    def renamed(self, names: Mapping[int, str]) -> "Legend":
        """A copy with new names at these positions, and colours that suit the names."""
        renamed = {item.code: names.get(at, item.name) for at, item in enumerate(self)}
        return Legend((), self.own_codes)._extended(renamed)

    def union(self, other: "Legend", trust_codes: bool = False) -> tuple["Legend", list[int]]:
        """Add the classes that only ``other`` has. Also returns where each of its classes is.

        If the two share any name, classes are matched by name, since files often number them
        differently. Otherwise they are matched by code, as is a class that has no name.
        ``trust_codes`` also matches the rest by code, provided that all shared names have equal
        codes. That suits a published map, whose names are rarely spelt as the user spells them.
        """
        by_code = {code: at for at, code in enumerate(self.codes)} if self.own_codes else {}
        named = self._by_name(other)
        shared = [(at, item) for at, item in zip(named, other, strict=True) if at is not None]
        codes_agree = trust_codes and all(self.codes[at] == item.code for at, item in shared)
        use_codes = other.own_codes and (codes_agree or not self.has_names or not shared)
        added: dict[int, str] = {}
        positions = []
        for position, item in zip(named, other, strict=True):
            if position is None and (code := whole_number(item.name)) is not None:
                position = by_code.get(code)
            elif position is None and use_codes:
                position = by_code.get(item.code)
            if position is None:
                taken = {*self.codes, *added}
                is_free = other.own_codes and item.code not in taken
                position = len(self) + len(added)
                added[item.code if is_free else max(taken) + 1] = item.name
            positions.append(position)
        return self._extended(added), positions

    def matched(
        self, other: "Legend", source: str, owner: str, remarks: Remarks, trust_codes: bool = False
    ) -> tuple["Legend", list[int]]:
        """As `union`, but with warnings, and an error if no class is shared.

        ``source`` is what messages call the other legend's file, and ``owner`` this one's.
        """
        legend, positions = self.union(other, trust_codes)
        if min(positions) >= len(self):
            raise InputError(
                f"No class of {source} ({listing(other.names)}) is a class of {owner} "
                f"({listing(self.names)}). Use the same names or codes, or choose another field."
            )
        if added := [name for name in legend.names[len(self) :] if name != NONE_OF_THESE]:
            remarks.warn(f"{source} adds classes to those of {owner}: {listing(added)}.")
        unmatched = [item for at, item in enumerate(self) if at not in positions]
        if suspects := [
            f"{added_class.name} and {known.name}"
            for added_class, at in zip(other, positions, strict=True)
            for known in (unmatched if at >= len(self) else ())
            if look_alike(added_class.name, known.name)
            or (self.own_codes and other.own_codes and added_class.code == known.code)
        ]:
            remarks.alert(
                f"Counted as different classes, despite equal codes or similar names: "
                f"{listing(suspects)}. If they are the same, give them one name."
            )
        renamed = [
            f"{name} as {legend.names[at]}"
            for name, at, by_name in zip(other.names, positions, self._by_name(other), strict=True)
            if whole_number(name) is None and by_name is None and at < len(self)
        ]
        if renamed and self.has_names:
            remarks.warn(
                f"The names in {source} differ, so its codes were used: {listing(renamed)}."
            )
        return legend, positions

    def _by_name(self, other: "Legend") -> list[int | None]:
        """The position here of each class of the other legend that has the same name."""
        by_name = {name_key(item.name): at for at, item in enumerate(self)}
        # If several classes have one name, the code tells them apart.
        by_both = {(name_key(item.name), item.code): at for at, item in enumerate(self)}
        unnumbered_here = self._unnumbered()
        unnumbered_there = {at: key for key, at in other._unnumbered().items()}
        return [
            by_both.get(
                (key := name_key(item.name), item.code),
                by_name.get(key, unnumbered_here.get(unnumbered_there.get(at, key))),
            )
            for at, item in enumerate(other)
        ]

    def _unnumbered(self) -> dict[str, int]:
        """The position of each class by its name without a number, if no other has that too."""
        keys = [name_key(unnumbered(item.name, item.code)) for item in self]
        uses = Counter(keys)
        return {key: at for at, key in enumerate(keys) if uses[key] == 1}

    def _extended(
        self, names: Mapping[int, str], most: int = limits.CLASSES, colours: Mapping[int, str] = {}
    ) -> "Legend":
        limits.require_at_most(
            len(self) + len(names), most, "Classes", "Is this the right class --field?"
        )
        classes, taken = list(self.classes), {*colours.values(), *(item.colour for item in self)}
        spare = _spare_colours()
        for code, name in names.items():
            suited = chain(role_colours(name), usual_colours(name), spare)
            colour = colours.get(code) or next(choice for choice in suited if choice not in taken)
            classes.append(LandClass(code, name, colour))
            taken.add(colour)
        return Legend(tuple(classes), self.own_codes)


class Reclassed(NamedTuple):
    """A legend that replaces another, and the position in it of each class of the other."""

    legend: Legend
    positions: list[int]

    @classmethod
    def of(cls, classes: Sequence[LandClass], own_codes: bool = True) -> "Reclassed":
        """Make it from what each old class becomes. Of those with one code, the first is kept."""
        by_code = {item.code: item for item in reversed(classes)}
        order = {code: at for at, code in enumerate(sorted(by_code))}
        legend = Legend(tuple(by_code[code] for code in order), own_codes)
        return cls(legend, [order[item.code] for item in classes])

    def then(self, later: "Reclassed") -> "Reclassed":
        return Reclassed(later.legend, [later.positions[at] for at in self.positions])

    @classmethod
    def unchanged(cls, legend: Legend) -> "Reclassed":
        return cls(legend, list(range(len(legend))))

    def convert(self, classes: np.ndarray) -> np.ndarray:
        """An array of positions in the other legend, as positions in this one."""
        table = np.array([*self.positions, self.legend.no_class], self.legend.no_class.dtype)
        return table.take(classes, mode="clip")


def _spare_colours() -> Iterator[str]:
    """The colours for classes whose names suggest none, the most distinct first."""
    yield from _OTHER_COLOURS
    for step in count():
        saturation = 0.6 - 0.01 * (step // 500 % 40)  # One ring of hues has too few colours.
        shade = colorsys.hls_to_rgb(step * 0.381966 % 1, 0.35 + 0.15 * (step % 3), saturation)
        yield "#" + bytes(round(255 * part) for part in shade).hex()
