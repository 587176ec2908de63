"""The pictures of the scene and its map, as data URIs."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from rselm.core.bands import Band, share_a_stretch
from rselm.core.legend import NO_CLASS, Legend

FAMILIAR, UNFAMILIAR = (222, 226, 230), (194, 24, 91)
BLUES = (
    (214, 229, 244),
    (168, 204, 230),
    (112, 170, 212),
    (62, 130, 190),
    (26, 88, 156),
    (12, 48, 104),
)


@dataclass(frozen=True)
class Pictures:
    legend: Legend
    maps: dict[str, np.ndarray]  # By method. A pixel holds its class's position in the legend.
    colours: np.ndarray | None = None  # The scene's bands to show as red, green and blue.
    colour_bands: list[Band] | None = None
    unfamiliar: np.ndarray | None = None  # 1 where unlike the training pixels, 0 or NO_CLASS.
    observations: np.ndarray | None = None  # How many scenes were clear, or -1 for no data.

    def map_uri(self, method: str) -> str:
        return _paletted(self.maps[method], [item.rgb for item in self.legend])

    def unfamiliar_uri(self) -> str | None:
        return (
            None if self.unfamiliar is None else _paletted(self.unfamiliar, [FAMILIAR, UNFAMILIAR])
        )

    def observation_map(self) -> tuple[str, list[tuple[str, str]]] | None:
        """The picture of the clear observations, and the text and colour of each of its steps."""
        if self.observations is None or not (seen := self.observations[self.observations > 0]).size:
            return None
        low, high = int(seen.min()), int(seen.max())
        width = -(-(high - low + 1) // len(BLUES))
        starts = range(low, high + 1, width)
        ends = [min(start + width - 1, high) for start in starts]
        texts = [
            "0",
            *(f"{a} to {b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True)),
        ]
        shades = np.linspace(len(BLUES) - 1, 0, len(starts)).round().astype(int)[::-1]
        colours = [UNFAMILIAR, *(BLUES[shade] for shade in shades)]
        steps = np.digitize(self.observations, starts)
        image = np.where(self.observations < 0, NO_CLASS, steps).astype("uint8")
        legend = [(text, f"#{bytes(rgb).hex()}") for text, rgb in zip(texts, colours, strict=True)]
        return _paletted(image, colours), legend

    def scene_uri(self) -> str | None:
        """The scene, with each band stretched from its 1st to 99th percentile and brightened."""
        valid = next(iter(self.maps.values())) != NO_CLASS
        if self.colours is None or not valid.any():
            return None
        image = np.full((*valid.shape, 3), 255, "uint8")
        layers = [band[valid] for band in self.colours]
        limits = np.array([np.percentile(v[:: len(v) // 50_000 + 1], [1, 99]) for v in layers])
        if share_a_stretch(self.colour_bands or ()):
            limits[:] = limits.min(), limits.max()
        for at, (values, (low, high)) in enumerate(zip(layers, limits.tolist(), strict=True)):
            shares = (np.clip(values, low, high) - low) / (high - low or 1)
            image[..., at][valid] = 255 * shares**0.75
        return _uri(Image.fromarray(image), "jpeg", quality=88)


def _paletted(values: np.ndarray, colours: list[Any]) -> str:
    image = Image.fromarray(values)
    image.putpalette(
        [part for colour in colours for part in colour] + [255] * 3 * (256 - len(colours))
    )
    return _uri(image, "png", compress_level=2)


def _uri(image: Image.Image, kind: str, **options: Any) -> str:
    content = io.BytesIO()
    image.save(content, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
