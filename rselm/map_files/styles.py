"""Write the sidecars that give a map its names and colours in QGIS, GDAL and ArcGIS."""

import struct
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from rselm.base.legend import RAMP, Legend

# GDAL lists category names by value from 0, so large codes go only into the attribute table.
LARGEST_CATEGORY = 65535
NAME_USAGE, VALUE_USAGE = "2", "5"  # GDAL marks the columns of an attribute table with these.


def style_files(raster: Path) -> list[Path]:
    """The sidecars of map.tif. QGIS reads map.qml, and would ignore map.tif.qml."""
    endings = (".aux.xml", ".vat.dbf", ".vat.cpg")
    return [raster.with_suffix(".qml"), *(raster.with_name(raster.name + end) for end in endings)]


def derived_files(raster: Path) -> list[Path]:
    """The statistics, overviews and mask of a raster. They would be wrong for its replacement."""
    return [raster.with_name(raster.name + end) for end in (".aux.xml", ".ovr", ".msk")]


def write_styles(
    raster: Path, stage: Callable[[Path], Path], legend: Legend, pixels: list[int]
) -> None:
    qml, aux, table, code_page = map(stage, style_files(raster))
    _write_xml(qml, _paletted_style(legend))
    _write_xml(aux, _auxiliary(legend, pixels))
    table.write_bytes(_value_table(legend, pixels))
    code_page.write_text("UTF-8")


def write_colour_style(path: Path, ranges: list[tuple[int, float, float]]) -> None:
    """Write a QGIS style for a scene. Red, green and blue each have a band's number and range.

    QGIS applies a band's scale and offset before it stretches, so the ranges are in its units.
    """
    colours = ("red", "green", "blue")
    numbers = {f"{name}Band": str(band[0]) for name, band in zip(colours, ranges, strict=True)}
    root, renderer = _raster_style("multibandcolor", **numbers)
    for colour, (_, low, high) in zip(colours, ranges, strict=True):
        stretch = SubElement(renderer, f"{colour}ContrastEnhancement")
        SubElement(stretch, "minValue").text = f"{low:.9g}"
        SubElement(stretch, "maxValue").text = f"{high:.9g}"
        SubElement(stretch, "algorithm").text = "StretchToMinimumMaximum"
    SubElement(root[0], "brightnesscontrast", brightness="0", contrast="0", gamma="1.3")
    _write_xml(path, root)


def write_ramp_style(path: Path, ramp: tuple[float, float]) -> None:
    """Write a QGIS style that shows the first band of a map of values in a colour ramp."""
    low, high = ramp
    ends = {"classificationMin": repr(low), "classificationMax": repr(high)}
    root, renderer = _raster_style("singlebandpseudocolor", band="1", **ends)
    limits = {"minimumValue": repr(low), "maximumValue": repr(high)}
    holder = SubElement(renderer, "rastershader")
    shader = SubElement(holder, "colorrampshader", limits, colorRampType="INTERPOLATED", clip="0")
    for at, colour in enumerate(RAMP):
        value = low + (high - low) * at / (len(RAMP) - 1)
        SubElement(
            shader, "item", value=repr(value), label=f"{value:.4g}", color=colour, alpha="255"
        )
    _write_xml(path, root)


def as_xml(root: Element) -> str:
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode")


def _write_xml(path: Path, root: Element) -> None:
    path.write_text(as_xml(root), "utf-8")


def _raster_style(kind: str, **attributes: str) -> tuple[Element, Element]:
    """Start a QGIS style. Return its root, and its renderer of this kind."""
    root = Element("qgis", version="3.22.0", styleCategories="Symbology")
    attributes = {"type": kind, **attributes, "opacity": "1", "alphaBand": "-1"}
    return root, SubElement(SubElement(root, "pipe"), "rasterrenderer", attributes)


def _paletted_style(legend: Legend) -> Element:
    root, renderer = _raster_style("paletted", band="1")
    palette = SubElement(renderer, "colorPalette")
    for item in legend:
        entry = {"value": str(item.code), "label": item.name, "color": item.colour, "alpha": "255"}
        SubElement(palette, "paletteEntry", entry)
    return root


def _auxiliary(legend: Legend, pixels: list[int]) -> Element:
    root = Element("PAMDataset")
    band = SubElement(root, "PAMRasterBand", band="1")
    names = dict(zip(legend.codes, legend.names, strict=True))
    if min(names) >= 0 and max(names) <= LARGEST_CATEGORY:
        categories = SubElement(band, "CategoryNames")
        for code in range(max(names) + 1):
            SubElement(categories, "Category").text = names.get(code)
    table = SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    columns = [
        ("Value", 0, VALUE_USAGE),
        ("Count", 1, 1),
        ("Class", 2, NAME_USAGE),
        ("Red", 0, 6),
        ("Green", 0, 7),
        ("Blue", 0, 8),
    ]
    for index, column in enumerate(columns):
        definition = SubElement(table, "FieldDefn", index=str(index))
        for tag, value in zip(("Name", "Type", "Usage"), column, strict=True):
            SubElement(definition, tag).text = str(value)
    for index, values in enumerate(_rows(legend, pixels)):
        row = SubElement(table, "Row", index=str(index))
        for value in values:
            SubElement(row, "F").text = str(value)
    return root


def _rows(legend: Legend, pixels: list[int]) -> list[tuple[object, ...]]:
    return [
        (item.code, count, item.name, *item.rgb) for item, count in zip(legend, pixels, strict=True)
    ]


def _value_table(legend: Legend, pixels: list[int]) -> bytes:
    """Pack ArcGIS's dBase table. pyogrio could, but its import would slow predict by 0.4 s."""
    columns = [(b"Value", b"N", 11), (b"Count", b"N", 18), (b"Class", b"C", 254)]
    columns += [(name, b"N", 3) for name in (b"Red", b"Green", b"Blue")]
    sizes = (33 + 32 * len(columns), 1 + sum(width for *_, width in columns))
    content = struct.pack("<4BI2H20x", 3, 100, 1, 1, len(legend), *sizes)
    content += b"".join(struct.pack("<11sc4xB15x", *column) for column in columns) + b"\r"
    for row in _rows(legend, pixels):
        content += b" "
        for value, (_, kind, width) in zip(row, columns, strict=True):
            text = str(value).encode()[:width].decode(errors="ignore").encode()
            content += text.ljust(width) if kind == b"C" else text.rjust(width)
    return content + b"\x1a"
