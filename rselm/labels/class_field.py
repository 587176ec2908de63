"""Find the field that holds the classes, from the fields' names and values."""

import re

from rselm.base import limits
from rselm.base.class_names import usual_colours
from rselm.base.messages import listing
from rselm.base.shell import quoted
from rselm.errors import InputError
from rselm.labels.fields import ARCGIS_REFERENCE, Field
from rselm.map_files.class_raster import HoldsValues

# In a layer with at most this many features, each feature may be a different class.
FEW_FEATURES = 10
# With more different numbers than this, a field may hold measurements.
MANY_VALUES = 20
REGRESS = "For measurements, such as biomass, use rselm regress."

_CLASS = "(macro)?class(e|es|ification)?|label|land(cover|use)|lulc|lc|cover|klasse|clase"
_REFERENCE = f"{ARCGIS_REFERENCE}|(ref|reference|true|truth|groundtruth)(class)?"
_ENDINGS = r"(name|names|value|id|code|type|no|num|nr|\d+)?"
# How strongly a field's name suggests classes. MC is the macroclass of QGIS's SCP plugin.
SURE, LIKELY, GENERIC, UNRELATED = range(4)
_CLASS_NAMES = {
    SURE: re.compile(f"({_CLASS}|{_REFERENCE}){_ENDINGS}|mc(id|name|info)"),
    LIKELY: re.compile(".*(class|label|land(cover|use)|lulc).*"),
    GENERIC: re.compile(f"c(id|name|info)|(grid)?code|type|category{_ENDINGS}"),
}
_NEVER_CLASSES = re.compile(
    "fid|ogcfid|objectid.*|shape(area|leng.*)|area.*|perimeter|path|stratum|colou?r|red|green|blue"
    "|count|date|year|x|y|z|lat|lon|altitudemode|tessellate|extrude|visibility|draworder|icon"
    "|unnamed.*|.*(altitude|precision)|accuracy.*|.+accuracy|utm(northing|easting|zone).*"
    # Collect Earth Online adds these to every plot.
    "|plotid|sampleid|email|flagged.*|collectiontime|analysisduration|imagery.*|samplegeom"
)
# These names suggest classes, but often hold an amount: percent cover, an age class, a confidence.
_AMOUNT = re.compile(
    r"cover(value|\d+)?|(age|size|slope|height|density|canopy|crown|cover)class"
    "|.*(pct|perc|frac|conf|prob|score).*"
)
_HABITAT = re.compile(".*(habitat|veg|species|crop|community|biome|ecosystem).*")
# Accuracy points often hold the map's class beside the true one.
_TRUE_CLASS = re.compile(f"({_REFERENCE}){_ENDINGS}|(observed|actual|verified|check).*")
_MAPPED_CLASS = re.compile(
    r"(pl|smpl)?(classified|map|pred|strat(um|a)|rastervalu).*|sample\d+"
    r"|.*(predict|mapped|map(class|code|value|label)|(class|code|value|label)(on|in|of)?map).*"
)


class HoldsMeasurements(HoldsValues):
    """The file has no classes, but has numbers that ``regress`` could map."""

    measured: tuple[str, ...] = ()  # The names of those fields.


def rank(field: Field) -> int:
    """How strongly the field's name suggests classes: SURE, LIKELY, GENERIC or UNRELATED."""
    matches = (at for at, pattern in _CLASS_NAMES.items() if pattern.fullmatch(field.bare_name))
    return next(matches, UNRELATED)


def could_be_classes(field: Field) -> bool:
    if not 2 <= len(field.distinct) <= limits.CLASSES or field.holds_fractions:
        return False
    if rank(field) != UNRELATED:
        return True
    is_mostly_filled = 2 * field.filled > len(field.keys)
    identifies_rows = field.is_row_id or field.without_numbers is not None
    return is_mostly_filled and not (identifies_rows or _NEVER_CLASSES.fullmatch(field.bare_name))


def looks_measured(field: Field) -> bool:
    """Whether it holds many different numbers that are not just a count from 1."""
    if _NEVER_CLASSES.fullmatch(field.bare_name):
        return False
    if field.holds_fractions or not field.is_codes or len(field.distinct) <= MANY_VALUES:
        return field.holds_fractions
    numbers = sorted(map(int, field.distinct))
    return numbers[-1] - numbers[0] > len(numbers) > field.filled / 5


def clearly_holds_classes(field: Field) -> bool:
    """Whether the field's name or values show that it holds classes."""
    return field.has_cover_words or (rank(field) <= LIKELY and not _may_be_amount(field))


def could_be_measured(field: Field, has_names: bool) -> bool:
    """Whether nothing shows that a field's many numbers, or its fractions, are class codes."""
    is_named_as_classes = rank(field) != UNRELATED and not _may_be_amount(field)
    is_bare = field.holds_fractions or not has_names
    return looks_measured(field) and is_bare and not is_named_as_classes


def find_class_field(fields: list[Field]) -> Field | None:
    """The field that holds the classes, or None if that is in doubt."""
    candidates = [field for field in fields if could_be_classes(field)]
    if any(field.has_cover_words for field in candidates):
        # Beside land-cover words, an amount matters only if it could be the classes itself.
        fields = [field for field in fields if field in candidates or not _may_be_amount(field)]
    # A field named "class" is chosen even if it is empty, so that the error says so.
    named = [field for field in fields if rank(field) == SURE]
    if named and not set(named) & set(candidates):
        chosen = min(named, key=lambda field: field.holds_fractions)
        rivals = (rank(field) != UNRELATED or field.has_cover_words for field in candidates)
        # One value makes a map of one class, which is wrong if the classes are in another field.
        return None if len(chosen.distinct) == 1 and any(rivals) else chosen
    if not candidates and not any(map(looks_measured, fields)):
        return next(filter(_names_one_class, fields), None)
    best_rank = min(map(rank, candidates), default=None)
    best = [field for field in candidates if rank(field) == best_rank]
    best = [field for field in best if not field.is_row_id] or best
    if any(field.has_cover_words for field in best):
        best = [field for field in best if not _may_be_amount(field)]
    best = [_most_trusted_version(field, fields) for field in best]
    if not best or not all(best[0].pairs_with(other) for other in best):
        return None
    chosen = min(best, key=lambda field: (-field.filled, "name" not in field.bare_name))
    return None if any(_is_rival(other, chosen) for other in candidates) else chosen


def usable_field(
    field: Field | None, fields: list[Field], source: str, wanted: str | None, flag: str
) -> Field:
    """Return ``field``, or raise the error that says how to get one. ``wanted`` is --field."""
    if not fields:
        raise InputError(f"{source} has no fields. Add one named class, and fill it in.")
    likeliest = _by_likelihood(fields)[0]
    example = f"{flag}field {quoted(likeliest.name)}"
    if could_be_classes(likeliest):
        remedy = f"Choose one, as in {example}."
    elif likeliest.is_row_id and likeliest.filled > FEW_FEATURES:
        remedy = "Add one named class, and fill it in."
    elif len(likeliest.distinct) > 1 and not likeliest.holds_fractions:
        remedy = f"Add one named class, or choose one, as in {example}."
    else:
        remedy = f"Add one named class and fill it in, or choose another {flag}field."
    if field is None and wanted:
        cause = f"{source} has no field {wanted!r}"
    elif field is None:
        cause = f"Cannot tell which field of {source} holds the classes"
        if not clearly_holds_classes(likeliest) and any(map(looks_measured, fields)):
            remedy += f" {REGRESS}"
    elif not field.distinct:
        raise InputError(
            f"The field {field.name} of {source} is empty. Fill in the classes, or choose another "
            f"{flag}field."
        )
    elif field.holds_fractions and 2 * len(field.distinct) > field.filled:
        cause = f"The field {field.name} of {source} holds fractions, not classes"
        remedy = f"To map them as a quantity, use rselm regress. {remedy}"
    elif field.holds_fractions and not wanted:
        cause = f"The field {field.name} of {source} holds fractions"
        remedy = f"If they are classes, say so with {flag}field {quoted(field.name)}. {REGRESS}"
    else:
        return field
    message = f"{cause}. Its fields: {_list_fields(fields)}. {remedy}"
    measured = [
        candidate.name for candidate in ([field] if field else fields) if looks_measured(candidate)
    ]
    if not measured or (field is None and (wanted or clearly_holds_classes(likeliest))):
        raise InputError(message)
    error = HoldsMeasurements(message)
    error.measured = tuple(measured)
    error.may_hold_classes = not wanted and (
        field is not None or any(map(could_be_classes, fields))
    )
    raise error


def _other_versions(field: Field, fields: list[Field]) -> list[Field]:
    """The fields that give most features the same class as this one, but not all."""
    return [
        other
        for other in filter(could_be_classes, fields)
        if 0.5 < field.agreement(other) < 1 and not field.pairs_with(other)
    ]


def doubtful_versions(field: Field, fields: list[Field]) -> list[Field]:
    """The fields that mostly agree with this one, and are as likely to be the true classes."""
    return [other for other in _other_versions(field, fields) if _trust(other) >= _trust(field)]


def is_map_class(field: Field) -> bool:
    """Whether its name says that it holds the class on a map, and not the true one."""
    return _trust(field) < 0


def other_answers(field: Field, fields: list[Field]) -> list[Field]:
    """The fields that could hold the true classes, if this one turns out to be the map's own."""
    if _trust(field) > 0 or any(map(is_map_class, fields)):  # The names say which is which.
        return []
    return [other for other in filter(could_be_classes, fields) if other.mismatched_rows(field)]


def _by_likelihood(fields: list[Field]) -> list[Field]:
    """The fields, with the one most likely to hold the classes first."""
    return sorted(
        fields,
        key=lambda field: (
            not could_be_classes(field),
            len(field.distinct) < 2 or field.holds_fractions,
            -_trust(field),
            not (could_be_classes(field) and field.has_cover_words),
            _may_be_amount(field),
            rank(field),
        ),
    )


def _list_fields(fields: list[Field]) -> str:
    """The fields with sample values, for a message."""
    described = (field.describe() for field in _by_likelihood(fields))
    texts = (f"{item.name} ({', '.join(item.examples) or 'empty'})" for item in described)
    return listing(texts, 12) or "none"


def _names_one_class(field: Field) -> bool:
    """Whether all its features have the same word for a cover, such as water."""
    return len(field.distinct) == 1 and bool(usual_colours(next(filter(None, field.texts))))


def _may_be_amount(field: Field) -> bool:
    return _AMOUNT.fullmatch(field.bare_name) is not None and not field.has_cover_words


def _is_rival(other: Field, chosen: Field) -> bool:
    """Whether another field has as good a claim as one that was chosen for its name alone."""
    if chosen.has_cover_words or other.pairs_with(chosen):
        return False
    if _may_be_amount(chosen):
        return other.has_cover_words or _HABITAT.fullmatch(other.bare_name) is not None
    return other.has_cover_words and (rank(chosen) == GENERIC or chosen.is_row_id)


def _most_trusted_version(field: Field, fields: list[Field]) -> Field:
    return max([field, *_other_versions(field, fields)], key=_trust)


def _trust(field: Field) -> int:
    """1 if the name says that it holds the true class, -1 if the map's class, and otherwise 0."""
    is_true, is_mapped = (
        names.fullmatch(field.bare_name) for names in (_TRUE_CLASS, _MAPPED_CLASS)
    )
    return bool(is_true) - bool(is_mapped)
