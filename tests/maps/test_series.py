import sys
from itertools import pairwise, product
from pathlib import Path

import builders as b
import numpy as np
import pytest
from builders import NAMES, TRUTH, said
from hypothesis import given
from hypothesis import strategies as st
from rasterio.transform import Affine

import rselm
from rselm.analysis.series import histories

sys.path.append(str(b.ROOT / "scripts"))
import simulated_series as simulated

CLEARED = np.s_[10:30, 4:16]


def cleared(years, since):
    """The stripes, of whose forest a block is urban from the map ``since`` on."""
    maps = np.tile(TRUTH.astype("uint8"), (years, 1, 1))
    maps[since:, *CLEARED] = 2
    return maps


def saved(maps, names=NAMES, years=range(2015, 2100)):
    return [
        b.write_map(f"cover_{year}.tif", image, names)
        for year, image in zip(years, maps, strict=False)
    ]


def steady(result):
    return np.array([b.read(result.outputs[f"map.{item.year}"]) for item in result.years])


@given(st.integers(0, 10_000))
def test_the_decoder_finds_the_likeliest_of_all_histories(seed):
    rng = np.random.default_rng(seed)
    moves = rng.random((3, 3)) * (rng.random((3, 3)) < 0.8) * (1 - np.eye(3))
    errors = rng.random((histories.LEVELS, 3, 3)) + np.eye(3)
    chances = histories.Chances(
        np.array([1, 5, 1]), rng.random(3), 0.15, moves, errors, np.ones(histories.GRADES)
    )
    classes = rng.choice(np.array([0, 1, 2, 255], "uint8"), (4, 1, 12))
    levels = rng.integers(histories.LEVELS, size=classes.shape, dtype="uint8")
    found = histories.histories_alone(histories.Observed(classes, levels), chances)

    def likelihood(history, seen, trust):
        steps = zip(pairwise(history), 0.85**chances.gaps, strict=True)
        fits = [
            errors[level, true, mapped]
            for true, mapped, level in zip(history, seen, trust, strict=True)
            if mapped < 255
        ]
        changes = [
            stay if old == new else (1 - stay) * moves[old, new] for (old, new), stay in steps
        ]
        return chances.start[history[0]] * np.prod(fits) * np.prod(changes)

    for history, seen, trust in zip(
        *(array[:, 0].T for array in (found, classes, levels)), strict=True
    ):
        if options := [
            likelihood(other, seen, trust) for other in product({*seen} - {255}, repeat=4)
        ]:
            assert likelihood(history, seen, trust) == pytest.approx(max(options), rel=1e-3)
        else:
            assert (history == 255).all()


@pytest.mark.parametrize(("blob", "changing"), [(1, 0.2), (5, 0.2), (5, 0.04)])
def test_changes_are_dated_and_few_are_invented(blob, changing):
    truth, maps = simulated.simulate(0, blob=blob, changing=changing, side=200)
    result = rselm.series(saved(maps, None))
    dated, invented = simulated.scores(truth, steady(result))
    assert dated > 0.85
    assert invented < 0.03
    last = simulated.last_change(steady(result))
    np.testing.assert_array_equal(
        b.read("rselm_series/last_change.tif"), (last > 0) * (last + 2014)
    )
    flickering = ((maps[1:] != maps[:-1]).sum(axis=0) > 1).sum()
    assert (result.changed.pixels, result.changed_again_as_mapped.pixels) == (
        (last > 0).sum(),
        flickering,
    )


@pytest.mark.parametrize(("years", "since"), [(3, 1), (3, 2), (6, 1), (6, 3), (6, 5)])
def test_flawless_maps_stay_as_they_are(years, since):
    maps = cleared(years, since)
    result = rselm.series(saved(maps)[::-1], "out")
    np.testing.assert_array_equal(steady(result), maps)
    assert {*b.read("out/last_change.tif")[CLEARED].ravel()} == {2015 + since}
    header, *rows = b.read_csv("out/areas.csv")
    assert header[:5] == ["year", "code", "class", "pixels", "area_ha"]
    expected = [
        [2015 + at, code, (image == code).sum()]
        for at, image in enumerate(maps)
        for code in (1, 2, 3)
    ]
    assert [[int(row[0]), int(row[1]), int(row[3])] for row in rows] == expected
    assert "first or last year is the least certain" in str(result)


def test_the_windows_do_not_matter(window_side):
    paths = saved(simulated.simulate(1, patch=9, side=70)[1], None)
    whole = rselm.series(paths, "a")
    window_side(16)
    cut = rselm.series(paths, "b", jobs=1)
    np.testing.assert_array_equal(steady(cut), steady(whole))
    assert cut.years == whole.years


def test_cloudy_years_are_bridged():
    maps = cleared(6, 3)
    cloudy = maps.copy()
    cloudy[1, :20], cloudy[2, 20:], cloudy[5, :, 30:], cloudy[:, 47] = 0, 0, 0, 0
    maps[:, 47] = 0
    result = rselm.series(saved(cloudy))
    np.testing.assert_array_equal(steady(result), maps)
    assert result.years[1].bridged.pixels == 1200
    assert {*b.read(result.outputs["last_change"])[47]} == {65535}


def test_classes_are_matched_by_name_and_merged():
    maps = cleared(4, 2)
    paths = saved(maps)
    b.write_map(
        paths[1],
        np.array([0, 30, 10, 20], "uint8")[maps[1]],
        {10: "URBAN", 20: "Water", 30: "forest"},
    )
    np.testing.assert_array_equal(steady(rselm.series(paths, "a")), maps)
    b.write_map(paths[2], maps[2], ["oak", "town", "lake"])
    with pytest.raises(rselm.InputError, match="No class of cover_2017"):
        rselm.series(paths, "b")
    np.testing.assert_array_equal(
        steady(rselm.series(paths, "b", merge="oak=forest;town=urban;lake=water")), maps
    )
    paths[2] = b.write_map("bare_2017.tif", np.array([0, 3, 1, 2], "uint8")[maps[2]])
    with pytest.raises(rselm.InputError, match="seem to mean other classes"):
        rselm.series(paths, "c")


@pytest.mark.parametrize(
    "rule", ["forest to *", "Forest TO urban,water", "1->2", "* to urban; water to forest"]
)
def test_a_forbidden_change_never_occurs(rule):
    maps = cleared(7, 3)
    maps[4:, 30:, 22:38] = 3
    expected = maps.copy()
    expected[:, *CLEARED] = 2
    np.testing.assert_array_equal(steady(rselm.series(saved(maps), forbid=rule)), expected)


def test_a_rule_that_names_no_class_is_refused():
    paths = saved(cleared(3, 1), ["close to nature", "urban", "water"])
    assert rselm.series(paths, forbid="close to nature to urban").changed.pixels == 0
    with pytest.raises(rselm.InputError, match="names 'built'"):
        rselm.series(paths, "b", forbid="built to *")
    with pytest.raises(rselm.OptionError, match="another class or"):
        rselm.series(paths, "b", forbid="urban")


@pytest.mark.parametrize("kind", ["confidence", "probabilities"])
def test_the_probabilities_beside_the_maps_are_used(kind):
    truth, maps = simulated.simulate(2, classes=3, patch=1, side=80, error=0.2)
    paths, is_right = saved(maps), maps == truth
    plain = (steady(rselm.series(paths, "a")) != truth).mean()
    for path, image, sure in zip(
        paths, maps, np.where(is_right, 0.95, 0.45).astype("float32"), strict=True
    ):
        every = np.array([np.where(image == code, sure, (1 - sure) / 2) for code in (1, 2, 3)])
        b.write_raster(
            path.replace(".tif", f".{kind}.tif"), sure if kind == "confidence" else every
        )
    result = rselm.series(paths, "b")
    assert (steady(result) != truth).mean() < plain / 2
    assert "probabilities beside every map" in said(result)


@pytest.mark.parametrize(
    "pattern",
    [
        "WorldCover_v2021_{}.tif",
        "LC08_L2SP_001002_{}0712_20230101_map.tif",
        "{}/map.tif",
        "nlcd_{}_20210604.tif",
        "{}-07-01.tif",
    ],
)
def test_years_are_found_in_names(pattern):
    years = [1999, 2005, 2020]
    paths = [
        b.write_map(pattern.format(year), image)
        for year, image in zip(years, cleared(3, 1), strict=True)
    ]
    assert [item.year for item in rselm.series(paths).years] == years


def test_a_raster_or_an_array_can_hold_all_years():
    xarray, maps = pytest.importorskip("xarray"), cleared(4, 2)
    rioxarray = pytest.importorskip("rioxarray")
    named = b.write_raster(
        "named.tif", maps[::-1], [f"classification_{2018 - at}" for at in range(4)]
    )
    times = xarray.DataArray(
        np.arange("2015", "2019", dtype="datetime64[Y]").astype("M8[ns]"), dims="time", name="time"
    )
    array = xarray.concat([rioxarray.open_rasterio(path).load() for path in saved(maps)], times)
    for at, source in enumerate(
        (named, b.write_raster("all_2015_2018.tif", maps), array, "cover_*.tif")
    ):
        result = rselm.series(source, f"out{at}")
        assert result.years[0].year == 2015
        np.testing.assert_array_equal(steady(result), maps)


def test_maps_on_other_grids_are_read_on_the_first_where_all_lie():
    maps = cleared(4, 2)
    paths = saved(maps)
    b.write_map(
        paths[1],
        maps[1].repeat(2, 0).repeat(2, 1),
        NAMES,
        transform=b.TRANSFORM * Affine.scale(0.5),
    )
    b.write_map(paths[2], maps[2, 3:, 2:], NAMES, transform=b.at_corner(3, 2))
    result = rselm.series(paths)
    np.testing.assert_array_equal(steady(result), maps[:, 3:, 2:])
    assert "cover_2016.tif is on another grid" in said(result)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (list, "at least three years"),
        (lambda: [b.write_map("again_2016.tif", TRUTH)], "both of 2016"),
        (lambda: [b.write_map("latest.tif", TRUTH)], "year of latest.tif"),
        (
            lambda: [b.write_map("far_2020.tif", TRUTH, transform=b.at_corner(900, 900))],
            "do not overlap",
        ),
        (lambda: [b.write_raster("scene_2020.tif", b.pixels())], "Cannot tell the years"),
        (lambda: [b.write_raster("ndvi_2020.tif", TRUTH / 7)], "holds fractions"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(last, message):
    with pytest.raises(rselm.InputError, match=message):
        rselm.series([*saved(cleared(2, 1)), *last()], "out")
    assert not Path("out").exists()


def test_its_maps_feed_the_other_commands_and_a_rerun_leaves_no_stale_year():
    paths = saved(cleared(4, 2))
    b.invoke("series", *paths, "-o", "out")
    assert rselm.change("out/steady_2015.tif", "out/steady_2018.tif").changed.pixels == 240
    strata = rselm.points("out/last_change.tif", size=60).strata
    assert [(item.name, item.pixels) for item in strata if item.points] == [
        ("no change", 2640),
        ("changed in 2017", 240),
    ]
    assert rselm.assess("out/steady_2015.tif", b.polygons()).overall_accuracy == 1
    with pytest.raises(rselm.OutputError, match="exists"):
        rselm.series(paths[1:], "out")
    result = rselm.series(paths[1:], "out", overwrite=True)
    assert not list(Path("out").glob("*2015*"))
    assert result.command_line == "rselm series cover_2016.tif cover_2017.tif cover_2018.tif -o out"


def test_a_job_file_runs_it_and_resumes():
    paths = saved(cleared(3, 1))
    Path("jobs.csv").write_text(
        f"maps,forbid,output\n{'|'.join(paths)},urban to *,a\ncover_*.tif,,b\n"
    )
    assert [job.status for job in rselm.batch("jobs.csv").jobs] == ["done"] * 2
    assert [job.status for job in rselm.batch("jobs.csv").jobs] == ["skipped"] * 2
    saved(cleared(3, 2))
    assert [job.status for job in rselm.batch("jobs.csv").jobs] == ["done"] * 2
    assert b.read("b/last_change.tif").max() == 2017


def test_the_slider_shows_each_year(browser):
    result, page = rselm.series(saved(cleared(4, 2))), browser.new_page()
    page.goto(Path(result.outputs["report_html"]).absolute().as_uri())
    key = page.locator(".keys > div:visible")
    assert key.inner_text().split()[:3] == ["2015", "forest", "86.40"]
    page.get_by_role("radio", name="Last change").check()
    assert "changed in 2017" in key.inner_text()
    page.get_by_role("slider", name="Year").fill("2")
    assert key.inner_text().split()[:3] == ["2017", "forest", "64.80"]
    page.close()


@pytest.mark.parametrize(("years", "since"), [(3, 1), (3, 2), (7, 1), (7, 6)])
def test_a_large_change_in_an_end_year_is_kept_and_its_errors_are_not(years, since):
    truth, maps = simulated.simulate(2, changing=0, years=years, side=150)
    errors, block = maps.astype(int) - truth, np.s_[40:90, 50:100]
    truth[:since, *block], truth[since:, *block] = 1, 2
    paths = saved(((truth + errors - 1) % 4 + 1).astype("uint8"), None)
    found = simulated.last_change(steady(rselm.series(paths)))
    assert (found[block] == since + 1).mean() > 0.7
    found[block] = 0
    assert (found > 0).mean() < 0.03
    first, *_, last = steady(rselm.series(paths, "forbidden", forbid="1 to *"))
    assert (last[first == 1] == 1).all()


def test_a_year_of_only_nodata_is_bridged():
    maps = cleared(5, 3)
    result = rselm.series(saved(maps * np.array([1, 0, 1, 1, 1], "uint8")[:, None, None]))
    np.testing.assert_array_equal(steady(result), maps)
    assert "only nodata in cover_2016.tif" in said(result)


def test_maps_without_names_whose_codes_differ_are_refused():
    maps = cleared(4, 2)
    maps[3] = maps[3] % 3 + 1
    with pytest.raises(rselm.InputError, match=r"codes of cover_2018\.tif seem to mean other"):
        rselm.series(saved(maps, None))
