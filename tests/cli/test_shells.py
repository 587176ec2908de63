"""The reported command line repeats a run, in every shell that this machine has."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import builders as b
import numpy as np
import pytest

import rselm
from rselm.base.shell import quoted
from rselm.cli import arguments, command_line

SHELLS = ["sh", "cmd", "pwsh"]
# These have one spelling for all shells.
COMMON_WORDS = [
    "*", "B*.tif", "Bare land", "l'été.tif", "水体", "a&b", "a|b", "<b>", "(1)", "a;b", "a^b", "#1",
    "@a", "~", "[a]", "{a,b}", "C:\\my data\\a.tif", "red,nir", "2-7,9", "a,", "-9999.0",
    "-3.4e+38", "1e-05", "007", "EPSG:4326", "https://example.org/a.tif", "--layer",
]  # fmt: skip
SYSTEM_WORDS = [
    "a!b", "50% cover", "a%20b%20c", "a%PATH%b", "a $HOME b", "\\\\server\\c$\\a b.tif",
    "C:\\$Recycle.Bin\\a b", 'say "no" & exit',
]  # fmt: skip
# cmd.exe and PowerShell need different spellings of these. rselm writes PowerShell's.
POWERSHELL_WORDS = ["$HOME", "a$(exit)", "a`nb", "\u201ca\u201d; exit", "%PATH%"]


def run_in(shell, line):
    """Run a command line as if it were typed, with the tests' Python first on the PATH."""
    if not shutil.which(shell) or (shell == "sh" and os.name == "nt"):
        pytest.skip(f"{shell} is not a shell of this machine")
    typed = {
        "sh": ["sh", "-c", line],
        "cmd": f'cmd /d /s /c "{line}"',
        "pwsh": ["pwsh", "-NoProfile", "-Command", line],
    }
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(typed[shell], env=os.environ | {"PATH": path}, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("shell", SHELLS)
def test_a_quoted_word_reaches_the_program_unchanged(shell):
    words = COMMON_WORDS + SYSTEM_WORDS + (POWERSHELL_WORDS if shell != "cmd" else [])
    Path("echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    line = " ".join(quoted(word, windows=shell != "sh") for word in words)
    assert json.loads(run_in(shell, f"python echo.py {line}")) == words


def test_ordinary_words_are_spelt_alike_on_every_system():
    assert [quoted(word, True) for word in COMMON_WORDS] == [
        quoted(word, False) for word in COMMON_WORDS
    ]
    assert [quoted(word) for word in ("*", "out/map.tif")] == ['"*"', "out/map.tif"]


def band_files(folder, seed=0):
    layers = enumerate(b.pixels(seed, noise=3000), 1)
    return [b.write_raster(f"{folder}/B{number}.tif", layer) for number, layer in layers]


def replay(result):
    """Run the reported command in this system's shell. It must give the same report."""
    report = Path(result.outputs["report_json"])
    expected = json.loads(report.read_text("utf-8"))
    report.unlink()
    run_in("cmd" if os.name == "nt" else "sh", f"python -m {result.command_line} --overwrite")
    assert json.loads(report.read_text("utf-8")) == expected


@pytest.mark.slow
def test_the_command_repeats_a_run_on_a_list_of_files_with_repeated_options():
    for name in b.NAMES:
        table = b.polygons()
        b.save(table[table["class"] == name][["geometry"]], "-my labels.gpkg", layer=name)
    options = {"layer": "*", "nodata": [-9999, 1, 255], "method": ["cv", "plain"]}
    scene = band_files("l'été & co")[1:5]
    result = rselm.classify(scene, "./-my labels.gpkg", "my maps/a.tif", **options)
    first = b.read("my maps/a.tif")
    Path("my maps/a.tif").unlink()
    replay(result)
    np.testing.assert_array_equal(b.read("my maps/a.tif"), first)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.slow
def test_the_command_repeats_a_training_on_lists_of_files(pooled, labels):
    raster = b.write_raster("labels.tif", b.label_image(), nodata=0)
    may, june = band_files("may")[:3], band_files("june", 1)[:3]
    inputs = ([may, june], [labels, labels]) if pooled else (may, raster)
    trained = rselm.train(*inputs, "m.rselm")
    replay(trained)
    if not pooled:
        replay(rselm.predict("m.rselm", june, "june.tif"))


@pytest.fixture
def as_on_windows(monkeypatch):
    """Run rselm on words that no shell has expanded. On Windows, that needs no pretence."""

    def run(*words):
        if os.name == "nt":
            assert b.run(*words).returncode == 0
        else:
            monkeypatch.setattr(arguments, "SHELL_EXPANDS_PATTERNS", False)
            command_line.main(words, standalone_mode=False)

    return run


def test_rselm_expands_the_patterns_of_inputs_and_not_of_layers(as_on_windows, labels, classify):
    expected = classify(band_files("bands"), labels)[1]
    Path("bands/B1.tif.aux.xml").write_text("<PAMDataset/>")
    for name in b.NAMES:
        table = b.polygons()
        b.save(table[table["class"] == name][["geometry"]], "layers.gpkg", layer=name)
    b.save(b.frame([b.square(0, 0, 48, 60)]), "area.gpkg")
    as_on_windows("classify", "bands/B*", "lay*.gpkg", "--layer", "*", "--mask", "ar*.gpkg")
    as_on_windows("train", "bands/B*.tif", "lay*.gpkg", "--layer", "*", "-o", "m.rselm")
    as_on_windows("predict", "*.rselm", "bands/B[1-6].tif", "bands/B7.tif", "-o", "again.tif")
    for name in ("bands_classified.tif", "again.tif"):
        np.testing.assert_array_equal(b.read(name), expected)
