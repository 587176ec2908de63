"""The command line: the only code that prints."""

import gc
import os
import signal
import sys

import click

from rselm.cli.commands import as_click_command
from rselm.cli.help import GroupWithSections
from rselm.cli.qgis import qgis
from rselm.commands import COMMANDS
from rselm.errors import OptionError, RselmError
from rselm.version import VERSION


@click.group(
    cls=GroupWithSections,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, prog_name="rselm")
def command_line() -> None:
    """Land-cover maps and accuracy reports from satellite scenes.

    Start with: rselm classify scene.tif labels.shp

    For the options and an example of a command, add -h after its name.
    """


for command in (*map(as_click_command, COMMANDS.values()), qgis):
    command_line.add_command(command)


def main() -> None:
    # rselm keeps BLAS on one thread, so BLAS need not start its other threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing makes many objects and little garbage; collecting less saves a tenth of a second.
    gc.set_threshold(1_000_000)
    # Once glibc has freed a block this large, it reuses the memory of smaller ones. Otherwise it
    # would return each window's arrays to the system, and get new pages for the next.
    bytes(8 << 20)
    # A thread that decodes tiles would wait 5 ms for the GIL at each step, while this one imports.
    sys.setswitchinterval(0.0001)
    # SIGTERM then removes unfinished files, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        # On Windows, click would expand every word as a file pattern, even that of --layer "*".
        command_line(prog_name="rselm", windows_expand_args=False)
    except RselmError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, OptionError) else 1)
    except MemoryError:
        click.echo("Error: Out of memory. Lower --jobs, --per-class or --neurons.", err=True)
        sys.exit(1)
    finally:
        gc.freeze()  # Python then skips a slow garbage collection when it exits.
