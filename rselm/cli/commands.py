"""Build a click command from a row of the command table, to call its function and print."""

from dataclasses import Field
from functools import partial
from typing import Any

import click

from rselm.cli.arguments import positional_arguments, with_patterns_expanded
from rselm.cli.help import CommandWithTopics
from rselm.cli.progress import shown_progress
from rselm.core.command import Command
from rselm.core.options import Topic, flag_of


def as_click_command(command: Command) -> click.Command:
    usage = command.usage or " ".join(command.arguments).upper()
    words = click.Argument(["words"], nargs=-1, required=True, metavar=usage)
    return CommandWithTopics(
        command.name,
        words,
        _flags_by_topic(command),
        command.examples,
        callback=partial(_run, command),
        help=command.description,
        short_help=command.summary,
    )


def _flags_by_topic(command: Command) -> dict[str, list[click.Option]]:
    flags = {name: _flag(name, field) for name, field in command.fields.items()}
    common = [flags[name] for name in command.common]
    if command.output:
        value, text = command.output
        common.insert(0, click.Option(["-o", "--output"], metavar=value, help=text))
    rare = {topic.value: [flags[name] for name in command.rare_options(topic)] for topic in Topic}
    rare[Topic.RUNNING.value] += [
        click.Option(["-q", "--quiet"], is_flag=True, help="Show no progress."),
        click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON."),
    ]
    return {"Common options": common, **rare}


def _flag(name: str, field: Field[Any]) -> click.Option:
    value, text, default = field.metadata["value"], field.metadata["help"], field.default
    if not value:
        return click.Option([flag_of(name)], is_flag=True, help=text)
    if default and default != 1:
        text += f"  [default: {default[0] if isinstance(default, tuple) else default}]"
    repeats = field.metadata["repeats"]
    return click.Option([flag_of(name)], metavar=value, multiple=repeats, help=text)


def _run(
    command: Command, words: tuple[str, ...], quiet: bool, as_json: bool, **flags: Any
) -> None:
    arguments = positional_arguments(command, words, bool(flags.get("combine")))
    given = {name: value for name, value in flags.items() if value not in (None, False, ())}
    given = with_patterns_expanded(given)
    command.parse(command.options_among(given))  # A bad option is refused before the slow imports.

    import logging  # These imports wait until here, so that --help is quick.

    from rselm.running.stopping import stopping_safely

    if "scheduler" in given:
        # Dask logs tracebacks when it loses its scheduler, which rselm reports in one line.
        logging.disable(logging.ERROR)
    with stopping_safely(), shown_progress(quiet) as progress:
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
