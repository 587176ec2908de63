"""Lay out the help: commands by section, and a command's examples and options by topic."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from rselm.commands import COMMANDS
from rselm.options.command_row import Section

Rows = Mapping[str, Sequence[tuple[str, str]]]  # Terms with their help, under each heading.
_ASKED = "rselm.help_flag"


class CommandWithTopics(click.Command):
    """A command whose options are listed by topic. -h shows the first topic, and --help all."""

    def __init__(
        self,
        name: str,
        argument: click.Argument,
        topics: Mapping[str, Sequence[click.Option]],
        examples: Sequence[str],
        **settings: Any,
    ) -> None:
        self._topics = {heading: list(options) for heading, options in topics.items()}
        self._topics[list(topics)[-1]] += [
            _help_option("-h", "Show only the common options."),
            _help_option("--help", "Show this page."),
        ]
        self._examples = examples
        options = [option for group in self._topics.values() for option in group]
        super().__init__(name, params=[argument, *options], add_help_option=False, **settings)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples" if len(self._examples) > 1 else "Example"):
            for example in self._examples:  # An example is never wrapped, so that it can be copied.
                formatter.write(f"  {example}\n")
        is_short = ctx.meta.get(_ASKED) == "-h"
        rows = {
            heading: [row for option in options if (row := option.get_help_record(ctx))]
            for heading, options in list(self._topics.items())[: 1 if is_short else None]
        }
        _write_sections(formatter, rows)
        if is_short:
            formatter.write(f"\nFor all options, run: rselm {self.name} --help\n")


def _help_option(flag: str, text: str) -> click.Option:
    def show(ctx: click.Context, _: click.Parameter, is_given: bool) -> None:
        if is_given and not ctx.resilient_parsing:
            ctx.meta[_ASKED] = flag
            click.echo(ctx.get_help())
            ctx.exit()

    return click.Option(
        [flag], is_flag=True, is_eager=True, expose_value=False, callback=show, help=text
    )


class GroupWithSections(click.Group):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows: dict[str, list[tuple[str, str]]] = {section.value: [] for section in Section}
        for name, command in self.commands.items():
            section = COMMANDS[name].section if name in COMMANDS else Section.AUTOMATE
            rows[section.value].append((name, command.short_help or ""))
        _write_sections(formatter, rows)
        click.Command.format_options(self, ctx, formatter)


def _write_sections(formatter: click.HelpFormatter, rows: Rows) -> None:
    """Write the terms under their headings, with all their help starting in one column."""
    width = max(len(term) for terms in rows.values() for term, _ in terms)
    for heading, terms in rows.items():
        if terms:
            with formatter.section(heading):
                formatter.write_dl([(term.ljust(width), text) for term, text in terms])
