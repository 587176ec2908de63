"""Every option: its default, its help, its label in QGIS, and the parser that checks its value.

Each module holds related groups of options, and this one has what declares them. The command line,
job files and the QGIS plugin take their options from here, and a test holds the signatures of the
Python functions to them. Nothing here imports a numerical library, so that ``--help`` is quick.
"""

import dataclasses
from enum import Enum
from typing import Any, dataclass_transform

from rselm.core import parsers

# The kinds of option whose values are files to read.
FILE_KINDS = ("features", "polygons", "rasters", "masks", "file")


class Topic(Enum):
    """The headings of --help, in their order. QGIS lists its advanced options in this order too."""

    LABELS = "Reading the labels"
    PLOTS = "Reading the plots"
    ZONES = "Zones"
    AREA = "Study area"
    BANDS = "Bands and clouds"
    TRAINING = "Training"
    VALIDATION = "Validation"
    SAMPLE = "Sampling"
    MAPPING = "Mapping"
    CLASSES = "Classes"
    OUTPUTS = "Outputs"
    RUNNING = "Running"


@dataclass_transform(frozen_default=True)
class OptionGroup:
    """Each subclass is a frozen dataclass, whose fields are declared with ``option``.

    Python compiles a dataclass's methods at every start. With so many groups that would slow
    ``--help``, so they share one comparison and do without a ``repr``.
    """

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)


def option(
    default: Any,
    parse: parsers.Parser,
    value: str,
    text: str,
    topic: Topic,
    *labels: str,
    repeats: bool = False,
    kind: str = "",
    of: str = "",
) -> Any:
    """Declare an option as a field of its group.

    ``value`` is what --help calls the option's value. If it is empty, the option is a switch.

    ``labels`` name it in QGIS's dialog. There are two if it can be given in two ways, and none if
    QGIS settles it without asking. ``kind`` says which widget asks for it, if the parser does not.
    A field or a layer is ``of`` another option, or else of the command's last argument.
    """
    takes = parse if isinstance(parse, parsers.Typed) else parsers.Typed(parse, "text")
    metadata = {
        "parse": parse,
        "value": value,
        "help": text,
        "topic": topic,
        "labels": labels,
        "repeats": repeats,
        "kind": kind or (takes.kind if value else "switch"),
        "choices": takes.choices,
        "limits": takes.limits,
        "of": of,
    }
    return dataclasses.field(default=default, metadata=metadata)


def same_option(group: type, name: str, topic: Topic) -> Any:
    """The same option as in another group."""
    own = next(field for field in dataclasses.fields(group) if field.name == name)
    return dataclasses.field(default=own.default, metadata={**own.metadata, "topic": topic})


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
