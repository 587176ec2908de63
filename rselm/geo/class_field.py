"""Find the field that holds the classes, and turn its values into a legend."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rselm import limits
from rselm.errors import InputError, Remarks, counted, listing
from rselm.legend import NO_CLASS, Legend, name_key, tidy_name, whole_number
from rselm.results import LabelField
from rselm.sheet import column_key

_CLASS_WORDS = (
    "(macro)?class(e|es|ification)?|label|land(cover|use)|lulc|lc|cover|category|klasse|clase"
)
_REFERENCE_WORDS = "(ref|reference|true|truth|groundtruth)(class)?"
_ENDINGS = "(name|names|value|id|code|type|no|num|nr)?"
# Names that announce a class, the surest first. MC is the macroclass of the SCP plugin.
_CLASS_NAMES = (
    re.compile(f"({_CLASS_WORDS}|{_REFERENCE_WORDS}){_ENDINGS}|mc(id|name|info)"),
    re.compile(".*(class|label|land(cover|use)|lulc).*|c(id|name|info)|(grid)?code|type"),
)
_NEVER_CLASSES = re.compile(
    "fid|ogcfid|objectid.*|shape(area|leng.*)|area.*|perimeter|path|stratum|colou?r|red|green|blue|count"
    "|date|year|x|y|z|lat|lon|altitudemode|tessellate|extrude|visibility|draworder|icon|unnamed.*"
)
_NO_VALUE = ("", "nan", "null", "<null>", "na", "<na>", "n/a", "#n/a")
LARGEST_CODE = 2**31 - 2


@dataclass(frozen=True)
class Field:
    name: str
    texts: list[str | None]  # tidy, and None where empty
    spellings: dict[str, set[str]]  # what was written, by tidy text

    @classmethod
    def of(cls, name: Any, values: Any) -> "Field":
        written = ["" if value is None else str(value) for value in values]
        tidy, spellings = {text: tidy_name(text) for text in set(written)}, defaultdict(set)
        for text, result in tidy.items():
            spellings[result].add(text)
        texts = [None if tidy[text].lower() in _NO_VALUE else tidy[text] for text in written]
        return cls(str(name), texts, spellings)

    @cached_property
    def keys(self) -> list[int | str | None]:
        """Equal for equal classes: a code, or a name without its case and spacing."""
        codes = {text: whole_number(text) for text in set(self.texts) if text}
        keys = {text: name_key(text) if code is None else code for text, code in codes.items()}
        return [keys[text] if text else None for text in self.texts]

    @cached_property
    def distinct(self) -> set[int | str]:
        return {key for key in self.keys if key is not None}

    @property
    def is_codes(self) -> bool:
        return all(isinstance(key, int) for key in self.distinct)

    @property
    def is_measurement(self) -> bool:
        texts = [key for key in self.distinct if isinstance(key, str)]
        return bool(texts) and all(
            re.fullmatch(r"[+-]?\d*[.,]?\d+(e[+-]?\d+)?|-?inf", text) for text in texts
        )

    @property
    def rank(self) -> int:
        """How surely the name announces a class; 0 is surest."""
        ranks = [
            at for at, pattern in enumerate(_CLASS_NAMES) if pattern.fullmatch(_key(self.name))
        ]
        return min(ranks, default=len(_CLASS_NAMES))

    @property
    def is_announced(self) -> bool:
        return self.rank < len(_CLASS_NAMES)

    @property
    def could_be_classes(self) -> bool:
        if not 2 <= len(self.distinct) <= limits.CLASSES or self.is_measurement:
            return False
        is_mostly_filled = 2 * self.keys.count(None) < len(self.keys)
        is_plausible = is_mostly_filled and not _NEVER_CLASSES.fullmatch(_key(self.name))
        return self.is_announced or (is_plausible and not self.counts_rows)

    @property
    def counts_rows(self) -> bool:
        """Whether the values hold numbers and never repeat, as 1, 2, 3 or P1, P2, P3."""
        never_repeats = len(self.distinct) == len(self.keys) - self.keys.count(None)
        return never_repeats and any(re.search(r"\d", str(key)) for key in self.distinct)

    def pairs_with(self, other: "Field") -> bool:
        """Whether one holds codes and the other names, one to one."""
        pairs = {pair for pair in zip(self.keys, other.keys, strict=True) if None not in pair}
        return self.is_codes != other.is_codes and len(pairs) == len(self.distinct) == len(
            other.distinct
        ) == len(dict(pairs)) == len({b for _, b in pairs})

    def almost_pairs_with(self, other: "Field") -> list[int]:
        """The few rows that keep a field of codes and one of names from pairing, if that is all."""
        rows = list(zip(self.keys, other.keys, strict=True))
        usual: dict[Any, Any] = {}
        for (own, theirs), _ in Counter(row for row in rows if None not in row).most_common():
            if own not in usual and theirs not in usual.values():
                usual[own] = theirs
        odd = [at for at, row in enumerate(rows) if None not in row and usual.get(row[0]) != row[1]]
        return odd if self.is_codes != other.is_codes and len(odd) <= len(rows) / 10 else []

    def describe(self) -> LabelField:
        examples = list(dict.fromkeys(text[:24] for text in self.texts if text))[:3]
        return LabelField(self.name, len(self.distinct), examples)


def fields_of(table: Any) -> list[Field]:
    return [
        Field.of(name, table.iloc[:, at].tolist())
        for at, name in enumerate(table.columns)
        if table.dtypes.iloc[at].name != "geometry"
    ]


def find_field(fields: list[Field], wanted: str) -> Field | None:
    """By its name in any case, or as a shapefile cuts that to ten letters."""
    for found in (
        [field for field in fields if field.name == wanted],
        [field for field in fields if _key(field.name) == _key(wanted)],
        [field for field in fields if field.name.casefold() == wanted[:10].casefold()],
    ):
        if len(found) == 1:
            return found[0]
    return None


def plain_field(fields: list[Field]) -> Field | None:
    """The class field, where there is no doubt of it."""
    # A field that is surely named counts even if it is empty or constant: that is then the fault.
    named = [field for field in fields if field.rank == 0 and not field.is_measurement]
    candidates = [field for field in fields if field.could_be_classes]
    if named and not any(field.rank == 0 for field in candidates):
        return named[0]
    best = [field for field in candidates if field.rank == min(other.rank for other in candidates)]
    best = [field for field in best if not field.counts_rows] or best
    if len(best) == 1 or (len(best) == 2 and best[0].pairs_with(best[1])):
        return best[0]
    return None


def list_fields(fields: list[Field]) -> str:
    described = (field.describe() for field in sorted(fields, key=lambda field: field.rank))
    return (
        listing((f"{item.name} ({', '.join(item.examples) or 'empty'})" for item in described), 12)
        or "none"
    )


def read_classes(
    field: Field, fields: list[Field], source: str, ids: list[str], remarks: Remarks
) -> tuple[Legend, np.ndarray]:
    """The legend, and each feature's position in it or NO_CLASS."""
    where = f"The field {field.name} of {source}"
    if not field.distinct:
        raise InputError(f"{where} is empty. Fill in the classes, or choose another --field.")
    if field.is_measurement:
        raise InputError(
            f"{where} holds fractions, not classes. Choose another --field: {list_fields(fields)}."
        )
    limits.require_at_most(
        len(field.distinct), limits.CLASSES, f"Classes in {source}", "Is this the right --field?"
    )
    partners = [other for other in fields if other.could_be_classes and field.pairs_with(other)]
    partner = min(partners, key=lambda other: other.rank, default=None)
    said = f"{field.name} and {partner.name}" if partner else field.name
    remarks.note(f"Classes of {source}: from the field{'s' if partner else ''} {said}.")
    for other in fields if not partner else ():
        if other.could_be_classes and (odd := field.almost_pairs_with(other)):
            remarks.warn(
                f"{other.name} was ignored in {source}, as it disagrees with {field.name} in "
                f"{counted(len(odd), 'feature')} (ids: {listing(ids[at] for at in odd)}). Correct "
                "them to get both codes and names."
            )

    code_field, name_field = (field, partner) if field.is_codes else (partner, field)
    names = _names(name_field, remarks) if name_field else {}
    if code_field is None:
        codes = {key: code for code, key in enumerate(sorted(names, key=str), 1)}
        legend = Legend.of({codes[key]: name for key, name in names.items()}, own_codes=False)
    else:
        pairs = zip((name_field or code_field).keys, code_field.keys, strict=True)
        by_name = {key: code for key, code in pairs if key is not None and isinstance(code, int)}
        if max(map(abs, by_name.values())) > LARGEST_CODE:
            raise InputError(f"{source} has class codes beyond {LARGEST_CODE:,}. Use smaller ones.")
        legend = Legend.of({code: names.get(key, str(code)) for key, code in by_name.items()})
        codes = {code: code for code in by_name.values()} if field.is_codes else by_name
    positions = {key: legend.codes.index(code) for key, code in codes.items()}
    return legend, np.array(
        [NO_CLASS if key is None else positions[key] for key in field.keys], "uint8"
    )


def _names(field: Field, remarks: Remarks) -> dict[int | str, str]:
    """The commonest spelling of each class."""
    uses: dict[int | str, Counter[str]] = defaultdict(Counter)
    for key, text in zip(field.keys, field.texts, strict=True):
        if key is not None and text:
            uses[key][text] += 1
    names = {
        key: min(counts, key=lambda text: (-counts[text], text)) for key, counts in uses.items()
    }
    written = [
        sorted(set().union(*(field.spellings[text] for text in counts))) for counts in uses.values()
    ]
    if merged := sorted(" and ".join(map(repr, group)) for group in written if len(group) > 1):
        remarks.warn(f"Merged spellings of one class: {'; '.join(merged)}.")
    return names


def _key(name: str) -> str:
    return column_key(name).replace("_", "")
