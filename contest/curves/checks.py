"""The symptoms that `diagnose` looks for, each measured so as to be blind to the others."""

import numpy as np
from numpy.typing import NDArray

from contest.curves.base import CurveHypothesis
from contest.curves.problem import Problem
from contest.curves.regression import root_mean_square
from contest.footing.inputs import Floats

CHECKS = ("too much scatter", "too little scatter", "far point", "stray point", "run", "neighbours")
# The median of |z| for a standard normal z.
MEDIAN_SIZE = 0.6744897501960817
# No residual counts for more than this many robust sigmas towards a pattern.
CLIP = 2.5


def robust_scale(scores: Floats) -> Floats:
    sizes = np.abs(scores)
    middle = sizes.shape[-1] // 2
    scale = np.partition(sizes, middle)[..., middle] / MEDIAN_SIZE
    # Rounded data can leave most residuals at exactly zero.
    return np.where(scale > 0, scale, np.maximum(root_mean_square(scores), 1e-300))


def tamed(scores: Floats) -> Floats:
    """Residuals stripped of their overall scale and of the size of any outliers."""
    limit = CLIP * robust_scale(scores)[..., None]
    clipped = np.clip(scores, -limit, limit)
    return clipped / np.maximum(root_mean_square(clipped), 1e-300)[..., None]


class Windows:
    """Overlapping ranges of one covariate, of every length from two of its values to all."""

    def __init__(self, x: Floats) -> None:
        self.order = np.argsort(x)
        self.values, firsts = np.unique(x[self.order], return_index=True)
        self.edges = np.append(firsts, len(x))
        n = len(self.values)
        lengths = [2**power for power in range((n - 1).bit_length())] + [n]
        starts = [
            np.append(np.arange(0, n - size, max(size // 4, 1)), n - size) for size in lengths
        ]
        first = np.concatenate(starts)
        last = first + np.repeat(lengths, [len(each) for each in starts])
        # One point is not a pattern, but several at one x are.
        several = self.edges[last] - self.edges[first] > 1
        self.first, self.last = first[several], last[several]
        self.start, self.stop = self.edges[self.first], self.edges[self.last]
        self.weights = 1 / np.sqrt(self.stop - self.start)

    def departures(self, residuals: Floats) -> Floats:
        """Each window's mean residual in its standard errors, for rows of unit residuals."""
        totals = np.zeros((len(residuals), len(self.order) + 1))
        np.cumsum(residuals.take(self.order, axis=1), axis=1, out=totals[:, 1:])
        sums = totals.take(self.stop, axis=1)
        sums -= totals.take(self.start, axis=1)
        sums *= self.weights
        return sums


class Neighbours:
    """Pairs of points that are next to one another, or at the same place."""

    def __init__(self, x: Floats) -> None:
        places, labels = np.unique(x if x.shape[1] > 1 else x[:, 0], axis=0, return_inverse=True)
        self.order = np.argsort(labels)
        self.firsts = np.searchsorted(labels[self.order], np.arange(len(places)))
        self.pairs: NDArray[np.intp] = np.arange(len(places) - 1) + np.array([[0], [1]])
        if x.shape[1] > 1 and len(places) > 4:
            from scipy.spatial import KDTree

            spread = places.std(axis=0)
            scaled = places / np.where(spread > 0, spread, 1)
            nearest = KDTree(scaled).query(scaled, k=[2, 3, 4, 5])[1]
            self.pairs = np.array([np.repeat(np.arange(len(places)), 4), nearest.ravel()])

    def agreement(self, residuals: Floats) -> Floats:
        sums, within = residuals.take(self.order, axis=1), np.zeros(len(residuals))
        if len(self.firsts) < len(self.order):
            sums = np.add.reduceat(sums, self.firsts, axis=1)
            within = ((sums**2).sum(axis=1) - (residuals**2).sum(axis=1)) / 2
        left, right = (sums.take(side, axis=1) for side in self.pairs)
        return within + np.einsum("kn,kn->k", left, right)


class Checks(CurveHypothesis):
    """Its statistic has one column for each of `CHECKS`, in which large values are suspect."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.windows = [Windows(x) for x in problem.x.T]
        self.neighbours = Neighbours(problem.x)

    def statistic(self, data_sets: Floats) -> Floats:
        return self.measure(data_sets - self.problem.predictions(data_sets))

    def measure(self, residuals: Floats) -> Floats:
        scores = self.problem.noise.scores(residuals)
        scatter = root_mean_square(self.problem.noise.whiten(residuals))
        farthest, pattern = np.abs(scores).max(axis=1), tamed(scores)
        runs = [np.abs(windows.departures(pattern)).max(axis=1) for windows in self.windows]
        return np.column_stack(
            [
                scatter,
                -scatter,
                farthest,
                farthest / robust_scale(scores),
                np.max(runs, axis=0),
                self.neighbours.agreement(pattern),
            ]
        )
