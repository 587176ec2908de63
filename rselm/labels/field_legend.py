"""Turn the values of the class field into a legend."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations

import numpy as np

from rselm.base import limits
from rselm.base.class_names import look_alike
from rselm.base.legend import NO_CLASS, Legend, Reclassed
from rselm.base.messages import Remarks, counted, listing
from rselm.labels.class_field import REGRESS, could_be_classes, looks_measured, rank
from rselm.labels.fields import Field, Key
from rselm.map_files.user_legend import usable_code


def read_classes(
    field: Field, fields: list[Field], source: str, ids: list[str], remarks: Remarks
) -> tuple[Legend, np.ndarray]:
    """The legend, and each feature's position in it or NO_CLASS."""
    limits.require_at_most(
        len(field.distinct),
        limits.CLASSES,
        f"Classes in {source}",
        f"Is this the right --field? {REGRESS}",
    )
    if field.is_codes and looks_measured(field):
        remarks.alert(
            f"Each of the {len(field.distinct)} values of {field.name} became a class. {REGRESS}"
        )
    partner = _paired_field(field, fields, source, ids, remarks)
    origin = f"fields {field.name} and {partner.name}" if partner else f"field {field.name}"
    remarks.note(f"Classes of {source}: from the {origin}.")

    codes: dict[Key, int] = {key: key for key in field.distinct if isinstance(key, int)}
    names = {} if field.is_codes else _names(field, remarks)
    if partner:
        paired = dict(field.filled_rows(partner))
        if field.is_codes:
            partner_names = _names(partner, remarks)
            names = {key: partner_names[other] for key, other in paired.items()}
        else:
            codes = {key: int(other) for key, other in paired.items()}
    uncoded = sorted(field.distinct - codes.keys(), key=str)
    has_codes = bool(codes)
    if codes and uncoded:
        odd = (ids[at] for at, key in enumerate(field.keys) if key in uncoded)
        remarks.warn(
            f"The field {field.name} of {source} mixes codes with names, which became extra "
            f"classes: {listing(names[key] for key in uncoded)} (ids: {listing(odd)}). If they "
            "are mistakes, give them their codes."
        )
    codes |= {key: code for code, key in enumerate(uncoded, max(codes.values(), default=0) + 1)}
    legend = Legend.of(
        {usable_code(code, source): names.get(key, str(code)) for key, code in codes.items()},
        has_codes,
    )
    positions = {key: legend.codes.index(code) for key, code in codes.items()}
    classes = [NO_CLASS if key is None else positions[key] for key in field.keys]
    return legend, np.array(classes, "uint8")


def in_stored_legend(legend: Legend, stored: Legend) -> Reclassed:
    """Give the classes the codes and colours that their file keeps for their names."""
    # Codes that were only just made up for the names must not be matched with the stored ones.
    joint, positions = stored.union(replace(legend, own_codes=not legend.has_names))
    return Reclassed.of([joint.classes[at] for at in positions], joint.own_codes)


def _paired_field(
    field: Field, fields: list[Field], source: str, ids: list[str], remarks: Remarks
) -> Field | None:
    """The field that gives names to these codes, or codes to these names."""
    others = [
        other for other in fields if could_be_classes(other) and other.is_codes != field.is_codes
    ]
    if partners := [other for other in others if field.pairs_with(other)]:
        # ArcGIS has Classname and Classvalue, and a Classcode that its maps do not use.
        return min(partners, key=lambda other: (rank(other), other.bare_name.endswith("code")))
    for other in others:
        if 0 < len(odd := field.mismatched_rows(other)) <= len(ids) / 10:
            remarks.warn(
                f"{other.name} was ignored in {source}, as it disagrees with {field.name} in "
                f"{counted(len(odd), 'feature')} (ids: {listing(ids[at] for at in odd)}). Correct "
                "them to get both codes and names."
            )
    return None


def _names(field: Field, remarks: Remarks) -> dict[Key, str]:
    """The commonest spelling of each class. This also warns of merged and similar names."""
    uses: dict[Key, Counter[str]] = defaultdict(Counter)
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
        remarks.note(f"Merged spellings of one class: {'; '.join(merged)}.")
    pairs = combinations(sorted(names.values()), 2)
    if similar := [" and ".join(map(repr, pair)) for pair in pairs if look_alike(*pair)]:
        remarks.warn(
            f"Kept apart, though their names are similar: {listing(similar)}. If they are one "
            "class, correct the spelling."
        )
    return names
