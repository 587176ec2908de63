"""Show files by their names and without their folders, since a report goes to other people."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rselm.base.messages import shareable
from rselm.base.shell import LIST_SEPARATOR

_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s"'])+""")
_START = r"(?<![\w/\\.~*-])"
_ROOT = r"(?:[A-Za-z]:[\\/]|\\\\|[a-z][a-z0-9+]*://+|~?/|\.\.?[\\/])"
# A folder's name can have spaces. It does not hold the end of a file name or of a clause.
_FOLDER = r"(?:(?!\.\w{2,7}[\s,:;)]|[,.:;] | [\\/]| [A-Za-z]:\\)[^\\/\n])+[\\/]+"
_SUBFOLDERS = r"(?:[^\s\\/]+[\\/]+(?=[^\s\\/]))*"
# These names of folders say nothing about which scene is in them.
_GENERIC_FOLDER = re.compile(
    r"(band|image|input|raster|scene|(geo)?tiff?)s?|imagery|(img_)?data|raw|r\d0m", re.IGNORECASE
)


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
        folders = {folder for path in paths for folder in _folders(path)}
        self._pattern = re.compile(
            rf"{_START}(?:(?P<whole>{_any_of(self._names)})(?![\w\\/])"
            rf"|(?:{_any_of(folders)})[\\/]+{_SUBFOLDERS}|{_ROOT}(?! )(?:{_FOLDER})+(?=\S))"
        )

    def __call__(self, text: object) -> str:
        return self._pattern.sub(lambda match: self._names.get(match["whole"], ""), str(text))


def _folders(path: str) -> Iterator[str]:
    """The folders in which the files of this input can lie, as typed and in full."""
    typed = path.rstrip("\\/")
    for folder in (typed, typed.removesuffix(file_name(typed)).rstrip("\\/")):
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


def file_name(path: str) -> str:
    """The last part of a path of any system, or of a URL."""
    return _parts(path)[-1]


def scene_title(path: str) -> str:
    """What a heading calls a scene. A folder such as "bands" comes with the one that holds it."""
    parts = [part for part in _parts(path) if part not in (".", "..")] or [path]
    return "/".join(parts[-2:]) if _GENERIC_FOLDER.fullmatch(parts[-1]) else file_name(path)


def distinct_names(paths: Sequence[str]) -> list[str]:
    """File names. Where two files have the same, the first folder that differs is added."""
    names = []
    for parts in (every := [_parts(path)[::-1] for path in paths]):
        alike = [other for other in every if other[0] == parts[0] and other != parts]
        differing = (
            folder
            for at, folder in enumerate(parts)
            if any(other[at : at + 1] != [folder] for other in alike)
        )
        folder = next(differing, None)
        names.append(f"{parts[0]} in {folder}" if folder else parts[0])
    return names


def _parts(path: str) -> list[str]:
    # A backslash before "udc" spells out a byte of a name that is not UTF-8.
    return [part for part in re.split(r"/|\\(?!udc[0-9a-f]{2})", path) if part] or [path]
