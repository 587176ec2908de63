"""QGIS styles for the vector layers that rselm writes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from rselm.map_files.styles import as_xml

# By the dimension of a layer's shapes: QGIS's type of symbol, and its symbol layer.
_SYMBOLS = (("marker", "SimpleMarker"), ("line", "SimpleLine"), ("fill", "SimpleFill"))
_SECTIONS = "Fields|Forms|AttributeTable"


class Category(NamedTuple):
    value: object
    label: str
    colour: str
    outline: str | None = None


def layer_style(
    *,
    categories: tuple[str, int, Sequence[Category]] | None = None,
    choices: tuple[str, Sequence[str]] | None = None,
    hidden: Sequence[str] = (),
) -> str:
    """Make the QGIS style of a vector layer, as XML.

    ``categories`` is a field, the shapes' dimension, and a symbol for each value of the field.
    ``choices`` is a field and the names in its drop-down list, and ``hidden`` fields not to show.
    """
    sections = f"Symbology|{_SECTIONS}" if categories else _SECTIONS
    root = Element("qgis", version="3.22.0", styleCategories=sections)
    fields = SubElement(root, "fieldConfiguration")
    if categories:
        _add_renderer(root, *categories)
    if choices:
        field = SubElement(fields, "field", name=choices[0])
        config = SubElement(SubElement(field, "editWidget", type="ValueMap"), "config")
        names = SubElement(
            SubElement(config, "Option", type="Map"), "Option", type="List", name="map"
        )
        for name in choices[1]:
            _add_options(names, {name: name})
    if hidden:
        columns = SubElement(SubElement(root, "attributetableconfig"), "columns")
    for name in hidden:
        SubElement(SubElement(fields, "field", name=name), "editWidget", type="Hidden")
        SubElement(columns, "column", type="field", name=name, hidden="1", width="-1")
    return as_xml(root)


def _add_renderer(root: Element, field: str, dimension: int, classes: Sequence[Category]) -> None:
    renderer = SubElement(root, "renderer-v2", type="categorizedSymbol", attr=field)
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    kind, layer = _SYMBOLS[dimension]
    for number, item in enumerate(classes):
        name = str(number)
        entry = {"value": str(item.value), "label": item.label, "symbol": name, "render": "true"}
        SubElement(categories, "category", entry)
        symbol = SubElement(symbols, "symbol", type=kind, name=name, alpha="1")
        colour = _rgba(item.colour)
        # A hairline in the fill's own colour hides the seams that antialiasing draws.
        outline, width = (_rgba(item.outline), "0.4") if item.outline else (colour, "0")
        options = {"color": colour, "size": "3", "outline_color": outline, "outline_width": width}
        if dimension == 1:
            options = {"line_color": colour, "line_width": "0.8"}
        _add_options(SubElement(symbol, "layer", {"class": layer, "enabled": "1"}), options)


def _add_options(parent: Element, options: Mapping[str, str]) -> None:
    group = SubElement(parent, "Option", type="Map")
    for name, value in options.items():
        SubElement(group, "Option", type="QString", name=name, value=value)


def _rgba(colour: str) -> str:
    """Convert "#rrggbb" or "#rrggbbaa" to QGIS's "red,green,blue,alpha"."""
    return ",".join(map(str, bytes.fromhex(f"{colour[1:]}ff"[:8])))
