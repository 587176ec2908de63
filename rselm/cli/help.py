"""Lay out --help: commands by section, and a command's examples and then its options by topic."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from rselm.commands import COMMANDS
from rselm.core.command import Section

Rows = Mapping[str, Sequence[tuple[str, str]]]  # Terms with their help, under each heading.


class CommandWithTopics(click.Command):
    """``topics`` has the options under each heading. The last heading also gets --help."""

    def __init__(
        self,
        name: str,
        argument: click.Argument,
        topics: Mapping[str, Sequence[click.Option]],
        examples: Sequence[str],
        **settings: Any,
    ) -> None:
        options = [option for own in topics.values() for option in own]
        super().__init__(name, params=[argument, *options], **settings)
        self._topics, self._examples = topics, examples

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples" if len(self._examples) > 1 else "Example"):
            for example in self._examples:  # An example is never wrapped, so that it can be copied.
                formatter.write(f"  {example}\n")
        topics = {heading: list(options) for heading, options in self._topics.items()}
        topics[list(topics)[-1]] += filter(None, [self.get_help_option(ctx)])
        rows = {
            heading: [row for option in options if (row := option.get_help_record(ctx))]
            for heading, options in topics.items()
        }
        _write_sections(formatter, rows)


class GroupWithSections(click.Group):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows: dict[str, list[tuple[str, str]]] = {section.value: [] for section in Section}
        for name, command in self.commands.items():
            section = COMMANDS[name].section if name in COMMANDS else Section.AUTOMATE
            rows[section.value].append((name, command.short_help or ""))
        _write_sections(formatter, rows)
        click.Command.format_options(self, ctx, formatter)


def _write_sections(formatter: click.HelpFormatter, rows: Rows) -> None:
    """The help starts in the same column under every heading."""
    width = max(len(term) for own in rows.values() for term, _ in own)
    for heading, own in rows.items():
        if own:
            with formatter.section(heading):
                formatter.write_dl([(term.ljust(width), text) for term, text in own])
