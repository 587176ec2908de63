"""Read small squares from all over a scene, for statistics that need no pass over all of it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rselm.features.box_filter import trim
from rselm.gis.grid import Window
from rselm.running.run import Run
from rselm.scenes.reader import SceneReader
from rselm.scenes.scene import VALID, Scene

# It takes a square, and the values and the valid pixels of that square with its halo.
Work = Callable[[Window, np.ndarray, np.ndarray], Any]


def sample_scene(
    run: Run, scene: Scene, work: Work, count: int, side: int, halo: int = 0
) -> list[Any]:
    """What ``work`` gives for up to ``count`` squares that hold valid pixels.

    The squares depend only on the scene's extent and pixels, and not on how its files are stored.
    """
    extent, outcomes, tried = scene.extent, list[Any](), 0
    rows, columns = (-(-size // side) for size in extent.shape)
    order = np.random.default_rng(0).permutation(rows * columns)
    while tried < len(order) and len(outcomes) <= count // 2:
        # Most of a scene can be cloud or lie outside a mask, so each round tries more squares.
        numbers = order[tried : tried + max(count, 2 * tried)]
        squares = [
            Window(0, 0, side, side).moved(extent.top + top, extent.left + left).overlap(extent)
            for top, left in (side * np.column_stack(np.divmod(numbers, columns))).tolist()
        ]
        outcomes += [
            part for part in read_squares(run, scene, squares, work, halo) if part is not None
        ]
        tried += len(numbers)
    return outcomes[:count]


def read_squares(
    run: Run, scene: Scene, squares: Sequence[Window], work: Work, halo: int = 0
) -> list[Any]:
    """What ``work`` gives for each square, or None for one without a valid pixel."""
    reader, by_window = SceneReader(scene, run.rasters), defaultdict(list)
    for at, square in enumerate(squares):
        by_window[next(square.tiles(scene.window_shape))].append(at)

    def read(together: list[int]) -> list[tuple[int, Any]]:
        window = Window.holding(squares[at] for at in together).grown(halo)
        values, status, _ = reader.read(window)
        parts = ((at, squares[at].grown(halo).within(window)) for at in together)
        return [
            (at, work(squares[at], values[part], status[part] == VALID))
            for at, part in parts
            if (trim(status[part], halo) == VALID).any()
        ]

    windows = run.track([by_window[window] for window in sorted(by_window)], "Sampling the scene")
    outcomes = dict(pair for pairs in run.map(read, windows) for pair in pairs)
    return [outcomes.get(at) for at in range(len(squares))]
