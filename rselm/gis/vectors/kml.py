"""Write KML for Google Earth. GDAL's streaming driver cannot fill a polygon or hide a field."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import shapely

# It takes shapes in longitude and latitude, their names, the numbers of their styles, and fields.
WritePlacemarks = Callable[[np.ndarray, Iterable[str], Iterable[int], Mapping[str, Any]], None]


def filled(colour: str) -> str:
    """The style of a polygon through which the imagery still shows."""
    backwards = bytes.fromhex(colour[1:])[::-1].hex()
    return (
        f"<LineStyle><color>ff{backwards}</color></LineStyle>"
        f"<PolyStyle><color>b3{backwards}</color></PolyStyle>"
    )


def with_balloon(text: str) -> str:
    """The style of a placemark that shows this text when it is clicked, in place of its fields."""
    return (
        f"<BalloonStyle><text>{escape(escape(text))}</text></BalloonStyle>"  # It is read as HTML.
    )


@contextmanager
def kml_file(path: Path, layer: str, styles: Sequence[str]) -> Iterator[WritePlacemarks]:
    def write(
        shapes: np.ndarray, names: Iterable[str], numbers: Iterable[int], fields: Mapping[str, Any]
    ) -> None:
        rows = zip(*(np.asarray(column).tolist() for column in fields.values()), strict=True)
        for shape, name, number, row in zip(shapes, names, numbers, rows, strict=True):
            data = "".join(
                f'<Data name="{field}"><value>{escape(str(value))}</value></Data>'
                for field, value in zip(fields, row, strict=True)
            )
            file.write(
                f"<Placemark><name>{escape(name)}</name><styleUrl>#style{number}</styleUrl>"
                f"<ExtendedData>{data}</ExtendedData>{_geometry(shape)}</Placemark>\n"
            )

    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write(f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>{layer}</name>\n')
        file.writelines(f'<Style id="style{at}">{text}</Style>\n' for at, text in enumerate(styles))
        yield write
        file.write("</Document></kml>\n")


def _geometry(shape: Any) -> str:
    if isinstance(shape, shapely.Point):
        return f"<Point>{_coordinates(shape)}</Point>"
    if isinstance(shape, shapely.MultiPolygon):
        return f"<MultiGeometry>{''.join(map(_geometry, shape.geoms))}</MultiGeometry>"
    rings = [f"<LinearRing>{_coordinates(ring)}</LinearRing>" for ring in shapely.get_rings(shape)]
    holes = "".join(f"<innerBoundaryIs>{ring}</innerBoundaryIs>" for ring in rings[1:])
    return f"<Polygon><outerBoundaryIs>{rings[0]}</outerBoundaryIs>{holes}</Polygon>"


def _coordinates(shape: Any) -> str:
    pairs = (f"{x:.8f},{y:.8f}" for x, y in shapely.get_coordinates(shape).tolist())
    return f"<coordinates>{' '.join(pairs)}</coordinates>"
