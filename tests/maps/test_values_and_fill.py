"""Rasters of values as they are published, and the fill of maps, of values and of plots."""

import builders as b
import numpy as np
import pytest
import rasterio
from scipy import ndimage

import rselm

RNG = np.random.default_rng(0)
PEOPLE = RNG.poisson(RNG.gamma(0.6, 12, b.TRUTH.shape))
HEIGHTS = 900 + 2000 * ndimage.gaussian_filter(RNG.normal(size=b.TRUTH.shape), 3)
IS_BORDER = np.indices(b.TRUTH.shape)[0] < 4


def pixels_by_code(path, **options):
    return {row.code: row.pixels for row in rselm.areas(path, overwrite=True, **options).areas}


@pytest.mark.parametrize("kind", ["uint8", "int32", "float32"])
def test_counts_have_their_sum_beside_the_total_per_hectare(kind):
    b.write_raster("people.tif", PEOPLE.astype(kind))
    district = b.frame([b.square(0, 0, 48, 25)], name=["west"])
    table = rselm.areas("people.tif", "p.csv", zones=district)
    header, row = b.read_csv("p.csv")
    found = dict(zip(header, row, strict=True))
    assert float(found["sum_of_pixels"]) == table.values[0].sum_of_pixels == PEOPLE[:, :25].sum()
    assert float(found["total_if_per_ha"]) == pytest.approx(0.09 * PEOPLE[:, :25].sum())
    assert "total" not in header


def test_whole_and_scaled_numbers_are_values_in_their_own_units():
    b.write_raster("dem.tif", HEIGHTS.round().astype("int16"))
    assert rselm.areas("dem.tif").values[0].mean == pytest.approx(HEIGHTS.round().mean())
    b.write_scaled("few.tif", b.TRUTH.astype("uint8"), None, scale=0.5, offset=10)
    assert rselm.areas("few.tif").values[0].mean == pytest.approx(11)
    assert pixels_by_code("few.tif", read_as="classes") == {1: 960, 2: 960, 3: 960}


@pytest.mark.parametrize("seed", range(5))
def test_a_speckled_map_of_many_classes_is_still_classes(seed):
    values = b.speckled(seed, (90, 90), classes=25, gaps=0)
    b.write_map("m.tif", values)
    assert pixels_by_code("m.tif") == dict(zip(*np.unique(values, return_counts=True), strict=True))


@pytest.mark.parametrize("field", ["classification_1986", "1986", "2"])
def test_a_band_of_a_series_of_years_is_chosen_by_its_name_year_or_number(field):
    years = np.stack([b.TRUTH, b.TRUTH.clip(max=2), b.TRUTH * 0 + 3]).astype("uint8")
    b.write_raster("y.tif", years, [f"classification_{year}" for year in (1985, 1986, 1987)])
    assert pixels_by_code("y.tif", field=field) == {1: 960, 2: 1920}
    with pytest.raises(rselm.InputError, match="Choose one with `field`"):
        pixels_by_code("y.tif")


@pytest.mark.parametrize("declared", [None, 0])
@pytest.mark.parametrize(
    ("fill", "kind"),
    [(255, "uint8"), (-128, "int8"), (-9999, "int16"), (-32768, "int16"), (65535, "uint16"),
     (-(2**31), "int32"), (-9999, "float32"), (-3.4e38, "float32")],
)  # fmt: skip
def test_usual_fill_is_no_class(fill, kind, declared):
    b.write_raster("m.tif", np.where(IS_BORDER, fill, b.TRUTH).astype(kind), nodata=declared)
    assert pixels_by_code("m.tif") == {1: 880, 2: 880, 3: 880}


@pytest.mark.parametrize(("fill", "declared"), [(0, 0), (0, None), (255, 255), (255, None)])
def test_nodata_adds_to_a_maps_fill(fill, declared):
    b.write_raster("m.tif", np.where(IS_BORDER, fill, b.TRUTH).astype("uint8"), nodata=declared)
    assert pixels_by_code("m.tif", nodata=3) == {1: 880, 2: 880}
    assert pixels_by_code("m.tif", nodata="none")[fill] == 240


@pytest.mark.parametrize(
    ("fill", "kind"),
    [(-9999, "float32"), (-999, "float32"), (-32768, "int16"), (32767, "int16"), (9999, "int16"),
     (65535, "uint16"), (-3.4e38, "float32"), (9.969e36, "float32"), (1e20, "float32")],
)  # fmt: skip
def test_usual_fill_is_no_value_and_no_plot(fill, kind):
    heights = HEIGHTS.astype(kind)
    b.write_raster("h.tif", np.where(IS_BORDER, np.array(fill, kind), heights))
    [row] = rselm.areas("h.tif").values
    assert (row.pixels, row.mean) == (44 * 60, pytest.approx(heights[4:].mean(dtype=float)))
    b.write_raster("s.tif", np.stack([HEIGHTS, -HEIGHTS]).astype("float32"))
    rows, columns = np.indices(b.TRUTH.shape)[:, ::3, ::3].reshape(2, -1)
    table = b.frame(map(b.centre, rows, columns), h=b.read("h.tif")[rows, columns])
    for plots, count in (("h.tif", 44 * 60), (table, np.sum(rows >= 4))):
        assert len(b.sampled_plots("s.tif", plots).values) == count


def test_a_usual_fill_value_among_real_ones_is_a_value():
    depths = np.linspace(-3000, -10, b.TRUTH.size).round().reshape(b.TRUTH.shape)
    depths[16] = -999
    b.write_raster("d.tif", depths.astype("float32"))
    assert rselm.areas("d.tif").values[0].mean == pytest.approx(depths.mean())


def test_a_geostationary_map_has_the_true_area_of_its_disc():
    height, side, radius = 35_785_831, 400, 6_371_000
    step = 11_000_000 / side
    transform = rasterio.Affine(step, 0, -5_500_000, 0, -step, 5_500_000)
    x, y = (np.indices((side, side)) + 0.5) * step - 5_500_000
    is_inside = np.arccos(np.cos(x / height) * np.cos(y / height)) < 0.12
    crs = f"+proj=geos +h={height} +datum=WGS84"
    b.write_map("disc.tif", is_inside.astype("uint8"), ["cloud"], crs=crs, transform=transform)
    angle = np.arcsin((radius + height) / radius * np.sin(0.12)) - 0.12  # At the Earth's centre.
    cap = 2 * np.pi * radius**2 * (1 - np.cos(angle)) / 1e4
    assert rselm.areas("disc.tif").areas[0].area_ha == pytest.approx(cap, rel=0.01)
