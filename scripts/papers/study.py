"""Where a run reads and writes, and how much work it does."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

QUICK_REPEATS = 2
QUICK_NEURONS = 40
QUICK_ROWS = 200


@dataclass(frozen=True)
class Study:
    data: Path
    output: Path
    quick: bool

    @property
    def tables(self) -> Path:
        return self.data / "tables" if (self.data / "tables").is_dir() else self.data

    @property
    def scenes(self) -> Path:
        return self.tables.resolve().parent / "scenes"

    def seeds(self, repeats: int) -> range:
        return range(min(repeats, QUICK_REPEATS) if self.quick else repeats)

    def neurons(self, count: int) -> int:
        return min(count, QUICK_NEURONS) if self.quick else count

    def rows(self, count: int) -> int:
        return min(count, QUICK_ROWS) if self.quick else count

    def read_table(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The features, and the last column as text."""
        path = self.tables / f"{name}.csv"
        if not path.is_file():
            raise SystemExit(f"{path} is missing. docs/papers.md says where to get the data.")
        cells = np.loadtxt(path, str, delimiter=",", skiprows=1)
        return cells[:, :-1].astype(float), cells[:, -1]
