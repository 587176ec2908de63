"""Check that classes which were matched by code alone really cover the same pixels."""

import numpy as np

from rselm.base.legend import Legend
from rselm.base.messages import listing
from rselm.errors import InputError

# Codes are refused if another pairing agrees on over half the pixels, and on this share more.
CLEAR_GAIN = 0.25


def require_same_codes(matrix: np.ndarray, legend: Legend, named: str, coded: str) -> None:
    """Refuse a file whose codes plainly stand for other classes than they do in the named map.

    The rows of ``matrix`` are the classes of the named map, and its columns those of the file.
    """
    total, as_coded = matrix.sum(), np.trace(matrix)
    wanted = max(as_coded + CLEAR_GAIN * total, total / 2)
    if matrix.max(axis=1).sum() <= wanted:  # No pairing can do better, so SciPy is not needed.
        return
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(matrix, maximize=True)
    if (best := matrix[rows, columns].sum()) > wanted:
        likely = (
            f"{legend.codes[column]} as {legend.names[row]}"
            for row, column in zip(rows, columns, strict=True)
            if row != column and matrix[row, column]
        )
        raise InputError(
            f"The codes of {coded} seem to mean other classes than those of {named}. They agree "
            f"on {as_coded / total:.0%} of the pixels, but would on {best / total:.0%} with "
            f"{listing(likely)}. Give both the same class names, or name the codes with --legend."
        )
