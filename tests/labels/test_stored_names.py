"""The class names that other programs store with a map are used wherever a map is read."""

from pathlib import Path
from xml.etree import ElementTree

import builders as b
import numpy as np
import pytest
import rasterio
import rasterio.shutil
from builders import NAMES, TRUTH, counts, said
from PIL import Image

import rselm

# The maps number their classes in another order than the alphabet's, from 1.
ORDER = ["water", "forest", "urban"]
MAP = np.array([ORDER.index(name) + 1 for name in NAMES], "uint8")[TRUTH - 1]
BY_ROW = ["Unclassified", *ORDER]


def attribute_table(columns, more=""):
    """``columns`` has a name, a GDAL usage and the cells of each."""
    head = "".join(
        f'<FieldDefn index="{at}"><Name>{name}</Name><Type>{2 * isinstance(cells[0], str)}</Type>'
        f"<Usage>{usage}</Usage></FieldDefn>"
        for at, (name, usage, cells) in enumerate(columns)
    )
    rows = "".join(
        f'<Row index="{at}">' + "".join(f"<F>{cell}</F>" for cell in row) + "</Row>"
        for at, row in enumerate(zip(*(cells for *_, cells in columns), strict=True))
    )
    return f"<GDALRasterAttributeTable {more}>{head}{rows}</GDALRasterAttributeTable>"


def with_aux_xml(content, values=MAP):
    b.write_raster("m.tif", values)
    band = f'<PAMRasterBand band="1">{content}</PAMRasterBand>'
    Path("m.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    return "m.tif"


def categories(names):
    return f"<CategoryNames>{''.join(f'<Category>{n}</Category>' for n in names)}</CategoryNames>"


def with_value_table(values=MAP, ending=".vat.dbf", **columns):
    b.frame([b.centre(0, 0)] * 3, **columns).to_file("t.shp")
    Path("t.dbf").rename(f"m.tif{ending}")
    Path("t.cpg").rename("m.tif.vat.cpg")
    return b.write_raster("m.tif", values)


def with_style(tag, labels, around="colorPalette"):
    items = (f'<{tag} value="{at}" label="{text}"/>' for at, text in enumerate(labels, 1))
    Path("m.qml").write_text(f"<qgis><{around}>{''.join(items)}</{around}></qgis>")
    return "m.tif" if Path("m.tif").exists() else b.write_raster("m.tif", MAP)


def converted(source, path, driver):
    """A copy that keeps its names in the format's own way, and not in an .aux.xml."""
    rasterio.shutil.copy(source, path, driver=driver)
    Path(f"{path}.aux.xml").unlink(missing_ok=True)
    return path


def with_tiff_tag():
    table = attribute_table([("Class_Name", 2, BY_ROW)])
    item = f'<Item name="DEFAULT_RASTER_ATTRIBUTE_TABLE" sample="0" role="rat">{table}</Item>'
    Image.fromarray(MAP).save("m.tif", tiffinfo={42112: f"<GDALMetadata>{item}</GDALMetadata>"})
    Path("m.tfw").write_text(f"30\n0\n0\n-30\n{b.LEFT + 15}\n{b.TOP - 15}\n")
    return "m.tif"


def with_flags():
    with rasterio.open(b.write_raster("m.tif", MAP), "r+") as file:
        file.update_tags(1, flag_values="{1,2,3}", flag_meanings=" ".join(ORDER))
    return "m.tif"


STORES = {
    "category names": lambda: with_aux_xml(categories(BY_ROW)),
    "table by row": lambda: with_aux_xml(attribute_table([("Class_Names", 2, BY_ROW)])),
    "table from 1": lambda: with_aux_xml(
        attribute_table([("Class_Names", 2, ORDER)], 'Row0Min="1" BinSize="1"')
    ),
    "table without usages": lambda: with_aux_xml(
        attribute_table([("OID", 0, [0, 1, 2]), ("Value", 0, [3, 2, 1]), ("Nom", 0, ORDER[::-1])])
    ),
    "table of ranges": lambda: with_aux_xml(
        attribute_table([("Min", 3, [1, 2, 3]), ("Max", 4, [1, 2, 3]), ("Class", 2, ORDER)])
    ),
    "table in the TIFF": with_tiff_tag,
    "ArcGIS": lambda: with_value_table(Value=[1, 2, 3], Source=list("abc"), Class_name=ORDER),
    "ArcGIS in capitals": lambda: with_value_table(ending=".VAT.DBF", VALUE=[1, 2, 3], LC=ORDER),
    "ENVI": lambda: converted(with_aux_xml(categories(BY_ROW)), "e.dat", "ENVI"),
    "ENVI from regions": lambda: converted(
        with_aux_xml(categories(f"{name} [Red] 64 points" for name in BY_ROW)), "e.dat", "ENVI"
    ),
    "ERDAS": lambda: converted(STORES["table by row"](), "e.img", "HFA"),
    "QGIS colour ramp": lambda: with_style("item", ORDER, "colorrampshader"),
    "QGIS default style": lambda: STORES["ArcGIS"]() and with_style("paletteEntry", [1, 2, 3]),
    "CF flags": with_flags,
}


@pytest.mark.parametrize("store", STORES)
def test_a_flawless_map_scores_as_flawless(store):
    result = rselm.assess(STORES[store](), b.polygons())
    assert [item.name for item in result.classes] == ORDER
    assert result.methods[0].confusion == (64 * np.eye(3)).tolist()


def test_points_and_label_rasters_use_the_names_too(scene):
    path = STORES["ArcGIS"]()
    assert [stratum.name for stratum in rselm.points(path, "p.gpkg").strata] == ORDER
    options = ElementTree.parse("p.qml").iterfind(".//Option[@type='QString']")
    assert [option.get("name") for option in options] == ORDER
    assert counts(rselm.info(scene, path)) == dict.fromkeys(ORDER, 960)


def test_names_with_their_code_in_front():
    path = with_style("paletteEntry", [f"{at} - {name}" for at, name in enumerate(ORDER, 1)])
    assert rselm.assess(path, b.polygons()).overall_accuracy == 1


def test_arcgis_class_values_are_told_from_pixel_values():
    path = with_value_table(MAP - 1, Value=[0, 1, 2], Classvalue=[1, 2, 3], Class_name=ORDER)
    for at, classes in enumerate([[2, 3, 1], [1, 2, 0], NAMES]):
        result = rselm.assess(path, b.polygons(classes), f"report {at}")
        assert (result.overall_accuracy, result.validation.pixels) == (1, 192)
    with pytest.raises(rselm.InputError, match="could be the Value or the Classvalue"):
        rselm.assess(path, b.polygons([2, 2, 1]))


def test_codes_still_match_where_only_some_names_are_spelt_alike():
    path = with_aux_xml(categories(["", "Open water", "forest", "Built-up"]))
    result = rselm.assess(path, b.polygons().assign(code=np.repeat([2, 3, 1], 4)))
    assert result.overall_accuracy == 1
    assert "its codes were used: water as Open water, urban as Built-up" in said(result)


def test_values_with_one_name_are_one_class_unless_the_reference_has_codes():
    values = MAP.copy()
    values[24:, :20] = 4
    path = with_aux_xml(categories([*BY_ROW, "Forest"]), values)
    assert rselm.assess(path, b.polygons(), "a").methods[0].confusion == (64 * np.eye(3)).tolist()
    assert [stratum.pixels for stratum in rselm.points(path).strata] == [960] * 3
    by_code = rselm.assess(path, b.write_raster("r.tif", values), "b")
    assert np.diag(by_code.methods[0].confusion).tolist() == [960, 480, 960, 480]


@pytest.mark.parametrize("name", ["m.qml", "m.tif.aux.xml", "m.tif.vat.dbf"])
def test_an_unreadable_sidecar_is_pointed_out(name):
    path = b.write_raster("m.tif", MAP)
    Path(name).write_text("<cut")
    assert f"{name}, so any class names" in said(rselm.assess(path, b.polygons([2, 3, 1])))


def test_the_values_of_a_label_raster_with_one_name_are_one_class(scene):
    found = rselm.info(scene, with_aux_xml(categories(["", "water", "land", "land"])))
    assert [(item.code, item.labelled_pixels) for item in found.classes] == [(1, 960), (2, 1920)]
    assert "have the same name: 3 with 2 (land)" in said(found)
