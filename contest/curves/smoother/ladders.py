"""Bandwidths as rungs of a ladder, so that data sets on the same rung share their weights.

Rung 0 is the widest kernel, and each further rung is about 2 % narrower. A node is one rung for
each covariate. Positions are in standard deviations.
"""

from typing import Protocol

import numpy as np

from contest.footing.inputs import Floats

Node = tuple[int, ...]
RUNGS_AN_OCTAVE = 32
RUNG = np.log(2) / RUNGS_AN_OCTAVE
# Up to this many points, trying every number of neighbours is as cheap as searching.
FEW_POINTS = 150


class Ladder(Protocol):
    last: int  # rung
    scan_step: int  # between the rungs that every data set tries
    smooth: bool  # whether AICc is a smooth function of the rung

    def bandwidths(self, node: Node) -> Floats:
        """Shape (covariates, 1), or (covariates, points)."""


class Fixed:
    """h = 1 / sinh(rung x step): geometric for narrow kernels, and reaching infinity."""

    last, scan_step, smooth = 40 * RUNGS_AN_OCTAVE, RUNGS_AN_OCTAVE // 2, True

    def bandwidths(self, node: Node) -> Floats:
        return 1 / np.maximum(np.sinh(RUNG * np.array(node)), 1e-100)[:, None]


class Given:
    last, scan_step, smooth = 0, 1, False

    def __init__(self, bandwidths: Floats) -> None:
        self.given = bandwidths[:, None]

    def bandwidths(self, node: Node) -> Floats:
        return self.given


class Adaptive:
    """Each point's h is the k-th smallest of its distinct, non-zero distances to the others."""

    smooth = False

    def __init__(self, positions: Floats, resolution: Floats) -> None:
        n = positions.shape[1]
        most = max(len(np.unique(x)) for x in positions) - 1
        every_k = n <= FEW_POINTS and len(positions) == 1
        geometric = np.rint(most * np.exp(-RUNG * np.arange(np.log(most) / RUNG + 1)))
        self.counts = np.arange(most, 0, -1) if every_k else np.unique(geometric)[::-1].astype(int)
        self.last, self.scan_step = len(self.counts) - 1, 1 if every_k else 8
        self.distances = np.array(
            [_kth_distances(*pair, self.counts) for pair in zip(positions, resolution, strict=True)]
        )

    def bandwidths(self, node: Node) -> Floats:
        return np.array([table[rung] for table, rung in zip(self.distances, node, strict=True)])


def _kth_distances(x: Floats, resolution: float, counts: np.ndarray) -> Floats:
    """(counts, points). A point with fewer than k distinct distances takes its largest."""
    values, back = np.unique(x, return_inverse=True)
    table = np.empty((len(values), len(counts)))
    for start in range(0, len(values), 256):
        distances = np.sort(np.abs(values[start : start + 256, None] - values))
        # Distances that differ by rounding alone are equal, whatever the origin and unit of x.
        is_new = np.diff(distances) > resolution + 1e-9 * distances[:, 1:]
        n_distinct = is_new.sum(axis=1, keepdims=True)
        before = np.cumsum(n_distinct, axis=0) - n_distinct
        chosen = before + np.minimum(counts, n_distinct) - 1
        table[start : start + 256] = distances[:, 1:][is_new][chosen]
    return np.ascontiguousarray(table[back].T)
