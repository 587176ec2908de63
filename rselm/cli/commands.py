"""Build a click command from a row of the command table, to call its function and print."""

import logging
from collections.abc import Iterator
from functools import partial
from typing import Any

import click

from rselm.cli.arguments import positional_arguments, with_patterns_expanded
from rselm.cli.progress import shown_progress
from rselm.core.command import Command
from rselm.core.options import flag_of


def as_click_command(command: Command) -> click.Command:
    usage = command.usage or " ".join(command.arguments).upper()
    words = click.Argument(["words"], nargs=-1, required=True, metavar=usage)
    return click.Command(
        command.name,
        callback=partial(_run, command),
        params=[words, *_flags(command)],
        help=command.description,
        short_help=command.summary,
    )


def _flags(command: Command) -> Iterator[click.Option]:
    if command.output:
        yield click.Option(["-o", "--output"], metavar=command.output[0], help=command.output[1])
    for name, field in command.fields.items():
        value, text, default = field.metadata["value"], field.metadata["help"], field.default
        if value and default and default != 1:
            text += f"  [default: {default[0] if isinstance(default, tuple) else default}]"
        if value:
            repeats = field.metadata["repeats"]
            yield click.Option([flag_of(name)], metavar=value, multiple=repeats, help=text)
        else:
            yield click.Option([flag_of(name)], is_flag=True, help=text)
    yield click.Option(["-q", "--quiet"], is_flag=True, help="Show no progress.")
    yield click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON.")


def _run(
    command: Command, words: tuple[str, ...], quiet: bool, as_json: bool, **flags: Any
) -> None:
    arguments = positional_arguments(command, words, bool(flags.get("combine")))
    given = {name: value for name, value in flags.items() if value not in (None, False, ())}
    given = with_patterns_expanded(given)
    command.parse(command.options_among(given))  # A bad option is refused before the slow imports.
    if "scheduler" in given:
        # Dask logs tracebacks when it loses its scheduler, which rselm reports in one line.
        logging.disable(logging.ERROR)
    with shown_progress(quiet) as progress:
        result = command.function(*arguments, progress=progress, **given)

    from rselm.core.results.record import as_text
    from rselm.report import tables

    for warning in result.warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(
        tables.as_json(result, ascii_only=True) if as_json else as_text(result, with_warnings=False)
    )
    failed = getattr(result, "failed", ())
    for job in failed:
        click.echo(f"Error: {job.scene} failed. {job.error}", err=True)
    if failed:
        raise SystemExit(1)
