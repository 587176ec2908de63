import dataclasses
import re
import shutil
import subprocess
import sys
import typing
from pathlib import Path

import builders as b
import numpy as np
import pytest
from builders import ROOT

import rselm
from rselm import options
from rselm.commands import COMMANDS

DOCS = ROOT / "docs"
PAGES = {page: page.read_text("utf-8") for page in (*ROOT.glob("*.md"), *DOCS.glob("*.md"))}


def script(name, *arguments):
    line = [sys.executable, ROOT / "scripts" / name, *arguments]
    return subprocess.run(line, capture_output=True, text=True, check=True).stdout


@pytest.mark.slow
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
    flags = {options.flag_of(name) for command in COMMANDS.values() for name in command.flags}
    fields = {
        field.name
        for name in COMMANDS
        if dataclasses.is_dataclass(kind := typing.get_type_hints(getattr(rselm, name))["return"])
        for field in dataclasses.fields(kind)
    }
    assert [name for name in (*rselm.__all__, *flags, *fields) if f"`{name}" not in text] == []


def test_the_references_table_of_options_is_that_of_their_declarations():
    assert script("write_options_table.py", "--check") == ""


def anchors_of(text):
    headings = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", text, flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_to_a_file_and_a_heading():
    links = [
        ((page.parent / name).resolve() if name else page.resolve(), anchor)
        for page, text in PAGES.items()
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text)
    ]
    assert len(links) > 10
    assert [
        (path.name, anchor)
        for path, anchor in links
        if not path.exists() or (anchor and anchor not in anchors_of(path.read_text("utf-8")))
    ] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\| \[[^]]+\]\(docs/([^)]+)\)", PAGES[ROOT / "README.md"])
    assert sorted(listed) == sorted(page.name for page in DOCS.glob("*.md"))


def test_nothing_asks_pypi_for_rselm():
    """It is not there, so a stranger could publish a package of that name."""
    sources = {path: path.read_text("utf-8") for path in (ROOT / "rselm").rglob("*.py")}
    by_name = re.compile(r"(pipx?|tool) install \W?rselm(?![\w\[\],]* @ )")
    assert [path.name for path, text in (PAGES | sources).items() if by_name.search(text)] == []


@pytest.mark.slow
def test_the_python_batch_example(scene, labels):
    Path("scenes").mkdir()
    for name in ("may.tif", "june.tif"):
        shutil.copy(scene, Path("scenes", name))
    assert "june.tif {'forest': 86." in script(
        "examples/python_batch.py", scene, labels, "scenes", "out"
    )
    np.testing.assert_array_equal(b.read("out/may_classified.tif"), b.TRUTH)


@pytest.mark.slow
def test_the_benchmarks_baselines_make_right_maps(scene):
    labels = b.save(b.polygons([1, 2, 3]), "l.shp")
    for name in ("forest", "context", "elm"):
        script("benchmarks/baselines.py", name, scene, labels, "class", "m.tif")
        assert (b.read("m.tif") == b.TRUTH).mean() > 0.98
