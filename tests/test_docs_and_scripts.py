import dataclasses
import re
import shutil
import subprocess
import sys
import typing
from pathlib import Path

import builders as b
import numpy as np
from builders import ROOT

import rselm
from rselm.commands import COMMANDS
from rselm.core import options

DOCS = ROOT / "docs"


def script(name, *arguments):
    line = [sys.executable, ROOT / "scripts" / name, *arguments]
    return subprocess.run(line, capture_output=True, text=True, check=True).stdout


def test_the_python_walk_through_runs():
    shutil.copytree(b.SAMPLE, "sample_data", copy_function=shutil.copyfile)
    blocks, names = (
        re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text("utf-8"), re.S),
        {},
    )
    for block in blocks:
        exec(block, names)
    assert len(blocks) >= 5
    assert names["checked"].methods[0].area_adjusted.overall_accuracy > 0.9
    assert len(names["many"].jobs) == 1


def test_the_reference_names_every_public_name_option_and_result_field():
    text = (DOCS / "reference.md").read_text("utf-8")
    flags = {options.flag_of(name) for command in COMMANDS.values() for name in command.fields}
    fields = {
        field.name
        for kind in (typing.get_type_hints(row.function)["return"] for row in COMMANDS.values())
        if dataclasses.is_dataclass(kind)
        for field in dataclasses.fields(kind)
    }
    assert [name for name in (*rselm.__all__, *flags, *fields) if f"`{name}" not in text] == []


def test_links_between_pages_lead_somewhere():
    links = [
        page.parent / target
        for page in (ROOT / "README.md", *DOCS.glob("*.md"))
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


def test_the_python_batch_example(scene, labels):
    Path("scenes").mkdir()
    for name in ("may.tif", "june.tif"):
        shutil.copy(scene, Path("scenes", name))
    assert "june.tif {'forest': 86." in script(
        "examples/python_batch.py", scene, labels, "scenes", "out"
    )
    np.testing.assert_array_equal(b.read("out/may_classified.tif"), b.TRUTH)


def test_the_benchmarks_baselines_make_right_maps(scene):
    labels = b.save(b.polygons([1, 2, 3]), "l.shp")
    for name in ("forest", "elm"):
        script("benchmarks/baselines.py", name, scene, labels, "class", "m.tif")
        assert (b.read("m.tif") == b.TRUTH).mean() > 0.98
