"""The error for a feature whose optional package is not installed."""

import os
import sys
from pathlib import Path

from rselm.base.shell import quoted
from rselm.errors import InputError

# The package that each extra of pyproject.toml installs.
PACKAGES = {"dask": "distributed", "stac": "planetary-computer", "xarray": "rioxarray"}


def missing_extra(feature: str, extra: str) -> InputError:
    """The command names the package and not the extra, so it needs no checkout or URL of rselm."""
    package = PACKAGES[extra]
    command = _install_command(package)
    if os.name == "nt" and command.startswith('"'):
        command = f"cmd /c call {command}"  # PowerShell would take the quoted program for text.
    return InputError(f"{feature} needs the package {package}. Install it with: {command}")


def _install_command(package: str) -> str:
    """The command that adds a package to the environment that rselm is running in."""
    environment, python = Path(sys.prefix), quoted(sys.executable)
    if (environment / "pipx_metadata.json").is_file():
        return f"pipx inject {quoted(environment.name)} {package}"
    settings = environment / "pyvenv.cfg"
    if settings.is_file() and b"\nuv = " in settings.read_bytes():  # These have no pip.
        return f"uv pip install --python {python} {package}"
    return f"{python} -m pip install {package}"
