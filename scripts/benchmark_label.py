"""Time the page of rselm label in Chromium, at 1,920 x 1,080. Prints a table. It needs Linux.

Usage: python scripts/benchmark_label.py SCENE LABELS [STROKES]     (default: 500 strokes)

LABELS make a map of SCENE. That map gives the classes of 200 squares of 5 x 5 pixels from all over
the scene, with which the page starts, and of each stroke. The first strokes come a second apart,
so that the page's held-out test has begun before each. A random forest then takes the place of
rselm's model, in the same page, for a few strokes.
"""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

SQUARES, SIDE, TIMED_STROKES, FOREST_STROKES = 200, 5, 30, 3
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# It runs in the page, and notes when the last input came and when each part was next on screen.
STOPWATCH = """
for (const name of ["pointerup", "keydown"]) {
  addEventListener(name, () => { window.began = performance.now(); window.took = {}; }, true);
}
new MutationObserver((changes) => {
  for (const { target, oldValue } of changes) {
    if (oldValue !== "true" || target.ariaBusy !== "false") continue;
    window.took ??= {};
    setTimeout(() => { window.took[target.id] = performance.now() - (window.began ?? 0); });
  }
}).observe(document, { subtree: true, attributeFilter: ["aria-busy"], attributeOldValue: true });
"""


def serve_with_forest(arguments: list[str]) -> None:
    """Run rselm label with a forest of 100 trees on all cores, which does not smooth."""
    from sklearn.ensemble import RandomForestClassifier

    from rselm.cli import command_line
    from rselm.labelling import live_model
    from rselm.learners.learner import Predictor

    @dataclass
    class Forest(Predictor):
        trees: Any

        def scores(self, features: np.ndarray, valid: np.ndarray) -> np.ndarray:
            shares = self.trees.predict_proba(features.reshape(len(features), -1).T)
            return np.ascontiguousarray(shares.T, "float32").reshape(-1, *valid.shape)

    def fit(run: Any, samples: Any, options: Any, usual: Any = live_model.fit) -> Any:
        trees = RandomForestClassifier(n_jobs=-1, random_state=0)
        trees.fit(samples.pixels.features, samples.pixels.classes).set_params(n_jobs=1)
        model = usual(run, samples, options.replaced(neurons=1))
        return replace(
            model, predictors={"forest": Forest(trees)}, pipeline=model.pipeline.smoothed(1)
        )

    live_model.fit = fit
    command_line(["label", *arguments])


def write_squares(scene: str, labels: str, folder: Path) -> Path:
    import geopandas
    import shapely

    import rselm

    result = rselm.classify(scene, labels, folder / "truth.tif")
    with rasterio.open(folder / "truth.tif") as source:
        codes, rng, features = source.read(1, masked=True), np.random.default_rng(0), []
        for item in result.classes:
            places = np.argwhere((codes[::SIDE, ::SIDE] == item.code).filled(False)) * SIDE
            for row, column in rng.choice(places, SQUARES // len(result.classes), replace=False):
                corners = (source.xy(row + at, column + at, offset="ul") for at in (0, SIDE))
                features.append((item.name, shapely.box(*np.ravel(list(corners)))))
    table = geopandas.GeoDataFrame(features, columns=["class", "geometry"], crs=source.crs)
    table.to_file(folder / "squares.gpkg")
    return folder / "squares.gpkg"


@contextmanager
def opened(browser: Any, command: list[Any]) -> Iterator[tuple[Any, Any, float]]:
    """The page, its server, and the seconds from the command's start until the scene showed."""
    page = browser.new_page(viewport={"width": 1920, "height": 1080})
    page.set_default_timeout(120_000)
    page.add_init_script(STOPWATCH)
    start = time.perf_counter()
    server: Any = subprocess.Popen([*command, "--no-browser"], stdout=subprocess.PIPE, text=True)
    try:
        page.goto(
            next(found[0] for line in server.stdout if (found := re.search(r"http\S+", line)))
        )
        page.wait_for_function("() => window.took?.scene")
        seconds = time.perf_counter() - start
        page.wait_for_function("() => window.took?.stage")
        yield page, server, seconds
    finally:
        server.kill()
        page.close()


def timed(page: Any, act: Callable[[], object]) -> dict[str, float]:
    act()
    page.wait_for_function("() => window.took.stage", polling=50)
    return page.evaluate("window.took")


def drag(page: Any, start: Any, end: Any, button: str = "left") -> None:
    page.mouse.move(*start)
    page.mouse.down(button=button)
    page.mouse.move(*end, steps=1 if button == "right" else 4)
    page.mouse.up(button=button)


def new_views(page: Any) -> Iterator[dict[str, float]]:
    """Drag the scene by a screen, down its middle and then up again beside that."""
    for across, down in [(0, -920), (1400, 0), (0, 920), (0, 920), (-1400, 0), (-1400, 0)]:
        start = 1050 - across / 2, 530 - down / 2
        end = start[0] + across, start[1] + down
        took = timed(page, lambda: drag(page, start, end, "right"))  # noqa: B023 (called at once)
        yield {"scene": 0} | took


def strokes(page: Any, count: int, pause: float, rng: np.random.Generator) -> Iterator[float]:
    names = page.locator("#classes .choose div").evaluate_all("a => a.map(e => e.firstChild.data)")
    while count:
        x, y = rng.uniform((500, 200), (1600, 900))
        page.mouse.move(x, y)
        if (name := page.text_content("#under-pointer")) in names:
            page.keyboard.press(str(names.index(name) + 1))
            time.sleep(pause)
            yield timed(page, lambda: drag(page, (x, y), (x + 8, y + 4)))["stage"]  # noqa: B023
            count -= 1


def zoom_to_pixels(page: Any) -> None:
    """Zoom until a pixel of the scene is as large as one of the screen, and no larger."""
    page.evaluate("import('./camera.js').then((it) => it.moveTo(it.camera.x, it.camera.y, 1))")
    page.wait_for_selector("#stage[aria-busy=false]")


def main(scene: str, labels: str, count: str = "500") -> None:
    from playwright.sync_api import sync_playwright

    def row(name: str, values: list[float]) -> None:
        print(f"| {name} | {statistics.median(values):,.0f} | {max(values):,.0f} |", flush=True)

    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder, rselm = Path(scratch), [sys.executable, "-m", "rselm", "label", scene]
        squares = write_squares(scene, labels, folder)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        with opened(browser, [*rselm, squares, "-o", folder / "a.gpkg"]):
            shutil.copy(folder / "a.gpkg", folder / "b.gpkg")
        print("| From | Median, ms | Slowest, ms |\n|---|--:|--:|")
        for name, given in (("no", ["-o", folder / "new.gpkg"]), ("5,000", [folder / "a.gpkg"])):
            starts = []
            for _ in range(3):
                with opened(browser, [*rselm, *given]) as (_, _, seconds):
                    starts.append(1000 * seconds)
            row(f"The start to the scene, with {name} labelled pixels", starts)
        with opened(browser, [*rselm, folder / "a.gpkg"]) as (page, server, _):
            time.sleep(3)  # By then the whole scene has been read once.
            views = [timed(page, lambda key=key: page.keyboard.press(key)) for key in "---"]
            zoom_to_pixels(page)
            views += new_views(page)
            row("A new view to its scene", [took["scene"] for took in views])
            row("A new view to its map", [took["stage"] for took in views])
            row("A stroke to the new map", list(strokes(page, TIMED_STROKES, 1, rng)))
            later = list[float]()
            while (left := int(count) - TIMED_STROKES - len(later)) > 0:
                later += strokes(page, min(left, 40), 0, rng)
                zoom_to_pixels(page)
            if later:
                row(f"The same, for the last of {count} strokes", later[-TIMED_STROKES:])
            status = Path(f"/proc/{server.pid}/status").read_text()
        with opened(browser, [sys.executable, __file__, "forest", scene, folder / "b.gpkg"]) as it:
            zoom_to_pixels(it[0])
            row("A stroke to a forest's map", list(strokes(it[0], FOREST_STROKES, 0, rng)))
    peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
    print(f"\nThe server took at most {peak:.0f} MB.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["forest"]:
        serve_with_forest(sys.argv[2:])
    else:
        main(*sys.argv[1:4])
