"""The columns that became options after rselm 1.0.0, which ignored them.

Its job files must still run, and they can use these names for notes: "index" for a row number,
"crop" for maize, "clouds" for a percentage. So such a column is an option only if a cell fits,
and only in the rows whose command has that option.
"""

import re

from rselm.core.options.mapping import PRIORS
from rselm.core.options.scenes import COMBINATIONS, INDICES
from rselm.core.options.training import PEERS

_FILE = r".*(\.[a-z]\w{1,6}|\*)"
_SWITCH = "true|yes|y|x|on|1|wahr|vrai|verdadero|false|no|n|off|0|falsch|faux|falso"
LATER_COLUMNS = {
    "combine": "|".join(COMBINATIONS),
    "clouds": rf"{_FILE}|band \d+|.*(mask|qa|scl).*",
    "extra": _FILE,
    "exclude": _FILE,
    "index": rf".*\b({'|'.join(INDICES)})\b.*",
    "crop": _SWITCH,
    "crs": r"(\w+:)?\d{4,6}|\+proj.*|\w+\[.*",
    "resolution": r"[\d.,]+(e-?\d+)?",
    "best": _SWITCH,
    "adapt": _SWITCH,
    "compare": rf"({'|'.join(PEERS)})(\W+({'|'.join(PEERS)}))*",
    "priors": "|".join(PRIORS),
    **dict.fromkeys(("legend", "save_samples", "zones", "before", "after", "plots"), _FILE),
    **dict.fromkeys(("title", "zone_field", "zone_layer"), ".*"),
    **dict.fromkeys(
        ("min_area", "min_confidence", "simplify", "width", "dpi", "block_size"), r"[^a-z]*\d.*"
    ),
    "rgb": r"[^,;+|]+([,;+|][^,;+|]+){2}",
    "review": _SWITCH,
    "interval": _SWITCH,
    "value_range": "none|.*[:;,].*|.* to .*",
    "merge": ".+=.+",
}


def is_notes(key: str, cells: list[str]) -> bool:
    pattern = LATER_COLUMNS.get(key)
    return bool(pattern and cells) and not any(
        re.fullmatch(str(pattern), cell, re.IGNORECASE) for cell in cells
    )
