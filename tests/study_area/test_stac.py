"""STAC items, whose every link is pointed at local files or at a server on this machine."""

import json
import logging
import os
import subprocess
import sys
from pathlib import Path, PurePosixPath
from types import SimpleNamespace

import builders as b
import numpy as np
import pystac
import pytest
import rasterio

import rselm
from rselm.gis import rasters, remote

pytestmark = pytest.mark.slow

# It serves the working folder and logs each request. Below /signed/, a file needs a token, which
# is revoked after as many requests as the file "reads" says.
SERVER = """
import datetime, http.server, json, pathlib, re
state = {"token": 0, "reads": 0}
class Files(http.server.BaseHTTPRequestHandler):
    def answer(self):
        path, _, query = self.path.partition("?")
        if self.command == "POST":
            path = "/" + json.loads(self.rfile.read(int(self.headers["Content-Length"])))["token"]
        if path.startswith("/busy/"):
            state["reads"] += 1
            if state["reads"] <= int(pathlib.Path("reads").read_text()):
                return self.send_error(429)
        if path.startswith("/token/"):
            state.update(token=state["token"] + 1, reads=0)
            life = datetime.timedelta(seconds=int(pathlib.Path("life").read_text()))
            expiry = (datetime.datetime.now(datetime.UTC) + life).isoformat()
            token = {"msft:expiry": expiry, "token": f"sig=SECRET{state['token']}"}
            content = json.dumps(token).encode()
        elif (file := pathlib.Path("served", path.split("/")[-1])).is_file():
            content = file.read_bytes()
        else:
            return self.send_error(404)
        if path.startswith("/signed/"):
            state["reads"] += 1
            if "sig=SECRET" not in query or state["reads"] > int(pathlib.Path("reads").read_text()):
                return self.send_error(403)
        first, last = map(int, re.findall("[0-9]+", self.headers["Range"] or f"0-{len(content)}"))
        part = content[first : last + 1]
        with open("requests", "a") as log:
            print(path, len(part) * (self.command == "GET"), file=log)
        self.send_response(206 if self.headers["Range"] else 200)
        self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(part)
    do_GET = do_HEAD = do_POST = answer
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Files)
print(server.server_port, flush=True)
server.serve_forever()
"""
KEYS = ["coastal", "blue", "green", "red", "nir08", "swir16", "swir22"]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(remote, "PAUSE", 0)
    monkeypatch.setitem(rasters._SETTINGS, "GDAL_HTTP_RETRY_DELAY", "0.01")
    command = [sys.executable, "-c", SERVER]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        process.kill()


@pytest.fixture
def signed(server, monkeypatch):
    """The folder's URL at which the server acts as Planetary Computer's storage."""
    why = "planetary-computer needs pydantic, which Wine 8 cannot load"
    sas = pytest.importorskip("planetary_computer.sas", reason=why, exc_type=ImportError)
    port = server[server.rindex(":") :]
    monkeypatch.setattr(remote, "STORAGE_DOMAIN", port)
    monkeypatch.setattr(sas, "BLOB_STORAGE_DOMAIN", port)
    monkeypatch.setattr(sas, "TOKEN_CACHE", {})
    settings = SimpleNamespace(sas_url=f"{server}/token", subscription_key=None)
    monkeypatch.setattr(sas.Settings, "get", lambda: settings)
    Path("life").write_text("3600")
    Path("reads").write_text("9999")
    return f"{server}/signed"


def requests():
    return [
        (path, int(size))
        for path, size in map(str.split, Path("requests").read_text().splitlines())
    ]


def item(base, name="a", values=None, version="1.0.0", day="2020-04-16"):
    """An item of no known product, whose files hold only numbers."""
    assets = {}
    for key, layer in zip(KEYS, b.pixels() if values is None else values, strict=True):
        b.write_raster(f"served/{name}_{key}.tif", layer, tiled=True, compress="deflate")
        old = {
            "eo:bands": [{"common_name": key}],
            "raster:bands": [{"scale": 2.75e-5, "offset": -0.2, "nodata": 0}],
        }
        new = {
            "bands": [{"eo:common_name": key, "raster:scale": 2.75e-5}],
            "raster:offset": -0.2,
            "nodata": 0,
        }
        assets[f"layer-{key[::-1]}"] = {
            "href": f"{base}/{name}_{key}.tif",
            **(old if version < "1.1" else new),
        }
    assets["visual"] = {"href": f"{base}/absent.tif"}
    properties = {"datetime": f"{day}T10:00:00Z"}
    document = {
        "type": "Feature",
        "stac_version": version,
        "id": name,
        "geometry": None,
        "links": [],
    }
    return document | {"properties": properties, "assets": assets}


def saved(document, path="item.json"):
    Path(path).write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("version", ["1.0.0", "1.1.0"])
def test_an_item_as_a_file_a_url_or_an_object(version, server):
    relative, absolute = (item(base, version=version) for base in (".", server))
    saved(relative, "served/item.json")
    objects = [absolute, pystac.Item.from_dict(absolute)]
    for scene in ("served/item.json", f"{server}/item.json?key=1", *objects):
        result, _ = b.composed(scene)
        assert [band.role for band in result.scene.bands] == b.ROLES
        np.testing.assert_allclose(b.measured(), b.pixels() * 2.75e-5 - 0.2)


def test_a_search_result_is_several_scenes(server, labels):
    days = {"a": "2020-04-16", "b": "2020-02-01"}
    features = [item(server, name, b.pixels(ord(name)), day=day) for name, day in days.items()]
    links = [{"rel": "next", "href": f"{server}/more"}]
    saved({"type": "FeatureCollection", "features": features[1:]}, "served/more")
    saved({"type": "FeatureCollection", "features": features[:1], "links": links}, "search.geojson")
    done = b.run(
        "classify", "search.geojson", labels, "--combine", "dates", "--json", "-o", "m.tif"
    )
    np.testing.assert_array_equal(b.read("m.tif"), b.TRUTH)
    assert {s["name"]: s["date"] for s in json.loads(done.stdout)["scene"]["sources"]} == days
    with pytest.raises(rselm.InputError, match="several scenes: a, b"):
        rselm.info("search.geojson")


def test_only_the_needed_blocks_are_read(server):
    values = np.random.default_rng(0).integers(1, 60_000, (7, 1280, 1280)).astype("uint16")
    area = b.frame([b.square(600, 600, 20)])
    found = b.composed(item(server, values=values), bands="red,nir", mask=area, crop=True)[1]
    np.testing.assert_array_equal(found, values[3:5, 600:620, 600:620])
    assert sum(size for _, size in requests()) < values.nbytes / 10


@pytest.mark.parametrize(("life", "reads"), [(3600, 9999), (30, 9999), (3600, 12)])
def test_assets_are_signed_again_when_needed_and_no_token_is_kept(
    life, reads, signed, labels, caplog
):
    Path("life").write_text(str(life))
    Path("reads").write_text(str(reads))
    document = item(signed)
    for asset in document["assets"].values():  # A saved search keeps its old signatures.
        asset["href"] += "?se=2020-01-01T00%3A00%3A00Z&sig=SECRET0"
    with caplog.at_level(logging.DEBUG, "rasterio"):
        result = rselm.classify(
            saved(document), labels, "out/m.tif", save_model="out/m.rselm", jobs=1
        )
    np.testing.assert_array_equal(b.read("out/m.tif"), b.TRUTH)
    tokens = sum(path.startswith("/token/") for path, _ in requests())
    assert (tokens == 1) == ((life, reads) == (3600, 9999))
    assert "SECRET" not in caplog.text + str(result)
    assert not any(b"SECRET" in path.read_bytes() for path in Path("out").iterdir())


def test_refusals_are_explained_without_the_token(signed, monkeypatch):
    Path("reads").write_text("0")
    with pytest.raises(rselm.InputError, match="HTTP status 403") as caught:
        rselm.info(item(signed))
    assert "SECRET" not in str(caught.value)
    monkeypatch.setitem(sys.modules, "planetary_computer", None)
    with pytest.raises(rselm.InputError, match="needs the package planetary-computer"):
        rselm.info(item(signed))


def test_documents_that_are_no_scene(server, labels, monkeypatch):
    billed = item("s3://bucket")
    billed["properties"]["storage:requester_pays"] = True
    monkeypatch.delenv("AWS_REQUEST_PAYER", raising=False)
    monkeypatch.setattr(rasters, "_open", None)  # Nothing here may be opened.
    Path("cut.json").write_text('{"assets": ')
    for scene, message in [
        (billed, "bills the reader"),
        (item("elsewhere"), "None of the rasters"),
        ({"type": "FeatureCollection", "features": []}, "empty search result"),
        (b.save(b.polygons(), "labels.geojson"), "arguments swapped"),
        ("cut.json", "not a STAC item"),
        (f"{server}/collections/x/items/y", "HTTP status 404"),
    ]:
        with pytest.raises(rselm.InputError, match=message):
            rselm.info(scene)


@pytest.mark.parametrize(
    ("name", "red", "scenes"),
    [
        ("stac-items/LC08_L2SP_028030*", (2.75e-5, -0.2), 1),
        ("stac-items/LC09*", (2.75e-5, -0.2), 1),
        ("stac-items/S2A_28QCH*", (1e-4, 0), 1),
        ("stac-items/S2B_MSIL2A*", (1e-4, 0), 1),
        ("stac-items/site2*", (1e-4, 0), 13),
        ("s2-l2a-earth-search/*.json", (1e-4, 0), 1),
        ("s2-l2a-adjacent/*TWL*/*.json", (1e-4, 0), 1),
    ],
)
def test_real_items(name, red, scenes, data, server):
    document = json.loads(next(data.glob(f"products/{name}")).read_text("utf-8"))
    is_cloud = np.indices((8, 8))[0] < 2
    layers = {
        "red": 9000,
        "b04": 9000,
        "scl": 4 + 5 * is_cloud,
        "qa_pixel": np.where(is_cloud, 22280, 21824),
    }
    for feature in document.get("features", [document]):
        feature["links"] = []
        for key, asset in feature["assets"].items():
            file = PurePosixPath(asset["href"].partition("?")[0]).name
            asset["href"] = f"{server}/{file}"
            if file.lower().endswith(".tif"):
                b.write_raster(
                    f"served/{file}", np.full((8, 8), layers.get(key.lower(), 500), "uint16")
                )
    result, found = b.composed(saved(document), combine="median")
    roles = [band.role for band in result.scene.bands]
    assert set(b.ROLES[1:]) <= set(roles)
    assert len(set(roles)) == len(roles) == (7 if "LC0" in name else 10)
    assert {band.units for band in result.scene.bands} == {"surface reflectance"}
    assert b.measured()[roles.index("red"), 5, 5] == pytest.approx(9000 * red[0] + red[1])
    np.testing.assert_array_equal(found.mask[0], is_cloud)
    assert [bool(source.date) for source in result.scene.sources] == [True] * scenes


def search(features, **more):
    return {"type": "FeatureCollection", "features": features} | more


def test_pages_are_followed_by_post_until_all_matches_are_there(server):
    features = [item(server, name, day=f"2020-04-1{at}") for at, name in enumerate("abc")]

    def links(page):
        return [
            {"rel": "next", "href": f"{server}/search", "method": "POST", "body": {"token": page}}
        ]

    saved(search(features[1:2], links=links("three")), "served/two")
    saved(search(features[2:], links=links("absent")), "served/three")
    first = search(features[:1], links=links("two"))
    assert len(rselm.info(first | {"numberMatched": 3}, combine="median").scene.sources) == 3
    with pytest.raises(rselm.InputError, match="goes on at"):
        rselm.info(first, combine="median")
    with pytest.raises(rselm.InputError, match="past the limit"):
        rselm.info(first | {"numberMatched": 90_000}, combine="median")


@pytest.mark.parametrize(("refusals", "succeeds"), [(12, True), (9999, False)])
def test_a_busy_server_is_waited_for(refusals, succeeds, server):
    Path("reads").write_text(str(refusals))
    scene = item(f"{server}/busy")
    if succeeds:
        np.testing.assert_array_equal(b.composed(scene)[1], b.pixels())
    else:
        with pytest.raises(rselm.InputError, match=r"429.*Try again later"):
            rselm.info(scene)
    assert 55 < sum(remote.BUSY_PAUSES) * 0.25 < 65


def test_an_unknown_providers_other_assets_are_not_opened(server):
    document = item(server)
    for key, more in {
        "relative_slope_x": {},
        "quality": {"roles": ["data"]},
        "q2": {"roles": ["data-mask"], "eo:bands": [{"common_name": "red"}]},
    }.items():
        document["assets"][key] = {"href": f"{server}/absent_{key}.tif"} | more
    found = rselm.info(document, bands="red,nir")
    assert {path for path, _ in requests()} == {"/a_red.tif", "/a_nir08.tif"}
    assert len(rselm.info(document).scene.bands) == 7
    assert [use.name for use in found.assets if use.is_used] == ["layer-der", "layer-80rin"]
    assert len(found.assets) == 11
    document["assets"]["p"] = {"href": f"{server}/absent_p.tif", "roles": ["data", "cloud"]}
    with pytest.raises(rselm.InputError, match=r"cannot be applied.*`keep_clouds"):
        rselm.info(document)


def test_a_pass_counts_once_with_its_newest_copy_and_an_item_without_bands_is_named(server):
    features = []
    for name, day, level in (
        ("a0", 1, 900),
        ("a1", 1, 500),
        ("b", 2, 100),
        ("c", 3, 600),
        ("d", 4, 0),
    ):
        features.append(item(server, name, b.pixels() + level, day=f"2020-04-0{day}"))
        features[-1]["properties"] |= {
            "platform": "x-1",
            "created": f"2021-01-0{1 + (name == 'a1')}",
        }
    del features[-1]["assets"]["layer-der"]
    result, found = b.composed(search(features), combine="median")
    np.testing.assert_array_equal(found, b.pixels() + 500)
    assert "passed over: d." in b.said(result)
    np.testing.assert_array_equal(
        b.composed(search(features), combine="mosaic")[1], b.pixels() + 500
    )
    assert len(rselm.info(search(features), combine="median", bands="blue").scene.sources) == 5


def test_bands_inherit_from_their_item(server):
    document = item(server, version="1.1.0")
    document["properties"] |= {"raster:offset": -0.2, "raster:scale": 2.75e-5, "bands": []}
    for number, (key, asset) in enumerate(zip(KEYS, document["assets"].values(), strict=False)):
        document["properties"]["bands"].append({"name": f"n{number}", "eo:common_name": key})
        asset["bands"] = [{"name": f"n{number}"}]
        del asset["raster:offset"]
    assert [band.role for band in b.composed(document)[0].scene.bands] == b.ROLES
    np.testing.assert_allclose(b.measured(), b.pixels() * 2.75e-5 - 0.2)


def test_a_public_link_or_bucket_is_read_without_credentials(server, monkeypatch, tmp_path):
    for name in [
        name for name in os.environ if name.startswith(("AWS_", "CPL_AWS", "GDAL_CONFIG"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    # The bucket is this test's server, and GDAL's search for keys may not leave this machine.
    settings = {"AWS_S3_ENDPOINT": server[7:], "AWS_HTTPS": "NO", "AWS_VIRTUAL_HOSTING": "NO"}
    monkeypatch.setattr(
        rasters, "_SETTINGS", rasters._SETTINGS | settings | {"CPL_AWS_EC2_API_ROOT_URL": server}
    )
    sessions, choose = [], rasterio.session.Session.cls_from_path
    monkeypatch.setattr(
        rasterio.session.Session, "cls_from_path", lambda p: sessions.append(p) or choose(p)
    )
    for base in ("s3://bucket", f"{server}/x.amazonaws.com"):
        np.testing.assert_array_equal(b.composed(item(base))[1], b.pixels())
    assert not [path for path in sessions if str(path).startswith(("s3:", "http"))]
    monkeypatch.setenv("AWS_PROFILE", "mine")
    assert remote.gdal_address("s3://bucket/a.tif") == ("s3://bucket/a.tif", {})
