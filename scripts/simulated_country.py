"""Serve a simulated country as a STAC catalogue on this machine, for benchmarks and tests.

    python scripts/simulated_country.py    # It prints its address, and serves until it is stopped.

The country is a grid of overlapping places on both sides of the border of UTM zones 50 and 51. Each
place has an item on each of five dates, with four bands and a layer of clouds. Every place shows
the sample's land, so no file is stored: a request gets a template with that place's position.
"""

import json
import math
import re
import struct
import sys
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import numpy as np
import rasterio
from pyproj import Transformer
from rasterio.io import MemoryFile
from rasterio.transform import from_origin

SAMPLE = Path(__file__).resolve().parents[1] / "sample_data"
DATES = ("2024-03-05", "2024-04-22", "2024-06-09", "2024-07-27", "2024-09-13")
BANDS = {"blue": 2, "green": 3, "red": 4, "nir": 5}  # With their numbers in the sample.
PIXEL, OVERLAP, PAGE = 30, 0.05, 250
CLEAR, CLOUD = 21824, 22280  # As in Landsat's QA_PIXEL.
_UNPLACED = (123456.25, 654321.25)


class Country(ThreadingHTTPServer):
    """``/search?items=N`` lists a country of N items. ``side`` is an item's side in pixels."""

    def __init__(self, side: int = 512) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.side, self.url = side, f"http://127.0.0.1:{self.server_port}"
        self.asked_for: set[str] = set()  # The items of which a file was read.

    def items(self, count: int, with_grids: bool = True) -> list[dict[str, Any]]:
        """The items of a country that is about square. Without grids, they have only boxes."""
        places = count // len(DATES)
        columns = math.ceil(math.sqrt(places))
        spots = (divmod(place, columns) for place in range(places))
        return [
            self._item(row, column - columns // 2, date, with_grids)
            for row, column in spots
            for date in range(len(DATES))
        ]

    def corner(self, row: int, column: int) -> tuple[int, float, float]:
        """A place's EPSG code, and its top left corner. Column 0 is the first in zone 51."""
        step = round(self.side * (1 - OVERLAP)) * PIXEL
        x, y = 786_000 + column * step, 3_600_000 - row * step
        if column < 0:
            return 32650, x, y
        x, y = _projection(32650, 32651).transform(x, y)
        return 32651, round(x / PIXEL) * PIXEL, round(y / PIXEL) * PIXEL

    def _item(self, row: int, column: int, date: int, with_grid: bool) -> dict[str, Any]:
        name, (epsg, x, y) = f"place_{row}_{column}_{date}", self.corner(row, column)
        size = self.side * PIXEL
        grid = {"proj:epsg": epsg, "proj:shape": [self.side] * 2}
        grid["proj:transform"] = [PIXEL, 0, x, 0, -PIXEL, y]
        scale = {"scale": 2.75e-5, "offset": -0.2, "nodata": 0}
        assets = {
            key: {"raster:bands": [scale], "eo:bands": [{"common_name": key}]} for key in BANDS
        }
        assets["qa_pixel"] = {"roles": ["cloud"]}
        return {
            "type": "Feature",
            "stac_version": "1.0.0",
            "id": name,
            "bbox": _projection(epsg, 4326).transform_bounds(x, y - size, x + size, y),
            "properties": {"datetime": f"{DATES[date]}T02:40:00Z", "platform": "landsat-8"}
            | (grid if with_grid else {}),
            "assets": {
                key: asset | {"href": f"{self.url}/{name}/{key}.tif", "type": "image/tiff"}
                for key, asset in assets.items()
            },
        }

    def content(self, address: str) -> bytes | None:
        parts = urlsplit(address)
        if file := re.fullmatch(r"/(place_(\d+)_(-?\d+)_(\d))/(\w+)\.tif", parts.path):
            self.asked_for.add(file[1])
            row, column, date = map(int, file.groups()[1:4])
            epsg, *corner = self.corner(row, column)
            template = _template(self.side, epsg, date, file[5], (row + column + date) % 5)
            return template.replace(struct.pack("<2d", *_UNPLACED), struct.pack("<2d", *corner), 1)
        if parts.path != "/search":
            return None
        query = {name: int(values[0]) for name, values in parse_qs(parts.query).items()}
        count, start = query["items"], query.get("start", 0)
        link = {"rel": "next", "href": f"{self.url}/search?items={count}&start={start + PAGE}"}
        features = _listed(self, count)[start : start + PAGE]
        page = {"type": "FeatureCollection", "numberMatched": count, "features": features}
        return json.dumps(page | {"links": [link]}).encode()

    def handle_error(self, *_: object) -> None:
        """A reader that is killed breaks its connections off."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    server: Country

    def do_GET(self) -> None:
        if (content := self.server.content(self.path)) is None:
            self.send_error(404)
            return
        asked = self.headers["Range"]
        first, last = map(int, re.findall(r"\d+", asked)) if asked else (0, len(content))
        part = content[first : last + 1]
        self.send_response(206 if asked else 200)
        self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(part)

    do_HEAD = do_GET

    def log_message(self, *_: object) -> None:
        pass


_listed = cache(Country.items)


@cache
def _projection(source: int, target: int) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


@cache
def _template(side: int, epsg: int, date: int, key: str, cloudy_fifth: int) -> bytes:
    if key in BANDS:
        with rasterio.open(SAMPLE / "scene.tif") as sample:
            land = sample.read(BANDS[key], window=((0, side), (0, side)))
        values = np.where(land > 0, land + 150 * date, 0).astype("uint16")
    else:
        is_cloud = np.indices((side, side))[0] * 5 // side == cloudy_fifth
        values = np.where(is_cloud, CLOUD, CLEAR).astype("uint16")
    place = {"crs": f"EPSG:{epsg}", "transform": from_origin(*_UNPLACED, PIXEL, PIXEL)}
    layout = {"tiled": True, "compress": "deflate", "dtype": "uint16"}
    with MemoryFile() as memory:
        with memory.open("GTiff", side, side, 1, **place, **layout) as file:
            file.write(values, 1)
        return memory.read()


def write_labels(path: Path, country: Country, row: int, column: int) -> Path:
    """Simulated labels: a twentieth of the sample's truth, as a raster on one place."""
    with rasterio.open(SAMPLE / "truth.tif") as truth:
        classes = truth.read(1, window=((0, country.side), (0, country.side)))
    rows, columns = np.indices(classes.shape)
    classes[(rows % 18 > 3) | (columns % 18 > 3)] = 0
    epsg, *corner = country.corner(row, column)
    place = {"crs": f"EPSG:{epsg}", "transform": from_origin(*corner, PIXEL, PIXEL), "nodata": 0}
    with rasterio.open(path, "w", "GTiff", *classes.shape, 1, dtype="uint8", **place) as file:
        file.write(classes, 1)
    return path


if __name__ == "__main__":
    with Country(*map(int, sys.argv[1:])) as server:
        print(server.url, flush=True)
        server.serve_forever()
