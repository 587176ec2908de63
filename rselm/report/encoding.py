"""Encode pictures as data URIs, within a limit on their size."""

import base64
import io
import math
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from rselm.report.colours import Stretch

# Up to this many pixels, a scene is stored without loss, since each pixel is shown large.
LOSSLESS_PIXELS = 100_000
# Up to this many, a JPEG keeps the colour of every pixel.
FINE_PIXELS = 1_200_000
STRIP_ROWS = 32  # A scene is converted in strips that fit the CPU's cache.


class Encoded(NamedTuple):
    uri: str
    shape: tuple[int, ...]


def within(limit: int, encode: Callable[[np.ndarray], str], picture: np.ndarray) -> Encoded:
    """Leave out rows and columns, if need be, until the URI has at most ``limit`` characters."""
    step = 1
    while len(uri := encode(thinned := picture[..., ::step, ::step])) > limit:
        step = max(step + 1, int(step * math.sqrt(len(uri) / limit)))
    return Encoded(uri, thinned.shape[-2:])


def classes_uri(colours: Sequence[str], positions: np.ndarray) -> str:
    """Encode legend positions as a PNG in these colours. Higher positions are transparent."""
    count = len(colours)
    palette = np.frombuffer(bytes.fromhex("".join(c[1:] for c in colours) + "ffffff"), "uint8")
    palette, positions = palette.reshape(-1, 3), np.minimum(positions, count)
    if count > 255:  # A palette holds 256 colours, and a map of change seldom uses more.
        is_used = np.zeros(count + 1, bool)
        is_used[positions] = is_used[count] = True
        if is_used.sum() > 256:
            rgba = np.column_stack([palette, [255] * count + [0]]).astype("uint8")
            return _uri(Image.fromarray(rgba[positions]), "png", compress_level=1)
        palette, positions = palette[is_used], (is_used.cumsum() - 1).astype("uint8")[positions]
    image = Image.fromarray(positions.astype("uint8", copy=False))
    image.putpalette(palette.tobytes())
    return _uri(image, "png", transparency=len(palette) - 1, compress_type=zlib.Z_RLE)


def is_lossless(shape: tuple[int, ...], limit: int) -> bool:
    """Whether a picture of this shape fits the size limit as a PNG, even if it is pure noise."""
    return 1.4 * math.prod(shape) <= limit


def levels_uri(colours: Sequence[str], limit: int, levels: np.ndarray) -> str:
    """Encode a picture of levels: as a PNG if that fits, else as a JPEG, which needs a mask."""
    if is_lossless(levels.shape, limit):
        return classes_uri(colours, levels)
    image = Image.fromarray(levels)
    # The middle colour lies under the mask, since it bleeds least into the mapped pixels.
    image.putpalette(bytes.fromhex("".join(c[1:] for c in [*colours, colours[len(colours) // 2]])))
    return _uri(image.convert("RGB"), "jpeg", quality=80)


def mask_uri(is_shown: np.ndarray) -> str:
    rows, columns = is_shown.shape
    image = Image.frombytes("1", (columns, rows), np.packbits(is_shown, axis=1).tobytes())
    return _uri(image, "png", compress_level=1)


def scene_uri(stretch: Stretch, values: np.ndarray) -> str:
    rows, columns = values.shape[1:]
    image = Image.new("RGB", (columns, rows))
    for top in range(0, rows, STRIP_ROWS):
        image.paste(Image.fromarray(stretch.apply(values[:, top : top + STRIP_ROWS])), (0, top))
    if rows * columns <= LOSSLESS_PIXELS:
        return _uri(image, "png", compress_level=1)
    if rows * columns <= FINE_PIXELS:
        return _uri(image, "jpeg", quality=90, subsampling=0)
    return _uri(image, "jpeg", quality=80)


def _uri(image: Image.Image, kind: str, **options: Any) -> str:
    content = io.BytesIO()
    image.save(content, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(content.getbuffer()).decode()}"
