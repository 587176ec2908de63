"""The cloud mask of Sentinel-2's Level-1C before 2022, which is a GML file of polygons."""

import re
from xml.etree import ElementTree

import numpy as np

from rselm.errors import InputError
from rselm.gis.locations import shown
from rselm.scenes.files.quality import CloudPolygons


def polygon_mask(path: str, content: bytes) -> CloudPolygons:
    """Read opaque cloud and cirrus. They are in the CRS of the tile, and there can be none."""
    import shapely  # It is slow to import, and few runs need it.

    def ring(side: ElementTree.Element) -> np.ndarray:
        positions = side.findall(".//{*}posList")[0]
        numbers = np.array((positions.text or "").split(), float)
        return numbers.reshape(-1, int(positions.get("srsDimension", 2)))[:, :2]

    try:
        root = ElementTree.fromstring(content)
        polygons = [
            shapely.Polygon(
                ring(item.findall("{*}exterior")[0]), [*map(ring, item.findall("{*}interior"))]
            )
            for item in root.findall(".//{*}Polygon")
        ]
    except (ElementTree.ParseError, IndexError, ValueError):
        raise InputError(
            f"{shown(path)} is damaged. Download it again, or add --keep-clouds."
        ) from None
    code = re.search(rb'srsName="[^"]*?(\d{4,5})"', content)
    return CloudPolygons(path, shapely.STRtree(polygons), int(code[1]) if code else None)
