"""Time whole processes side by side on one scene, with their peak memory. Linux and macOS.

    python scripts/benchmark.py                        the sample, enlarged to 7,900 x 7,900
    python scripts/benchmark.py SCENE LABELS           any GeoTIFF, and labels with integer classes
    python scripts/benchmark.py --suite cliffs         other layouts, options and methods

Each time is the median of --repeats runs after a warm-up. The cases of a table run in turn, so that
other load on the machine affects them equally. Orfeo ToolBox is included if it is installed.
"""

import argparse
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
SAMPLE = HERE.parent / "sample_data"
Command = list[Any]


@dataclass
class Case:
    name: str
    commands: list[Command]
    is_slow: bool = False  # It takes so long that it needs no warm-up.
    fresh_cache: bool = False
    rewarm: bool = False  # The case before it evicts its files from the page cache.
    runs: list[tuple[float, float]] = field(default_factory=list)

    def run(self, folder: Path) -> tuple[float, float]:
        """Seconds, and the peak memory in MB."""
        start, peak = time.perf_counter(), 0.0
        cache = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)} if self.fresh_cache else {}
        for command in self.commands:
            with (folder / "log.txt").open("w") as log:
                process = subprocess.Popen(
                    list(map(str, command)), stdout=log, stderr=log, env=os.environ | cache
                )
                _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                sys.exit(f"{self.name} failed:\n{(folder / 'log.txt').read_text()}")
            peak = max(peak, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
        return time.perf_counter() - start, peak


@dataclass(frozen=True)
class Bench:
    scene: Path
    labels: Path
    field: str
    folder: Path

    def rselm(self, *arguments: Any) -> Command:
        return [sys.executable, "-m", "rselm", *arguments]

    def classify(
        self, *options: str, scene: Path | None = None, labels: Path | None = None
    ) -> Command:
        inputs = [
            scene or self.scene,
            labels or self.labels,
            "--field",
            "class" if labels else self.field,
        ]
        return self.rselm(
            "classify", *inputs, "-o", self.folder / "map.tif", "--overwrite", *options
        )

    def combine(self, how: str, scenes: list[Path], masks: list[Path]) -> Command:
        clouds = [word for mask in masks for word in ("--clouds", str(mask))]
        command = self.classify("--combine", how, *clouds)
        at = command.index(self.scene)
        return [*command[:at], *scenes, *command[at + 1 :]]

    def baseline(self, name: str, files: list[Path] | None = None) -> Command:
        script = HERE / "benchmarks" / "baselines.py"
        return [
            sys.executable,
            script,
            name,
            "|".join(map(str, files or [self.scene])),
            self.labels,
            self.field,
            self.folder / "other.tif",
        ]


def make(name: str, *arguments: Any) -> Any:
    """Build an input in another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_build, name, arguments).result()


def _build(name: str, arguments: tuple[Any, ...]) -> Any:
    from benchmarks import scenes

    return getattr(scenes, name)(*arguments)


def peers(bench: Bench) -> list[Case]:
    model, out = bench.folder / "model.rselm", bench.folder / "other.tif"
    Case(
        "rselm train",
        [bench.rselm("train", bench.scene, bench.labels, "--field", bench.field, "-o", model)],
    ).run(bench.folder)
    cases = [
        Case("`rselm classify`", [bench.classify()]),
        Case(
            "`rselm predict`",
            [
                bench.rselm(
                    "predict", model, bench.scene, "-o", bench.folder / "map.tif", "--overwrite"
                )
            ],
        ),
        Case("Floor: read and write, no model", [bench.baseline("floor")]),
        Case("NumPy float64 ELM, 128 neurons", [bench.baseline("elm")], is_slow=True),
        Case("scikit-learn forest, 100 trees", [bench.baseline("forest")], is_slow=True),
    ]
    if shutil.which("otbcli_ImageClassifier"):
        forest = bench.folder / "forest.txt"
        train = ["otbcli_TrainImagesClassifier", "-io.il", bench.scene, "-io.vd", bench.labels]
        train += ["-sample.vfn", bench.field, "-io.out", forest, "-classifier", "rf"]
        train += ["-sample.mt", 100, "-sample.bm", 0, "-sample.vtr", 0]
        options = "?&gdal:co:TILED=YES&gdal:co:COMPRESS=DEFLATE&gdal:co:ZLEVEL=1"
        apply = [
            "otbcli_ImageClassifier",
            "-in",
            bench.scene,
            "-model",
            forest,
            "-out",
            f"{out}{options}",
            "uint8",
        ]
        cases.append(Case("Orfeo ToolBox forest", [train, apply], is_slow=True))
    return cases


def cliffs(bench: Bench) -> list[Case]:
    cube, cube_labels = make("hyperspectral", bench.folder)
    cases = [
        Case("Default", [bench.classify()]),
        Case("Striped file", [bench.classify(scene=make("striped", bench.scene, bench.folder))]),
        Case(
            "USGS folder with QA masking",
            [bench.classify(scene=make("product", bench.scene, bench.folder))],
        ),
        Case(
            "200 bands, 16 classes, 1,500 x 1,500", [bench.classify(scene=cube, labels=cube_labels)]
        ),
    ]
    options = ["--context 3", "--smooth 3", "--confidence", "--context 3 --smooth 3 --confidence"]
    methods = ["plain", "ridge --penalty 1", "cv", "affinity", "affinity --affinity gaussian"]
    options += [f"--method {method}" for method in methods]
    return cases + [Case(f"`{text}`", [bench.classify(*text.split())]) for text in options]


def best(bench: Bench) -> list[Case]:
    options = ["--best", "--method multilayer", "--method ls-svm", "--priors scene"]
    return [
        Case("Floor: read and write, no model", [bench.baseline("floor")]),
        Case("Default", [bench.classify()]),
        *(Case(f"`{text}`", [bench.classify(*text.split())]) for text in options),
    ]


def scale(bench: Bench) -> list[Case]:
    larger = make("enlarged", bench.scene, bench.folder / "larger.tif", 10**0.5)
    return [
        Case("The scene", [bench.classify()], rewarm=True),
        Case("Ten times its pixels", [bench.classify(scene=larger)]),
    ]


def median(bench: Bench) -> list[Case]:
    scenes, masks = make("series", bench.scene, bench.folder, 3)
    return [
        Case("Floor: read the three scenes", [bench.baseline("floor", scenes)]),
        *(
            Case(f"`--combine {how}`", [bench.combine(how, scenes, masks)])
            for how in ("median", "mosaic", "dates")
        ),
    ]


def many(bench: Bench) -> list[Case]:
    (folder := bench.folder / "many").mkdir()
    scenes, masks = make("series", bench.scene, folder, 24)
    beside = make("neighbours", bench.scene, folder, 10)
    commands = {
        "A mosaic of 2 scenes": bench.combine("mosaic", beside[:2], []),
        "A mosaic of 5 scenes": bench.combine("mosaic", beside[:5], []),
        "A mosaic of 10 scenes": bench.combine("mosaic", beside, []),
        "A median of 24 scenes": bench.combine("median", scenes, masks),
        "24 dates": bench.combine("dates", scenes, masks),
    }
    return [Case(name, [command], is_slow=True) for name, command in commands.items()]


def regress(bench: Bench) -> list[Case]:
    def case(count: int, *options: str) -> Case:
        inputs = bench.scene, make("plots", bench.scene, bench.folder, count)
        line = bench.rselm(
            "regress", *inputs, "-o", bench.folder / "v.tif", "--overwrite", *options
        )
        return Case(f"`rselm regress {' '.join(options)}".strip() + f"`, {count:,} plots", [line])

    classify = Case("`rselm classify`", [bench.classify()])
    return [classify, case(300), case(5000), case(300, "--interval")]


def maps(bench: Bench) -> list[Case]:
    """The commands that take a map further, each beside another tool if that is installed."""
    first, second, clean = (bench.folder / f"{name}.tif" for name in ("first", "second", "clean"))
    for path, seed in ((first, "0"), (second, "1")):
        Case("rselm classify", [[*bench.classify("--seed", seed), "-o", path]]).run(bench.folder)
    zones, other = make("zones", first, bench.folder, 1000), bench.folder / "other"

    def own(command: str, *words: Any) -> Case:
        options = " ".join(word for word in words if isinstance(word, str))
        output = clean if command == "clean" else f"{bench.folder}/"
        line = bench.rselm(command, *words, "-o", output, "--overwrite")
        return Case(f"`rselm {command} {options}".strip() + "`", [line])

    def tool(name: str, *words: Any) -> list[Case]:
        lines = [["rm", "-f", f"{other}.tif", f"{other}.gpkg"], [name, "-q", *words]]
        return [Case(f"`{name}`", lines, is_slow=True)] if shutil.which(name) else []

    extract = [sys.executable, HERE / "benchmarks" / "zonal.py", first, zones, f"{other}.csv"]
    return [
        own("clean", first, "--min-area", "5"),
        *tool("gdal_sieve.py", "-st", 56, first, f"{other}.tif"),  # 5 ha is 56 pixels of 30 m.
        own("polygons", clean),
        own("polygons", clean, "--simplify", "30"),
        *tool("gdal_polygonize.py", clean, "-f", "GPKG", f"{other}.gpkg"),
        own("areas", first, "--zones", zones),
        *([Case("exactextract", [extract])] if find_spec("exactextract") else []),
        own("change", first, second),
        own("change", first, second, "--min-area", "1"),
        own("plot", first),
    ]


def startup(bench: Bench) -> list[Case]:
    sample = bench.classify(scene=SAMPLE / "scene.tif", labels=SAMPLE / "labels.shp")
    return [
        Case("The sample", [sample]),
        Case("The sample, on the very first run", [sample], fresh_cache=True),
        Case("`rselm --help`", [bench.rselm("--help")]),
    ]


SUITES: dict[str, Callable[[Bench], list[Case]]] = {
    "peers": peers,
    "cliffs": cliffs,
    "best": best,
    "scale": scale,
    "median": median,
    "many": many,
    "regress": regress,
    "maps": maps,
    "startup": startup,
}


def report(cases: list[Case], repeats: int, folder: Path) -> None:
    for case in cases:
        if not case.is_slow:
            case.run(folder)
    for _ in range(repeats):
        for case in cases:
            if case.rewarm:
                case.run(folder)
            case.runs.append(case.run(folder))
    print("| Run | Seconds | Range | Times the first | Peak MB |\n|---|--:|--:|--:|--:|")
    first = statistics.median(seconds for seconds, _ in cases[0].runs)
    for case in cases:
        seconds, memory = zip(*case.runs, strict=True)
        median, spread = statistics.median(seconds), f"{min(seconds):.2f} to {max(seconds):.2f}"
        print(
            f"| {case.name} | {median:.2f} | {spread} | {median / first:.2f} | {max(memory):,.0f} "
            "|",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("scene", nargs="?", type=Path)
    parser.add_argument("labels", nargs="?", type=Path)
    parser.add_argument("--field", default="class", help="the integer class field (default: class)")
    parser.add_argument("--suite", action="append", choices=SUITES, help="default: peers")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--side", type=int, default=7900, help="the enlarged sample's width in pixels"
    )
    given = parser.parse_args()
    if given.scene and not given.labels:
        parser.error("give labels after the scene")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if given.scene:
            bench = Bench(given.scene, given.labels, given.field, folder)
        else:
            scene = make("enlarged", SAMPLE / "scene.tif", folder / "scene.tif", given.side / 598)
            bench = Bench(scene, SAMPLE / "labels.shp", "code", folder)
        print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
        for suite in given.suite or ["peers"]:
            print(f"\n{suite}\n")
            report(SUITES[suite](bench), given.repeats, folder)


if __name__ == "__main__":
    main()
