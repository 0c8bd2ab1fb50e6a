"""Gaussian kernel density estimates, a batch at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from contest.densities.bounds import Bounds
from contest.densities.sums import MAX_GRID_DIMENSION, faint_log_sums, kernel_sums, moments
from contest.footing.inputs import Floats

Indices = NDArray[np.int64]

EXACT_PAIRS = 50_000
# In units of one kernel's peak: a smaller sum is too near its path's error to take its logarithm.
FAINT_ON_GRID, FAINT = 0.03, 0.002
# Subtracting a point's own kernel leaves that kernel's error behind.
OWN_KERNEL_PENALTY = 10


@dataclass(frozen=True)
class KDE:
    """k estimates: points (k, n, d), weights (k, n) that add up to 1, kernels (k, d, d).

    An array that all k share may have length 1 instead. Kernels are reflected in the bounds.
    """

    points: Floats
    weights: Floats
    centre: Floats
    #: The Cholesky factor of the kernel's covariance.
    root: Floats
    bounds: Bounds

    @classmethod
    def scott(cls, points: Floats, bounds: Bounds, weights: Floats | None = None) -> "KDE":
        """Scott's rule with the full covariance, as in `scipy.stats.gaussian_kde`."""
        points = np.ascontiguousarray(points)
        weights = np.ones((1, points.shape[1])) if weights is None else weights
        weights = weights / weights.sum(axis=1, keepdims=True)
        centre, covariance = moments(points, weights)
        size, d = effective_size(weights)[:, None, None], points.shape[2]
        kernel = covariance * size / (size - 1) * size ** (-2 / (d + 4))
        # A simulated sample may hold nothing but ties, or lie on a line.
        diagonal = np.einsum("kii->ki", kernel)
        diagonal += 1e-12 * diagonal + (diagonal == 0) * (1e-15 * np.abs(centre) + 1e-30) ** 2
        return cls(points, weights, centre, np.asarray(np.linalg.cholesky(kernel), float), bounds)

    @property
    def dimension(self) -> int:
        return self.points.shape[2]

    @cached_property
    def size(self) -> Floats:
        return effective_size(self.weights)

    def density(self, targets: Floats) -> Floats:
        """At targets (k, Q, d), with an error far below one kernel's peak."""
        return np.maximum(self._sums(targets, exact=False), 0) * np.exp(self._log_peak)

    def log_density(self, targets: Floats, without: Indices | None = None) -> Floats:
        """Accurate far into the tails. With one estimate, target q may omit point `without[q]`."""
        exact = self.points.shape[1] * targets.shape[1] <= EXACT_PAIRS
        sums, unit, kept = self._sums(targets, exact), 1 / self.size[:, None], np.ones(1)
        if without is None:
            without = np.full(targets.shape[1], -1)
        else:
            own = self.weights[:, without]
            unit, kept = own * OWN_KERNEL_PENALTY, 1 - own
            for image in self.bounds.images(targets):
                offsets = (image[0] - self.points[0, without]) @ self._whiten[0].T
                sums -= own * np.exp(-np.einsum("qd,qd->q", offsets, offsets) / 2)
        gridded = self.dimension <= MAX_GRID_DIMENSION and not exact
        faint = sums <= unit * (FAINT_ON_GRID if gridded else FAINT)
        logs = np.log(np.where(faint, 1.0, sums))
        if faint.any():
            images = self.bounds.images(targets)
            parts = [faint_log_sums(*self._at(image), faint, without)[faint] for image in images]
            logs[faint] = np.logaddexp.reduce(parts)
        return logs + self._log_peak - np.log(kept)

    @cached_property
    def _whiten(self) -> Floats:
        return np.asarray(np.linalg.inv(self.root), float)

    @cached_property
    def _log_peak(self) -> Floats:
        widths = np.diagonal(self.root, axis1=1, axis2=2) * np.sqrt(2 * np.pi)
        return -np.log(widths).sum(axis=1, keepdims=True)

    def _at(self, targets: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
        return self.points, self.weights, self.centre, self._whiten, np.ascontiguousarray(targets)

    def _sums(self, targets: Floats, exact: bool) -> Floats:
        if not self.bounds.axes:
            return kernel_sums(*self._at(targets), exact)
        images = np.concatenate(list(self.bounds.images(targets)), axis=1)
        sums = kernel_sums(*self._at(images), exact)
        return sums.reshape(len(sums), -1, targets.shape[1]).sum(axis=1)


def effective_size(weights: Floats) -> Floats:
    """Kish's: the number of equal weights that would give a mean as precise."""
    return weights.sum(axis=-1) ** 2 / np.einsum("...i,...i->...", weights, weights)
