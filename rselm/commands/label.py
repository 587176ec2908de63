"""The command that serves the page on which labels are drawn."""

import sys
import threading
import webbrowser

from rselm.commands import COMMANDS
from rselm.commands.public import public
from rselm.labelling.server import Server
from rselm.options import commands
from rselm.results import Labelling
from rselm.running.run import Run


@public(commands.Label)
def label(run: Run, options: commands.Label) -> Labelling:
    """Draw labels on a page whose map follows every stroke, or label validation points.

    In a notebook, this returns at once, and its result shows the page. Elsewhere it prints the
    page's address, opens a browser, and runs until the page's Close button or Ctrl-C stops it.

    Returns
    -------
    Labelling
        The page's address, and the paths of the files. In a notebook, its ``stop`` ends the page.

    Examples
    --------
    In a notebook:

    >>> import rselm
    >>> page = rselm.label("sample_data/scene.tif")
    >>> page.outputs["labels"]
    'scene_labels.gpkg'
    >>> page.stop()
    """
    server = Server(COMMANDS, options)
    if "ipykernel" in sys.modules:
        remarks = server.remarks.notes, server.remarks.warnings
        return Labelling(server.address, {"labels": str(server.path)}, *remarks).served_by(server)
    what, path = ("answer", server.points) if server.points else ("stroke", server.path)
    lines = [
        *server.remarks.notes,
        *(f"Warning: {text}" for text in server.remarks.warnings),
        f"The page is at {server.address}",
        f"Every {what} is saved to {path}. To stop, press Ctrl-C, or Close on the page.",
    ]
    try:
        for line in lines:
            if options.progress:  # QGIS shows these in its log.
                run.tell(0, line)
            else:
                print(line, flush=True)
        if not options.no_browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.wait()
    finally:
        server.stop()
    return Labelling(server.address, server.outputs(), [], [])
