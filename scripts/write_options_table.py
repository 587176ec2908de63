"""Rewrite the table of options in docs/reference.md from their declarations.

Usage: python scripts/write_options_table.py [--check]     (--check only fails if it is out of date)
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from rselm.commands import COMMANDS
from rselm.options import Option, Topic, flag_of

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
HEADER = "| Option | Default | Meaning | Commands |\n|---|---|---|---|\n"


def rows() -> Iterator[str]:
    takers: dict[int, tuple[str, Option, list[str]]] = {}
    for command in COMMANDS.values():
        for name, option in command.flags.items():
            takers.setdefault(id(option), (name, option, []))[2].append(command.name)
    for topic in Topic:
        declared = [item for item in takers.values() if item[1].topic is topic]
        if declared:
            yield f"| **{topic.value}** | | | |\n"
        for name, option, commands in sorted(declared, key=lambda item: item[0]):
            flag = f"`{flag_of(name)} {option.parse.value}".strip() + "`"
            flag = f"[{flag}]({option.page})" if option.page else flag
            text = f"{option.help} {option.more} {'Repeatable.' * option.parse.repeats}"
            text = re.sub(r'--[a-z-]+|"\*"', r"`\g<0>`", " ".join(text.split()))
            default = f"`{option.shown_default}`" * bool(option.shown_default)
            yield f"| {flag} | {default} | {text} | {listed(commands)} |\n"


def listed(commands: list[str]) -> str:
    others = [name for name in COMMANDS if name not in commands]
    if len(others) > 2:
        return ", ".join(commands)
    return f"All but {' and '.join(others)}" if others else "All"


def main() -> None:
    old = PAGE.read_text("utf-8")
    new = re.sub(rf"{re.escape(HEADER)}(\|.*\n)*", lambda _: HEADER + "".join(rows()), old)
    if "--check" not in sys.argv:
        PAGE.write_text(new, "utf-8", newline="\n")
    elif new != old:
        sys.exit("The table of options is out of date. Run scripts/write_options_table.py.")


if __name__ == "__main__":
    main()
