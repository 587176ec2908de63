"""The scale bar and the north arrow, as boxes that matplotlib can place."""

from matplotlib.offsetbox import AuxTransformBox, DrawingArea
from matplotlib.patches import Polygon, Rectangle
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, blended_transform_factory

from rselm.report.figures.coordinates import TEXT_SCALE
from rselm.report.figures.lettering import INK
from rselm.report.figures.sheet import POINTS_PER_INCH, Sheet
from rselm.report.ramp import round_length


def scale_bar(sheet: Sheet, metres_per_x: float, longest: float) -> AuxTransformBox:
    """A bar of a round length, of at most ``longest`` points.

    Its length is in the map's coordinates, so it stays true when the caller zooms.
    """
    ax, size = sheet.ax, TEXT_SCALE * sheet.lettering.size
    most = longest / sheet.size_of(ax.bbox)[0] * ax.viewLim.width * metres_per_x
    metres = round_length(most)
    parts = 5 if f"{metres:e}".startswith("5") else 4
    length, height = metres / metres_per_x, 0.5 * size / POINTS_PER_INCH

    box = AuxTransformBox(blended_transform_factory(ax.transData, sheet.figure.dpi_scale_trans))
    for at in range(parts):
        part = Rectangle((at * length / parts, 0), length / parts, height, gid=f"scale-bar-{at}")
        part.set(facecolor="white" if at % 2 else INK, edgecolor=INK, linewidth=size / 14)
        box.add_artist(part)
    unit, factor = ("km", 1e-3) if metres >= 1000 else ("m", 1) if metres >= 1 else ("cm", 100)
    style = sheet.lettering.style(size, color=INK, ha="center", va="baseline")
    for x, text in ((0, "0"), (length, f"{metres * factor:,g} {unit}")):
        box.add_artist(Text(x, 1.7 * height, text, **style))
    return box


def north_arrow(sheet: Sheet, north: float) -> DrawingArea:
    """An arrow that is turned clockwise by ``north`` degrees, with an upright N at its tip."""
    size = sheet.lettering.size
    turn = Affine2D().scale(size).rotate_deg(-north)
    # The box hugs the arrow in any direction.
    outline = turn.transform([(-0.55, -1), (0.55, -1), (-0.45, 2.15), (0.45, 2.15)])
    corner = outline.min(axis=0)
    box = DrawingArea(*(outline.max(axis=0) - corner))
    turn.translate(*-corner)
    for side, colour in ((-1, INK), (1, "white")):
        points = turn.transform([(0, 1), (0.55 * side, -1), (0, -0.5)])
        half = Polygon(points, facecolor=colour, edgecolor=INK, linewidth=size / 16)
        half.set(joinstyle="round", gid=f"north-arrow-{'left' if side < 0 else 'right'}")
        box.add_artist(half)
    x, y = turn.transform((0, 1.65))
    style = sheet.lettering.style(color=INK, ha="center", va="center_baseline")
    box.add_artist(Text(x, y, "N", **style))
    return box
