"""Every option: its default, its help, and the parser that checks its value.

Each module holds the groups of options of one topic, and this one has what declares them. The
command line and job files take their options from here, and a test holds the signatures of the
Python functions to them. Nothing here imports a numerical library, so that ``--help`` is quick.
"""

import dataclasses
from typing import Any

from rselm.core import parsers


def option(
    default: Any, parse: parsers.Parser, value: str, text: str, repeats: bool = False
) -> Any:
    """``value`` is what --help calls the option's value. If it is empty, the option is a switch."""
    return dataclasses.field(
        default=default, metadata={"parse": parse, "value": value, "help": text, "repeats": repeats}
    )


def same_option(group: type, name: str) -> Any:
    """The same option as in another group."""
    own = next(field for field in dataclasses.fields(group) if field.name == name)
    return dataclasses.field(default=own.default, metadata=own.metadata)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
