"""How a scene's bands were made. A model keeps this, to make the same bands from other scenes."""

import datetime
from dataclasses import dataclass

from rselm.core.bands import Band


@dataclass(frozen=True)
class ExtraLayer:
    name: str
    bands: tuple[Band, ...]
    has_classes: bool  # If so, it is warped by nearest neighbour.


@dataclass(frozen=True)
class Recipe:
    """The bands are the kept ones of each date, then each index of each date, then the layers."""

    measured: tuple[Band, ...]  # The bands that are read from each scene.
    kept: int  # The bands after this many are read only to compute indices.
    dates: tuple[datetime.date, ...] = ()
    indices: tuple[str, ...] = ()
    extras: tuple[ExtraLayer, ...] = ()
