"""How a figure shows the places that are unlike the training pixels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rselm.map_files.beside import UnfamiliarPlaces
from rselm.report.formats import pixel_share

STRIPES = 90  # Along the map's longer side.


@dataclass(frozen=True)
class Unfamiliar:
    share: float
    places: UnfamiliarPlaces | None  # None if only their share is known.

    @property
    def label(self) -> str:
        return f"Unfamiliar: {pixel_share(self.share)}"

    @property
    def style(self) -> dict[str, Any]:
        """The style of its swatch in the key."""
        if not self.places:
            return {"visible": False}
        return {"facecolor": "0.93", "hatch": "//////", "edgecolor": "0.25"}


def hatched(colours: np.ndarray, is_marked: np.ndarray, dots: tuple[int, int]) -> np.ndarray:
    """Make the marked cells pale and striped, in an image enlarged to about ``dots`` first."""
    for axis, wanted in enumerate(dots):
        repeats = max(wanted // colours.shape[axis], 1)
        colours, is_marked = colours.repeat(repeats, axis), is_marked.repeat(repeats, axis)
    period = max(max(is_marked.shape) // STRIPES, 4)
    rows, columns = ((np.arange(size) % period).astype("uint16") for size in is_marked.shape)
    is_stripe = (rows[:, None] + columns) % period < max(period // 6, 1)
    colours[is_marked, :3] = 128 + colours[is_marked, :3] // 2
    colours[is_marked & is_stripe, :3] = 64
    return colours
