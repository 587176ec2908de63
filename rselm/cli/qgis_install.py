"""Copy the Processing plugin into a QGIS profile, and enable it there."""

import os
import sys
import tempfile
from pathlib import Path

from rselm.cli.qgis_profiles import is_flatpak, read_section, settings_files
from rselm.cli.qgis_table import table_as_json
from rselm.errors import OutputError
from rselm.version import VERSION

# QGIS imports a plugin by its folder's name, so that must differ from this package's name.
PLUGIN_NAME = "rselm_qgis"
_SOURCE = Path(__file__).parents[1] / "qgis_plugin"
_METADATA = "metadata.txt"


def plugin_files() -> dict[str, bytes]:
    """The content of each of the plugin's files, by name."""
    files = {
        path.name: path.read_bytes()
        for path in sorted(_SOURCE.iterdir())
        if path.suffix in (".py", ".txt", ".svg")
    }
    files[_METADATA] += f"version={VERSION}\n".encode()
    files["commands.json"] = table_as_json().encode()
    return files


def install_plugin(profile: Path) -> Path:
    """Install into a profile's folder, and return the plugin's folder."""
    target = profile / "python" / "plugins" / PLUGIN_NAME
    # Do not resolve links: a virtual environment's Python links to one that lacks rselm.
    record = {"interpreter.txt": os.fsencode(sys.executable) + b"\n"}
    try:
        if os.path.lexists(target) and not _is_replaceable(target):
            raise OutputError(f"{target} is not a copy of rselm's plugin. Move it away first.")
        _replace_folder(target, plugin_files() | record)
        for settings in settings_files(profile):
            _enable(settings)
    except OSError as error:
        raise OutputError(
            f"Cannot install into {profile}: {error.strerror or error}. Choose another --profile."
        ) from None
    return target


def installation_warning(profile: Path) -> str | None:
    """Why QGIS may not find the plugin, or not be able to run it. Ask before installing."""
    if not os.path.isdir(profile):  # noqa: PTH112 (never raises)
        return (
            "QGIS has not used this profile yet. If you have QGIS 4 or QGIS from Flatpak, start it "
            "once, and run this command again."
        )
    if is_flatpak(profile) and Path(sys.base_prefix).is_relative_to("/usr"):
        return (
            "QGIS from Flatpak cannot start this rselm, because its sandbox hides the Python in "
            f"{sys.base_prefix}. Install rselm with a Python in your home folder, such as one from "
            "conda or uv, and run this command from there."
        )
    return None


def _is_replaceable(folder: Path) -> bool:
    if folder.is_symlink() or not folder.is_dir():
        return False
    is_ours = read_section(folder / _METADATA, "general").get("name") == "rselm"
    return is_ours or not any(folder.iterdir())


def _replace_folder(target: Path, files: dict[str, bytes]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".rselm-", dir=target.parent) as scratch:
        new = Path(scratch, "new")
        new.mkdir()
        for name, content in files.items():
            (new / name).write_bytes(content)
        if target.exists():
            target.rename(Path(scratch, "old"))
        new.rename(target)


def _enable(settings: Path) -> None:
    """Change only the plugin's line, since configparser would damage Qt's encoded values."""
    settings = settings.resolve()
    content = settings.read_bytes() if settings.exists() else b""
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    lines, header, key = content.splitlines(), b"[PythonPlugins]", f"{PLUGIN_NAME}=".encode()
    if header not in lines:
        lines.append(header)
    start = lines.index(header) + 1
    end = next((at for at in range(start, len(lines)) if lines[at].startswith(b"[")), len(lines))
    others = [line for line in lines[start:end] if not line.startswith(key)]
    lines[start:end] = [key + b"true", *others]

    settings.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".rselm-", dir=settings.parent) as scratch:
        new = Path(scratch, settings.name)
        new.write_bytes(newline.join(lines) + newline)
        if settings.exists():
            new.chmod(settings.stat().st_mode)  # The file can hold passwords.
        new.replace(settings)
