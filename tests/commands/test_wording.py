"""Messages that must fit the situation in which they appear."""

import builders as b
import numpy as np
import pytest

import rselm
from rselm.report.file_names import scene_title


def test_a_crs_without_a_name_is_called_by_its_projection():
    b.write_raster("s.tif", b.pixels(), crs="+proj=sinu +R=6371007.181 +units=m")
    assert rselm.info("s.tif").scene.crs == "Sinusoidal"


def test_one_argument_cannot_be_swapped(scene):
    composite = rselm.composite(scene).outputs["composite"]
    with pytest.raises(rselm.InputError, match=r"is a composite of 7 bands.*rselm classify"):
        rselm.polygons(composite)


def test_labels_that_crop_leaves_out_are_not_off_the_scene(scene, labels):
    area = b.frame([b.square(0, 0, 27, 40)])
    said = b.said(rselm.classify(scene, labels, mask=area, crop=True))
    assert "outside the cropped area: 1 of forest" in said
    assert "water (features outside the cropped area: 4)" in said
    assert "the scene (ids" not in said


def test_scenes_that_fill_each_others_clouds_need_no_note():
    for day, rows in (("2020-03-01", np.s_[:9]), ("2020-03-17", np.s_[40:])):
        clouds = np.zeros(b.TRUTH.shape, "uint8")
        clouds[rows] = 1
        b.write_raster(f"scene_{day}.tif", b.pixels())
        b.write_raster(f"clouds_{day}.tif", clouds)
    assert "Cloudy" not in b.said(rselm.info("scene_*", combine="median", clouds="clouds_*"))


def test_a_small_share_is_not_rounded_to_none_or_all(scene, model):
    one_pixel = np.zeros(b.TRUTH.shape, "uint8")
    one_pixel[5, 5] = 1
    b.write_raster("one.tif", one_pixel)
    cloudy = rselm.predict(model, scene, "a.tif", clouds="one.tif")
    assert "cloud or shadow: under 0.1% of the pixels" in b.said(cloudy)
    masked = rselm.predict(model, scene, "b.tif", mask="one.tif")
    assert "Outside the mask: over 99.9% of the scene" in b.said(masked)


def test_a_folder_of_bands_is_titled_with_its_parent():
    paths = ("/data/kenya/bands", r"C:\kenya\IMG_DATA", "./bands", "/data/kenya/a.tif")
    assert list(map(scene_title, paths)) == ["kenya/bands", "kenya/IMG_DATA", "bands", "a.tif"]
