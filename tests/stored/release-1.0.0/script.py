"""A script written against rselm 1.0.0. It uses every command and both estimators.

Run under that release, it writes what it saw into record.json and rasters.npz, beside itself. The
tests run it under today's code, and compare. All its data are simulated.
"""

import dataclasses
import inspect
import json
import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import geopandas
import numpy as np
import rasterio
import shapely
from click.testing import CliRunner
from rasterio.transform import Affine

import rselm
from rselm.cli import command_line

HERE = Path(__file__).resolve().parent
NAMES = np.array(["forest", "urban", "water"])
TRUTH = np.repeat(np.tile([1, 2, 3], (36, 1)), 12, axis=1).astype("uint8")
GRID = {"crs": "EPSG:32633", "transform": Affine(30, 0, 500_010, 0, -30, 5_000_010)}
# These hold sentences, the release's number and local paths, which are free to change.
TEXTS = {"notes", "warnings", "description", "command_line", "version", "written_by", "error"}

COMMAND_LINES = {
    "info": "info a.tif l.gpkg --field class --layer labels --bands 2-4 --nodata none",
    "info of a model": "info old.rselm",
    "default": "classify a.tif l.gpkg",
    "plain": "classify a.tif l.gpkg -o out/plain.tif --method plain --neurons 20 --seed 3 --jobs 1"
    " --activation sigmoid --per-class 40 --confidence --probabilities --save-model out/p.rselm",
    "several methods": "classify a.tif l.gpkg -o out/many.tif --method cv --method ridge"
    " --penalty 0.5 --neurons 30 --mask area.gpkg --keep-clouds --overwrite --quiet",
    "affinity": "classify a.tif l.csv -o out/affinity.tif --method affinity --affinity gaussian"
    " --unlabelled 100 --neurons 30 --labels-crs EPSG:32633 --encoding cp1252",
    "context": "classify a.tif l.gpkg -o out/context.tif --context 3 --smooth 3 --neurons 32",
    "pixels": "classify a.tif l.gpkg -o out/pixels.tif --split pixels --per-class 20 --neurons 30",
    "train": "train a.tif l.gpkg b.tif l.gpkg -o out/pooled.rselm --method cv --neurons 30"
    " --validation check.gpkg --validation-field truth --validation-layer check",
    "predict": "predict out/pooled.rselm b.tif --method cv --smooth 3 --confidence",
    "stored model": "predict old.rselm old.tif -o out/old.tif --probabilities",
    "points": "points other.tif --standard-error 0.05 --expected-accuracy 0.9 --min-per-class 20",
    "assess": "assess other.tif truth.tif --nodata 0",
    "job file": "batch jobs.csv -o jobs --neurons 30",
    "job file again": "batch jobs.csv -o jobs --neurons 30",
    "batch of scenes": "batch a.tif b.tif absent.tif --model out/p.rselm",
}
JOBS = """command,scene,labels,model,map,reference,output,method,penalty,per_class,confidence,notes
,b.tif,l.gpkg,,,,maps/one.tif,ridge+plain,0.5,20,true,first
,old.tif,,old.rselm,,,,,,,,
train,a.tif,l.gpkg,,,,maps/two.rselm,cv,,,,
assess,,,,other.tif,truth.tif,maps/three,,,,,
points,,,,other.tif,,maps/four.gpkg,,,,,
"""


def write_raster(name: str, values: np.ndarray) -> None:
    count, height, width = values.shape
    shape = {"count": count, "height": height, "width": width, "dtype": values.dtype}
    with rasterio.open(name, "w", driver="GTiff", nodata=0, **shape, **GRID) as target:
        target.write(values)


def squares(corners: list[tuple[int, int]], field: str, side: int) -> geopandas.GeoDataFrame:
    at = GRID["transform"]
    shapes = [
        shapely.box(at.c + 30 * x, at.f - 30 * (y + side), at.c + 30 * (x + side), at.f - 30 * y)
        for y, x in corners
    ]
    names = [NAMES[TRUTH[corner] - 1] for corner in corners]
    return geopandas.GeoDataFrame({field: names}, geometry=shapes, crs=GRID["crs"])


def write_inputs() -> None:
    """The scenes are so noisy that other training pixels or weights would give other maps."""
    rng = np.random.RandomState(0)  # NumPy never changes the numbers of this generator.
    spectra = np.array([[9, 8, 19, 12], [12, 12, 14, 15], [9, 9, 8, 8]]) * 1000
    for name in ("a.tif", "b.tif"):
        values = spectra[TRUTH - 1].transpose(2, 0, 1) + rng.normal(0, 2200, (4, *TRUTH.shape))
        values = values.clip(1).astype("uint16")
        values[:, :2, :2] = 0
        write_raster(name, values)
    write_raster("truth.tif", TRUTH[None])
    wrong = rng.randint(1, 4, TRUTH.shape).astype("uint8")
    write_raster("other.tif", np.where(rng.rand(*TRUTH.shape) < 0.2, wrong, TRUTH)[None])
    labels = squares([(y, x) for y in range(2, 32, 6) for x in (2, 14, 26)], "class", 4)
    labels.to_file("l.gpkg", layer="labels")
    labels.to_wkt().to_csv("l.csv", index=False)
    checks = squares([(y, x) for y in range(2, 32, 6) for x in (8, 20, 32)], "truth", 3)
    checks.to_file("check.gpkg", layer="check")
    squares([(0, 0)], "name", 33).to_file("area.gpkg")
    Path("jobs.csv").write_text(JOBS, "utf-8")
    shutil.copyfile(HERE.parent / "version-1.rselm", "old.rselm")
    shutil.copyfile(HERE.parent / "scene.tif", "old.tif")


def run_line(line: str) -> dict[str, Any]:
    done = CliRunner().invoke(command_line, [*shlex.split(line), "--json"], catch_exceptions=False)
    return json.loads(done.stdout) | {"exit status": done.exit_code}


def assess_a_sample() -> dict[str, Any]:
    sample = rselm.points("other.tif", "py/points.gpkg", size=90, min_per_class=10, seed=1)
    points = geopandas.read_file(sample.outputs["points"])
    places = points.get_coordinates().to_numpy()
    with rasterio.open("truth.tif") as truth:
        points["class"] = [value[0] for value in truth.sample(places)]
    checked = rselm.assess(map="other.tif", reference=points, design="stratified", output="py/c")
    return checked.to_dict() | {
        "columns": dict.fromkeys(points),
        "places": (places % 3000).tolist(),
    }


def classify_with_progress() -> dict[str, Any]:
    shares: list[float] = []
    result = rselm.classify(
        Path("a.tif"),
        geopandas.read_file("l.gpkg"),
        Path("py/map.tif"),
        method=["ridge", "affinity"],
        penalty=2,
        bands=[1, 3, 4],
        nodata=0,
        progress=lambda done, step: shares.append(done),
    )
    return result.to_dict() | {"short": [result.overall_accuracy, result.kappa, shares[-1]]}


def use_estimators() -> dict[str, Any]:
    rng = np.random.RandomState(1)
    x = rng.normal(size=(126, 3))
    y = np.sin(x[:, 0]) + x[:, 1] ** 2 + rng.normal(0, 0.2, len(x))
    names, weights = NAMES[np.digitize(y, [0.3, 1.2])], rng.uniform(0.5, 2, 120)
    found = {}
    for at, options in enumerate(
        [
            {},
            {"method": "plain", "weights": "uniform", "activation": "sigmoid", "n_neurons": 8},
            {"method": "cv", "scaling": "standard", "activation": "relu", "random_state": 2},
            {"method": "ridge", "penalty": 0.1, "weights": "normal", "scaling": "compressed"},
            {"method": "affinity"},
            {"method": "affinity", "affinity": "gaussian", "activation": "softsign"},
        ]
    ):
        options = {"n_neurons": 30} | options
        more = {"unlabelled": x[:6]} if options.get("method") == "affinity" else {}
        regressor = rselm.ELMRegressor(**options).fit(x[6:], y[6:], weights, **more)
        classifier = rselm.ELMClassifier(**options, class_weight="balanced")
        classifier.fit(x[6:], names[6:], **more)
        found[f"setting {at}"] = {
            "values": regressor.predict(x[:6]).tolist(),
            "classes": classifier.predict(x[:6]).tolist(),
            "scores": classifier.decision_function(x[:2]).tolist(),
            "probabilities": classifier.predict_proba(x[:2]).tolist(),
            "penalties": [regressor.penalty_, classifier.penalty_],
            "learnt": [classifier.classes_.tolist(), classifier.n_features_in_],
        }
    return found


def make_mistakes() -> dict[str, Any]:
    mistakes = {
        "absent": lambda: rselm.classify("absent.tif", "l.gpkg"),
        "swapped": lambda: rselm.classify("l.gpkg", "a.tif"),
        "bad value": lambda: rselm.classify("a.tif", "l.gpkg", "new.tif", per_class=0),
        "misspelt": lambda: rselm.classify("a.tif", "l.gpkg", "new.tif", per_klass=9),
        "existing": lambda: rselm.classify("a.tif", "l.gpkg", "other.tif"),
    }
    found = {}
    for name, mistake in mistakes.items():
        try:
            mistake()
        except rselm.RselmError as error:
            found[name] = {k.__name__: True for k in type(error).__mro__ if k.__name__[0] != "_"}
    return found


def cases() -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    """Each case, in order. Later ones use the files of earlier ones."""
    for name, line in COMMAND_LINES.items():
        yield name, lambda line=line: run_line(line)
    yield "classify()", classify_with_progress
    pairs = {"scene": ["a.tif", "b.tif"], "labels": ["l.gpkg"] * 2}
    yield "train()", lambda: rselm.train(**pairs, method="plain", neurons=12).to_dict()
    yield (
        "predict()",
        lambda: rselm.predict(model="a_model.rselm", scene="b.tif", output="py").to_dict(),
    )
    yield "info()", lambda: rselm.info(scene="a.tif", labels="truth.tif").to_dict()
    yield (
        "batch()",
        lambda: rselm.batch(source=["a.tif"], output="b", model="out/p.rselm").to_dict(),
    )
    yield "points() and assess()", assess_a_sample
    yield "estimators", use_estimators
    yield "errors", make_mistakes


def shortened(value: Any, key: str = "") -> Any:
    """The value without its sentences, with six digits, and with only a few items of long lists."""
    if key in TEXTS:
        return type(value).__name__
    if isinstance(value, dict):
        return {name: shortened(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [shortened(item) for item in value[:: max(1, len(value) // 5)]]
    if isinstance(value, str):
        return value.replace(f"{Path.cwd()}", ".").replace("\\", "/")
    return float(f"{value:.6g}") if isinstance(value, float) else value


def observe() -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Run every case in the working folder. Return the results, and the rasters by their paths."""
    write_inputs()
    results, rasters, known = {}, {}, set(Path().rglob("*"))
    for name, case in cases():
        results[name] = shortened(case())
        new = sorted(path for path in set(Path().rglob("*")) - known if path.is_file())
        known.update(new)
        files = results[name]["files"] = {path.as_posix(): None for path in new}
        for path in new:
            if path.suffix == ".csv":
                files[path.as_posix()] = path.read_text("utf-8-sig").splitlines()[0]
            elif path.suffix == ".tif":
                with rasterio.open(path) as source:
                    rasters[path.as_posix()] = source.read()
                    layout = [source.dtypes[0], str(source.nodata), str(source.crs)]
                    files[path.as_posix()] = [*layout, str(source.transform[:6])]
    return results, rasters


def signature_of(function: Callable[..., Any]) -> dict[str, Any]:
    """Each parameter's place, or "keyword", and its default."""
    return {
        name: {
            "place": "keyword" if p.kind is p.KEYWORD_ONLY else at,
            "default": "required" if p.default is p.empty else repr(p.default),
        }
        for at, (name, p) in enumerate(inspect.signature(function).parameters.items())
    }


def interface() -> dict[str, Any]:
    """The public names with their signatures and attributes, and the flags of each command."""
    found: dict[str, Any] = {}
    for name in rselm.__all__:
        item = getattr(rselm, name)
        if inspect.isfunction(item):
            found[name] = signature_of(item)
        elif dataclasses.is_dataclass(item):
            names = [*(field.name for field in dataclasses.fields(item)), *dir(item)]
            found[name] = dict.fromkeys(name for name in names if name[0] != "_")
        elif name.startswith("ELM"):
            found[name], found[f"{name}.fit"] = signature_of(item), signature_of(item.fit)
        else:
            found[name] = {}
    commands = command_line.commands
    for name, command in {**commands, "qgis install": commands["qgis"].commands["install"]}.items():
        found[f"rselm {name}"] = {
            flag: "switch" if option.is_flag else "value"
            for option in command.params
            for flag in option.opts
            if flag.startswith("-")
        }
    return found


def main() -> None:
    if rselm.__version__ != "1.0.0":
        raise SystemExit(f"This is rselm {rselm.__version__}. Only 1.0.0 may write the record.")
    with TemporaryDirectory() as folder, chdir(folder):
        results, rasters = observe()
    record = {"interface": interface()} | results
    lines = (f"{json.dumps(k)}:{json.dumps(v, separators=(',', ':'))}" for k, v in record.items())
    (HERE / "record.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    np.savez_compressed(HERE / "rasters.npz", **rasters)


if __name__ == "__main__":
    main()
