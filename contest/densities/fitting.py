"""Maximum-likelihood fits of a distribution to many data sets (k, n, d), as parameters (k, p)."""

import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats

from contest.densities.kde import Indices
from contest.densities.sample import Sample
from contest.densities.simplex import Cost, minimise, off_the_walls
from contest.footing.inputs import Bools, Floats, InputError

# A fit may leave no less of its probability within the bounds, or drawing from it would be slow.
LEAST_MASS = 0.02
# How far, in units of the data's spread, an exact fit may leave a value outside its support.
ROUNDING = 1e-6
# A simplex far from the optimum stalls, so it starts again: smaller, and facing the other way.
STRIDES = (1.0, -0.3, 0.1)
# Warning filters belong to the process: threads that overlap would restore each other's.
_FILTERS = threading.Lock()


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
        self.held = np.array([fixed.get(name, np.nan) for name in self.names], dtype=float)
        self.n_free = int(self.free.sum())
        if set(fixed) - set(self.names) or not self.n_free:
            raise InputError(
                f"fixed must name some, not all, of {family.name}'s parameters: "
                f"{', '.join(self.names)}."
            )
        self.limits = np.r_[sample.bounds.low, sample.bounds.high] if sample.bounds.axes else None
        values = sample.points[:, 0]
        self.origin, self.unit = np.median(values), stats.iqr(values) or values.std()
        self.start = self._first_guess(values)
        self.cliffs = self._cliffs(values)
        self.start = self.fit(sample.points[None])[0]

    def fit(self, data_sets: Floats) -> Floats:
        cost, rows = self._cost(data_sets), np.arange(len(data_sets))
        best = np.empty((len(rows), self.n_free))
        # A simplex stalls against a cliff; scipy has formulas for most families that have one.
        if self.cliffs.any() and self.limits is None:
            theirs = np.array([self._scipy_fit(values) for values in data_sets[..., 0]])
            best = off_the_walls(cost, self._encode(theirs), ROUNDING)
            rows = rows[np.isinf(cost(best, rows))]
        if len(rows):
            best[rows] = self._search(data_sets[rows])
        return self._decode(best)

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
        tails = (self.log_density(parameters, ends[..., None]) < typical) & ~self.cliffs
        with np.errstate(divide="ignore"):
            return -np.log(np.where(tails, 2 * np.hstack([below, above]), 1).min(axis=1))

    def allows(self, parameters: Floats) -> bool:
        middle = self.family.median(*parameters).reshape(1, 1, 1)
        return bool(np.isfinite(self.log_density(parameters[None], middle)).all())

    def named(self, parameters: Floats) -> dict[str, Any]:
        return dict(zip(self.names, parameters.tolist(), strict=True))

    def _search(self, data_sets: Floats) -> Floats:
        cost, rows = self._cost(data_sets), np.arange(len(data_sets))
        # Errors can scatter a value outside the support of the start, which must then widen.
        starts = off_the_walls(cost, self._encode(np.tile(self.start, (len(rows), 1))))
        if np.isinf(cost(starts, rows)).any():
            raise self._cannot_fit()
        return minimise(cost, starts, 2 / np.sqrt(data_sets.shape[1]))

    def _cost(self, data_sets: Floats) -> Cost:
        def cost(free: Floats, rows: Indices) -> Floats:
            with np.errstate(all="ignore"):
                total = -self.log_density(self._decode(free), data_sets[rows]).sum(axis=1)
            return np.where(np.isfinite(total), total, np.inf)

        return cost

    def _first_guess(self, values: Floats) -> Floats:
        """scipy's fit, unless that has run away and left values outside its support."""
        guess = self._scipy_fit(values)
        low, high = self.family.support(*guess)
        if max(low - values.min(), values.max() - high) < ROUNDING * self.unit:
            return guess
        cost = self._cost(values[None, :, None])
        best = off_the_walls(cost, np.zeros((1, self.n_free)))
        for stride in STRIDES:
            best = minimise(cost, best, stride)
        return self._decode(best)[0]

    def _cliffs(self, values: Floats) -> Bools:
        """Whether the fit's density drops straight to zero at the least value; at the greatest."""
        *shapes, loc, scale = self.start
        edges = np.array(self.family.support(*shapes))
        gaps = np.abs(loc + scale * edges - [values.min(), values.max()])
        with np.errstate(all="ignore"):
            heights = self.family.logpdf(edges, *shapes)
        return np.isfinite(heights) & (gaps < 0.01 * self.unit / len(values))

    def _scipy_fit(self, values: Floats) -> Floats:
        """In units where the data's origin and scale play no part."""
        origin, unit = np.where(self.free[-2:], [self.origin, self.unit], self.held[-2:])
        shift = np.r_[np.zeros(len(self.names) - 2), origin, 0]
        stretch = np.r_[np.ones(len(self.names) - 2), unit, unit]
        scaled = zip(self.names, (self.held - shift) / stretch, self.free)
        held = {f"f{name}": value for name, value, free in scaled if not free}
        try:
            with _FILTERS, warnings.catch_warnings(action="ignore"):
                guess = self.family.fit((values - origin) / unit, **held)
        except (ValueError, RuntimeError):
            raise self._cannot_fit() from None
        return np.where(self.free, shift + stretch * np.array(guess), self.held)

    def _encode(self, parameters: Floats) -> Floats:
        """The free parameters, each on a scale of about 1."""
        *shapes, loc, scale = parameters.T
        even = [*np.arcsinh(shapes), (loc - self.origin) / self.unit, np.log(scale / self.unit)]
        return np.stack(even, axis=1)[:, self.free]

    def _decode(self, free: Floats) -> Floats:
        even = np.zeros((len(free), len(self.names)))
        even[:, self.free] = free
        loc, scale = self.origin + self.unit * even[:, -2], self.unit * np.exp(even[:, -1])
        return np.where(self.free, np.column_stack([np.sinh(even[:, :-2]), loc, scale]), self.held)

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
