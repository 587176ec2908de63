"""Merge classes into broader ones, by rules such as "Oak,Pine=Forest"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rselm.base.class_names import (
    name_key,
    role_colours,
    tidy_name,
    unnumbered,
    usual_colours,
    whole_number,
)
from rselm.base.legend import LandClass, Legend, Reclassed
from rselm.base.messages import listing
from rselm.errors import InputError, OptionError
from rselm.map_files.user_legend import usable_code


def merge_classes(legend: Legend, rules: Sequence[str], source: str) -> Reclassed:
    """The legend after the rules. ``source`` is what messages call its map."""
    targets = _targets(legend, rules, source)
    members: dict[int | str, list[LandClass]] = {}
    for item, target in targets.items():
        members.setdefault(_key(target), []).append(item)
    staying = [item for item in legend if item not in targets]
    made: dict[int | str, LandClass] = {}
    # Codes that were asked for come first, so that a new name does not take one of them.
    for key in sorted(members, key=lambda key: isinstance(key, str)):
        same = (item for item in staying if key in _keys_of(item))
        others = [*staying, *made.values()]
        made[key] = next(same, None) or _new_class(targets[members[key][0]], members[key], others)
    classes = [made[_key(targets[item])] if item in targets else item for item in legend]
    return Reclassed.of(classes, legend.own_codes)


def merge_in_both(
    first: Legend, second: Legend, rules: Sequence[str], sources: str
) -> tuple[Reclassed, Reclassed]:
    """Apply the rules to two legends. A rule's class need be in only one of them.

    A legend without names takes the other's. The codes in a rule are those of the first.
    """
    by_name = first.has_names and second.has_names
    joint, positions = first.union(replace(second, own_codes=False) if by_name else second)
    if not first.has_names:
        joint = joint.renamed(dict(zip(positions, second.names, strict=True)))
    merged = merge_classes(joint, rules, sources)
    classes = [merged.legend.classes[at] for at in merged.positions]
    # The second legend now has the first's names, so it must not be matched by code again.
    of_second = Reclassed.of([classes[at] for at in positions], own_codes=False)
    return Reclassed.of(classes[: len(first)], first.own_codes), of_second


def _key(target: str) -> int | str:
    return name_key(target) if (code := whole_number(target)) is None else code


def sides_of(rules: Sequence[str]) -> list[tuple[str, str]]:
    """For each rule, the classes that it takes and the name or code that it gives them."""
    return [(tidy_name(old), tidy_name(new)) for old, _, new in (r.rpartition("=") for r in rules)]


def has_names(side: str) -> bool:
    """False if this side of a rule has only codes."""
    return bool(re.search(r"[^\W\d]|\*", side))


def _keys_of(item: LandClass) -> tuple[int | str, ...]:
    return item.code, name_key(item.name), name_key(unnumbered(item.name, item.code))


def _targets(legend: Legend, rules: Sequence[str], source: str) -> dict[LandClass, str]:
    """The new name or code of each class that a rule names."""
    targets: dict[LandClass, str] = {}
    by_name = set[LandClass]()
    pairs = sides_of(rules)
    # A rule with a * takes only the classes that the others, and earlier ones with a *, have left.
    for old, new in sorted(pairs, key=lambda pair: "*" in pair[0]):
        for item in classes_named(legend, old, source, "--merge"):
            if has_names(old):
                by_name.add(item)
            if "*" in old and name_key(item.name) in {_key(target) for _, target in pairs}:
                targets.setdefault(item, item.name)
            elif _key(targets.setdefault(item, new)) != _key(new) and "*" not in old:
                raise OptionError(
                    f"--merge puts {item.name} in both {targets[item]} and {new}. Choose one."
                )
    if {*map(_key, targets.values())} & {"nodata", "none"}:
        raise OptionError("--merge cannot remove a class. Give its code to --nodata.")
    wanted = set(map(_key, targets.values()))
    for item, target in targets.items():
        if item in by_name and name_key(item.name) in wanted - {_key(target)}:
            raise OptionError(
                f"--merge puts classes in {item.name}, and {item.name} in {target}. Name the final "
                "class of each."
            )
    return dict(sorted(targets.items(), key=lambda entry: entry[0].code))


def classes_named(legend: Legend, text: str, source: str, flag: str) -> list[LandClass]:
    """The classes that a rule lists. Names can hold commas, so the longest match wins."""
    parts = [part for part in re.split(r"(?=[,+])", text) if part.strip(",+ ")]
    named: list[LandClass] = []
    while parts:
        for end in range(len(parts), 0, -1):
            term = "".join(parts[:end]).strip(",+ ")
            if classes := _matches(legend, term):
                break
        else:
            raise InputError(
                f"{flag} names {term!r}, which is not a class of {source}. Its classes: "
                f"{listing(legend.names, 30)}."
            )
        named += classes
        parts = parts[end:]
    return named


def _matches(legend: Legend, term: str) -> list[LandClass]:
    """The classes with this name or code. A * stands for any text."""
    if named := [item for item in legend if name_key(item.name) == name_key(term)]:
        return named
    if re.fullmatch(r"-?\d+", term):
        return [item for item in legend if item.code == int(term)]
    pattern = re.compile(".*".join(map(re.escape, term.split("*"))), re.IGNORECASE)
    return [
        item
        for item in legend
        if pattern.fullmatch(item.name) or pattern.fullmatch(unnumbered(item.name, item.code))
    ]


def _new_class(target: str, members: list[LandClass], others: list[LandClass]) -> LandClass:
    """Make a merged class, with its members' lowest code and a colour that suits it."""
    first, codes = members[0], {item.code for item in others}
    is_one_named = len(members) == 1 and not first.is_unnamed
    if (code := whole_number(target)) is not None:
        name = first.name if is_one_named else str(code)
        return LandClass(usable_code(code, "--merge"), name, first.colour)
    if namesakes := [item for item in members if name_key(item.name) == name_key(target)]:
        first, colours = namesakes[0], []
    else:
        colours = role_colours(target) or ([] if is_one_named else usual_colours(target))
    taken = {item.colour for item in others}
    colour = next((colour for colour in colours if colour not in taken), first.colour)
    return LandClass(max(codes) + 1 if first.code in codes else first.code, target, colour)
