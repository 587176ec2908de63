"""A script written against rselm 1.0.0 gives what it gave. See tests/stored/README.md."""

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

# A newly trained a-optimal has discriminants since 1.1.0, except in these cases.
WITHOUT_DISCRIMINANTS = {"context", "pixels", "stored model", "info of a model"}
DEFAULT_MAP = "a_classified.tif"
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
        summaries = ((name, own) for name, own in result["files"].items() if "summary" in name)
        files = {name: header.partition(",training_")[0] for name, header in summaries}
        jobs = [job | (job["training"] or {}) for job in result["jobs"]]
        return result | {"jobs": jobs, "files": result["files"] | files}
    if not (training := result.get("training")):
        return result
    pairs = zip(training["methods"], result["methods"], strict=True)
    methods = [tested | {"areas": mapped["areas"]} for tested, mapped in pairs]
    return result | {"validation": training["validation"], "methods": methods}


def test_names_signatures_attributes_and_flags_remain():
    changed = list(differences(INTERFACE, SCRIPT["interface"]()))
    # batch now shows None for an option that it leaves to each job, whose default is the old one.
    assert [
        (path, old, new) for path, old, new in changed if (path[0], new) != ("batch", "None")
    ] == []
    assert len(INTERFACE["rselm classify"]) > 25


@pytest.mark.parametrize("case", RECORD)
def test_results_and_files_are_those_of_the_release(case, today):
    old, new = RECORD[case], with_training_as_its_own(today[0][case])
    assert [name for name in new["files"] if "rselm-checksums" not in name] == list(old["files"])
    free = set() if case in WITHOUT_DISCRIMINANTS else {"a-optimal"}
    if case == "points() and assess()":  # That release left the strata's weights out of these.
        free |= {"quantity_disagreement", "allocation_disagreement"}
    if case == "default":  # These are measured on a-optimal, or against it.
        free |= {"comparison", "diagnostics"}
    assert [
        (path, was, now)
        for path, was, now in differences(old, new)
        if free.isdisjoint(path) or now == "missing"
    ] == []


def test_maps_and_probabilities_are_those_of_the_release(today):
    with np.load(FOLDER / "rasters.npz") as stored:
        assert sorted(today[1]) == sorted(stored)
        agreement = {
            name: np.isclose(today[1][name], old, rtol=0, atol=0.01, equal_nan=True).mean()
            for name, old in stored.items()
        }
    assert agreement.pop(DEFAULT_MAP) > 0.97
    assert [name for name, share in agreement.items() if share < 0.998] == []


def test_the_default_is_about_as_accurate_as_it_was(today):
    old, new = (found["default"]["methods"][0] for found in (RECORD, today[0]))
    assert new["name"] == old["name"] == "a-optimal"
    assert new["overall_accuracy"] > old["overall_accuracy"] - 0.01
