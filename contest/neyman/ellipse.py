"""The paper's ordering: straighten the fits along their ridge, then rank them by an ellipse."""

import numpy as np
from numba import njit

from contest.footing.inputs import Floats, InputError
from contest.footing.parallel import Seed, spread_seeded
from contest.neyman import ridge
from contest.neyman.fits import spell

# Fits on a grid can equal the observed one; rounding must not put them inside its ellipse.
TIE = 1e-7
CELLS_IN_A_BATCH = 50_000


class CoverageEllipse:
    """The ellipse centred on the input that passes through the observed fit.

    The observed fit shapes the ridge and the ellipse as any simulated fit does. If the input is
    true it is then just one more of them, so its rank is uniform however poor the ridge may be.
    Every later parameter has a ridge of its own, as a function of the first.
    """

    def __init__(self, best: Floats, truth: Floats, observed: Floats) -> None:
        sample = np.vstack([best, observed])
        self.mean, self.scale = sample.mean(axis=0), sample.std(axis=0)
        if not np.ptp(best, axis=0).all() or _collinear((best - best.mean(axis=0)) / best.std(0)):
            raise InputError(
                f"The fits at input {spell(truth)} do not vary independently in every parameter. "
                "Leave out any parameter that is fixed, or derived from the others."
            )
        self.n_fits = len(best)
        self.points = (np.vstack([sample, truth]) - self.mean) / self.scale
        self.weights = np.append(np.ones(len(sample)), 0.0)
        first, *later = self.points[np.argsort(self.points[:-1, 0])].T.copy()
        self.kernels = [ridge.fit_kernel(first, values) for values in later]

    def percentile(self) -> float:
        return float(self._percentiles(self.weights[None])[0])

    def bootstrap(self, n_resamples: int, rng: Seed) -> Floats:
        """The percentile in resamples of the fits, each with its own ridge and ellipse."""
        n_fits, width = self.n_fits, len(self.points)

        def resample(size: int, rng: np.random.Generator) -> Floats:
            drawn = rng.integers(n_fits, size=(size, n_fits)) + width * np.arange(size)[:, None]
            counts = np.bincount(drawn.ravel(), minlength=size * width).reshape(size, width)
            counts[:, n_fits] = 1  # the observed fit is not resampled
            return self._percentiles(counts.astype(float))

        batch_size = max(20, CELLS_IN_A_BATCH // n_fits)
        batches = spread_seeded(resample, n_resamples, batch_size, rng, description="Resampling")
        return np.concatenate(batches)

    def ridge_at(self, first: Floats) -> Floats:
        """Points on the ridge, less the first parameter: zero in that column."""
        probes = np.zeros((len(first), len(self.mean)))
        probes[:, 0] = (first - self.mean[0]) / self.scale[0]
        weights = np.append(self.weights, np.zeros(len(first)))
        straight = self._straighten(np.vstack([self.points, probes]), weights[None])
        heights = self.mean - straight[0, :, len(self.points) :].T * self.scale
        heights[:, 0] = 0
        return heights

    def straighten(self, points: Floats) -> Floats:
        """Subtract the ridge from points, in the parameters' own units."""
        return points - self.ridge_at(points[:, 0])

    def outline(self) -> Floats:
        """The ellipse of two parameters, in the straightened plane."""
        straight = self.straighten(self.mean + self.points * self.scale)
        observed, centre = straight[-2:]
        shape = np.linalg.cholesky(np.cov(straight[:-1].T))
        radius = np.linalg.norm(np.linalg.solve(shape, observed - centre))
        angles = np.linspace(0, 2 * np.pi, 200)
        return centre + radius * np.column_stack([np.cos(angles), np.sin(angles)]) @ shape.T

    def _percentiles(self, weights: Floats) -> Floats:
        return _share_inside(self._straighten(self.points, weights), weights)

    def _straighten(self, points: Floats, weights: Floats) -> Floats:
        """Shape (rows of weights, parameters, points)."""
        order = np.argsort(points[:, 0])
        first, *later = points[order].T.copy()
        in_order, back = weights.take(order, axis=1), np.argsort(order)
        straight = np.empty((len(weights), *points.T.shape))
        straight[:, 0] = points[:, 0]
        for j, (values, kernel) in enumerate(zip(later, self.kernels, strict=True), start=1):
            straight[:, j] = ridge.residuals(first, values, in_order, kernel).take(back, axis=1)
        return straight


def _collinear(standardised: Floats) -> bool:
    return bool(np.linalg.eigvalsh(standardised.T @ standardised / len(standardised))[0] < 1e-12)


@njit(cache=True, nogil=True, fastmath=True)
def _share_inside(straight: Floats, weights: Floats) -> Floats:
    """The weight of fits nearer the input (the last point) than the observed fit (the one before).

    Gram-Schmidt decorrelates the coordinates in place, after which the Mahalanobis distance is a
    plain sum of squares.
    """
    n_rows, n_parameters, n_points = straight.shape
    shares, total = np.empty(n_rows), n_points - 1
    for row in range(n_rows):
        weight, distance = weights[row], np.zeros(n_points)
        for j in range(n_parameters):
            axis = straight[row, j]
            axis -= (weight * axis).sum() / total
            for k in range(j):
                axis -= (weight * axis * straight[row, k]).sum() / total * straight[row, k]
            axis /= np.sqrt((weight * axis**2).sum() / total) + 1e-100
            distance += (axis - axis[-1]) ** 2
        inside = distance[:-2] < distance[-2] * (1 - TIE)
        shares[row] = (weight[:-2] * inside).sum() / (total - 1)
    return shares
