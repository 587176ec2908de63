"""The picture of its map that a result shows in a notebook."""

from functools import partial

import numpy as np

from rselm.core.legend import Legend
from rselm.core.results.record import Record, set_picture

SIDE = 480
LISTED_CLASSES = 30


def attach_map(
    result: Record, image: np.ndarray, legend: Legend, pixel_size: tuple[float, float]
) -> None:
    """``image`` holds legend positions. A small copy is kept, and encoded only if it is shown."""
    step = -(-max(image.shape) // SIDE)
    aspect = image.shape[1] * pixel_size[0] / (image.shape[0] * pixel_size[1])
    set_picture(result, partial(_as_html, image[::step, ::step].copy(), legend, aspect))


def _as_html(image: np.ndarray, legend: Legend, aspect: float) -> str:
    # Most results are never shown, so they are spared these imports.
    from rselm.report.encoding import classes_uri
    from rselm.report.page import render

    counts = np.bincount(image.ravel(), minlength=len(legend))[: len(legend)]
    largest = np.argsort(-counts, kind="stable")[:LISTED_CLASSES]
    listed = sorted(at for at in largest if counts[at] or len(legend) <= LISTED_CLASSES)
    return render(
        "notebook.html",
        uri=classes_uri([item.colour for item in legend], image),
        width=round(SIDE * min(aspect, 1)),
        aspect=round(aspect, 4),
        classes=[legend.classes[at] for at in listed],
        unlisted=max(np.count_nonzero(counts) - len(listed), 0),
    )
