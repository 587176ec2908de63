"""Every option is declared once, as an attribute of a group in this package.

A command's options are a class that inherits from its groups (see ``commands.py``). The flags and
their help, the Python keywords and their docstring, job files, QGIS's dialogs and the table in
docs/reference.md are all derived from these classes. Nothing here imports a numerical library, so
that ``--help`` is quick.
"""

import copy
import difflib
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, dataclass_transform

from rselm.errors import OptionError
from rselm.options import parsers

Given = TypeVar("Given")
Checked = TypeVar("Checked")


class Topic(Enum):
    """The headings of --help, in their order. QGIS lists its advanced options in this order too."""

    LABELS = "Reading the labels or plots"
    ZONES = "Zones"
    AREA = "Study area"
    BANDS = "Bands and clouds"
    TRAINING = "Training"
    VALIDATION = "Validation"
    SAMPLE = "Sampling"
    MAPPING = "Mapping"
    CLASSES = "Classes"
    OUTPUTS = "Outputs"
    PAPERS = "The papers' methods"
    RUNNING = "Running"
    PYTHON = "Only in Python"


class Parsed(Generic[Given, Checked]):
    """The type of an option that is given as one type, and that its parser turns into another.

    Type checkers take a keyword's type from ``__set__``, and the attribute's from ``__get__``.
    """

    if TYPE_CHECKING:

        def __get__(self, options: object, group: object) -> Checked: ...

        def __set__(self, options: object, value: Given) -> None: ...


@dataclass
class Option:
    parse: parsers.Parser
    help: str
    # Its labels in QGIS. It has two if it can be given in two ways, and none if QGIS does not ask.
    labels: tuple[str, ...]
    default: Any = None
    # By default it is the group's. Only Python can give an option of the topic PYTHON.
    topic: Topic | None = None
    more: str = ""  # What the docstring and the reference add to the help.
    page: str = ""  # Where the manual explains it.
    widget: str = ""  # How QGIS asks for it, if that does not follow from the parser.
    of: str = ""  # The option that holds this field or layer, if the last argument does not.

    @property
    def kind(self) -> str:
        return self.widget or self.parse.kind

    @property
    def is_input_file(self) -> bool:
        return self.kind in ("features", "polygons", "rasters", "masks", "file")

    @property
    def is_file(self) -> bool:
        return self.is_input_file or self.kind == "saved"

    @property
    def shown_default(self) -> str:
        """The default as it is typed, or nothing if it only means that the option is off."""
        default = self.default[0] if isinstance(self.default, tuple) else self.default
        return "" if default in (None, False, 1) else str(default)


def option(parse: parsers.Parser, help: str, *labels: str, **details: Any) -> Any:
    """Declare an option. `Option` explains the parameters."""
    return Option(parse, help, labels, **details)


def switch(help: str, *labels: str, **details: Any) -> Any:
    """Declare an option that is off until it is given."""
    return Option(parsers.switch, help, labels, default=False, **details)


@dataclass_transform(kw_only_default=True)
class Options:
    """Some options with their checked values. A value of None counts as not given.

    Type checkers see each subclass as a dataclass. It is not a real one, because Python would then
    compile methods for every group at every start.
    """

    declared: ClassVar[dict[str, Option]] = {}
    arguments: ClassVar[tuple[str, ...]] = ()  # The positional ones, which only commands have.

    def __init_subclass__(cls, topic: Topic | None = None, kw_only: bool = True) -> None:
        inherited = (item for base in cls.__bases__ for item in vars(base)["declared"].items())
        new = {name: value for name, value in vars(cls).items() if isinstance(value, Option)}
        cls.declared = dict(inherited) | new
        for name, declaration in new.items():
            setattr(cls, name, declaration.default)
            declaration.topic = declaration.topic or topic
        if not kw_only:
            cls.arguments = tuple(name for name in cls.__annotations__ if name not in new)

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        vars(self).update(zip(self.arguments, arguments, strict=False))
        for name, value in keywords.items():
            if name in self.arguments:
                vars(self)[name] = value
            elif (checked := self._parse(name, value)) is not None:
                vars(self)[name] = checked
        self.check()

    def check(self) -> None:
        """Refuse options that contradict each other. An override must call this one too."""

    def replaced(self, **changes: Any) -> Self:
        """A copy with other values, which are not checked."""
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    def given(self) -> dict[str, Any]:
        """The options that the caller gave, even if with their default values."""
        return {name: value for name, value in vars(self).items() if name in self.declared}

    def is_changed(self, name: str) -> bool:
        # An array cannot be compared with ==, but its option's default is always None.
        value, default = getattr(self, name), self.declared[name].default
        return value is not None and (default is None or value != default)

    def refuse(self, names: Collection[str], reason: str) -> None:
        """Raise an error if one of these options is not at its default."""
        if changed := sorted(filter(self.is_changed, names)):
            raise OptionError(f"{flag_of(changed[0])} {reason}.")

    def settings(self) -> dict[str, Any]:
        """The value of every option that can change a result."""
        return {
            name: getattr(self, name)
            for name, declaration in self.declared.items()
            if declaration.topic not in (Topic.RUNNING, Topic.PYTHON)
        }

    def input_files(self) -> list[str]:
        """The paths, patterns and URLs that options such as --mask and --legend name."""
        values = (getattr(self, name) for name, one in self.declared.items() if one.is_input_file)
        lists = (value if isinstance(value, tuple) else [value] for value in values)
        return [item for items in lists for item in items if isinstance(item, str)]

    @classmethod
    def _parse(cls, name: str, value: Any) -> Any:
        if name not in cls.declared:
            command, close = cls.__name__.lower(), difflib.get_close_matches(name, cls.declared, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"See rselm {command} --help."
            raise OptionError(f"{command} has no option {name!r}. {hint}")
        try:
            return None if value is None else cls.declared[name].parse(value)
        except (ValueError, TypeError) as error:
            is_plain = isinstance(value, str | int | float | list | tuple | dict)
            shown = repr(value) if is_plain else f"a {type(value).__name__}"
            raise OptionError(f"{flag_of(name)} must be {error}, not {shown}.") from None


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
