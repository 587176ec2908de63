"""The commands and their inputs, as rselm's own table describes them.

``rselm qgis install`` writes that description into the plugin's folder, since the plugin cannot
import rselm.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

TABLE = "commands.json"
# Some inputs can be given in several ways. The name of each further parameter has such an ending.
_ENDINGS = {
    "scene": ("S", "_PATH"),
    "features": ("_RASTER",),
    "drawable": ("_PATH",),
    "masks": ("_BAND",),
}


@dataclass(frozen=True)
class Input:
    """An argument or option of the command. In QGIS its name is in upper case."""

    name: str
    kind: str  # A key of ``parameters.BUILDERS``.
    labels: tuple[str, ...]  # One for each of its ``keys``.
    is_argument: bool = False
    is_needed: bool = False
    default: Any = None
    advanced: bool = False
    choices: tuple[str, ...] = ()
    limits: tuple[float, ...] = ()  # The minimum, and then the maximum if there is one.
    parent: str = ""  # For a field, the name of its layer's input.
    layer_option: str = ""  # The flag that chooses a layer, if this file has several.

    @property
    def key(self) -> str:
        return self.name.upper()

    @property
    def keys(self) -> tuple[str, ...]:
        """The names of its parameters, of which one at most can be filled in."""
        return tuple(self.key + ending for ending in ("", *_ENDINGS.get(self.kind, ())))

    @property
    def label(self) -> str:
        return self.labels[0]

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


@dataclass(frozen=True)
class Command:
    name: str
    title: str
    group: str
    group_id: str
    help: tuple[str, ...]  # Paragraphs of HTML.
    inputs: tuple[Input, ...]  # In the order of the dialog.
    output: str  # The label of the main output.
    writes: tuple[str, ...]  # The keys that its result's ``outputs`` always have, main first.
    metrics: tuple[str, ...]

    @property
    def main(self) -> str:
        """The key of the main output. It is empty if the command writes no file."""
        return self.writes[0] if self.writes else ""

    def input(self, name: str) -> Input | None:
        return next((item for item in self.inputs if item.name == name), None)


def read_commands(table: str) -> dict[str, Command]:
    def record(fields: dict[str, Any]) -> Command | Input:
        fields = {
            key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()
        }
        return Command(**fields) if "inputs" in fields else Input(**fields)

    return {command.name: command for command in json.loads(table, object_hook=record)}
