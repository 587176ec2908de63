"""Where an input is: a local path or a URL."""

import os
import re
from pathlib import Path
from typing import Any

from rselm.errors import InputError, without_temporary_folder

# A driver's name, perhaps an index, a file with or without quotes, and perhaps a part of the file.
_SUBDATASET = re.compile(
    r'\w{2,}:(\d+:)?("(?P<quoted>[^"]+)"|(?P<plain>([A-Za-z]:[\\/])?[^:]+))(:(?P<part>.*))?'
)
# What else the Python functions take for an input, by its role.
_OTHER_FORMS = {
    **dict.fromkeys(("map", "model"), " or the result of the command that wrote it"),
    **dict.fromkeys(
        ("labels", "validation labels", "plots", "validation plots", "reference", "mask", "zones"),
        " or a GeoDataFrame",
    ),
}


def is_url(location: object) -> bool:
    return re.match(r"(https?|s3|gs|az)://|/vsi", str(location), re.IGNORECASE) is not None


def split_subdataset(location: object) -> tuple[str, str] | None:
    """The file and the part's name in a GDAL subdataset name, such as NETCDF:"cube.nc":red."""
    match = _SUBDATASET.fullmatch(location) if isinstance(location, str) else None
    if not match or is_url(location) or os.path.exists(match.string):  # noqa: PTH110
        return None
    return match["quoted"] or match["plain"], re.split("[:/]", match["part"] or "")[-1]


def shown(location: object) -> str:
    """A location for messages and reports. A URL loses its password and signature."""
    text = str(location)
    if text.startswith("<VRTDataset"):  # It stands for the files that it joins.
        text = re.findall(r"SourceFilename(?:>|&(?:amp;)*gt;)([^<&]+)", text)[0]
    text = without_temporary_folder(text)
    return re.sub(r"(?<=//)[^/]*@|\?.*", "", text) if is_url(text) else text


def local_path(location: Any, role: str) -> Path:
    """The path of an input that must exist."""
    if not isinstance(location, str | os.PathLike):
        kind, other = type(location).__name__, _OTHER_FORMS.get(role, "")
        raise InputError(f"The {role} must be a path{other}, not a {kind}.")
    path = Path(location).expanduser()
    if not os.path.exists(path) or not os.fspath(location):  # noqa: PTH110 (never raises)
        raise InputError(f"Cannot find the {role} {shown(location)}. Check the path.")
    return path
