"""Training on several scenes."""

import builders as b
import numpy as np
import pytest
from builders import NAMES, said
from rasterio.transform import Affine

import rselm


@pytest.mark.parametrize(
    ("convert", "is_other"),
    [
        (lambda values: values * 2.75e-05 - 0.2, True),
        (lambda values: (values * 0.275 - 2000).astype("int16"), True),
        (lambda values: values + 500, False),
    ],
    ids=["fractions", "ten-thousandths", "haze"],
)
def test_other_units_are_refused(convert, is_other, scene, labels):
    other = b.write_raster("s.tif", convert(b.pixels(1)))
    for at, pair in enumerate([(scene, other), (other, scene)]):
        if is_other:
            with pytest.raises(rselm.InputError, match=r"cannot train one model.*`scale`"):
                rselm.train(pair, [labels] * 2, f"m{at}")
        else:
            assert "are far from" not in said(rselm.train(pair, [labels] * 2, f"m{at}"))


def test_ground_that_is_labelled_twice_is_held_out_as_one():
    # Each square has a spectrum of its own and an arbitrary class, so only a leak can score well.
    rng = np.random.default_rng(0)
    values = np.kron(rng.uniform(5000, 9000, (7, 8, 10)), np.ones((6, 6)))
    dates = [b.write_raster(f"{n}.tif", values + rng.normal(0, 20, values.shape)) for n in "ab"]
    squares = [b.square(6 * row, 6 * column) for row, column in np.ndindex(8, 10)]
    table = b.frame(squares, **{"class": rng.choice(NAMES, 80)})
    result = rselm.train(dates, [table, table], "m.rselm")
    assert result.validation.patches == sum(item.patches for item in result.classes) == 80
    assert result.overall_accuracy < 0.5


@pytest.mark.parametrize(("northing", "patches"), [(1e7, 12), (1e7 + 9000, 24)])
def test_shared_ground_is_found_across_coordinate_systems(northing, patches, scene):
    corner = Affine(30, 0, b.LEFT, 0, -30, b.TOP + northing)
    south = b.write_raster("s.tif", b.pixels(1), crs="EPSG:32733", transform=corner)
    moved = b.polygons().translate(0, northing).set_crs(32733, allow_override=True)
    labels = [b.polygons(), b.polygons().set_geometry(moved, crs=32733)]
    assert rselm.train([scene, south], labels, "m.rselm").validation.patches == patches


def test_validation_pixels_that_any_scene_trains_on_are_dropped(scene, noisy_scene):
    first, second = b.polygons()[::2], b.polygons()[1::2]
    check = b.plus(second, (b.square(42, 2), "forest"))
    result = rselm.train([scene, noisy_scene], [first, second], "m.rselm", validation=check)
    assert result.validation.pixels == 16
    assert "shared with the training labels: 32 of forest" in said(result)


def test_shared_ground_is_found_across_the_antimeridian():
    scenes, labels = [], []
    for left in (179.97, -180.03):
        place = {"crs": "EPSG:4326", "transform": Affine(0.001, 0, left, 0, -0.001, -16)}
        scenes.append(b.write_raster(f"{left}.tif", b.pixels(), **place))
        labels.append(b.write_raster(f"labels{left}.tif", b.label_image(), nodata=0, **place))
    assert rselm.train(scenes, labels, "m.rselm").validation.patches == 12


def test_far_values_of_a_known_scale_are_warned_of(labels):
    pair = [b.write_scaled("a.tif", b.pixels()), b.write_scaled("b.tif", b.pixels(1) + 20_000)]
    assert "are far from" in said(rselm.train(pair, [labels] * 2, "m.rselm"))
