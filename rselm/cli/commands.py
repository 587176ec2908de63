"""Build a click command from a row of the command table, to call its function and print."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from typing import Any

import click

from rselm.cli.arguments import positional_arguments, with_patterns_expanded
from rselm.cli.help import CommandWithTopics
from rselm.errors import OptionError
from rselm.options import Option, Topic, flag_of
from rselm.options.command_row import Command


def as_click_command(command: Command) -> click.Command:
    usage = command.usage or " ".join(command.arguments).upper()
    words = click.Argument(["words"], nargs=-1, required=True, metavar=usage)
    made = CommandWithTopics(
        command.name,
        words,
        _flags_by_topic(command),
        command.examples,
        callback=partial(_run, command),
        help=command.description,
        short_help=command.summary,
    )
    if command.previews:
        names = [name for name in command.previews.declared if name not in command.options.declared]
        ignored = [_flag(name, command.previews.declared[name]) for name in names]
        for flag in (*ignored, click.Option(["-o", "--output"])):
            flag.hidden, flag.expose_value = True, False
            made.params.append(flag)
    return made


def _flags_by_topic(command: Command) -> dict[str, list[click.Option]]:
    flags = {name: _flag(name, option) for name, option in command.flags.items()}
    common = [flags[name] for name in command.common]
    if output := command.output:
        text = f"{output.help}  [default: {output.default}]"
        common.insert(0, click.Option(["-o", "--output"], metavar=output.value, help=text))
    rare = {topic.value: [flags[name] for name in command.rare_options(topic)] for topic in Topic}
    del rare[Topic.PYTHON.value]
    rare[Topic.RUNNING.value] += [
        click.Option(["-q", "--quiet"], is_flag=True, help="Show no progress."),
        click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON."),
    ]
    return {"Common options": common, **rare}


def _flag(name: str, option: Option) -> click.Option:
    if not option.parse.value:
        return click.Option([flag_of(name)], is_flag=True, help=option.help)
    text = option.help + " Repeatable." * option.parse.repeats
    text += f"  [default: {option.shown_default}]" * bool(option.shown_default)
    return click.Option(
        [flag_of(name)], metavar=option.parse.value, multiple=option.parse.repeats, help=text
    )


def _run(
    command: Command, words: tuple[str, ...], quiet: bool, as_json: bool, **flags: Any
) -> None:
    for name, value in flags.items():  # click takes the next word as a value, whatever it is.
        if value in (
            "-o",
            "-q",
            *map(flag_of, flags),
        ):
            raise OptionError(f"{flag_of(name)} needs a value, but {value} follows it.")
    arguments = positional_arguments(command, words, bool(flags.get("combine")))
    given = {name: value for name, value in flags.items() if value not in (None, False, ())}
    # A bad option is refused here, before the slow imports.
    options = command.options(*arguments, **with_patterns_expanded(command, given))

    import logging  # These imports wait until here, so that --help is quick.

    from rselm.running.stopping import stopping_safely

    if "scheduler" in given:
        # Dask logs tracebacks when it loses its scheduler, which rselm reports in one line.
        logging.disable(logging.ERROR)
    if command.serves:  # Ctrl-C is its usual end, and it prints its address in place of a bar.
        gc.set_threshold(10_000)  # A server lives long, so it must collect its garbage.
        lines = _progress_lines() if _reports_to_program() else None
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            result = command.execute(options.replaced(progress=lines))
    else:
        with stopping_safely(), _shown_progress(quiet) as progress:
            result = command.execute(options.replaced(progress=progress))

    from rselm.report import tables
    from rselm.report.summaries import as_text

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


@contextmanager
def _shown_progress(quiet: bool) -> Iterator[Callable[[float, str], None] | None]:
    """Show progress on standard error: as a bar, or as lines for another program."""
    if not quiet and _reports_to_program():
        yield _progress_lines()
    elif quiet or not sys.stderr.isatty():
        yield None
    else:
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Starting", total=1)
            yield lambda done, step: bar.update(task, completed=done, description=f"{step:<18}")


def _reports_to_program() -> bool:
    return os.environ.get("RSELM_PROGRESS") == "lines"


def _progress_lines() -> Callable[[float, str], None]:
    """Print a line whenever the percentage or the step changes. The QGIS plugin reads them."""
    last = ""

    def tell(done: float, step: str) -> None:
        nonlocal last
        if (line := f"Progress: {int(100 * done)}% {step}") != last:
            click.echo(last := line, err=True)

    return tell
