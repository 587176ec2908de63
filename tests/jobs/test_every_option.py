"""A CSV job file can give every option of every command."""

import csv
from pathlib import Path

import builders as b
import pytest

import rselm
from rselm.base.messages import Remarks
from rselm.commands import COMMANDS
from rselm.jobs.job_file import read_jobs

CELLS = {
    "method": "ridge+affinity", "context": "3", "smooth": "3", "bands": "2-7", "nodata": "0+255",
    "rgb": "nir+red+green", "merge": "oak=forest", "value_range": "0:100", "crs": "EPSG:3035",
    "encoding": "cp1252", "save_model": "saved.rselm", "save_samples": "table.csv", "best": "no",
    "split": "patches", "priors": "equal", "clear": "1+2", "scale": "0.0001:-0.1",
    "forbid": "built to *",
}  # fmt: skip


def cell(name, option):
    if name in CELLS:
        return CELLS[name]
    if option.is_input_file:
        return f"{name}.tif"
    if option.parse.choices or option.parse.limits:
        return [*option.parse.choices][-1] if option.parse.choices else option.parse.limits[1]
    return "yes" if option.kind == "switch" else "name"


@pytest.mark.parametrize("name", [name for name, command in COMMANDS.items() if command.is_job])
def test_every_column_reaches_its_job(name):
    command = COMMANDS[name]
    # A whole batch runs on one scheduler.
    options = {key: cell(key, field) for key, field in command.flags.items() if key != "scheduler"}
    # These contradict other options, and so they have a row of their own.
    apart = {
        "plot": "rgb",
        "classify": "threshold",
        "areas": "wide",
        "predict": "interval",
        "regress": "interval",
    }.get(name)
    rows = [{apart: options.pop(apart)}] if apart else []
    for given in (options, *rows):
        assert_columns_arrive(command, given)


def assert_columns_arrive(command, options):
    name = command.name
    row = {"command": name, **{key: f"{key}.tif" for key in command.arguments}, **options}
    with Path("jobs.csv").open("w", newline="") as file:
        csv.writer(file).writerows([row, row.values()])
    (job,) = read_jobs(COMMANDS, ["jobs.csv"], Path("out"), {}, remarks := Remarks())
    assert (job.command, job.options.given().keys(), remarks.warnings) == (
        command,
        options.keys(),
        [],
    )


def test_composite_and_plot_run_beside_the_scenes_of_a_model(scene, model):
    b.write_map("map.tif", b.TRUTH, b.NAMES)
    Path("jobs.csv").write_text(
        "command,scene,map,combine,dpi\n"
        f"composite,{scene}|{scene},,median,\nplot,,map.tif,,50\n,{scene},,,\n"
    )
    composite, figure, predicted = rselm.batch("jobs.csv", "out", model=model).jobs
    assert (b.read(composite.output) == b.read(scene)).all()
    assert Path(figure.output).read_bytes().startswith(b"\x89PNG")
    assert (b.read(predicted.output) == b.TRUTH).all()
