"""ConTEST for regression (Stoppa et al. 2023, sections 2.1 and 2.3)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from contest import engine
from contest.curves.base import CurveHypothesis
from contest.curves.problem import Problem, read_problem
from contest.footing.inputs import Floats
from contest.footing.parallel import Seed
from contest.result import Result


def regression_test(
    x: ArrayLike,
    y: ArrayLike,
    errors: Any,
    model: Any,
    *,
    alpha: float = 0.05,
    n_simulations: int = engine.N_SIMULATIONS,
    rng: Seed = None,
) -> Result:
    """Test whether the residuals are as large as the errors say, no more and no less.

    D is the root mean square of the residuals in sigmas. The test is strict: a wrong model, wrong
    error bars and outliers all fail it, and `diagnose` tells them apart.

    Parameters
    ----------
    x : array_like or table
        Shape (n,), or (n, d) for several covariates.
    y : array_like
        The measurements. Errors and a model with units are converted to the unit of `y`, and bare
        numbers are taken to be in it. A row with a masked or empty cell is left out.
    errors : float, array_like, Covariance, Asymmetric or frozen scipy distribution
        The distribution of y - model; numbers are Gaussian sigmas.
    model : array_like, callable or Family
        Predictions, ``model(x)``, or a family to refit in every simulation. A model that was
        fitted to these data must be given as a family.
    alpha : float
        The false-alarm rate.
    n_simulations : int
        Not needed for a fixed model with continuous noise, where n D^2 is exactly chi-square.
    rng : int or Generator, optional

    Returns
    -------
    Result
        With the model's `predictions` and, for a family, its best `parameters`.

    Examples
    --------
    >>> result = regression_test([1, 2, 3, 4], [2.1, 3.8, 6.1, 8.2], 0.1, lambda x: 2 * x)
    >>> round(result.statistic, 3), result.rejected
    (1.581, False)
    """
    hypothesis = Regression(read_problem(x, y, errors, model))
    return engine.run(hypothesis, alpha=alpha, n_simulations=n_simulations, rng=rng)


@dataclass(frozen=True)
class RootMeanSquare:
    """The distribution of the root mean square of n standard normals."""

    n: int

    def cdf(self, statistic: Floats) -> Floats:
        return special.chdtr(self.n, self.n * statistic**2)

    def sf(self, statistic: Floats) -> Floats:
        return special.chdtrc(self.n, self.n * statistic**2)

    def ppf(self, probability: Floats) -> Floats:
        return np.sqrt(2 * special.gammaincinv(self.n / 2, probability) / self.n)


def root_mean_square(rows: Floats) -> Floats:
    return np.sqrt(np.einsum("...n,...n->...", rows, rows) / rows.shape[-1])


class Regression(CurveHypothesis):
    name = "Regression test"

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.tails = {
            "lower": "the points lie closer to the model than their errors allow. The errors are "
            "too large, or the model was tuned to these data.",
            "upper": "the points lie farther from the model than their errors allow. The model is "
            "wrong, the errors are too small, or there are outliers.",
        }
        if problem.fit is None and problem.noise.whitens_exactly:
            self.exact_null = RootMeanSquare(self.n_points)

    def statistic(self, data_sets: Floats) -> Floats:
        residuals = data_sets - self.problem.predictions(data_sets)
        return root_mean_square(self.problem.noise.whiten(residuals))
