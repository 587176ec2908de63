"""Turn a command's function into the public Python function, with a keyword for each option."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar, get_args, get_origin, get_type_hints

from rselm.commands import COMMANDS
from rselm.errors import RselmError
from rselm.gis.raster_copies import RasterCopies
from rselm.options import Parsed
from rselm.options.arguments import argument_of
from rselm.options.command_row import Command
from rselm.options.running import RunOptions
from rselm.running.run import Run, running

Keywords = ParamSpec("Keywords")
Given = TypeVar("Given", bound=RunOptions)
Outcome = TypeVar("Outcome")

# A flag, and the next word, which may be its value. Advice on another command keeps its flags.
_FLAG = re.compile(
    r"""(?P<advice>rselm [a-z]+ --(?!help)\S+)"""
    r"""|(?<![^\s(])(?P<flag>--[a-z-]+|-o)(?![\w/\\]|\.\w)(?: (?P<value>"[^"]*"|\S*[^\s.,:;)]))?"""
)
_HELP = re.compile(r"(rselm \w+ )?--help")
_RAISES = """Raises
------
InputError, OptionError, OutputError
    If an input, an option or an output cannot be used. Nothing is written then.

"""


def public(
    kind: Callable[Keywords, Given],
) -> Callable[[Callable[[Run, Given], Outcome]], Callable[Keywords, Outcome]]:
    """Decorate the function that carries out the command whose options are of this class.

    Type checkers and editors give the new function the parameters of that class.
    """

    def decorate(carry_out: Callable[[Run, Given], Outcome]) -> Callable[Keywords, Outcome]:
        command = COMMANDS[carry_out.__name__]
        signature = _signature(command, get_type_hints(carry_out)["return"])

        def execute(options: Any) -> Outcome:
            with running(options.threads, options.progress) as run:
                return carry_out(run, options)

        def function(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Outcome:
            # A missing argument is Python's usual TypeError. An unknown keyword gets a hint.
            known = {name: keywords.pop(name) for name in keywords.keys() & signature.parameters}
            given = signature.bind(*arguments, **known).arguments | keywords
            try:
                with RasterCopies() as copies:
                    outcome = execute(command.options(**_with_paths(command, given, copies)))
                    if server := vars(outcome).get("_server"):  # A notebook's page runs on.
                        kept = copies.pop_all()
                        server.ended.add_done_callback(lambda _: kept.close())
                    return outcome
            except RselmError as error:
                error.args = tuple(with_keywords(text, command) for text in error.args)
                raise

        function.__name__ = function.__qualname__ = command.name
        function.__module__ = carry_out.__module__
        function.__doc__ = _docstring(command, inspect.getdoc(carry_out) or "")
        function.__annotations__ = {
            name: parameter.annotation for name, parameter in signature.parameters.items()
        } | {"return": signature.return_annotation}
        vars(function).update(__signature__=signature, execute=execute)
        return function

    return decorate


def _with_paths(command: Command, given: dict[str, Any], copies: RasterCopies) -> dict[str, Any]:
    """The arguments and options, with a file in place of each array that is not the scene."""
    files = {
        name: option.parse.repeats for name, option in command.flags.items() if option.is_input_file
    }
    files |= dict.fromkeys({*command.arguments} - {"scene", "model", "source"}, False)
    files |= {"maps": True} if "maps" in files else {}  # An array can hold a map for each time.
    return given | {
        name: copies.paths(given[name], name, files[name]) for name in files.keys() & given
    }


def with_keywords(text: str, command: Command) -> str:
    """The text with Python's keywords in place of flags, such as `combine="dates"`."""

    def keyword(match: re.Match[str]) -> str:
        name, value = (match["flag"] or "")[2:].replace("-", "_") or "output", match["value"] or ""
        declarations = (row.options.declared.get(name) for row in (command, *COMMANDS.values()))
        option = next(filter(None, declarations), None)
        if match["advice"] or not (option or name == "output"):
            return match[0]
        if option and option.kind == "switch" and value != "must":
            return f"`{name}=True` {value}".strip()
        if option and value == option.parse.value:  # It is a placeholder, such as FILE.
            return f"`{name}`"
        if value.startswith('"') or re.fullmatch(r"-?\d+(\.\d+)?", value):
            return f"`{name}={value}`"
        # A word is the flag's value only if it cannot be the next word of the sentence.
        before, after = text[: match.start()], text[match.end() :]
        is_advice = re.search(r"\b(add|with|:) $", before, re.I) and after[:1] in ("", ".")
        is_known = value == "none" or (option and value in option.parse.choices)
        is_example = before.endswith(("as in ", "such as ")) or (is_advice and value != "instead")
        if value and (is_known or is_example):
            return f'`{name}="{value}"`'
        return f"`{name}` {value}".strip()

    reworded = _FLAG.sub(keyword, text).replace("repeat `", "pass a list to `")
    return _HELP.sub(f"help(rselm.{command.name})", reworded)


def _signature(command: Command, returned: Any) -> inspect.Signature:
    options, parameter = command.options, inspect.Parameter

    def declared_type(name: str) -> Any:
        # The first group that declares the name counts, as it does for the option itself.
        groups = map(inspect.get_annotations, options.__mro__)
        hint = next(annotations[name] for annotations in groups if name in annotations)
        return get_args(hint)[0] if get_origin(hint) is Parsed else hint

    parameters = [
        parameter(
            name,
            parameter.KEYWORD_ONLY if name in options.declared else parameter.POSITIONAL_OR_KEYWORD,
            default=getattr(options, name, parameter.empty),
            annotation=declared_type(name),
        )
        for name in (*options.arguments, *options.declared)
    ]
    return inspect.Signature(parameters, return_annotation=returned)


def _docstring(command: Command, written: str) -> str:
    """The written docstring, with the parameters before "Returns" and the errors after it."""

    def entries() -> Iterator[tuple[str, str]]:
        yield from ((name, argument_of(command.name, name).doc) for name in command.arguments)
        if output := command.output:
            default = f"It can be a folder. By default it is ``{output.default}``."
            yield "output", f"{output.help} {default}"
        for name, option in command.options.declared.items():
            yield name, f"{option.help} {option.more} {'It can be a list.' * option.parse.repeats}"

    lines = ["Parameters", "----------"]
    for name, text in entries():
        sentences = with_keywords(" ".join(text.split()), command)
        lines += [name, textwrap.indent(textwrap.fill(sentences, 88), "    ")]
    parameters = "\n".join(lines) + "\n\n"
    return written.replace("Returns\n-", f"{parameters}Returns\n-").replace(
        "Examples\n-", f"{_RAISES}Examples\n-"
    )
