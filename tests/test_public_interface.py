"""What editors, type checkers and scripts see of the package."""

import dataclasses
import doctest
import inspect
import os
import pydoc
import re
import shutil
import subprocess
import sys
import typing
from pathlib import Path

import builders as b
import geopandas
import numpy as np
import pytest
from click.testing import CliRunner

import rselm
from rselm.cli import command_line
from rselm.commands import COMMANDS
from rselm.commands.public import with_keywords

each_command = pytest.mark.parametrize("name", COMMANDS)
# These keywords take objects that no command line or job file can give.
PYTHON_ONLY = {"plot": ["ax"]}


@each_command
def test_the_signature_is_that_of_the_table(name):
    command, parameters = COMMANDS[name], inspect.signature(getattr(rselm, name)).parameters
    positional = [p.name for p in parameters.values() if p.kind is not p.KEYWORD_ONLY]
    assert positional == [*command.arguments, *(["output"] if command.output else [])]
    keywords = {p.name: p.default for p in parameters.values() if p.kind is p.KEYWORD_ONLY}
    defaults = {keyword: option.default for keyword, option in command.flags.items()}
    assert keywords == defaults | dict.fromkeys(["progress", *PYTHON_ONLY.get(name, ())])
    shown = pydoc.render_doc(getattr(rselm, name), renderer=pydoc.plaintext)
    assert all(f"{keyword}: " in shown for keyword in parameters)


@each_command
def test_the_docstring_names_every_parameter(name):
    function = getattr(rselm, name)
    text = inspect.getdoc(function)
    section = text[text.index("Parameters\n") : text.index("Returns\n")].splitlines()[2:]
    named = [line.split(" : ")[0].split(", ") for line in section if re.match(r"\w", line)]
    assert sorted(np.concatenate(named)) == sorted(inspect.signature(function).parameters)
    assert not re.search(r"--\w", text)


@pytest.mark.slow
@each_command
def test_the_docstrings_example_runs(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", doctest)  # As in a notebook, label then returns.
    function = getattr(rselm, name)
    shutil.copytree(b.SAMPLE, "sample_data", copy_function=shutil.copyfile)
    [example] = doctest.DocTestFinder().find(function, globs={})
    outcome = doctest.DocTestRunner().run(example)
    assert (outcome.failed, outcome.attempted > 1) == (0, True)


@pytest.mark.slow
def test_mypy_accepts_right_calls_and_rejects_wrong_ones():
    lines = [
        "import pathlib, rselm",
        "result = rselm.classify(pathlib.Path('s.tif'), 'l.shp', per_class=9, bands=[1, 'red'])",
        "first: rselm.MethodResult = rselm.assess(result, rselm.points(result)).methods[0]",
        "rselm.classify(3, None, per_klass='many')",
        "rselm.clasify",
        "rselm.classify('s.tif', 'l.shp', per_class='many')",
        "result.overal_accuracy",
    ]
    Path("script.py").write_text("\n".join(lines))
    Path("mypy.ini").write_text("[mypy]\nnative_parser = False\n")  # That parser fails under Wine.
    flags = ["--follow-imports=silent", "--ignore-missing-imports", "--no-site-packages"]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *flags, "script.py"],
        capture_output=True,
        text=True,
        env=os.environ | {"MYPYPATH": str(b.ROOT)},
    )
    errors = re.findall(r"script.py:(\d+): error: .*\[(.*)\]", done.stdout)
    assert sorted(errors) == [
        ("4", "arg-type"),
        ("4", "arg-type"),
        ("4", "call-arg"),
        ("5", "attr-defined"),
        ("6", "arg-type"),
        ("7", "attr-defined"),
    ]


def test_every_record_that_a_result_holds_can_be_imported():
    def records_in(kind):
        if dataclasses.is_dataclass(kind):
            yield kind
        inner = typing.get_type_hints(kind).values() if dataclasses.is_dataclass(kind) else ()
        for part in (*inner, *typing.get_args(kind)):
            yield from records_in(part)

    returned = (typing.get_type_hints(getattr(rselm, name))["return"] for name in COMMANDS)
    records = {record for kind in returned for record in records_in(kind)}
    assert len(records) > 20
    assert all(getattr(rselm, record.__name__) is record for record in records)


def test_a_result_stands_for_its_file_even_from_another_folder(scene, labels, monkeypatch):
    trained = rselm.train(scene, labels, "model.rselm")
    mapped = rselm.predict(trained, scene, "map.tif")
    sample = rselm.points(mapped, "points.gpkg", size=30)
    points = geopandas.read_file("points.gpkg")
    points.assign(**{"class": np.take(b.NAMES, points["stratum"] - 1)}).to_file(
        "points.gpkg", layer="points"
    )
    b.write_raster("other/map.tif", b.TRUTH[:, ::-1].astype("uint8"))
    monkeypatch.chdir("other")
    checked = rselm.assess(mapped, sample, design="stratified")
    assert (checked.overall_accuracy, checked.validation.pixels) == (1, 30)
    assert rselm.assess(mapped, mapped, "same").validation.pixels == b.TRUTH.size


def test_a_result_without_the_needed_file_is_refused(scene, labels):
    with pytest.raises(rselm.InputError, match=r"no model file.*save_model"):
        rselm.predict(rselm.classify(scene, labels), scene)
    with pytest.raises(rselm.InputError, match="no map file"):
        rselm.points(rselm.train(scene, labels))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "Add --keep-clouds, or choose another -o.",
            "Add `keep_clouds=True`, or choose another `output`.",
        ),
        ("--per-class must be a number.", "`per_class` must be a number."),
        ("Use --combine dates.", 'Use `combine="dates"`.'),
        ("If that is fill, add --nodata -9999.", "If that is fill, add `nodata=-9999`."),
        ("Choose one, as in --field a, or none.", 'Choose one, as in `field="a"`, or none.'),
        ("Add --mask FILE.", "Add `mask`."),
        ("See --help.", "See help(rselm.classify)."),
        ("Merge some with rselm clean --merge.", "Merge some with rselm clean --merge."),
        (
            "Cannot find a--mask, --mask.tif or --other.",
            "Cannot find a--mask, --mask.tif or --other.",
        ),
    ],
)
def test_flags_become_keywords(message, expected):
    assert with_keywords(message, COMMANDS["classify"]) == expected


def test_an_error_names_the_keyword_in_python_and_the_flag_in_a_shell(scene, labels):
    with pytest.raises(rselm.OptionError, match=r"^`crop=True` cuts the grid to `mask`"):
        rselm.classify(scene, labels, crop=True)
    done = CliRunner().invoke(command_line, ["classify", str(scene), str(labels), "--crop"])
    assert str(done.exception).startswith("--crop cuts the grid to --mask")
    with pytest.raises(TypeError, match="labels"):
        rselm.classify(scene)
