"""Name the classes in a training file of the Semi-Automatic Classification Plugin (SCP)."""

import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

_NAMES = "macroclasses.xml"


def with_macroclass_names(features: Any, path: Path) -> Any:
    """Add the class names, which SCP 8 stores apart, in the fields that SCP 7 used."""
    with zipfile.ZipFile(path) as archive:
        if _NAMES not in archive.namelist() or "macroclass_id" not in features:
            return features
        root = ElementTree.fromstring(archive.read(_NAMES))
    names = {item.get("id"): item.get("name") for item in root}
    features = features.rename(columns={"macroclass_id": "MC_ID", "class_id": "C_ID"})
    return features.assign(MC_name=[names.get(str(code)) for code in features["MC_ID"]])
