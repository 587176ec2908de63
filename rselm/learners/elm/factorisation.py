"""Factorise the hidden matrix H once, and solve for any ridge penalty from the result.

With the weighted, centred H = U S V', d = s² and c = U'Y, the ridge solution is

    beta(penalty) = V diag(s / (d + penalty)) c

This equals equations 2 and 3 of Qian et al., and a penalty of zero gives the pseudo-inverse.

H is never in memory as a whole. Blocks of rows of [1 | H | Y] are merged into one triangular QR
factor. That is as precise as an SVD of H. Forming H'H would lose precision that the plain solution
needs. Dropping the factor's first row and column centres H and Y, so the intercept is not
penalised.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rselm.learners.elm.hidden import group_of_each
from rselm.learners.elm.network import row_blocks

Expansion = Callable[[np.ndarray], np.ndarray]
# NumPy releases the GIL in a QR factorisation only if its matrices total more columns than this.
GIL_COLUMNS = 500


@dataclass(frozen=True)
class Factorisation:
    singular_values: np.ndarray  # s, without those that are numerically zero.
    basis: np.ndarray  # V
    projections: np.ndarray  # c
    residual: float  # The sum of squares of Y that no output weights can fit.
    rows: float  # The number of observations.
    hidden_mean: np.ndarray
    target_mean: np.ndarray

    @property
    def rank(self) -> int:
        return len(self.singular_values)

    @property
    def eigenvalues(self) -> np.ndarray:
        return np.square(self.singular_values)

    @property
    def energies(self) -> np.ndarray:
        """c², summed over the outputs."""
        return np.square(self.projections).sum(axis=1)

    def without_copies(self) -> "Factorisation":
        """Reduce the number of observations if the fit is exact.

        An exact fit with more rows than the rank of H means that the extra rows are duplicates.
        Counting them would wrongly suggest that the data have no noise.
        """
        if self.residual > 1e-20 * self.energies.sum():
            return self
        return replace(self, rows=min(self.rows, self.rank + 1))

    def solve(self, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """The output weights and the intercept."""
        filters = self.singular_values / (self.eigenvalues + penalty)
        weights = self.basis @ (filters[:, None] * self.projections)
        return weights, self.target_mean - self.hidden_mean @ weights


def merge_factors(blocks: Iterable[np.ndarray]) -> np.ndarray:
    """The triangular factor R in the QR factorisation of the blocks, stacked vertically."""
    factor: Any = None
    for block in map(_shortened, blocks):
        factor = np.linalg.qr(block if factor is None else np.vstack([factor, block]), mode="r")
    return factor


def _shortened(block: np.ndarray) -> np.ndarray:
    """Reduce a block to fewer rows with the same factor R, in a way that releases the GIL."""
    columns = block.shape[1]
    parts = GIL_COLUMNS // columns + 1
    height = len(block) // parts
    if parts == 1 or height < 2 * columns:
        return block
    factors = np.linalg.qr(block[: parts * height].reshape(parts, height, columns), mode="r")
    return np.vstack([*factors, block[parts * height :]])


def triangular_factor(
    expand: Expansion, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The triangular QR factor R of sqrt(weights) [1 | expand(inputs) | targets]."""

    def block(rows: slice) -> np.ndarray:
        root = np.sqrt(weights[rows])[:, None]
        matrix = np.hstack([np.ones_like(root), expand(inputs[rows]), targets[rows]])
        matrix *= root
        return matrix

    return merge_factors(map(block, row_blocks(len(inputs), expand(inputs[:1]).shape[1])))


def factorise(
    factor: np.ndarray, outputs: int, rows: int | None = None, groups: int = 1
) -> Factorisation:
    """Factorise a ``triangular_factor`` whose last ``outputs`` columns are the targets.

    ``rows`` is the number of rows that it was made from. By default it is the sum of their weights.

    The neurons of each feature group are fitted to the targets separately, and their scores are
    averaged. A joint fit would rely on whichever group best separates the training patches. The
    separate fits form one problem with a block-diagonal H, so they share one penalty.
    """
    ones, hidden, targets = np.hsplit(factor, [1, -outputs])
    group = group_of_each(hidden.shape[1], groups)
    parts = [
        _factorise_group(np.hstack([ones, hidden[:, group == number], targets]), outputs, rows)
        for number in np.unique(group)
    ]
    bases = [
        [row.basis if row is other else np.zeros((len(row.basis), other.rank)) for other in parts]
        for row in parts
    ]
    return Factorisation(
        singular_values=np.concatenate([part.singular_values for part in parts]),
        basis=np.ascontiguousarray(np.block(bases)) / len(parts),
        projections=np.vstack([part.projections for part in parts]),
        residual=sum(part.residual for part in parts),
        rows=1 + sum(part.rows - 1 for part in parts),  # Each group has its own intercept.
        hidden_mean=np.concatenate([part.hidden_mean for part in parts]),
        target_mean=parts[0].target_mean,
    )


def _factorise_group(factor: np.ndarray, outputs: int, rows: int | None) -> Factorisation:
    hidden, targets = factor[1:, 1:-outputs], factor[1:, -outputs:]
    left, values, right = np.linalg.svd(hidden, full_matrices=False)
    # The tolerance is relative to H before centring, so that a constant H gets rank 0.
    kept = values > np.finfo(float).eps * hidden.shape[1] * np.linalg.norm(factor[:, 1:-outputs])
    projections = left[:, kept].T @ targets
    means = factor[0] / factor[0, 0]
    residual = float(np.square(targets - left[:, kept] @ projections).sum())
    return Factorisation(
        singular_values=values[kept],
        basis=right[kept].T,
        projections=projections,
        residual=residual,
        rows=rows or float(factor[0, 0] ** 2),
        hidden_mean=means[1:-outputs],
        target_mean=means[-outputs:],
    )
