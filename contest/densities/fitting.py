"""Maximum-likelihood fits of a distribution to many data sets (k, n, d), as parameters (k, p)."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats

from contest.densities.kde import Indices
from contest.densities.sample import Sample
from contest.densities.simplex import minimise
from contest.footing.inputs import Floats, InputError

# A fit may leave no less of its probability within the bounds, or drawing from it would be slow.
LEAST_MASS = 0.02


class Fitter(ABC):
    n_free: int

    @abstractmethod
    def fit(self, data_sets: Floats) -> Floats: ...

    @abstractmethod
    def log_density(self, parameters: Floats, points: Floats) -> Floats: ...

    @abstractmethod
    def surprise(self, parameters: Floats, data_sets: Floats) -> Floats:
        """-log of the probability that a fit has beyond its data set's most extreme object."""

    @abstractmethod
    def allows(self, parameters: Floats) -> bool:
        """Whether one row of parameters describes a distribution."""

    @abstractmethod
    def named(self, parameters: Floats) -> dict[str, Any]:
        """One row of parameters, as keywords of the scipy distribution."""


class NormalFitter(Fitter):
    """In closed form. The parameters are the mean, then the covariance."""

    def __init__(self, dimension: int, multivariate: bool) -> None:
        self.d, self.multivariate, self.n_free = dimension, multivariate, dimension + 1

    def fit(self, data_sets: Floats) -> Floats:
        means = data_sets.mean(axis=1, keepdims=True)
        offsets = data_sets - means
        covariances = offsets.transpose(0, 2, 1) @ offsets / data_sets.shape[1]
        return np.concatenate([means, covariances], axis=1).reshape(len(means), -1)

    def log_density(self, parameters: Floats, points: Floats) -> Floats:
        squared, log_peak = self._squared_distances(parameters, points)
        return log_peak[:, None] - squared / 2

    def surprise(self, parameters: Floats, data_sets: Floats) -> Floats:
        farthest = self._squared_distances(parameters, data_sets)[0].max(axis=1)
        return -stats.chi2.logsf(farthest, self.d)

    def allows(self, parameters: Floats) -> bool:
        covariance = parameters[self.d :].reshape(self.d, self.d)
        widths = np.sqrt(np.abs(covariance.diagonal()))
        return bool(np.linalg.eigvalsh(covariance / widths / widths[:, None])[0] > 1e-12)

    def named(self, parameters: Floats) -> dict[str, Any]:
        mean, covariance = parameters[: self.d], parameters[self.d :].reshape(self.d, self.d)
        if self.multivariate:
            return {"mean": mean, "cov": covariance}
        return {"loc": float(mean[0]), "scale": float(covariance[0, 0] ** 0.5)}

    def _squared_distances(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        """Mahalanobis's, and the logarithm of each fit's peak."""
        rows = parameters.reshape(len(parameters), -1, self.d)
        whiten = np.linalg.inv(np.linalg.cholesky(rows[:, 1:]))
        z = (points - rows[:, :1]) @ whiten.transpose(0, 2, 1)
        log_peak = np.log(np.diagonal(whiten, axis1=1, axis2=2) / np.sqrt(2 * np.pi)).sum(axis=1)
        return np.einsum("kqd,kqd->kq", z, z), log_peak


class SimplexFitter(Fitter):
    """Any of scipy's continuous distributions, cut off at the bounds: shapes, loc and scale."""

    def __init__(self, family: Any, fixed: Mapping[str, float], sample: Sample) -> None:
        self.family = family
        self.names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
        self.free = np.array([name not in fixed for name in self.names])
        self.n_free = int(self.free.sum())
        if set(fixed) - set(self.names) or not self.n_free:
            raise InputError(
                f"fixed must name some, not all, of {family.name}'s parameters: "
                f"{', '.join(self.names)}."
            )
        self.limits = np.r_[sample.bounds.low, sample.bounds.high] if sample.bounds.axes else None
        values = sample.points[:, 0]
        self.origin, self.unit = np.median(values), stats.iqr(values) or values.std()
        self.start = self._first_guess(values, fixed)
        self.start = self.fit(sample.points[None])[0]

    def fit(self, data_sets: Floats) -> Floats:
        def cost(free: Floats, rows: Indices) -> Floats:
            with np.errstate(all="ignore"):
                total = -self.log_density(self._decode(free), data_sets[rows]).sum(axis=1)
            return np.where(np.isfinite(total), total, np.inf)

        starts = np.tile(self.start, (len(data_sets), 1))
        rows = np.arange(len(data_sets))
        # Errors can scatter a value outside the support of the start, which must then widen.
        for growth in 0.001 * 2.0 ** np.arange(16):
            rows = rows[np.isinf(cost(self._encode(starts[rows]), rows))]
            if not len(rows):
                step = 2 / np.sqrt(data_sets.shape[1])
                return self._decode(minimise(cost, self._encode(starts), step))
            starts[rows, -2:] += growth * (starts[rows, -2:] - [self.origin, 0])
        raise self._cannot_fit()

    def log_density(self, parameters: Floats, points: Floats) -> Floats:
        arguments = parameters.T[..., None]
        with np.errstate(divide="ignore", over="ignore"):
            logs = self.family.logpdf(points[..., 0], *arguments)
        if self.limits is None:
            return logs
        mass = np.diff(self.family.cdf(self.limits, *arguments))
        return logs - np.log(np.where(mass > LEAST_MASS, mass, np.nan))

    def surprise(self, parameters: Floats, data_sets: Floats) -> Floats:
        arguments = parameters.T[..., None]
        ends = np.concatenate([data_sets.min(axis=1), data_sets.max(axis=1)], axis=1)
        below = self.family.cdf(ends[:, :1], *arguments)
        above = self.family.sf(ends[:, 1:], *arguments)
        if self.limits is not None:
            under = self.family.cdf(self.limits[0], *arguments)
            over = self.family.sf(self.limits[1], *arguments)
            below, above = np.array([below - under, above - over]) / (1 - under - over)
        # An end where the density is high is no tail, and a fit may put its edge right on it.
        typical = np.median(self.log_density(parameters, data_sets), axis=1, keepdims=True)
        tails = self.log_density(parameters, ends[..., None]) < typical
        with np.errstate(divide="ignore"):
            return -np.log(np.where(tails, 2 * np.hstack([below, above]), 1).min(axis=1))

    def allows(self, parameters: Floats) -> bool:
        middle = self.family.median(*parameters).reshape(1, 1, 1)
        return bool(np.isfinite(self.log_density(parameters[None], middle)).all())

    def named(self, parameters: Floats) -> dict[str, Any]:
        return dict(zip(self.names, parameters.tolist(), strict=True))

    def _first_guess(self, values: Floats, fixed: Mapping[str, float]) -> Floats:
        """scipy's own fit, in units where the data's origin and scale play no part."""
        shift = np.r_[np.zeros(len(self.names) - 2), self.origin, 0]
        stretch = np.r_[np.ones(len(self.names) - 2), self.unit, self.unit]
        given = np.array([fixed.get(name, np.nan) for name in self.names], dtype=float)
        held = {
            f"f{name}": v for name, v in zip(self.names, (given - shift) / stretch) if name in fixed
        }
        try:
            with warnings.catch_warnings(action="ignore"):
                guess = self.family.fit((values - self.origin) / self.unit, **held)
        except (ValueError, RuntimeError):
            raise self._cannot_fit() from None
        return np.where(self.free, shift + stretch * np.array(guess), given)

    def _encode(self, parameters: Floats) -> Floats:
        """The free parameters, each on a scale of about 1."""
        *shapes, loc, scale = parameters.T
        even = [*np.arcsinh(shapes), (loc - self.origin) / self.unit, np.log(scale / self.unit)]
        return np.stack(even, axis=1)[:, self.free]

    def _decode(self, free: Floats) -> Floats:
        even = np.zeros((len(free), len(self.names)))
        even[:, self.free] = free
        loc, scale = self.origin + self.unit * even[:, -2], self.unit * np.exp(even[:, -1])
        return np.where(self.free, np.column_stack([np.sinh(even[:, :-2]), loc, scale]), self.start)

    def _cannot_fit(self) -> InputError:
        return InputError(
            f"model's family, {self.family.name}, cannot be fitted: some values lie outside its "
            "support. Free its loc, or give bounds that keep measured values inside."
        )


def fitter_for(family: Any, fixed: Mapping[str, float], sample: Sample) -> Fitter:
    multivariate = isinstance(family, type(stats.multivariate_normal))
    if not multivariate and not isinstance(family, stats.rv_continuous):
        raise InputError(
            "model must be a Family of one of scipy's continuous distributions without its "
            "parameters, such as Family(scipy.stats.norm), or of multivariate_normal."
        )
    plain = not fixed and not sample.bounds.axes
    if plain and (multivariate or (family.name == "norm" and sample.dimension == 1)):
        return NormalFitter(sample.dimension, multivariate)
    if multivariate or sample.dimension > 1:
        raise InputError(
            "In several dimensions the only Family is multivariate_normal, without bounds or "
            "fixed parameters. Transform bounded columns, or test each column on its own."
        )
    return SimplexFitter(family, fixed, sample)
