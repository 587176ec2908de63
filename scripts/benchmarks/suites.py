"""Each suite lists the cases of one table in docs/performance.md."""

import shutil
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks.cases import HERE, SAMPLE, Bench, Case, Command, make


def floor(bench: Bench) -> list[Case]:
    return [
        Case("Floor: read and write, no model", [bench.baseline("floor")]),
        Case("`rselm classify`", [bench.classify()]),
        Case("`--smooth 1`", [bench.classify("--smooth", "1")]),
        Case("`--best`", [bench.classify("--best")]),
        Case("`--jobs 1`", [bench.classify("--jobs", "1")]),
    ]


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
        Case("scikit-learn forest with context", [bench.baseline("context")], is_slow=True),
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


def combine(bench: Bench) -> list[Case]:
    """Each way of combining, beside another tool that writes a scene for ``classify``."""
    (folder := bench.folder / "combine").mkdir()
    scenes, _ = make("series", bench.scene, folder, 3)
    combined, aligned = folder / "combined.tif", [folder / f"{at}.tif" for at in range(3)]
    extent = make("extent", scenes)
    then = bench.classify(scene=combined)

    def script(how: str, files: list[Path]) -> Command:
        return [sys.executable, HERE / "combining.py", how, combined, *files]

    def warp(files: list[Path], output: Path) -> Command:
        quick = ["-multi", "-wo", "NUM_THREADS=ALL_CPUS", "-co", "TILED=YES"]
        return ["gdalwarp", "-q", "-overwrite", *quick, "-te", *extent, *files, output]

    align = [warp([scene], path) for scene, path in zip(scenes, aligned, strict=True)]
    others = {
        "mosaic": {
            "`rasterio.merge`": [script("merge", scenes)],
            "`gdalwarp`": [warp(scenes[::-1], combined)],  # The last file lies on top.
        },
        "median": {"`gdalwarp` and NumPy's median": [*align, script("median", aligned)]},
        "dates": {"`gdalwarp` and a stack": [*align, script("stack", aligned)]},
    }
    cases = []
    for how, tools in others.items():
        cases.append(Case(f"`--combine {how}`", [bench.combine(how, scenes, [])]))
        cases += [
            Case(f"{name}, then `classify`", [*lines, then], is_slow=True)
            for name, lines in tools.items()
            if lines[0][0] != "gdalwarp" or shutil.which("gdalwarp")
        ]
    return cases


def sentinel2(bench: Bench) -> list[Case]:
    product, labels = make("sentinel2", bench.scene, bench.labels, bench.field, bench.folder)
    decode = [sys.executable, HERE / "decoding.py", *sorted(product.rglob("*.jp2"))]
    return [
        Case("Floor: decode the eleven files", [decode], is_slow=True),
        Case("`rselm classify`", [bench.classify(scene=product, labels=labels)], is_slow=True),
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

    extract = [sys.executable, HERE / "zonal.py", first, zones, f"{other}.csv"]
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


def parcels(bench: Bench) -> list[Case]:
    path = make("zones", bench.scene, bench.folder, 100_000)
    return [
        Case("`rselm classify`", [bench.classify()]),
        Case("With 100,000 parcels", [bench.classify("--parcels", str(path))]),
    ]


def series(bench: Bench) -> list[Case]:
    """Each year's map is from another seed, so the maps differ where they are unsure."""
    maps = [bench.folder / f"map_{2011 + seed}.tif" for seed in range(10)]
    for seed, path in enumerate(maps):
        line = bench.classify("--seed", str(seed), "--smooth", "1", "--per-class", "100")
        Case("rselm classify", [[*line, "-o", path]]).run(bench.folder)
    line = bench.rselm("series", *maps, "-o", bench.folder / "series", "--overwrite")
    return [Case("`rselm series` of ten maps", [line], is_slow=True)]


def startup(bench: Bench) -> list[Case]:
    sample = bench.classify(scene=SAMPLE / "scene.tif", labels=SAMPLE / "labels.shp")
    return [
        Case("The sample", [sample]),
        Case("`rselm --help`", [bench.rselm("--help")]),
    ]


SUITES: dict[str, Callable[[Bench], list[Case]]] = {
    "floor": floor,
    "peers": peers,
    "cliffs": cliffs,
    "best": best,
    "scale": scale,
    "median": median,
    "combine": combine,
    "many": many,
    "sentinel2": sentinel2,
    "regress": regress,
    "maps": maps,
    "parcels": parcels,
    "series": series,
    "startup": startup,
}
