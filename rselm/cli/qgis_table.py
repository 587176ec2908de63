"""Describe the table of commands for the QGIS plugin, which cannot import it.

The keys are the fields of ``Command`` and ``Input`` in ``qgis_plugin/commands.py``.
"""

import json
from typing import Any

from rselm.commands import COMMANDS
from rselm.options import Topic, flag_of
from rselm.options.arguments import argument_of
from rselm.options.command_row import Command, Dialog
from rselm.options.methods import BEST

_LARGEST_NUMBER = 2**31 - 1  # QGIS's box for whole numbers overflows above this.


def table_as_json() -> str:
    rows = [_command(row, row.dialog) for row in COMMANDS.values() if row.dialog]
    return json.dumps(rows, indent=1)


def _command(command: Command, dialog: Dialog) -> dict[str, Any]:
    rare = (name for topic in Topic for name in command.rare_options(topic))
    names = [*command.arguments]
    names += [name for name in (*command.common, *rare) if command.flags[name].labels]
    if "combine" in names:  # It belongs beside the list of scenes.
        names.remove("combine")
        names.insert(names.index("scene") + 1, "combine")
    about = (argument_of(command.name, name).about for name in command.arguments)
    return {
        "name": command.name,
        "title": dialog.title,
        "group": command.section.value,
        "group_id": command.section.name.lower(),
        "help": [command.summary, *filter(None, about), *dialog.advice],
        "inputs": [
            (_argument if name in command.arguments else _option)(command, name)
            | {"name": name, "layer_option": _layer_option(command, name)}
            for name in names
        ],
        "output": dialog.output,
        "writes": dialog.writes,
        "metrics": dialog.metrics,
    }


def _argument(command: Command, name: str) -> dict[str, Any]:
    argument = argument_of(command.name, name)
    return {
        "kind": argument.kind,
        "labels": argument.labels,
        "is_argument": True,
        "is_needed": not argument.is_optional,
    }


def _option(command: Command, name: str) -> dict[str, Any]:
    option = command.flags[name]
    return {
        "kind": option.kind,
        "labels": option.labels,
        "default": option.default,
        "advanced": name not in command.common,
        # A model of --best has no other method to choose from. Listing it would also take the
        # position of the next new method, and saved batches store positions.
        "choices": [choice for choice in option.parse.choices if choice != BEST],
        "limits": [limit for limit in option.parse.limits if limit <= _LARGEST_NUMBER],
        "parent": command.input_of(name) if option.kind in ("field", "fields") else "",
    }


def _layer_option(command: Command, name: str) -> str:
    """The flag that chooses among the layers of this input's file, if there is one."""
    return flag_of(option) if (option := command.layer_option(name)) else ""
