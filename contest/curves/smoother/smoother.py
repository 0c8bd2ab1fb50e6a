"""Choose a bandwidth for each data set by AICc, and smooth with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from contest.curves.smoother import ladders
from contest.curves.smoother.bands import Band, Indices
from contest.curves.smoother.ladders import Node
from contest.curves.smoother.pyramid import Pyramid, build_levels, to_points
from contest.curves.smoother.search import best_nodes, groups
from contest.curves.smoother.weights import Weights, kernel_heights, local_weights
from contest.footing.inputs import Floats

CACHE_BYTES = 600e6


@dataclass(frozen=True)
class Accuracy:
    """In bandwidths: where a kernel is cut off, and the widest cell to stand in for points."""

    reach: float
    cell: float


SEARCH, FINAL = Accuracy(reach=5.0, cell=3.0), Accuracy(reach=7.5, cell=1.5)


@dataclass(frozen=True, eq=False)
class _Operator:
    weights: Weights
    source: int  # levels of the pyramid
    target: int
    trace: float


@dataclass(frozen=True, eq=False)
class Smoothed:
    """The data sets that chose one bandwidth; `mean` and `variance` are (points, members)."""

    node: Node
    members: Indices
    mean: Floats
    variance: Floats  # of y itself about its kernel-weighted mean
    own_share: Floats  # of each point's total kernel weight


class Smoother:
    """For points `x`, of shape (n, covariates), in order of their first covariate."""

    def __init__(self, x: Floats, bandwidth: Literal["fixed", "adaptive"] | Floats) -> None:
        centred = x - np.median(x, axis=0)
        self.scale = centred.std(axis=0)
        positions = np.ascontiguousarray((centred / self.scale).T)
        self.n_covariates, self.n = positions.shape
        self.levels = build_levels(positions)
        self.ladder: ladders.Ladder
        if not isinstance(bandwidth, str):
            self.ladder = ladders.Given(bandwidth / self.scale)
        elif bandwidth == "adaptive":
            rounding = 8 * np.finfo(float).eps * np.abs(x).max(axis=0) / self.scale
            self.ladder = ladders.Adaptive(positions, rounding)
        else:
            self.ladder = ladders.Fixed()
        self._operators: dict[tuple[Node, Accuracy], _Operator] = {}
        self._cached_bytes = 0
        self._scan = self._usable_nodes(len(np.unique(x if x.shape[1] > 1 else x[:, 0], axis=0)))

    def smooth(self, data: Floats) -> Iterator[Smoothed]:
        """Smooth each column of `data` with its own best bandwidth."""
        pyramid = Pyramid(self.levels, data)
        nodes = np.zeros((data.shape[1], self.n_covariates), np.int64)
        if self.ladder.last:
            nodes = best_nodes(lambda *at: self.aicc(pyramid, *at), self._scan, self.ladder)
        for node, members in groups(nodes):
            yield self.smooth_at(pyramid, node, members)

    def aicc(self, pyramid: Pyramid, node: Node, members: Indices | None) -> Floats:
        operator, n = self._operator(node, SEARCH), self.n
        sources, targets = pyramid.at(operator.source), pyramid.at(operator.target)
        lost = pyramid.lost_squares(operator.target) if operator.target else None
        if members is not None:
            sources, lost = sources.take(members, axis=1), None if lost is None else lost[members]
            same = operator.source == operator.target
            targets = sources if same else targets.take(members, axis=1)
        if operator.trace >= n - 2:
            return np.full(sources.shape[1], np.inf)
        squares = operator.weights.linear.squared_distance(sources, targets)
        squares += np.finfo(float).tiny if lost is None else lost + np.finfo(float).tiny
        return np.log(squares) + ((n + operator.trace) / (n - operator.trace - 2) - np.log(n))

    def smooth_at(self, pyramid: Pyramid, node: Node, members: Indices) -> Smoothed:
        operator = self._operator(node, FINAL)
        weights, roots = operator.weights, self.levels[operator.target].roots[:, None]
        points = pyramid.at(0).take(members, axis=1)
        data = pyramid.at(operator.source).take(members, axis=1) if operator.source else points
        squares = Pyramid(self.levels, points**2).at(operator.source)

        def at_points(band: Band, values: Floats) -> Floats:
            return to_points(self.levels, operator.target, band @ values)

        local_mean = weights.mean @ data
        variance = weights.mean @ squares
        variance -= local_mean**2 / np.where(roots == 0, 1, roots)
        totals = to_points(self.levels, operator.target, roots * weights.totals[:, None])
        return Smoothed(
            node,
            members,
            at_points(weights.linear, data),
            to_points(self.levels, operator.target, variance),
            kernel_heights(self.ladder.bandwidths(node))[:, None] / totals,
        )

    def _usable_nodes(self, n_distinct: int) -> list[Node]:
        """From the widest kernel down to one that all but interpolates the points."""
        nodes = []
        for rung in [*range(0, self.ladder.last, self.ladder.scan_step), self.ladder.last]:
            nodes.append((rung,) * self.n_covariates)
            limit = min(self.n - 2, 0.95 * self.n, n_distinct - 0.01)
            if not self.ladder.last or self._operator(nodes[-1], SEARCH).trace >= limit:
                break
        return nodes

    def _operator(self, node: Node, accuracy: Accuracy) -> _Operator:
        if (cached := self._operators.get((node, accuracy))) is not None:
            return cached
        bandwidths = self.ladder.bandwidths(node)
        widest_cell = accuracy.cell * bandwidths.min()
        target = sum(level.cell <= widest_cell for level in self.levels) - 1
        # Adaptive kernels change from point to point, so no polynomial stands in for them.
        source = target if bandwidths.shape[1] == 1 else 0
        targets = self.levels[target]
        weights = local_weights(
            targets, self.levels[source], bandwidths, accuracy.reach, with_mean=accuracy is FINAL
        )
        heights = targets.roots
        if bandwidths.shape[1] > 1:
            heights = Pyramid(self.levels, kernel_heights(bandwidths)[:, None]).at(target)[:, 0]
        operator = _Operator(
            weights, source, target, float(targets.roots * heights @ weights.leverages)
        )
        size = weights.linear.values.nbytes + weights.mean.values.nbytes
        if self._cached_bytes + size <= CACHE_BYTES:
            self._operators[node, accuracy] = operator
            self._cached_bytes += size
        return operator
