"""Turn the header of a model of format 1, 2, 3 or 4 into that of the present format.

Format 1 holds networks for classes. Format 2 adds the recipe, format 3 adds other predictors and
priors, and format 4 holds values. Their records are never written any more, so this file is their
only description. tests/stored has a file of each.
"""

import re
import zipfile
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

Record = dict[str, Any]
ReadArray = Callable[[str], np.ndarray]

_SCALING_COLUMNS = ("low", "high", "origin", "gain", "centre", "stretch")


def migrated(old: Record, archive: zipfile.ZipFile, read: ReadArray) -> Record:
    training, novelty, smooth = old["training"], old["novelty"], old["inputs"]["smooth"]
    training["scene"]["sources"] = old.get("sources", [])
    for note in training["notes"]:  # Only this note named the scenes that were pooled.
        if pooled := re.fullmatch(r"The model pools (\d+) scenes: (.*)\.", note):
            training["pooled_scenes"] = pooled[2].split(", ", int(pooled[1]) - 1)
    reference = None
    if "reference.json" in archive.namelist():
        reference = msgspec.json.decode(archive.read("reference.json"))
        reference |= {key: f"reference/{key}" for key in ("pixel_ids", "values")}
    predictors, target = _values(old, read) if "fields" in old else _classes(old, reference, read)
    model = {
        "inputs": _inputs(old),
        "pipeline": {
            "features": _features(old, read),
            "steps": [{"kind": "box mean", "size": smooth}] * (smooth != 1),
        },
        "predictors": predictors,
        "target": target,
        "novelty": {
            "scaling": _scaling(read, "novelty", novelty["compressed"]),
            "examples": "novelty/examples",
            "threshold": novelty["reach"],
            "ranges": old["inputs"]["ranges"],
        },
        "reference": reference,
    }
    return {"model": model, "training": training}


def _inputs(old: Record) -> Record:
    settings, is_first_release = old["training"]["settings"], old["training"]["version"] == "1.0.0"
    return old["inputs"] | {
        "recipe": old.get("recipe"),
        "requests": settings.get("bands"),
        "combine": settings.get("combine"),
        "needs_cloud_masks": bool(settings.get("clouds")),
        # That release sorted a list of files by name, and later ones keep its order.
        "has_known_order": not is_first_release or old["training"]["scene"]["kind"] == "stack",
        "may_be_from_exports": is_first_release,
    }


def _features(old: Record, read: ReadArray) -> Record:
    bands, context = len(old["inputs"]["bands"]), old["inputs"]["context"]
    if not old.get("convolutions"):
        return {"kind": "bands" if context == 1 else "context", "bands": bands, "size": context}
    arrays = {key: f"features/{key}" for key in ("components", "guide_gains", "filters")}
    return {"kind": "convolutions", "bands": bands, "scaling": _scaling(read, "features")} | arrays


def _classes(old: Record, reference: Record | None, read: ReadArray) -> tuple[Record, Record]:
    # In format 3, a method can have several networks, such as "best/0" and "best/1".
    networks: dict[str, list[Record]] = {}
    sharpness = {}
    for item in old["methods"]:
        method = item["name"].partition("/")[0]
        networks.setdefault(method, []).append(_network(read, item["name"], item))
        sharpness[method] = item["sharpness"]
    layouts = old.get("predictors", {method: {"kind": "single"} for method in networks})
    predictors = {
        method: _predictor(layout, networks[method], old) for method, layout in layouts.items()
    }
    training, count, shares = old["training"], len(old["legend"]["classes"]), None
    if areas := training["methods"][0]["areas"]:
        shares = [area["pixels"] / sum(item["pixels"] for item in areas) for area in areas]
    elif reference:
        shares = read("reference/shares").tolist()
    return predictors, {
        "kind": "classes",
        "legend": old["legend"],
        "labelled_pixels": [item["labelled_pixels"] for item in training["classes"][:count]],
        "sharpness": sharpness,
        "priors": old.get("priors", "equal"),
        "shares": shares,
    }


def _predictor(layout: Record, networks: list[Record], old: Record) -> Record:
    if layout["kind"] == "single":
        return networks[0]
    if layout["kind"] == "deep":
        return {"kind": "stages", "stages": [networks[at] for at in range(layout["stages"])]}
    shares, margins = (np.array(layout[key], float) for key in ("shares", "margins"))
    return {
        "kind": layout["kind"],
        "networks": [
            {"kind": "columns", "predictor": network, "columns": columns}
            for network, columns in zip(networks, layout["columns"], strict=True)
        ],
        "mixing": {"shares": shares, "passes": layout["passes"], "margins": margins},
        "guide": [0, old["convolutions"]["guide"]],
    }


def _values(old: Record, read: ReadArray) -> tuple[Record, Record]:
    networks, quantities = [], []
    for at, item in enumerate(old["fields"]):
        networks.append(_network(read, f"field/{at}", item))
        bounds = dict(zip(("knots", "below", "above"), read(f"field/{at}/bounds"), strict=True))
        has_skill = old["training"]["fields"][at]["has_skill"]
        quantities.append(item | {"bounds": bounds, "has_skill": has_skill})
    predictor = {"kind": "side by side", "networks": networks}
    return {"a-optimal": predictor}, {"kind": "values", "quantities": quantities}


def _network(read: ReadArray, name: str, item: Record) -> Record:
    layer = {key: f"{name}/hidden_{key}" for key in ("weights", "biases")} | {"kind": item["layer"]}
    arrays = {key: f"{name}/{key}" for key in ("output_weights", "intercept")}
    scaling = _scaling(read, name, item["compressed"])
    return {"kind": "network", "network": {"scaling": scaling, "layer": layer} | arrays}


def _scaling(read: ReadArray, owner: str, compressed: bool = True) -> Record:
    columns = zip(_SCALING_COLUMNS, read(f"{owner}/scaling").T, strict=True)
    return {**dict(columns), "compressed": compressed}
