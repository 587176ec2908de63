"""The errors that rselm raises. A message is one line: the cause, then the remedy."""

import re

# The start of the name of a temporary folder that holds the copy of a caller's array.
COPIES_FOLDER = "rselm-array-"


def without_temporary_folder(text: str) -> str:
    """The text with only the file name of any such copy."""
    if COPIES_FOLDER not in text:
        return text
    import tempfile  # It is slow to import, and --help does not need it.

    return re.sub(rf"({re.escape(tempfile.gettempdir())}[\\/])?{COPIES_FOLDER}\w+[\\/]", "", text)


def without_secrets(text: str) -> str:
    """The text without the password and the query of any URL in it, which can grant access."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", without_temporary_folder(text))
    return re.sub(r"""((?:://|/vsi)[^\s?]*)\?[^\s'"]*[^\s'".,:;)]""", r"\1", text)


class RselmError(Exception):
    """The root of every error that rselm raises on purpose."""

    def __init__(self, *messages: object) -> None:
        super().__init__(*(without_secrets(str(message)) for message in messages))


class InputError(RselmError, ValueError):
    """A scene, labels, model, job file or array cannot be used."""


class OptionError(RselmError, ValueError):
    """An option has a value that it cannot take, or contradicts another."""


class OutputError(RselmError):
    """An output exists already or cannot be written."""
