"""The compiled loops are only a speed-up: NumPy can stand in."""

import json
import subprocess
import sys

import builders as b
import numpy as np
import pytest

from rselm.base import jit

OPTIONS = {"context": 3, "smooth": 3, "confidence": True}


@pytest.mark.parametrize(
    "method",
    [
        {},
        {"method": "plain"},
        {"method": "affinity"},
        {"method": "affinity", "affinity": "gaussian"},
    ],
    ids=str,
)
@pytest.mark.slow
def test_numpy_gives_the_compiled_map(method, labels, classify):
    values = b.pixels(noise=3000).astype("float32")
    values[2, 20:23, 9] = np.nan
    scene = b.write_raster("s.tif", values)
    compiled, expected = classify(scene, labels, **OPTIONS, **method)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jit, "failure", "switched off")
        plain, found = classify(scene, labels, **OPTIONS, **method)
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_allclose(
        *(b.read(result.outputs["confidence"]) for result in (plain, compiled)), atol=1.01 / 256
    )
    assert "used NumPy" in b.said(plain)


@pytest.mark.parametrize(
    ("breakage", "reason"),
    [
        ("os.environ['NUMBA_DISABLE_JIT'] = '1'", "NUMBA_DISABLE_JIT is set"),
        ("sys.modules['llvmlite'] = None", "llvmlite"),
        ("import llvmlite.ir; del llvmlite.ir.IRBuilder", "IRBuilder"),
    ],
)
@pytest.mark.slow
def test_a_run_without_a_working_compiler_maps_and_says_so(breakage, reason, scene, labels):
    code = f"import os, sys; {breakage}; import rselm.__main__"
    line = [sys.executable, "-c", code, "classify", scene, labels, "-o", "m.tif", "--json"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    np.testing.assert_array_equal(b.read("m.tif"), b.TRUTH)
    [warning] = json.loads(done.stdout)["warnings"]
    assert reason in warning
