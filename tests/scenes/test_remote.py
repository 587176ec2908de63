"""Scenes behind a URL, from a server on this machine that can be told to fail."""

import subprocess
import sys
from pathlib import Path

import builders as b
import numpy as np
import pytest
from builders import TRUTH

import rselm
from rselm.gis import rasters, remote

pytestmark = pytest.mark.slow

# The first part of a path says how to fail. "late" spares the file's header.
SERVER = """
import collections, http.server, pathlib, re
failures = collections.Counter()
class Ranges(http.server.BaseHTTPRequestHandler):
    def answer(self):
        _, fault, name = self.path.split("?")[0].split("/")
        if not pathlib.Path(name).is_file():
            return self.send_error(404)
        content = pathlib.Path(name).read_bytes()
        span = self.headers["Range"] or f"0-{len(content)}"
        first, last = map(int, re.findall("[0-9]+", span))
        part = content[first : last + 1]
        if "late" in fault and not first:
            fault = ""
        if "twice" in fault:
            failures[fault] += 1
            fault = fault if failures[fault] <= 2 else ""
        if status := re.search("[0-9]+", fault):
            return self.send_error(int(status[0]))
        if "drop" in fault:
            return
        self.send_response(206 if self.headers["Range"] else 200)
        self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(part[: len(part) // 2] if "half" in fault else part)
    do_GET = do_HEAD = answer
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges)
print(server.server_port, flush=True)
server.serve_forever()
"""


@pytest.fixture
def server(monkeypatch):
    """It runs in a process of its own, since GDAL can hold the GIL while it waits."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(remote, "PAUSE", 0)
    monkeypatch.setitem(rasters._SETTINGS, "GDAL_HTTP_RETRY_DELAY", "0.01")
    b.write_raster("cog.tif", np.tile(b.pixels(), (1, 4, 4)), tiled=True, compress="deflate")
    command = [sys.executable, "-c", SERVER]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        process.kill()


def test_a_url_gives_the_map_of_its_file_and_keeps_its_signature_secret(server, labels, classify):
    result = b.classify(f"{server}/fine/cog.tif?signature=secret", labels)
    np.testing.assert_array_equal(b.read("cog_classified.tif"), classify("cog.tif", labels)[1])
    assert "secret" not in str(result.to_dict())


@pytest.mark.parametrize("fault", ["drop-twice", "late-drop-twice", "late-half-twice", "503-twice"])
def test_a_passing_fault_is_retried(fault, server, model):
    rselm.predict(model, f"{server}/{fault}/cog.tif", "m.tif")
    np.testing.assert_array_equal(b.read("m.tif"), np.tile(TRUTH, (4, 4)))


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("fine/absent.tif", r"status 404 \(Not Found\). Check the URL"),
        ("401/cog.tif", "status 401"),
        ("late-403/cog.tif", r"status 403 \(Forbidden\).*signature"),
        ("late-503/cog.tif", "status 503.*Try again later"),
        ("late-half/cog.tif", "connection keeps breaking off"),
        ("drop/cog.tif", "Check the connection"),
    ],
)
def test_a_lasting_fault_is_named_and_not_called_damage(path, message, server, model):
    with pytest.raises(rselm.InputError, match=message) as error:
        rselm.predict(model, f"{server}/{path}?signature=secret", "m.tif")
    assert "damaged" not in str(error.value)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("path", ["fine/m.tif", "403/m.tif", "fine/far.tif", "fine/notes.tif"])
def test_no_command_shows_or_writes_a_token(path, server):
    b.write_map("m.tif", TRUTH.astype("uint8"))
    b.write_map("far.tif", TRUTH.astype("uint8") + 5, transform=b.at_corner(9000, 0))
    Path("notes.tif").write_text("no raster")
    url = f"{server}/{path}?token=secret"
    calls = (
        lambda: rselm.areas(url, "out/", zones=b.polygons()),
        lambda: rselm.areas("m.tif", "out/z.csv", zones=url.replace(".tif", ".gpkg")),
        lambda: rselm.change("m.tif", url, "out/", min_confidence=0.5),
        lambda: rselm.change(url, "m.tif", "out/c.tif"),
        lambda: rselm.assess(url, b.polygons([1, 2, 3]), "out/"),
        lambda: rselm.clean("m.tif", "out/l.tif", min_area=1, legend=url),
        lambda: rselm.polygons(url, "out/"),
        lambda: rselm.points(url, "out/"),
        lambda: rselm.plot(url, "out/p.svg"),
        lambda: rselm.info("cog.tif", url),
    )
    for call in calls:
        try:
            text = str(call().to_dict())
        except rselm.RselmError as error:
            text = str(error)
        assert "secret" not in text
    assert not [
        own for own in Path().glob("out/*") if b"secret" in own.name.encode() + own.read_bytes()
    ]
