"""Find the user profiles of QGIS 3 and QGIS 4, and their settings files."""

import configparser
import os
import re
import sys
from pathlib import Path

from rselm.base.messages import listing
from rselm.errors import InputError

# Each major version has its own folder of profiles, and its own settings file in a profile.
_VERSIONS = ("QGIS3", "QGIS4")
_FLATPAK_DATA = ".var/app/org.qgis.qgis/data"


def find_profiles(given: str | None) -> list[Path]:
    """The given folder, or else a profile of each QGIS: the named one, or the one that it opens."""
    roots = _profile_roots()
    if not given:
        return [root / _default_profile(root) for root in roots]
    is_name = given not in (".", "..") and not re.search(r"[/\\~]", given)
    # Unlike Path.is_dir, os.path.isdir never raises an error.
    named = [root / given for root in roots if os.path.isdir(root / given)]  # noqa: PTH112
    if is_name and named:
        return named
    if not is_name or os.path.isdir(given):  # noqa: PTH112
        return [Path(given).expanduser().absolute()]
    if given == "default":  # QGIS has not been started yet.
        return [root / given for root in roots]
    names = sorted({path.name for root in roots for path in root.glob("*") if path.is_dir()})
    raise InputError(
        f"There is no QGIS profile {given!r} in {' or '.join(map(str, roots))} "
        f"(found: {listing(names) or 'none'}). Give its name or its folder."
    )


def settings_files(profile: Path) -> list[Path]:
    """The settings file of each version of QGIS that uses the profile, or of all if none has."""
    folder = profile / ("qgis.org" if sys.platform == "darwin" else "QGIS")
    files = [folder / f"{version}.ini" for version in _VERSIONS]
    return [file for file in files if file.exists() or file.stem in profile.parts] or files


def is_flatpak(profile: Path) -> bool:
    return _FLATPAK_DATA in profile.as_posix()


def read_section(path: Path, section: str) -> dict[str, str]:
    """One section of an .ini file, with its keys in lower case. Empty if it cannot be read."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read(path, "utf-8")
        return dict(parser[section])
    except (configparser.Error, UnicodeError, KeyError):
        return {}


def _profile_roots() -> list[Path]:
    """The folder of profiles of each QGIS that has been started, or else that of QGIS 3.

    QGIS 4's folder is never created here. QGIS 4 makes it from the user's QGIS 3 settings.
    """
    if custom := os.environ.get("QGIS_CUSTOM_CONFIG_PATH"):
        return [Path(custom).absolute() / "profiles"]
    if sys.platform == "win32":
        homes = [Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")]
    elif sys.platform == "darwin":
        homes = [Path.home() / "Library/Application Support"]
    else:
        native = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        homes = [native, Path.home() / _FLATPAK_DATA]
    roots = [home / "QGIS" / version / "profiles" for home in homes for version in _VERSIONS]
    return [root for root in dict.fromkeys(roots) if root.is_dir()] or roots[:1]


def _default_profile(root: Path) -> str:
    """The profile that QGIS opens: the last one used, unless it is set to open a fixed one."""
    core = read_section(root / "profiles.ini", "core")
    last = core.get("lastprofile") if core.get("selectionpolicy") != "1" else None
    names = (last, core.get("defaultprofile"))
    return next((name for name in names if name and (root / name).is_dir()), "default")
