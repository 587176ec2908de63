"""--help is laid out from the table of commands, and its examples are real command lines."""

import re
import shlex

import builders as b
import pytest
from click.testing import CliRunner

from rselm.base.shell import quoted
from rselm.cli import command_line
from rselm.cli.arguments import positional_arguments
from rselm.commands import COMMANDS
from rselm.options import flag_of

each_command = pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)


def sections(*words):
    """The terms that --help lists under each heading."""
    text = CliRunner().invoke(command_line, [*words, "--help"]).output
    found = re.findall(r"^(\w.*):\n((?:  .*\n)+)", text, re.MULTILINE)
    term = re.compile(r"^  (?:-\w, )?(\S+)", re.MULTILINE)
    return {heading: term.findall(body) for heading, body in found}


def test_each_command_is_listed_once_and_classify_first():
    listed = sections()
    assert listed.pop("Options") == ["--version", "--help"]
    assert next(iter(listed.items())) == (
        "Make a map",
        ["classify", "label", "train", "predict", "regress", "cluster"],
    )
    assert sorted(name for own in listed.values() for name in own) == sorted([*COMMANDS, "qgis"])


@each_command
def test_examples_come_first_then_the_common_options_and_each_option_once(command):
    examples, common, *topics = sections(command.name).values()
    assert examples == ["rselm"] * len(command.examples) != []
    assert common == ["--output"] * bool(command.output) + [*map(flag_of, command.common)]
    rare = [flag_of(name) for name in command.flags if name not in command.common]
    listed = [flag for flags in topics for flag in flags]
    assert sorted(listed) == sorted([*rare, "--quiet", "--json", "-h", "--help"])


@each_command
def test_the_examples_parse_and_are_spelt_alike_in_every_shell(command):
    for example in command.examples:
        program, name, *words = shlex.split(example)
        assert (program, name) == ("rselm", command.name)
        for windows in (False, True):
            assert " ".join(quoted(word, windows) for word in [program, name, *words]) == example
        given = command_line.commands[name].make_context(name, words).params
        options = {key: given[key] for key in command.flags if given[key]}
        arguments = positional_arguments(command, given["words"], "combine" in options)
        checked = command.options(*arguments, **options)
        if command.is_job:  # This refuses an output with the wrong ending.
            written = command.destination(checked.replaced(output=given["output"])).main
            assert given["output"] in (None, written.name)


@each_command
def test_the_short_help_has_the_examples_and_common_options_in_35_lines(command):
    text = CliRunner().invoke(command_line, [command.name, "-h"], terminal_width=78).output
    assert len(text.splitlines()) <= 35
    assert all(example in text for example in command.examples)
    flags = re.findall(r"^  (?:-\w, )?(--\S+)", text.partition("Common")[2], re.MULTILINE)
    assert flags == ["--output"] * bool(command.output) + [*map(flag_of, command.common)]


def test_the_papers_methods_and_their_flags_have_one_heading():
    flags = ["--method", "--penalty", "--affinity", "--unlabelled", "--activation", "--split"]
    assert sections("classify")["The papers' methods"] == flags


def test_a_flag_in_place_of_a_value_is_named(scene, labels):
    done = b.run("classify", scene, labels, "--save-model", "-o", "map.tif")
    assert done.returncode == 2
    assert done.stderr == "Error: --save-model needs a value, but -o follows it.\n"
