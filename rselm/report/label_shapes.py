"""The labelled pixels as SVG paths. Unlike a picture, these keep a single pixel visible."""

import numpy as np

from rselm.gis.grid import Window

SIDE = 2048
# A browser pans smoothly with this many rectangles. More labels are drawn coarser.
MOST_RECTANGLES = 6000


class LabelShapes:
    def __init__(self, extent: Window) -> None:
        self._extent, self._step = extent, -(-max(extent.shape) // SIDE)
        # A cell holds its class's position plus 1. Zeros take no memory until they are written.
        self._cells = np.zeros([-(-size // self._step) for size in extent.shape], "uint8")

    def add(self, rows: np.ndarray, columns: np.ndarray, classes: np.ndarray) -> None:
        """Record labelled pixels of the extent. Rows and columns count from the grid's corner."""
        down, across = rows - self._extent.top, columns - self._extent.left
        self._cells[down // self._step, across // self._step] = classes + 1

    def paths(self) -> dict[int, str]:
        """Return an SVG path for each class position, in pixels from the extent's corner."""
        cells, step = self._cells, self._step
        while np.count_nonzero(edges := _edges(cells)) > 2 * MOST_RECTANGLES:
            cells, step = _halved(cells), 2 * step
        rows, columns = np.divmod(np.flatnonzero(edges), edges.shape[1])
        rectangles: dict[int, list[str]] = {}
        ends = np.roll(columns, -1).tolist()
        for row, start, end in zip(rows.tolist(), columns.tolist(), ends, strict=True):
            if start < cells.shape[1] and (held := int(cells[row, start])):
                width = (end - start) * step
                rectangle = f"M{start * step} {row * step}h{width}v{step}h-{width}z"
                rectangles.setdefault(held - 1, []).append(rectangle)
        return {position: "".join(rectangles[position]) for position in sorted(rectangles)}


def _edges(cells: np.ndarray) -> np.ndarray:
    """Mark where each run of equal cells starts or ends. The result has one more column."""
    edges = np.empty((len(cells), cells.shape[1] + 1), bool)
    edges[:, 0], edges[:, -1] = cells[:, 0] > 0, cells[:, -1] > 0
    np.not_equal(cells[:, 1:], cells[:, :-1], out=edges[:, 1:-1])
    return edges


def _halved(cells: np.ndarray) -> np.ndarray:
    """Halve the resolution. Four cells keep their first label, so that no label disappears."""
    half = cells[::2, ::2].copy()
    for other in (cells[::2, 1::2], cells[1::2, ::2], cells[1::2, 1::2]):
        corner = half[: other.shape[0], : other.shape[1]]
        np.copyto(corner, other, where=corner == 0)
    return half
