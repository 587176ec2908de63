"""The sink that finds where a scene is unlike the training pixels."""

from functools import partial

import numpy as np

from rselm.base.legend import NO_CLASS
from rselm.base.messages import Remarks, listing
from rselm.gis.grid import Window
from rselm.mapping.sinks.subgrid import CHECK_SIDE, Subgrid
from rselm.mapping.streaming import Sink, WindowData
from rselm.model.classes import Classes
from rselm.model.model import Model
from rselm.scenes.scene import Scene

# The share of a scene from which unfamiliar pixels get a warning.
UNFAMILIAR_WARNING = 0.2


class FamiliarityCheck(Sink):
    def __init__(self, scene: Scene, model: Model) -> None:
        self._bands, self._subgrid = scene.bands, Subgrid.over(scene.extent, CHECK_SIDE)
        self._has_classes = isinstance(model.target, Classes)
        self._out_of_range = np.zeros(len(scene.bands), "int64")
        # A pixel is 1 if it is unfamiliar, 0 if it is familiar, and NO_CLASS if it is invalid.
        self.image = np.full(self._subgrid.shape, NO_CLASS, "uint8")
        self._counts = np.zeros(2, "int64")  # The unfamiliar pixels, and all that were checked.
        self.extract = partial(_check, self._subgrid, model)

    def add(self, window: Window, part: tuple[np.ndarray, ...]) -> None:
        self._counts += part[2]
        self._subgrid.put(self.image, window, part[0])
        self._out_of_range += part[1]

    @property
    def pixels(self) -> list[int]:
        """How many of the checked pixels are familiar, and how many are not."""
        return [int(self._counts[1] - self._counts[0]), int(self._counts[0])]

    def report(self, fill_share: float, remarks: Remarks, is_new_scene: bool) -> float | None:
        """Return the unfamiliar share of the scene, and warn if fill does not explain it."""
        if not self._counts[1]:
            return None
        share, checked = float(self._counts[0] / self._counts[1]), (self.image != NO_CLASS).sum()
        counts = zip(self._bands, self._out_of_range, strict=True)
        odd = [band.label for band, count in counts if count > checked / 2]
        # In the scene that trained the model, plots often cover only one kind of ground.
        if odd and (is_new_scene or self._has_classes):
            remarks.alert(
                f"Most values of {listing(odd)} are outside the range of the training pixels. "
                "The scene may have other units or bands than the model, so the map may be wrong."
            )
        elif share - fill_share > UNFAMILIAR_WARNING:
            remarks.alert(
                f"{share:.0%} of the scene is unlike any training pixel. The report shows where; "
                + ("label some of it." if self._has_classes else "the values there are guesses.")
            )
        return share


def _check(subgrid: Subgrid, model: Model, data: WindowData) -> tuple[np.ndarray, ...]:
    """The window's part of the image, each band's pixels outside its training range, and counts."""
    valid = subgrid.pick(data.valid, data.window)
    pixels = subgrid.pick(data.values, data.window)[:, valid].T.astype("float32")
    image = np.full(valid.shape, NO_CLASS, "uint8")
    if data.unfamiliar is None:
        image[valid] = is_far = model.novelty.is_unfamiliar(pixels)
        counts = np.array([is_far.sum(), len(is_far)])
    else:
        image[valid] = subgrid.pick(data.unfamiliar, data.window)[valid]
        counts = np.array([np.count_nonzero(mask) for mask in (data.unfamiliar, data.valid)])
    low, high = np.array(model.novelty.ranges).T
    slack = np.where(high > low, (high - low) / 10, np.inf)
    return image, ((pixels < low - slack) | (pixels > high + slack)).sum(axis=0), counts
