"""Every example in --help and in the manual runs, on small files with the names that it uses.

The tutorial, the Python walk-through and the docstrings have tests of their own.
"""

import contextlib
import json
import logging
import re
import shlex
import shutil
import sys
import tarfile
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pytest
import rasterio.shutil
from click.testing import CliRunner

import rselm
from rselm.cli import command_line
from rselm.commands import COMMANDS

PAGES = [b.ROOT / "README.md", *sorted((b.ROOT / "docs").glob("*.md"))]
CLASSES = ["Floodplain", "Water", "Wet meadow"]
COVERS = ["forest", "built", "water", "shrub"]
ARCHIVES = {
    "LC08_..._T1": "20200110", "may": "20200510", "june": "20200610", "july": "20200710",
    "a": "20200810", "b": "20200910", "2015": "20150610", "2025": "20250610",
    "scenes/one": "20200510", "scenes/two": "20200710",
}  # fmt: skip


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)


def example(lines, name):
    marks = [pytest.mark.dask] * any("--scheduler" in line for line in lines)
    return pytest.param(lines, id=name, marks=marks)


def examples():
    """The lines of one block follow each other. Those of --help stand alone."""
    for command in COMMANDS.values():
        for at, line in enumerate(command.examples):
            yield example([line], f"{command.name} --help {at}")
    for page in (page for page in PAGES if page.name != "tutorial.md"):
        for at, block in enumerate(blocks(page, "sh")):
            if lines := re.findall(r"^rselm (?!qgis).*", block, re.M):
                yield example(lines, f"{page.name} {at}")


def write_archive(name, day, seed):
    """A Landsat product as it is downloaded. In 2025 some forest has become a town."""
    truth = np.where((day > "2025") & (np.indices(b.TRUTH.shape)[0] > 41), 2, b.TRUTH)
    bands, clear = dict(enumerate(b.pixels(seed, truth=truth), 1)), np.full(truth.shape, 21824)
    product = f"LC08_L2SP_190028_{day}_{day}_02_T1"
    folder = b.write_product(Path("unpacked", day), product, bands, QA_PIXEL=clear.astype("uint16"))
    Path(name).parent.mkdir(exist_ok=True)
    with tarfile.open(f"{name}.tar", "w") as archive:
        for path in folder.iterdir():
            archive.add(path, path.name)
    return folder


def write_sentinel_2():
    safe = Path("S2B_MSIL2A_20200601T100031_N0300_R122_T33TWL_20200601T143300.SAFE")
    layers = zip(("B02", "B03", "B04", "B08"), b.pixels()[1:5] // 4, strict=True)
    for name, values in (*layers, ("SCL", np.full(b.TRUTH.shape, 4, "uint8"))):
        b.write_raster(safe / f"GRANULE/L2A/IMG_DATA/T33TWL_20200601T100031_{name}_10m.tif", values)
    shutil.make_archive("S2B_MSIL2A_....SAFE", "zip", ".", safe.name)


def item(day, folder):
    assets = {
        role: {"href": str(path), "eo:bands": [{"common_name": role}]}
        for role, path in zip(b.ROLES, sorted(folder.glob("*SR_B*")), strict=True)
    }
    when = {"datetime": f"{day[:4]}-{day[4:6]}-{day[6:]}T10:00:00Z"}
    return {
        "type": "Feature",
        "stac_version": "1.0.0",
        "id": day,
        "properties": when,
        "assets": assets,
    }


def label(points, classified):
    """Stand in for the analyst, who agrees with the map."""
    table = geopandas.read_file(points)
    names = {
        row.code: row.name for row in rselm.areas(classified, "names.csv", overwrite=True).areas
    }
    table.assign(**{"class": table["stratum"].map(names)}).to_file(points, layer="points")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("examples")):
        unpacked = {
            day: write_archive(name, day, seed) for seed, (name, day) in enumerate(ARCHIVES.items())
        }
        write_sentinel_2()
        old_map = b.TRUTH.astype("uint8")
        old_map[2::4, 10] = 2  # Like any real map, it has specks.
        b.write_raster("landcover_2018.tif", old_map)
        items = [item(day, unpacked[day]) for day in ("20200610", "20200710")]
        Path("summer.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
        for seed, name in enumerate(("scene", "other", "taizhou_20000317", "taizhou_20030206")):
            b.write_scaled(f"{name}.tif", b.pixels(seed))
        rasterio.shutil.copy("scene.tif", "mosaic.vrt", driver="VRT")
        b.write_raster("reference.tif", b.label_image(), nodata=0)
        b.write_raster("dem.tif", np.random.default_rng(0).random(b.TRUTH.shape, "float32"))
        for name in ("labels", "may", "june", "labels_2015", "labels_2025"):
            b.save(b.polygons(), f"{name}.gpkg")
        b.save(b.polygons(), "labels.shp")
        b.save(b.polygons()[8:], "water.gpkg")
        shutil.copy("other.tif", "photo.tif")
        zones = b.frame([b.square(0, 0, 46, 30), b.square(0, 30, 46, 30)], name=["west", "east"])
        for name in (
            "area.gpkg",
            "country.gpkg",
            "district.gpkg",
            "districts.gpkg",
            "districts.shp",
            "stands.gpkg",
        ):
            b.save(zones, name)
        biomass = b.points()["class"].map(dict(zip(b.NAMES, [200.5, 20.5, 1.5], strict=True)))
        plots = b.points().get_coordinates().assign(biomass=biomass + np.arange(192) / 1000)
        plots.assign(agb_dry=plots["biomass"] / 2).to_csv("plots.csv", index=False)
        Path("jobs.csv").write_text(blocks(b.ROOT / "docs/batch.md", "csv")[0])
        Path("legend.csv").write_text(blocks(b.ROOT / "docs/maps.md", "csv")[1])
        shutil.copy(b.ROOT / "tests/jobs/qgis_batches/classify.batch", "scenes.batch")
        saved = json.loads(Path("scenes.batch").read_text())
        Path("scenes.batch").write_text(json.dumps(saved | {"rows": saved["rows"][:1]}))
        rselm.train("may.tar", "labels.gpkg", "model.rselm")
        rselm.classify("scene.tif", b.polygons(CLASSES), "map.tif", review=True)
        rselm.clean("map.tif", min_area=1)
        for year in (2015, 2025):
            rselm.classify(f"{year}.tar", "labels.gpkg", f"{year}.tif")
        for year in range(2016, 2021):
            for name in (f"cover_{year}.tif", f"{year}.tif"):
                b.write_map(name, b.TRUTH + (b.TRUTH == 3) * (year % 2), COVERS)
        for name in ("fields.gpkg", "declared.gpkg"):
            b.save(b.polygons().rename(columns={"class": "crop"}), name)
        Path("2024").mkdir()
        for seed, day in enumerate(("20240510", "20240710")):
            b.write_scaled(f"2024/{day}.tif", b.pixels(seed))
        rselm.clean("map.tif", "revised.tif", min_area=2)
        label(rselm.points("map.tif", "sample.gpkg").outputs["points"], "map.tif")
        rselm.assess("map.tif", "sample.gpkg")
        rselm.change("2015.tif", "2025.tif", "change.tif")
        rselm.regress("scene.tif", "plots.csv", "biomass.tif", field=["biomass", "agb_dry"])
    return folder


@pytest.fixture
def _copy_of_the_inputs(inputs, tmp_path):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)


@contextlib.contextmanager
def cluster_if(is_needed):
    if not is_needed:
        yield ""
        return
    if sys.platform == "win32":
        pytest.skip("Dask cannot start under Wine")
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with distributed.LocalCluster(processes=False, **options) as cluster:
        yield cluster.scheduler_address
    logging.disable(logging.NOTSET)  # The command silences Dask, and expects its process to end.


@pytest.mark.slow
@pytest.mark.usefixtures("_copy_of_the_inputs")
@pytest.mark.parametrize("lines", list(examples()))
def test_a_command_line_runs_and_writes_its_outputs(lines, monkeypatch):
    # The page of label is closed as soon as it is served.
    monkeypatch.setattr("rselm.labelling.server.Server.wait", lambda server: server.stop())
    with cluster_if(any("--scheduler" in line for line in lines)) as address:
        for line in lines:
            _, name, *words = shlex.split(line.replace("tcp://HOST:8786", address), comments=True)
            if name == "assess":  # Its points are drawn and labelled first.
                if not Path(words[1]).exists():
                    rselm.points(words[0].replace("revised", "map"), words[1])
                label(words[1], words[0])
            if name == "label" and "points.gpkg" in words:
                rselm.points("map.tif", "points.gpkg")
            # The folder already has the outputs that other examples start from.
            more = ["--json", *{"info": [], "label": ["--no-browser"]}.get(name, ["--overwrite"])]
            done = CliRunner().invoke(command_line, [name, *words, *more], catch_exceptions=False)
            assert done.exit_code == 0, done.stderr
            result = json.loads(done.stdout)
            assert name == "info" or all(map(Path.exists, map(Path, result["outputs"].values())))
            if "water.gpkg" in words:
                assert result["methods"][0]["producers_accuracy"][0] > 0.5
            elif name in ("classify", "train", "assess"):
                figure = "r2" if "biomass" in words else "overall_accuracy"
                assert result["methods"][0][figure] > 0.95


@pytest.mark.slow
@pytest.mark.usefixtures("_copy_of_the_inputs")
def test_the_python_examples_of_figures_run():
    names = {"rselm": rselm}
    for block in blocks(b.ROOT / "docs/figures.md", "python"):
        exec(block, names)
    assert all(Path(name).stat().st_size for name in ("map.pdf", "accuracy.pdf", "districts.png"))


def test_no_other_page_has_python_that_is_left_untried():
    assert [page.name for page in PAGES if blocks(page, "python")] == ["figures.md", "python.md"]
