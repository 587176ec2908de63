"""Time whole processes side by side on one scene, with their peak memory. Linux and macOS.

    python scripts/benchmark.py                        the sample, enlarged to 7,900 x 7,900
    python scripts/benchmark.py SCENE LABELS           any GeoTIFF, and labels with integer classes
    python scripts/benchmark.py --suite cliffs         other layouts, options and methods

Each time is the median of --repeats runs after a warm-up. The cases of a table run in turn, so that
other load on the machine affects them equally. A case that takes over a minute runs only once.
Orfeo ToolBox and GDAL's programs are included if they are installed.
"""

import argparse
import os
import platform
import statistics
import tempfile
from pathlib import Path

from benchmarks.cases import SAMPLE, Bench, Case, make
from benchmarks.suites import SUITES

LONG_RUN = 60  # Seconds.


def report(cases: list[Case], repeats: int, folder: Path) -> None:
    for case in cases:
        if not case.is_slow:
            case.run(folder)
    for _ in range(repeats):
        for case in cases:
            if case.runs and case.runs[0][0] > LONG_RUN:
                continue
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
