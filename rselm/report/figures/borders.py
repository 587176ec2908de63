"""Draw the borders of zones over a map."""

import numpy as np
from matplotlib.collections import LineCollection

from rselm.report.figures.sheet import Sheet


def draw_borders(sheet: Sheet, lines: list[np.ndarray]) -> None:
    """``lines`` are in the map's coordinates. A white edge keeps them visible on dark classes."""
    width = sheet.lettering.size / 12
    for colour, scale in (("white", 2.4), ("black", 1)):
        borders = LineCollection(lines, colors=colour, linewidths=scale * width, capstyle="round")
        sheet.ax.add_collection(borders, autolim=False)
