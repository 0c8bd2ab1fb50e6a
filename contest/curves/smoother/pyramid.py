"""Ever coarser stand-ins for the points, so that a wide kernel costs no more than a narrow one.

A run of 16 nodes is replaced by the 8 of its Gauss quadrature rule. Data are projected on the
polynomials that the rule integrates exactly, and a kernel wider than the run is such a polynomial
to many digits. Data at a level are values times `roots`, the square roots of the rule's weights,
which makes the projection orthogonal: what it loses from the sum of squares is residual.
"""

from dataclasses import dataclass

import numpy as np

from contest.curves.smoother.bands import Band, offsets_of
from contest.footing.inputs import Bools, Floats

NODES = 8
RUN = 2 * NODES


@dataclass(frozen=True, eq=False)
class Level:
    positions: Floats  # (covariates, nodes), in order of the first
    roots: Floats
    cell: float = 0.0  # the widest span of points that any node stands for
    reduce: Band | None = None  # from the level below
    expand: Band | None = None  # back to it


def build_levels(positions: Floats) -> list[Level]:
    """The points themselves and, for one covariate, their coarser levels."""
    levels = [Level(positions, np.ones(positions.shape[1]))]
    low = high = positions[0]
    while len(positions) == 1 and len(low) > 2 * RUN:
        n_runs = len(low) // RUN
        run_low, run_high = low[: n_runs * RUN : RUN], high[RUN - 1 :: RUN]
        spans = run_high - run_low
        # A level must merge half of the runs to repay its cost. The odd factor keeps evenly
        # spaced points, whose spans differ only by rounding, off the threshold.
        merged = spans <= max(1.37 * float(np.median(spans)), levels[-1].cell)
        cell = max(float(spans[merged].max()), levels[-1].cell)
        levels.append(_merge(levels[-1], merged, cell))
        in_merged, surviving = _node_masks(merged, len(low))
        low, high = low.copy(), high.copy()
        low[in_merged], high[in_merged] = np.repeat([run_low[merged], run_high[merged]], RUN, 1)
        low, high = low[surviving], high[surviving]
    return levels


class Pyramid:
    """Data sets at each level, projected when first needed."""

    def __init__(self, levels: list[Level], data: Floats) -> None:
        self.levels, self.data = levels, [data]
        self.squares: dict[int, Floats] = {}

    def at(self, level: int) -> Floats:
        while len(self.data) <= level:
            reduce = self.levels[len(self.data)].reduce
            assert reduce is not None
            self.data.append(reduce @ self.data[-1])
        return self.data[level]

    def lost_squares(self, level: int) -> Floats:
        """The part of each data set's sum of squares that is too fine for this level."""
        for index in {0, level} - self.squares.keys():
            self.squares[index] = np.einsum("nk,nk->k", self.at(index), self.at(index))
        return np.maximum(self.squares[0] - self.squares[level], 0)


def to_points(levels: list[Level], level: int, data: Floats) -> Floats:
    for coarse in levels[level:0:-1]:
        assert coarse.expand is not None
        data = coarse.expand @ data
    return data


def _node_masks(merged: Bools, n_nodes: int) -> tuple[Bools, Bools]:
    """Which nodes lie in a merged run, and which keep a place in the next level."""
    in_merged = np.zeros(n_nodes, bool)
    in_merged[: len(merged) * RUN] = np.repeat(merged, RUN)
    return in_merged, ~in_merged | (np.arange(n_nodes) % RUN < NODES)


def _merge(fine: Level, merged: Bools, cell: float) -> Level:
    in_merged, surviving = _node_masks(merged, len(fine.roots))
    x, roots = fine.positions[0, in_merged].reshape(-1, RUN), fine.roots[in_merged].reshape(-1, RUN)
    middle, half = (x[:, -1:] + x[:, :1]) / 2, (x[:, -1:] - x[:, :1]) / 2
    local = (x - middle) / np.where(half > 0, half, 1)
    polynomials = np.linalg.qr(
        roots[..., None] * np.polynomial.chebyshev.chebvander(local, NODES - 1)
    )[0]
    nodes, rotation = np.linalg.eigh(polynomials.mT @ (local[..., None] * polynomials))
    basis = polynomials @ rotation

    is_new = in_merged[surviving]
    positions = fine.positions[:, surviving]
    positions[0, is_new] = (middle + half * np.clip(nodes, -1, 1)).ravel()
    own_or_run_start = np.arange(len(in_merged))
    own_or_run_start[in_merged] -= own_or_run_start[in_merged] % RUN
    reduce = _band(own_or_run_start[surviving], is_new, basis.mT)
    expand = _band((np.cumsum(surviving) - 1)[own_or_run_start], in_merged, basis)
    return Level(positions, (reduce @ fine.roots[:, None])[:, 0], cell, reduce, expand)


def _band(starts: np.ndarray, in_block: Bools, blocks: Floats) -> Band:
    """The identity, but for `blocks` in the rows `in_block`."""
    lengths = np.where(in_block, blocks.shape[2], 1)
    values = np.ones(lengths.sum())
    values[np.repeat(in_block, lengths)] = blocks.ravel()
    return Band(starts, offsets_of(lengths), values)
