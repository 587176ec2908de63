"""What rselm knows about a command without importing it, and a command's checked options."""

import dataclasses
import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import wraps
from importlib import import_module
from typing import Any, TypeVar, cast

from rselm.core.options import FILE_KINDS, Topic, flag_of
from rselm.core.options.running import ClusterOptions, ThreadOptions, WriteOptions
from rselm.core.options.scenes import AreaOptions
from rselm.errors import OptionError

Group = TypeVar("Group")
Function = TypeVar("Function", bound=Callable[..., Any])

# rselm 1.0.0 did not have these options.
LATER_OPTIONS = {
    *(field.name for field in dataclasses.fields(AreaOptions)),
    *("best", "compare", "priors", "adapt"),
    *("legend", "title", "rgb", "review", "save_samples", "merge", "interval"),
}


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


@dataclass(frozen=True)
class Command:
    """A row of the command table. The command line, job files and QGIS are all built from it."""

    name: str
    arguments: tuple[str, ...]  # The function's arguments before ``output``.
    groups: tuple[type, ...]  # Its options, as classes from ``core/options``.
    summary: str  # One line for ``rselm --help``.
    description: str  # The text of its own --help.
    output: tuple[str, str] | None  # The name and the help of the value of -o.
    usage: str = ""  # The arguments as --help shows them, if that is not just their names.
    is_job: bool = True  # Whether a job file can run it.
    section: Section = Section.USE
    common: tuple[str, ...] = ()  # The options that come first. In QGIS, the others are advanced.
    examples: tuple[str, ...] = ()  # Each must run in bash, cmd.exe and PowerShell alike.
    dialog: Dialog | None = None  # Without one, QGIS does not offer the command.

    @property
    def function(self) -> Callable[..., Any]:
        return getattr(self._module, self.name)

    @property
    def fields(self) -> dict[str, dataclasses.Field[Any]]:
        return {field.name: field for group in self.groups for field in dataclasses.fields(group)}

    def rare_options(self, topic: Topic) -> list[str]:
        """The names of this topic's options, less the common ones."""
        return [
            name
            for name, field in self.fields.items()
            if field.metadata["topic"] is topic and name not in self.common
        ]

    def input_of(self, option: str) -> str:
        """The argument or option that holds the field or the layer which ``option`` names."""
        return self.fields[option].metadata["of"] or self.arguments[-1]

    def layer_option(self, name: str) -> str | None:
        """The option that chooses among the layers of this argument's or option's file."""
        layers = (key for key, field in self.fields.items() if field.metadata["kind"] == "layer")
        return next((option for option in layers if self.input_of(option) == name), None)

    def destination(self, output: Any, arguments: Mapping[str, Any], options: "Options") -> Any:
        """The files that the command would write. A batch checks them before it runs any job."""
        return self._module.destination_of(output, arguments, options)

    def parse(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Check and convert the options that were given. A value of None counts as not given."""
        fields, values = self.fields, {}
        for name, value in given.items():
            if name not in fields:
                close = difflib.get_close_matches(name, fields, 1)
                hint = f"Did you mean {close[0]!r}?" if close else f"See rselm {self.name} --help."
                raise OptionError(f"{self.name} has no option {name!r}. {hint}")
            try:
                if value is not None:
                    values[name] = fields[name].metadata["parse"](value)
            except (ValueError, TypeError) as error:
                raise OptionError(f"{flag_of(name)} must be {error}, not {value!r}.") from None
        return values

    def options_among(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Pick out the options from a function's parameters, which it passes as ``locals()``."""
        return {name: parameters[name] for name in self.fields if name in parameters}

    def public(self, function: Function) -> Function:
        """Decorate the function, so that an unknown keyword is an OptionError with a hint.

        A function can have keywords that are not in the table, for objects that only Python can
        pass, such as ``progress``.
        """
        known = inspect.signature(function).parameters

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            self.parse({name: value for name, value in keywords.items() if name not in known})
            return function(*arguments, **keywords)

        return cast(Function, checked)

    @property
    def _module(self) -> Any:
        return import_module(f"rselm.commands.{self.name}")


class Options:
    """The checked options of one run. ``options[SceneOptions]`` is one group of them."""

    def __init__(self, command: Command, given: Mapping[str, Any]) -> None:
        self.command = command
        values = command.parse(given)
        self._groups = {
            group: group(
                **{f.name: values[f.name] for f in dataclasses.fields(group) if f.name in values}
            )
            for group in command.groups
        }

    def __getitem__(self, group: type[Group]) -> Group:
        return self._groups[group]

    def input_files(self) -> list[str]:
        """The paths, patterns and URLs that options such as --mask and --legend name."""
        fields = self.command.fields
        given = (
            value if isinstance(value, tuple) else [value]
            for group in self._groups.values()
            for name, value in vars(group).items()
            if fields[name].metadata["kind"] in FILE_KINDS
        )
        return [item for items in given for item in items if isinstance(item, str)]

    def affecting_results(self) -> dict[str, Any]:
        """The value of every option that can change a result.

        Options that rselm 1.0.0 did not have are left out unless given. So a job that it finished
        still counts as unchanged.
        """
        return {
            name: value
            for kind, group in self._groups.items()
            if kind not in (ThreadOptions, WriteOptions, ClusterOptions)
            for name, value in vars(group).items()
            if name not in LATER_OPTIONS or value is not getattr(kind, name)
        }
