import http.client
import json
import re
import subprocess
from contextlib import ExitStack, closing
from itertools import count
from urllib.parse import urlsplit

import builders as b
import numpy as np
import pytest

from rselm.commands import COMMANDS
from rselm.labelling.server import Server
from rselm.options.commands import Label


class Refused(Exception):
    pass


class Client:
    """Makes the page's requests, without a browser."""

    ids = count()

    def __init__(self, address, server=None):
        self.address, self.server, self.url = address, server, urlsplit(address)

    def request(self, method, path, body=None, **headers):
        path = path if path.startswith("/") else self.url.path + path
        with closing(http.client.HTTPConnection(self.url.netloc, timeout=60)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response, response.read()

    def post(self, path, body):
        response, content = self.request("POST", path, json.dumps(body))
        if response.status != 200:
            raise Refused(f"{response.status} {content.decode()}")
        return content

    def ask(self, name, **question):
        return json.loads(self.post(f"ask/{name}", question))

    def edit(self, kind, **edit):
        return json.loads(self.post("edit", {"kind": kind, "id": str(next(self.ids))} | edit))

    def square(self, code, row, column, side=4):
        corners = np.array([(0, 0), (0, side), (side, side), (side, 0)]) + (column, row)  # noqa: RUF005
        return self.edit("polygon", code=code, path=corners.tolist())

    def label_the_stripes(self, side=4):
        for name in b.NAMES:
            self.edit("add", name=name)
        for at, row, column in b.SQUARES:
            self.square(at + 1, row, column, side)

    def picture(self, name, cells=(0, 0, *b.TRUTH.shape), level=0, **asked):
        content = self.post(
            f"picture/{name}", {"cells": cells, "level": level, "seconds": 60} | asked
        )
        end = 4 + int.from_bytes(content[:4], "little")
        image = np.frombuffer(content[end:], "uint8").reshape(
            cells[2] - cells[0], cells[3] - cells[1], -1
        )
        return image.squeeze(), json.loads(content[4:end])

    def map(self, *cells, **asked):
        """The codes of the live map, with 0 for nodata."""
        positions, about = self.picture("map", *cells, **asked)
        return np.array([*(item["code"] for item in about["classes"]), 0]).take(
            positions, mode="clip"
        )

    def job(self, name, **question):
        self.ask(name, **question)
        self.server.session.result().finishing._thread.join()
        return self.ask("state")


@pytest.fixture
def refused():
    return lambda message: pytest.raises(Refused, match=message)


@pytest.fixture
def serve():
    """Start rselm label in this process."""
    with ExitStack() as stack:

        def start(*arguments, **options):
            server = Server(COMMANDS, Label(*arguments, **options))
            stack.callback(server.stop)
            return Client(server.address, server)

        yield start


@pytest.fixture
def launch():
    """Start rselm label as a command. The client's server is then its process."""
    with ExitStack() as stack:

        def start(*arguments, **options):
            line = b.command("label", *arguments)
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen(line, **pipes, **options))
            stack.callback(process.kill)
            found = (re.search(r"http://\S+", line) for line in process.stdout)
            return Client(next(filter(None, found))[0], process)

        yield start


@pytest.fixture
def saved():
    """The codes that a file gives each pixel of a raster, as rasterio burns them."""
    import geopandas
    import pyogrio
    import rasterio.features

    def burn(path, raster):
        legend = pyogrio.read_dataframe(path, layer="rselm_legend").set_index("name")["code"]
        with rasterio.open(raster) as source:
            table = geopandas.read_file(path, layer="labels").to_crs(source.crs)
            shapes = [*zip(table.geometry, table["class"].map(legend), strict=True)]
            image, place = np.zeros(source.shape, "int32"), {"transform": source.transform}
            # Added up, two labels on one pixel would show.
            add = rasterio.enums.MergeAlg.add
            return (
                rasterio.features.rasterize(shapes, out=image, merge_alg=add, **place)
                if shapes
                else image
            )

    return burn
