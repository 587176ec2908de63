from pathlib import Path

import builders as b
import numpy as np

import rselm


def test_each_command_on_maps_runs_from_a_job_file_and_resumes():
    values = b.speckled(0)
    b.write_map("in/a.tif", values, ["forest", "urban", "water", "crop"])
    b.write_map("in/b.tif", b.speckled(1), ["forest", "urban", "water", "crop"])
    b.save(b.frame([b.square(0, 0, 10)], name=["corner"]), "in/zones.gpkg")
    Path("in/jobs.csv").write_text(
        "command,map,before,after,min area,merge,zones,title\n"
        "clean,a.tif,,,1,crop=forest|urban=town,,\npolygons,a.tif,,,,,,\n"
        "areas,a.tif,,,,,zones.gpkg,\n,,a.tif,b.tif,,,,Ten years\n"
    )
    result = rselm.batch("in/jobs.csv", "out")
    assert [job.status for job in result.jobs] == ["done"] * 4
    direct = rselm.clean("in/a.tif", min_area=1, merge={"crop": "forest", "urban": "town"})
    np.testing.assert_array_equal(b.read("out/a_clean.tif"), b.read(direct.outputs["map"]))
    assert sum(int(row[3]) for row in b.read_csv("out/a_areas.csv")[1:]) == 100
    assert "Ten years" in Path(result.jobs[3].report).read_text("utf-8")
    b.save(b.frame([b.square(0, 0, 20), b.square(0, 30)], name=["x", "y"]), "in/zones.gpkg")
    statuses = [job.status for job in rselm.batch("in/jobs.csv", "out").jobs]
    assert statuses == ["skipped", "skipped", "done", "skipped"]


def test_the_command_line_chains_them_and_replays():
    b.write_map("a.tif", b.speckled(0), ["forest", "urban", "water", "crop"])
    merges = ["--merge", "crop,urban=other", "--merge", "water=lake"]
    assert "Moved to another class" in b.invoke("clean", "a.tif", "--min-area", "0,5", *merges)
    printed = b.invoke("change", "a.tif", "a_clean.tif", *merges, "--json")
    line = rselm.change("a.tif", "a_clean.tif", merge=merges[1::2], overwrite=True).command_line
    assert line.count("--merge") == 2
    assert '"before": "other"' in printed
