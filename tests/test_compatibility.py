"""A script written against rselm 1.0.0 still works. See tests/stored/README.md."""

import json
import runpy
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).parent / "stored" / "release-1.0.0"
SCRIPT = runpy.run_path(str(FOLDER / "script.py"))
RECORD = json.loads((FOLDER / "record.json").read_text("utf-8"))
INTERFACE = RECORD.pop("interface")

# Only these cases use no newly trained model, whose figures may change from release to release.
UNTRAINED = {"stored model", "info of a model", "info()", "points() and assess()", "errors"}
# The figures under these keys count pixels, and rounding can change the class of one or two.
COUNTED = {"methods", "diagnostics", "jobs", "short", "unfamiliar_share"}


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("script")):
        return SCRIPT["observe"]()


def is_close(old, new, path):
    if type(old) not in (int, float) or type(new) not in (int, float):
        # A batch made its paths absolute, and the record has "." for the working folder.
        return new == (old.removeprefix("./") if isinstance(old, str) else old)
    if COUNTED.isdisjoint(path) or "penalty" in path:
        return new == pytest.approx(old, rel=1e-3, abs=1e-4)
    if isinstance(old, int) and not {"confusion", "pixels"}.isdisjoint(path):
        return abs(new - old) <= 2
    return new == pytest.approx(old, rel=0.01, abs=0.01)


def differences(old, new, path=()):
    """The path to each value that is missing or has changed. A dict may have gained keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        path += (old["name"],) if isinstance(old.get("name"), str) else ()
        for key in old:
            yield from differences(old[key], new.get(key, "missing"), (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from differences(*pair, path)
    elif not is_close(old, new, path):
        yield path, old, new


def with_training_as_its_own(result):
    """What predict now gives under "training", in the places where that release gave it."""
    if "jobs" in result:
        summaries = (
            (name, header) for name, header in result["files"].items() if "summary" in name
        )
        files = {name: header.partition(",training_")[0] for name, header in summaries}
        jobs = [job | (job["training"] or {}) for job in result["jobs"]]
        return result | {"jobs": jobs, "files": result["files"] | files}
    if not (training := result.get("training")):
        return result
    pairs = zip(training["methods"], result["methods"], strict=True)
    methods = [tested | {"areas": mapped["areas"]} for tested, mapped in pairs]
    return result | {"validation": training["validation"], "methods": methods}


def test_names_signatures_attributes_and_flags_remain():
    changes = differences(INTERFACE, SCRIPT["interface"]())
    # The one change is in the changelog: --smooth, if it is not given, is no longer 1.
    assert {("smooth" in str(path), old, new) for path, old, new in changes} == {
        (True, "1", "None")
    }
    assert len(INTERFACE["rselm classify"]) > 25


@pytest.mark.parametrize("case", RECORD)
@pytest.mark.slow
def test_results_have_the_keys_and_the_files_of_the_release(case, today):
    old, new = RECORD[case], with_training_as_its_own(today[0][case])
    added = ("rselm-checksums", ".estimates.csv")
    assert [name for name in new["files"] if not name.endswith(added)] == list(old["files"])
    # That release left the strata's weights out of the two disagreements.
    free = {"quantity_disagreement", "allocation_disagreement", "colour"}
    if case == "points() and assess()":  # It also took random points that touch for one patch.
        free.add("patches")
        assert new["validation"]["patches"] == old["validation"]["pixels"]
    assert [
        (path, was, now)
        for path, was, now in differences(old, new)
        if now == "missing" or (case in UNTRAINED and free.isdisjoint(path)) or "files" in path
    ] == []


@pytest.mark.slow
def test_a_model_of_the_release_gives_the_rasters_that_it_gave(today):
    with np.load(FOLDER / "rasters.npz") as stored:
        assert sorted(today[1]) == sorted(stored)
        of_old_model = {name: stored[name] for name in stored if "/old" in name}
    assert len(of_old_model) == 9
    for name, old in of_old_model.items():
        tolerance = 1e-4 if old.dtype.kind == "f" else 0
        np.testing.assert_allclose(today[1][name], old, atol=tolerance, err_msg=name)
