"""The result of ``change``."""

from dataclasses import dataclass
from typing import Any

from rselm.results.area_unit import AreaUnit
from rselm.results.arrays import class_array
from rselm.results.formats import difference, percent
from rselm.results.parts import Area, SceneSummary, Transition
from rselm.results.record import Part, Record, Table, file_of

LISTED = 10


@dataclass(frozen=True)
class ClassChange:
    """A class's size in each map, and what it gained and lost in the change that was counted."""

    code: int
    name: str
    colour: str
    before: Area
    after: Area
    gain: Area
    loss: Area

    def uncounted(self, unit: AreaUnit) -> str:
        """The part of the difference between the maps that is no gain or loss, as text."""
        after, before, gain, loss = map(unit.value, (self.after, self.before, self.gain, self.loss))
        return difference(after + loss, before + gain)


@dataclass(frozen=True, repr=False)
class Change(Record):
    """What changed between two maps. ``transitions`` also lists the classes that stayed."""

    command: str
    version: str
    before: str
    after: str
    scene: SceneSummary  # The grid of the map of change.
    classes: list[ClassChange]
    transitions: list[Transition]
    compared: Area  # The sum of the transitions.
    changed: Area
    doubtful: Area  # Change that --min-confidence left out of all other figures.
    too_small: Area  # Change that counts as unchanged because of --min-area.
    settings: dict[str, Any]
    command_line: str
    outputs: dict[str, str]
    notes: list[str]
    warnings: list[str]

    @property
    def leaves_change_out(self) -> bool:
        """Whether gains and losses fall short of the difference between the maps' areas."""
        return any(
            item.after.pixels - item.before.pixels != item.gain.pixels - item.loss.pixels
            for item in self.classes
        )

    def to_xarray(self) -> Any:
        """The codes of the transitions, as from `Result.to_xarray`."""
        return class_array(file_of(self, "map"))

    def _summary(self) -> list[Part]:
        unit = AreaUnit.of([self.compared])

        def row(item: ClassChange) -> list[str]:
            sizes = map(unit.number, (item.before, item.after, item.gain, item.loss))
            rest = [item.uncounted(unit)] * self.leaves_change_out
            return [item.name, *sizes, unit.net(item.gain, item.loss), *rest]

        header = [f"{word}, {unit.name}" for word in ("Before", "After", "Gain", "Loss", "Net")]
        header += [f"Not counted, {unit.name}"] * self.leaves_change_out
        share = unit.value(self.changed) / (unit.value(self.compared) or 1)
        return [
            f"Changed: {unit.text(self.changed)} of {unit.text(self.compared)} ({percent(share)}).",
            Table(["Class", *header], map(row, self.classes)),
            *largest_transitions(self.transitions, unit),
        ]


def largest_transitions(transitions: list[Transition], unit: AreaUnit) -> list[Part]:
    moves = sorted((t for t in transitions if t.before != t.after), key=unit.value, reverse=True)
    rows = [[item.before, item.after, unit.number(item)] for item in moves[:LISTED]]
    parts: list[Part] = [Table(["From", "To", f"Area, {unit.name}"], rows, (0, 1))] if rows else []
    if len(moves) > LISTED:
        parts.append(f"These are the {LISTED} largest of {len(moves):,}. --json gives them all.")
    return parts
