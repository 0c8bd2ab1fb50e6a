"""Noise models: how y - model is distributed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from contest.footing.inputs import Bools, Floats, InputError

# Published matrices are rounded to a few digits, and not always alike on both sides.
SYMMETRY_TOLERANCE = 1e-4
# A row with less than this share of its variance unexplained by earlier rows repeats them.
SINGULAR = 1e-12
# Beyond this many sigma a tail probability is below the smallest float.
LARGEST_SCORE = 38.0


class Noise(ABC):
    """Checked noise of n points. Residuals are arrays whose last axis runs over the points."""

    #: Whether `whiten` turns true residuals into independent standard normals.
    whitens_exactly = True
    #: Whether `whiten` is a linear map.
    linear = False
    description = ""

    @abstractmethod
    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw `size` rows of residuals."""

    @abstractmethod
    def scores(self, residuals: Floats) -> Floats:
        """Each residual in sigmas, judged alone."""

    @abstractmethod
    def widths(self) -> tuple[Floats, Floats]:
        """How far below and above the model the central 68 % of observations reach."""

    @abstractmethod
    def take(self, rows: Bools) -> "Noise":
        """The noise of some of the points."""

    def whiten(self, residuals: Floats) -> Floats:
        """Scores with their correlations removed."""
        return self.scores(residuals)

    def for_fitting(self, residuals: Floats) -> Floats:
        """The numbers whose squares a fit minimises."""
        return self.whiten(residuals)


@dataclass(frozen=True, eq=False)
class Gaussian(Noise):
    sigma: Floats
    linear = True

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        draws = rng.standard_normal((size, len(self.sigma)))
        draws *= self.sigma
        return draws

    def scores(self, residuals: Floats) -> Floats:
        return residuals / self.sigma

    def widths(self) -> tuple[Floats, Floats]:
        return self.sigma, self.sigma

    def take(self, rows: Bools) -> Noise:
        return Gaussian(self.sigma[rows])


class Correlated(Noise):
    """Gaussian noise with a covariance; `rows` numbers its rows as the user does."""

    linear = True
    description = "The noise is Gaussian with the given covariance."

    def __init__(self, matrix: Floats, rows: NDArray[np.intp]) -> None:
        from scipy.linalg import lapack

        self.matrix, self.rows, self.sigma = matrix, rows, np.sqrt(matrix.diagonal())
        correlation = matrix / self.sigma
        correlation /= self.sigma[:, None]
        asymmetry = correlation - correlation.T
        if asymmetry.max(initial=0) > SYMMETRY_TOLERANCE:
            i, j = rows[list(np.unravel_index(asymmetry.argmax(), matrix.shape))]
            raise InputError(
                f"the covariance is not symmetric: rows {i} and {j} (counting from 0) disagree. "
                "If it holds one triangle, fill in the other."
            )
        self.root, failed = lapack.dpotrf(correlation.T, lower=True, overwrite_a=True)
        dependent = np.flatnonzero(self.root.diagonal() ** 2 < SINGULAR)
        if failed or dependent.size:
            raise InputError(
                "the covariance is singular or not positive definite, from row "
                f"{rows[failed - 1 if failed else dependent[0]]} (counting from 0). Remove "
                "repeated rows, and add the statistical variances if it holds systematics only."
            )

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal((size, len(self.sigma))) @ self.root.T * self.sigma

    def scores(self, residuals: Floats) -> Floats:
        return residuals / self.sigma

    def whiten(self, residuals: Floats) -> Floats:
        from scipy.linalg import solve_triangular

        scores = self.scores(residuals).reshape(-1, len(self.sigma))
        white = solve_triangular(self.root, scores.T, lower=True, check_finite=False)
        return np.asarray(white).T.reshape(residuals.shape)

    def widths(self) -> tuple[Floats, Floats]:
        return self.sigma, self.sigma

    def take(self, rows: Bools) -> Noise:
        return Correlated(self.matrix[np.ix_(rows, rows)], self.rows[rows])


@dataclass(frozen=True, eq=False)
class SplitNormal(Noise):
    lower: Floats
    upper: Floats
    description = (
        "The noise is a split normal of y - model: `lower` applies to a point below the model, "
        "which is the published upper error bar."
    )

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        draws = rng.standard_normal((size, len(self.lower)))
        return draws * np.where(draws < 0, self.lower, self.upper)

    def scores(self, residuals: Floats) -> Floats:
        return residuals / np.where(residuals < 0, self.lower, self.upper)

    def widths(self) -> tuple[Floats, Floats]:
        return self.lower, self.upper

    def take(self, rows: Bools) -> Noise:
        return SplitNormal(self.lower[rows], self.upper[rows])


class Additive(Noise):
    """Any scipy distribution, with one value of each parameter a point."""

    def __init__(self, family: Any, parameters: dict[str, Floats], n_points: int) -> None:
        self.family, self.parameters, self.n_points = family, parameters, n_points
        self.whitens_exactly = not hasattr(family, "pmf")
        self.description = f"The noise follows scipy's {family.name}; sigmas are normal scores."

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        # scipy casts discrete draws to integers, which would truncate a fractional loc.
        unshifted = self.parameters | {"loc": 0}
        draws = self.family.rvs(size=(size, self.n_points), random_state=rng, **unshifted)
        return np.asarray(draws + self.parameters.get("loc", 0.0))

    def scores(self, residuals: Floats) -> Floats:
        below = self._probability(self.family.cdf, residuals, self.parameters)
        scores = special.ndtri(below)
        # Close to 1 a cumulative probability has few digits left, so take the other tail there.
        if (high := below > 0.999).any():
            at = {k: np.broadcast_to(v, high.shape)[high] for k, v in self.parameters.items()}
            scores[high] = -special.ndtri(self._probability(self.family.sf, residuals[high], at))
        return np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE)

    def for_fitting(self, residuals: Floats) -> Floats:
        """A hard bound is a cliff on which a fit would stall, so scores go straight on past it."""
        knots, slopes = self._bound_tangents
        if np.isinf(knots).all():
            return self.scores(residuals)
        inside = np.clip(residuals, *knots)
        return self.scores(inside) + (residuals - inside) * np.where(residuals < inside, *slopes)

    @cached_property
    def _bound_tangents(self) -> tuple[Floats, Floats]:
        knots = self._quantiles_at(-3, 3)
        inwards = 1e-6 * np.mean(self.widths(), axis=0) * [[1], [-1]]
        slopes = (self.scores(knots + inwards) - self.scores(knots)) / inwards
        support = np.reshape(self.family.support(**self.parameters), (2, -1))
        return np.where(np.isfinite(support), knots, support), slopes

    def _probability(self, tail: Any, residuals: Floats, parameters: dict[str, Floats]) -> Floats:
        if self.whitens_exactly:
            return np.asarray(tail(residuals, **parameters))
        # A count takes the middle of its step; joining the middles lets a family be fitted.
        counts = residuals - parameters.get("loc", 0.0) - 0.5
        whole, unshifted = np.floor(counts), parameters | {"loc": 0}
        first, second = tail(whole, **unshifted), tail(whole + 1, **unshifted)
        return np.asarray(first + (counts - whole) * (second - first))

    def _quantiles_at(self, *scores: float) -> Floats:
        shares = np.outer(special.ndtr(scores), np.ones(self.n_points))
        return np.asarray(self.family.ppf(shares, **self.parameters))

    def widths(self) -> tuple[Floats, Floats]:
        low, middle, high = self._quantiles_at(-1, 0, 1)
        least = 0.0 if self.whitens_exactly else 0.5
        return np.maximum(middle - low, least), np.maximum(high - middle, least)

    def take(self, rows: Bools) -> Noise:
        parameters = {name: values[rows] for name, values in self.parameters.items()}
        return Additive(self.family, parameters, int(rows.sum()))
