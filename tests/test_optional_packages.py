"""rselm works without its extras, and a feature that needs one says how to install it."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import builders as b
import numpy as np
import pytest
import xarray

import rselm
from rselm.base.optional_packages import PACKAGES, missing_extra
from rselm.gis import remote

OPTIONAL_MODULES = ["dask", "distributed", "planetary_computer", "pystac", "rioxarray", "xarray"]
NO_SCHEDULER = "tcp://127.0.0.1:0"  # Nothing can listen on port 0.


def test_the_packages_are_those_of_the_extras():
    project = tomllib.loads((b.ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = {
        extra: [re.match(r"[\w-]+", requirement)[0] for requirement in requirements]
        for extra, requirements in project["optional-dependencies"].items()
        if extra not in ("test", "dev")
    }
    assert extras == {extra: [package] for extra, package in PACKAGES.items()}


@pytest.mark.slow
def test_a_scene_is_classified_without_any_extra(scene, labels):
    hide = f"import sys; sys.modules.update(dict.fromkeys({OPTIONAL_MODULES}))"
    code = f"{hide}; import rselm.cli; rselm.cli.main()"
    subprocess.run(
        [sys.executable, "-c", code, "classify", scene, labels, "-o", "m.tif"], check=True
    )
    np.testing.assert_array_equal(b.read("m.tif"), b.TRUTH)


def test_each_feature_names_its_missing_package(scene, labels, model, monkeypatch):
    for module in ("distributed", "planetary_computer", "rioxarray", "rioxarray.exceptions"):
        monkeypatch.setitem(sys.modules, module, None)  # Importing it now fails.
    array = xarray.DataArray(b.pixels(), dims=["band", "y", "x"])
    result = rselm.predict(model, scene, "done/m.tif")
    for package, use in [
        ("distributed", lambda: rselm.predict(model, scene, "m.tif", scheduler=NO_SCHEDULER)),
        ("distributed", lambda: rselm.batch([scene], model=model, scheduler=NO_SCHEDULER)),
        ("planetary-computer", lambda: remote.signed(remote.AssetUrl("http://127.0.0.1:0/a"))),
        ("rioxarray", lambda: rselm.classify(array, labels)),
        ("rioxarray", result.to_xarray),
    ]:
        with pytest.raises(rselm.InputError, match=rf"^.* needs the package .*: .* {package}$"):
            use()
    assert [path.name for path in Path().iterdir()] == ["done"]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({}, "tools/python -m pip install"),
        ({"pyvenv.cfg": "home = /uv\nversion = 3.11.9\n"}, "tools/python -m pip install"),
        ({"pyvenv.cfg": "home = /bin\nuv = 0.9.0\n"}, "uv pip install --python tools/python"),
        (
            {"pyvenv.cfg": "home = /bin\nuv = 0.9.0\n", "pipx_metadata.json": ""},
            "pipx inject rselm",
        ),
    ],
    ids=["conda", "venv", "uv", "pipx"],
)
def test_the_command_suits_the_way_that_rselm_was_installed(files, command, monkeypatch):
    Path("rselm").mkdir()
    for name, text in files.items():
        Path("rselm", name).write_text(text, "utf-8")
    monkeypatch.setattr(sys, "prefix", str(Path("rselm").resolve()))
    monkeypatch.setattr(sys, "executable", "tools/python")
    assert str(missing_extra("This", "dask")).endswith(f"Install it with: {command} distributed")
