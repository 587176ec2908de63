"""What rselm knows about a command without importing it."""

from dataclasses import dataclass
from enum import Enum
from importlib import import_module
from typing import Any, NamedTuple

from rselm.options import Option, Topic
from rselm.options.running import RunOptions


class Section(Enum):
    """The headings of ``rselm --help``, in their order, and the groups of QGIS's toolbox."""

    MAKE = "Make a map"
    PREPARE = "Prepare the inputs"
    CHECK = "Check a map"
    USE = "Work with maps"
    AUTOMATE = "Batches and QGIS"


@dataclass(frozen=True)
class Dialog:
    """What QGIS needs to know of a command, besides its arguments and options."""

    title: str
    output: str = ""  # The label of the main output.
    writes: tuple[str, ...] = ()  # The keys that its ``outputs`` always have, the main one first.
    metrics: tuple[str, ...] = ()  # The figures of its first method that a QGIS model can use.
    advice: tuple[str, ...] = ()  # Paragraphs of HTML for the dialog's help.


class Output(NamedTuple):
    """The value of -o."""

    value: str  # What --help calls it.
    help: str
    default: str


@dataclass(frozen=True)
class Command:
    """A row of the command table. The command line, job files and QGIS are all built from it."""

    options: type[RunOptions]  # A class in ``options/commands.py``, which also names the command.
    summary: str  # One line for ``rselm --help``.
    description: str  # The text of the command's --help.
    output: Output | None
    usage: str = ""  # The arguments as --help shows them, if that is not just their names.
    is_job: bool = True  # Whether a job file can run it.
    serves: bool = False  # Whether it serves a page, and so runs until it is stopped.
    section: Section = Section.USE
    common: tuple[str, ...] = ()  # The options that -h shows. In QGIS, the others are advanced.
    examples: tuple[str, ...] = ()  # Each must run in bash, cmd.exe and PowerShell alike.
    # Another command's options, whose flags it accepts and ignores, so that one word swaps the two.
    previews: type[RunOptions] | None = None
    dialog: Dialog | None = None  # Without one, QGIS does not offer the command.

    @property
    def name(self) -> str:
        return self.options.__name__.lower()

    @property
    def arguments(self) -> tuple[str, ...]:
        """The names of its positional inputs."""
        return tuple(name for name in self.options.arguments if name != "output")

    @property
    def flags(self) -> dict[str, Option]:
        """The options that the command line and job files can give, by their keywords."""
        declared = self.options.declared.items()
        return {name: option for name, option in declared if option.topic is not Topic.PYTHON}

    def rare_options(self, topic: Topic) -> list[str]:
        """The names of this topic's options, less the common ones."""
        names = (name for name, option in self.flags.items() if option.topic is topic)
        return [name for name in names if name not in self.common]

    def input_of(self, option: str) -> str:
        """The argument or option that holds the field or the layer which ``option`` names."""
        return self.flags[option].of or self.arguments[-1]

    def layer_option(self, name: str) -> str | None:
        """The option that chooses among the layers of this argument's or option's file."""
        layers = (key for key, option in self.flags.items() if option.kind == "layer")
        return next((option for option in layers if self.input_of(option) == name), None)

    def execute(self, options: RunOptions) -> Any:
        """Run the command. Unlike those of the public function, its errors name flags."""
        # The decorator in commands/public.py gives every command's function this attribute.
        return getattr(self._module, self.name).execute(options)

    def destination(self, options: RunOptions) -> Any:
        """The files that the command would write. A batch checks them before it runs any job."""
        return self._module.destination_of(options)

    @property
    def _module(self) -> Any:
        return import_module(f"rselm.commands.{self.name}")
