"""Cut the paths in a page's texts down to file names, since a page goes to other people."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rselm.base.messages import shareable
from rselm.base.shell import LIST_SEPARATOR
from rselm.results.scene_text import file_name

_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s"'])+""")
_START = r"(?<![\w/\\.~*-])"
_ROOT = r"(?:[A-Za-z]:[\\/]|\\\\|[a-z][a-z0-9+]*://+|~?/|\.\.?[\\/])"
# A folder's name can have spaces. It does not hold the end of a file name or of a clause.
_FOLDER = r"(?:(?!\.\w{2,7}[\s,:;)]|[,.:;] | [\\/]| [A-Za-z]:\\)[^\\/\n])+[\\/]+"
_SUBFOLDERS = r"(?:[^\s\\/]+[\\/]+(?=[^\s\\/]))*"


class FileNames:
    """Removes folders from texts.

    A text does not show where a path with spaces starts and ends, so the paths that a run was
    given are looked for first. Class names, such as "trees / shrubs", stay as they are.
    """

    def __init__(self, command_line: str, others: Any, class_names: Iterable[str]) -> None:
        words = (word.strip("\"'") for word in _WORD.findall(command_line))
        given = {part for word in words for part in word.split(LIST_SEPARATOR)} | {*_texts(others)}
        given |= set(map(shareable, given))  # Messages have them without the working folder.
        paths = {text for text in given if re.search(r"[\\/]", text) and "=" not in text}
        self._names = {path: file_name(path) for path in paths}
        self._names |= {name: name for name in class_names if re.search(r"[\\/]", name)}
        folders = {own for path in paths for own in _folders(path)}
        self._pattern = re.compile(
            rf"{_START}(?:(?P<whole>{_any_of(self._names)})(?![\w\\/])"
            rf"|(?:{_any_of(folders)})[\\/]+{_SUBFOLDERS}|{_ROOT}(?! )(?:{_FOLDER})+(?=\S))"
        )

    def __call__(self, text: object) -> str:
        return self._pattern.sub(lambda found: self._names.get(found["whole"], ""), str(text))


def _folders(path: str) -> Iterator[str]:
    """The folders in which the files of this input can lie, as typed and in full."""
    own = path.rstrip("\\/")
    for folder in (own, own.removesuffix(file_name(own)).rstrip("\\/")):
        if folder:
            yield from (folder, str(Path(folder)))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _texts([item for name, item in value.items() if name != "title"])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
