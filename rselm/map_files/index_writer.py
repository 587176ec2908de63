"""Write the VRT that makes one raster of a folder of tiles."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import rasterio.shutil
from rasterio.io import MemoryFile

from rselm.gis.grid import Grid, Window
from rselm.map_files.styles import as_xml
from rselm.map_files.writer import overview_factors

INDEX_SUFFIX = ".vrt"


def write_index(
    path: Path,
    grid: Grid,
    tiles: Mapping[str, Window],
    folder: Path,
    tags: Mapping[str, str],
    sidecar: Path | None,
) -> None:
    """``tiles`` has each tile's place, by its path from ``folder``, where the index will lie.

    GDAL reads no .aux.xml beside a VRT, so the class names in that ``sidecar`` go into the index.
    """
    root = _described(folder / next(iter(tiles)))
    root.set("rasterXSize", str(grid.width))
    root.set("rasterYSize", str(grid.height))
    for element in root.findall("GeoTransform"):
        element.text = ", ".join(map(repr, grid.transform.to_gdal()))
    for element in (*root.findall("Metadata[@domain]"), *root.findall("OverviewList")):
        root.remove(element)
    for name, text in tags.items():
        SubElement(root.findall("Metadata")[0], "MDI", key=name).text = text
    for band in root.findall("VRTRasterBand"):
        [source] = band.findall("SimpleSource")
        for element in (source, *band.findall("Overview")):
            band.remove(element)
        band.extend(ElementTree.parse(sidecar).findall("PAMRasterBand/*") if sidecar else ())
        band.extend(_source(source, name, window) for name, window in tiles.items())
    factors = " ".join(map(str, overview_factors(grid)))
    SubElement(root, "OverviewList", resampling="nearest").text = factors
    path.write_text(as_xml(root), "utf-8")


def _described(tile: Path) -> Element:
    """GDAL's own VRT of one tile, which has its CRS, its bands, its colours and its metadata."""
    with MemoryFile(ext=INDEX_SUFFIX) as file:
        rasterio.shutil.copy(tile, file.name, driver="VRT")
        return ElementTree.fromstring(file.read())


def _source(first: Element, name: str, window: Window) -> Element:
    """A tile's entry, after that of the ``first``. It lets GDAL open the tile only when needed."""
    height, width = map(str, window.shape)
    source = Element("SimpleSource")
    SubElement(source, "SourceFilename", relativeToVRT="1").text = name
    SubElement(source, "SourceBand").text = first.findtext("SourceBand")
    properties = first.findall("SourceProperties")[0].attrib
    SubElement(source, "SourceProperties", properties, RasterXSize=width, RasterYSize=height)
    for tag, left, top in (("SrcRect", 0, 0), ("DstRect", window.left, window.top)):
        SubElement(source, tag, xOff=str(left), yOff=str(top), xSize=width, ySize=height)
    return source
