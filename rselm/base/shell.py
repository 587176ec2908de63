"""Write words as the user's shell needs them, for reported commands and for hints."""

import os
import re
import shlex

# Joins several files into one argument. Windows allows it in no file name.
LIST_SEPARATOR = "|"

# No shell changes these words. PowerShell splits other words that start with "-" at "." or ":".
_PLAIN = re.compile(r"--?[\w-]+|-\d+\.\d+|[\w./][\w./:+=-]*(,[\w./:+=][\w./:+=-]*)*", re.ASCII)
# Inside double quotes, some shell still acts on these. PowerShell takes curly quotes for straight.
_ACTIVE_IN_QUOTES = re.compile(r'[$`"!%\n\u201c-\u201e]|\\(\\|\Z)')
_BEFORE_VARIABLE_NAME = re.compile(r"(?<=\$)(?=\w)|(?<=%)(?=[^\W\d]\w*%)")
_LEADING_LETTER = re.compile(r"[\\./]*\w")


def quoted(word: str, windows: bool = os.name == "nt") -> str:
    """The word as it is typed in cmd.exe, PowerShell and POSIX shells alike.

    A few characters, such as ``$``, have no spelling that all of them share. A word with one is
    written for the shells of the system that rselm runs on. ``subprocess.list2cmdline`` would not
    do: it quotes for programs and not for shells, and leaves ``a&b`` bare.
    """
    if _PLAIN.fullmatch(word):
        return word
    if not _ACTIVE_IN_QUOTES.search(word):
        return f'"{word}"'
    if not windows:
        return shlex.quote(word)
    pieces = _BEFORE_VARIABLE_NAME.split(word)
    if len(pieces) == 1 or not _LEADING_LETTER.match(word):
        return _in_windows_quotes(word)
    # A quotation mark after the sign keeps $name and %name% from being read as variables.
    # PowerShell joins such pieces into one argument only if each starts outside the quotes.
    return "".join(
        piece[:end] + (_in_windows_quotes(piece[end:]) if piece[end:] else "")
        for piece in pieces
        for end in [len(_LEADING_LETTER.findall(piece)[0])]
    )


def _in_windows_quotes(text: str) -> str:
    """Quote for Windows, with PowerShell's backtick escapes, which are harmless in cmd.exe."""
    text = re.sub(r"[`\u201c-\u201e]|\$(?=[\w$?^:({])", r"`\g<0>", text)
    # A backslash before a quotation mark would escape it, so it is doubled.
    text = re.sub(r'\\+(?="|\Z)', r"\g<0>\g<0>", text)
    return '"' + text.replace('"', '""').replace("\n", "`n").replace("\r", "`r") + '"'
