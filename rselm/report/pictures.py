"""The pictures that a run collects, and the layers of the viewer that are made from them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from rselm.base.class_names import NONE_OF_THESE
from rselm.base.legend import NO_CLASS, Legend
from rselm.gis.grid import Grid
from rselm.report.colours import ColourBands, Stretch
from rselm.report.encoding import classes_uri, mask_uri, scene_uri, within
from rselm.report.formats import AreaUnit, percent
from rselm.report.label_shapes import LabelShapes
from rselm.report.verdicts import mostly_wrong
from rselm.report.viewer import KeyEntry, Layer
from rselm.results import MappedArea, Result

# The most characters that each picture may take. Together they keep a page under 10 MB.
MAP_LIMIT, SCENE_LIMIT, OTHER_MAPS_LIMIT, SMALL_LIMIT = 2_500_000, 2_500_000, 2_000_000, 400_000
STRETCH_SIDE = 200  # The stretch is fitted to about this many rows and columns.

MAGENTA = "#e0189a"
BLUES = ("#d6e5f4", "#a8cce6", "#70aad4", "#3e82be", "#1a589c", "#0c3068")
CONFIDENCE_STEPS = (50, 60, 70, 80, 90)
CONFIDENCE_COLOURS = ("#2c115f", "#721f81", "#b73779", "#f1605d", "#feb078", "#fcf1b4")


@dataclass(frozen=True)
class Pictures:
    """The images that a report shows. Each is a copy of the grid, thinned by its own step."""

    legend: Legend
    grid: Grid  # The part of the scene's grid that is shown.
    # By method, with positions in the legend; or by field, with levels on its ramp.
    maps: dict[str, np.ndarray]
    colours: np.ndarray | None = None  # The scene's bands to show as red, green and blue.
    colour_bands: ColourBands | None = None
    confidence: np.ndarray | None = None  # In percent, or NO_CLASS.
    unfamiliar: np.ndarray | None = None  # 1 where unlike the training pixels, 0 or NO_CLASS.
    observations: np.ndarray | None = None  # How many scenes were clear, or -1 for no data.
    labels: LabelShapes | None = None

    @property
    def main_map(self) -> np.ndarray:
        return next(iter(self.maps.values()))

    def layer_makers(self, result: Result) -> Iterator[Callable[[], Layer | None]]:
        """A function for each layer, in the viewer's order, so that threads can share them."""
        areas, weak = {method.name: method.areas for method in result.methods}, mostly_wrong(result)
        for at, name in enumerate(self.maps):
            limit = OTHER_MAPS_LIMIT // (len(self.maps) - 1) if at else MAP_LIMIT
            yield partial(self._map, name, areas[name] or [], limit, () if at else weak)
        yield from (self.scene_layer, self._confidence, self.observations_layer)
        yield partial(self._labels, result)
        yield partial(self.unfamiliar_layer, result.scene.unfamiliar_share)

    def _map(
        self, method: str, areas: Sequence[MappedArea], limit: int, weak: Collection[int]
    ) -> Layer:
        unit = AreaUnit.of(areas)
        key = [
            KeyEntry(item.name, item.colour, unit.text(area), item.code in weak)
            for item, area in zip(self.legend, areas, strict=True)
            if item.name != NONE_OF_THESE or area.pixels
        ]
        encode = partial(classes_uri, [item.colour for item in self.legend])
        picture = within(limit, encode, self.maps[method])
        if len(self.maps) == 1:
            return Layer("Map", "", key, picture)
        return Layer(f"Map: {method}", f"The map by the method {method}.", key, picture)

    def scene_layer(self) -> Layer | None:
        valid = self.main_map != NO_CLASS
        if self.colours is None or self.colour_bands is None or not valid.any():
            return None
        step = int(np.sqrt(np.count_nonzero(valid))) // STRETCH_SIDE + 1
        step = step if valid[::step, ::step].any() else 1
        sample = self.colours[:, ::step, ::step][:, valid[::step, ::step]]
        stretch = Stretch.fitted(sample, self.colour_bands.bands)
        return Layer(
            "Scene",
            self.colour_bands.caption,
            picture=within(SCENE_LIMIT, partial(scene_uri, stretch), self.colours),
            mask=None if valid.all() else within(SMALL_LIMIT, mask_uri, valid),
            is_scene=True,
        )

    def _confidence(self) -> Layer | None:
        if self.confidence is None:
            return None
        starts, caption = CONFIDENCE_STEPS, "How likely the model holds the mapped class to be."
        names = [f"under {starts[0]}%", *(f"{start} to {start + 10}%" for start in starts)]
        steps = np.digitize(np.arange(256), [*starts, NO_CLASS]).astype("uint8")[self.confidence]
        key = list(map(KeyEntry, names, CONFIDENCE_COLOURS))
        return _stepped("Confidence", caption, key, steps)

    def observations_layer(self) -> Layer | None:
        if self.observations is None or not (seen := self.observations[self.observations > 0]).size:
            return None
        low, high = int(seen.min()), int(seen.max())
        width = -(-(high - low + 1) // len(BLUES))
        starts = range(low, high + 1, width)
        shades = np.linspace(len(BLUES) - 1, 0, len(starts)).round().astype(int)[::-1]
        key = [KeyEntry("0", MAGENTA)]
        for start, shade in zip(starts, shades, strict=True):
            end = min(start + width - 1, high)
            key.append(KeyEntry(f"{start} to {end}" if start < end else str(start), BLUES[shade]))
        steps = np.where(self.observations < 0, NO_CLASS, np.digitize(self.observations, starts))
        caption = "The number of scenes in which each place was clear."
        return _stepped("Clear scenes", caption, key, steps.astype("uint8"))

    def _labels(self, result: Result) -> Layer | None:
        if self.labels is None:
            return None
        paths = [(result.classes[at].colour, path) for at, path in self.labels.paths().items()]
        caption = "The labelled places are outlined, and have the colours of their classes."
        return Layer("Labels", caption, paths=paths, is_overlay=True)

    def unfamiliar_layer(self, share: float | None) -> Layer | None:
        if self.unfamiliar is None or share is None:
            return None
        return Layer(
            "Unfamiliar places",
            "These are unlike the training pixels, so the measured accuracy may not hold there.",
            [KeyEntry("unfamiliar", MAGENTA, percent(share))],
            within(SMALL_LIMIT, partial(classes_uri, [MAGENTA]), np.uint8(1) ^ self.unfamiliar),
            is_overlay=True,
        )


def _stepped(name: str, caption: str, key: list[KeyEntry], steps: np.ndarray) -> Layer:
    encode = partial(classes_uri, [entry.colour for entry in key])
    return Layer(name, caption, key, within(SMALL_LIMIT, encode, steps))
