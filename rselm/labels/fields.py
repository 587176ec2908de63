"""The attribute fields of a vector layer, as tidy text, with tests of what they hold."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rselm.base.class_names import name_key, tidy_name, usual_colours, whole_number
from rselm.base.csv_tables import NO_VALUE, column_key
from rselm.results import LabelField

# ArcGIS fills this field of its accuracy points with -1 until they are labelled.
ARCGIS_REFERENCE = "grndtruth"
# These are the names that Google Earth gives a shape until the user names it.
_UNTITLED = ("untitled polygon", "untitled placemark", "untitled path")

Key = int | str


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    texts: list[str | None]  # Each feature's value, tidied, or None if it is empty.
    spellings: dict[str, set[str]]  # For each tidy text, the ways in which it was written.

    @classmethod
    def of(cls, name: Any, values: Any) -> "Field":
        written = ["" if value is None else str(value) for value in values]
        tidy, spellings = {text: tidy_name(text) for text in set(written)}, defaultdict(set)
        for text, result in tidy.items():
            spellings[result].add(text)
        unlabelled = ("-1", "-1.0") if _bare(str(name)) == ARCGIS_REFERENCE else _UNTITLED
        blanks = (*NO_VALUE, *unlabelled)
        texts = [None if tidy[text].lower() in blanks else tidy[text] for text in written]
        return cls(str(name), texts, spellings)

    @cached_property
    def bare_name(self) -> str:
        return _bare(self.name)

    @cached_property
    def keys(self) -> list[Key | None]:
        """Each feature's class, for comparing: a code, or a name without its case and spacing."""
        codes = {text: whole_number(text) for text in set(self.texts) if text}
        keys = {text: name_key(text) if code is None else code for text, code in codes.items()}
        return [keys[text] if text else None for text in self.texts]

    @cached_property
    def distinct(self) -> set[Key]:
        return {key for key in self.keys if key is not None}

    @cached_property
    def filled(self) -> int:
        return len(self.keys) - self.keys.count(None)

    @property
    def is_codes(self) -> bool:
        return all(isinstance(key, int) for key in self.distinct)

    @property
    def holds_fractions(self) -> bool:
        texts = [key for key in self.distinct if isinstance(key, str)]
        return bool(texts) and all(
            re.fullmatch(r"[+-]?\d*[.,]?\d+(e[+-]?\d+)?|-?inf", text) for text in texts
        )

    @property
    def is_row_id(self) -> bool:
        """Whether the values hold numbers and never repeat, as 1, 2, 3 or P1, P2, P3."""
        never_repeats = len(self.distinct) == self.filled
        return never_repeats and any(re.search(r"\d", str(key)) for key in self.distinct)

    @cached_property
    def has_cover_words(self) -> bool:
        """Whether several values are such words as water and forest."""
        return sum(bool(usual_colours(text)) for text in set(self.texts) if text) > 1

    @cached_property
    def without_numbers(self) -> "Field | None":
        """If features are named "forest 1", "forest 2", "water 1"..., a field of just the words."""
        if len(self.distinct) < 0.8 * self.filled or self.is_codes:
            return None
        words = [text and re.sub(r"[\s_#.(-]*\d+\)?$", "", text) for text in self.texts]
        field = Field.of(f"{self.name} without numbers", words)
        is_words = field.filled == self.filled and not re.search(r"\d", str(field.distinct))
        return field if is_words and 2 <= len(field.distinct) <= len(self.distinct) / 2 else None

    def pairs_with(self, other: "Field") -> bool:
        """Whether the values of the two fields pair one to one."""
        pairs = set(self.filled_rows(other))
        sides = ({key for key, _ in pairs}, {other_key for _, other_key in pairs})
        return {len(part) for part in (*sides, self.distinct, other.distinct)} == {len(pairs)}

    def agreement(self, other: "Field") -> float:
        """The share of equal values, among the rows that both fields fill."""
        rows = self.filled_rows(other)
        return sum(key == other_key for key, other_key in rows) / max(len(rows), 1)

    def mismatched_rows(self, other: "Field") -> list[int]:
        """The rows that keep the two fields from pairing one to one."""
        usual: dict[Key | None, Key] = {}
        for (key, other_key), _ in Counter(self.filled_rows(other)).most_common():
            if key not in usual and other_key not in usual.values():
                usual[key] = other_key
        rows = enumerate(zip(self.keys, other.keys, strict=True))
        return [at for at, row in rows if None not in row and usual.get(row[0]) != row[1]]

    def describe(self) -> LabelField:
        examples = list(dict.fromkeys(text[:24] for text in self.texts if text))[:3]
        return LabelField(self.name, len(self.distinct), examples)

    def filled_rows(self, other: "Field") -> list[tuple[Key, Key]]:
        """The pairs of values, in the rows that both fields fill."""
        rows = zip(self.keys, other.keys, strict=True)
        return [(key, paired) for key, paired in rows if key is not None and paired is not None]


def fields_of(table: Any) -> list[Field]:
    return [
        Field.of(name, table.iloc[:, at].tolist())
        for at, name in enumerate(table.columns)
        if table.dtypes.iloc[at].name != "geometry"
    ]


def find_field(fields: list[Field], wanted: str) -> Field | None:
    """Find a field by its name in any case, or by the first ten letters, which shapefiles keep."""
    for matches in (
        [field for field in fields if field.name == wanted],
        [field for field in fields if field.bare_name == _bare(wanted)],
        [field for field in fields if field.name.casefold() == wanted[:10].casefold()],
    ):
        if len(matches) == 1:
            return matches[0]
    return None


def _bare(name: str) -> str:
    return column_key(name).replace("_", "")
