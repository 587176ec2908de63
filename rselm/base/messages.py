"""Notes and warnings, and the wording that messages share."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from rselm.errors import without_secrets

WRONG_ARGUMENT = "Is it the wrong file, or are the arguments swapped? See --help."


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join the first few items for a message, and count the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def counted(count: int, noun: str) -> str:
    """``counted(1200, "pixel")`` is "1,200 pixels"."""
    plural = "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def as_unicode(text: str) -> str:
    """Spell out the bytes of a file name that are not UTF-8, since no report could hold them."""
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def shareable(text: str) -> str:
    """A message as reports hold it, with no URL's token and no folder that the user did not type.

    GDAL is given absolute paths, so the working folder is taken off them again.
    """
    with suppress(OSError):  # The working folder may have been deleted.
        if (folder := Path.cwd()) != folder.parent:
            text = re.sub(rf"(?<![\w.~-]){re.escape(f'{folder}{os.sep}')}", "", text)
    return as_unicode(without_secrets(text))


class Remarks:
    """The notes and warnings of a run. Each is kept only once, and the gravest warnings lead."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._alerts = 0

    def note(self, text: str) -> None:
        """Say what was found, chosen or put right. The user need do nothing about it."""
        if (text := shareable(text)) not in self.notes:
            self.notes.append(text)

    def warn(self, text: str) -> None:
        """Say what the user should check or change."""
        if (text := shareable(text)) not in self.warnings:
            self.warnings.append(text)

    def alert(self, text: str) -> None:
        """Warn that the result may be unfit for use. This comes before the other warnings."""
        if (text := shareable(text)) not in self.warnings:
            self.warnings.insert(self._alerts, text)
            self._alerts += 1

    def fold(self, parts: Sequence["Remarks"], names: Sequence[str] = ()) -> None:
        """Add the remarks on several scenes. Those that differ only in names are said once."""
        for kind, say in (("notes", self.note), ("warnings", self.warn)):
            alike: dict[str, list[str]] = {}
            for part, name in zip(parts, names or [""] * len(parts), strict=True):
                for text in getattr(part, kind):
                    key = (
                        re.sub(r"\S*\d\S*", "", text.replace(name, "")) if len(parts) > 1 else text
                    )
                    alike.setdefault(key, []).append(text)
            for first, *others in alike.values():
                more = f" The same goes for {counted(len(others), 'other scene')}."
                say(first + more if others else first)
