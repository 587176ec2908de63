"""Figures of maps of values, and of the report of regress."""

import json

import builders as b
import numpy as np
import pytest
import rasterio
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from matplotlib.text import Text
from rasterio.transform import Affine

import rselm
from rselm.errors import InputError, OptionError
from rselm.gis.rasters import OWN_TAG
from rselm.map_files.value_raster import RAMPS_TAG, VALUES
from rselm.results import (
    FieldSummary,
    HeldOutPlots,
    MethodErrors,
    Regression,
    SceneSummary,
    Validation,
)

DEPTH, COVER = [[0, 5], [10, np.nan]], [[-20, 50], [130, 100]]


def write_raster(path, bands, dtype="float32"):
    place = {"crs": "EPSG:32633", "transform": Affine(10, 0, 500_000, 0, -10, 5_000_000)}
    with rasterio.open(path, "w", "GTiff", 2, 2, len(bands), dtype=dtype, **place) as dataset:
        dataset.write(np.array(list(bands.values()), dtype))
        dataset.descriptions = tuple(bands)
        if dtype == "float32":
            dataset.update_tags(**{OWN_TAG: VALUES, RAMPS_TAG: "[[0, 10], [0, 100]]"})
    return path


@pytest.fixture
def values(tmp_path):
    return write_raster(tmp_path / "values.tif", {"depth": DEPTH, "$Cover$": COVER})


def write_report(path, command, plots):
    field = FieldSummary("depth", 3, 1, 9, 5, 3, (1, 9), (1, 9), True, 0.9, None, plots)
    scene = SceneSummary("scene.tif", "raster", 2, 2, None, (1, 1), (0, 0, 2, 2), [])
    errors = MethodErrors("a-optimal", "depth", 1.414, None, 1.3, 0, 0.8125)
    validation = Validation("file", "", 3, 3)
    result = Regression(command, "1", [field], validation, [errors], scene, {}, "", {}, [], [])
    path.write_text(json.dumps(result.to_dict()))
    return path


def drawn(source, **options):
    ax = Figure().subplots()
    return rselm.plot(source, ax=ax, **options), ax


def test_the_first_field_has_the_ends_and_the_middle_of_viridis(values):
    result, ax = drawn(values)
    expected = [[[68, 1, 84, 255], [33, 145, 140, 255]], [[253, 231, 37, 255], [0, 0, 0, 0]]]
    assert ax.images[0].get_array().tolist() == expected
    assert {"depth", "0", "10", "No data"} <= {text.get_text() for text in ax.findobj(Text)}
    assert "$Cover$" in result.notes[0]


@pytest.mark.parametrize(("field", "levels"), [("DEPTH", 2), ("$cover$", 4)])
def test_the_bar_is_pointed_only_where_values_go_beyond_it(values, field, levels):
    result, ax = drawn(values, field=field)
    outline = next(shape for shape in ax.artists[-1].findobj(Polygon) if not shape.get_fill())
    assert len(set(outline.get_xy()[:, 1])) == levels
    assert not result.notes


def test_a_page_keeps_the_name_of_the_field_as_text(values, tmp_path):
    rselm.plot(values, tmp_path / "cover.svg", field="$Cover$", width=8.5)
    assert (tmp_path / "cover.svg").read_text("utf-8").count(">$Cover$<") == 1


def test_options_that_do_not_fit_are_named(values, tmp_path):
    with pytest.raises(OptionError, match=r"no field height.*depth"):
        drawn(values, field="height")
    (legend := tmp_path / "legend.csv").write_text("code,name\n1,water\n")
    assert "--legend is ignored" in drawn(values, legend=legend)[0].warnings[0]
    classes = write_raster(tmp_path / "classes.tif", {"class": [[1, 2], [2, 1]]}, "uint8")
    assert "--field is ignored" in b.said(drawn(classes, field="depth")[0])


def test_the_report_of_regress_gives_observed_against_predicted(tmp_path):
    plots = HeldOutPlots([0] * 3, [0] * 3, observed=[1, 5, 9], predicted=[2, 6, 7])
    result, ax = drawn(write_report(tmp_path / "a.report.json", "regress", plots))
    assert result.kind == "scatter"
    assert ax.collections[0].get_offsets().tolist() == [[2, 1], [6, 5], [7, 9]]
    assert ax.get_xlim() == ax.get_ylim()
    assert ax.texts[0].get_text() == "RMSE = 1.41\nR² = 0.81\nn = 3"


def test_the_report_of_predict_has_nothing_to_draw(tmp_path):
    with pytest.raises(InputError, match="no held-out plots"):
        drawn(write_report(tmp_path / "a.report.json", "predict", None))
