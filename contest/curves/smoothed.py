"""Smoothed ConTEST (Stoppa et al. 2023, section 2.2)."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from contest import engine
from contest.curves.base import CurveHypothesis
from contest.curves.problem import Problem, read_problem, require_points
from contest.curves.smoother.ladders import Adaptive
from contest.curves.smoother.smoother import Smoothed, Smoother
from contest.footing.inputs import Floats, InputError, numbers
from contest.footing.parallel import Seed
from contest.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Bandwidth = Literal["fixed", "adaptive"] | ArrayLike

# Curves closer than this chi-square differ by rounding, which must not decide a verdict.
SAME_CURVE = 1e-6
MAX_COVARIATES = 5
MAX_POINTS = 1_000_000
MAX_POINTS_ADAPTIVE = 10_000
MAX_POINTS_SEVERAL_COVARIATES = 5_000


def smoothed_test(
    x: ArrayLike,
    y: ArrayLike,
    errors: Any,
    model: Any,
    *,
    bandwidth: Bandwidth = "fixed",
    alpha: float = 0.05,
    n_simulations: int = engine.N_SIMULATIONS,
    rng: Seed = None,
) -> Result:
    """Test whether the model follows the trend of the observations.

    D is the root mean square distance from a local linear regression of the data to the model, in
    the regression's standard errors. It depends far less on the error bars than `regression_test`.

    Parameters
    ----------
    x, y, errors, model, alpha, n_simulations, rng
        As for `regression_test`.
    bandwidth : "fixed", "adaptive" or float
        One kernel width for all points, or for gappy x the distance to each point's k-th
        neighbour; either is chosen by AICc, again in each simulation. A number (or one for each
        covariate), in the unit of x, is used as it is.

    Returns
    -------
    Result
        Also with `smoothed` and `smoothed_error` at each row used, and the `bandwidth` chosen
        (k, if adaptive).

    Examples
    --------
    >>> x = np.linspace(0, 6, 100)
    >>> y = np.sin(x) + np.random.default_rng(1).normal(0, 0.1, 100)
    >>> smoothed_test(x, y, 0.1, lambda x: 0.7 * np.sin(x), rng=1).rejected
    True
    """
    hypothesis = SmoothedRegression(read_problem(x, y, errors, model), bandwidth)
    return engine.run(hypothesis, alpha=alpha, n_simulations=n_simulations, rng=rng)


class SmoothedRegression(CurveHypothesis):
    name = "Smoothed test"

    def __init__(self, problem: Problem, bandwidth: Bandwidth) -> None:
        super().__init__(problem)
        self.tails = {
            "lower": "the smoothed data follow the model more closely than noise would let them. "
            "The errors are too large, or the model was tuned to these data.",
            "upper": "the trend of the data departs from the model.",
        }
        self.choice = _checked_bandwidth(bandwidth, problem)
        _check_design(problem, adaptive=isinstance(self.choice, str) and self.choice == "adaptive")
        self.order = np.lexsort(problem.x.T[::-1])
        self.smoother = Smoother(problem.x[self.order], self.choice)
        self.batch_size = _batch_size(problem)
        self.sigma = np.mean(problem.noise.widths(), axis=0)[self.order, None]
        # Variances lose digits to an offset, and faint ends lose theirs to a subtracted mean.
        self.origin = float(np.clip(0, problem.model.min(), problem.model.max()))

    def statistic(self, data_sets: Floats) -> Floats:
        predictions = np.atleast_2d(self.problem.predictions(data_sets))
        models, distances = self._as_columns(predictions), np.empty(len(data_sets))
        for group, variance in self._smooth(data_sets):
            offsets = group.mean
            offsets -= models if len(predictions) == 1 else models[:, group.members]
            offsets *= offsets
            if self.problem.fit is not None:
                # The widest smoother is a straight line, so it can be the fitted family itself.
                offsets[:, self.sigma[:, 0] ** -2 @ offsets < SAME_CURVE] = 0
            offsets /= variance
            distances[group.members] = offsets.sum(axis=0)
        return np.sqrt(distances / self.n_points)

    def _as_columns(self, rows: Floats) -> Floats:
        columns = np.ascontiguousarray(rows.T[self.order])
        columns -= self.origin
        return columns

    def _smooth(self, data_sets: Floats) -> Iterator[tuple[Smoothed, Floats]]:
        """Each group of smoothed data sets, with the squares of its standard errors."""
        for group in self.smoother.smooth(self._as_columns(data_sets)):
            # Where a point has few neighbours their scatter vanishes, and would let it take over
            # D. Its own error bar steps in, from fewer than three effective points to fully at one.
            isolation = np.maximum(1.5 * group.own_share - 0.5, 1e-8)
            variance = np.maximum(group.variance, isolation * self.sigma**2, out=group.variance)
            variance *= group.own_share * 0.5 ** (self.smoother.n_covariates / 2)
            yield group, variance

    @cached_property
    def _observed_fit(self) -> dict[str, Any]:
        ((group, variance),) = self._smooth(self.observed[None])
        ladder, unsort = self.smoother.ladder, np.argsort(self.order)
        if isinstance(ladder, Adaptive):
            chosen = ladder.counts[list(group.node)]
        else:
            chosen = ladder.bandwidths(group.node)[:, 0] * self.smoother.scale
            chosen[chosen > 1e50 * self.smoother.scale] = np.inf
        return {
            "smoothed": group.mean[unsort, 0] + self.origin,
            "smoothed_error": np.sqrt(variance[unsort, 0]),
            "bandwidth": chosen.item() if len(chosen) == 1 else chosen,
        }

    def details(self) -> dict[str, Any]:
        return super().details() | self._observed_fit

    def notes(self) -> list[str]:
        chosen = ", ".join(f"{h:.3g}" for h in np.atleast_1d(self._observed_fit["bandwidth"]))
        if not isinstance(self.choice, str):
            return [f"The bandwidth was held at {chosen}.", *super().notes()]
        unit = " neighbours" if self.choice == "adaptive" else ""
        note = f"The bandwidth is {chosen}{unit}, and was chosen again in each simulation."
        return [note, *super().notes()]

    def draw(self, ax: "Axes") -> None:
        from contest.curves.plots import draw_smoothed

        super().draw(ax)
        draw_smoothed(self.problem, self._observed_fit["smoothed"], ax)


def _batch_size(problem: Problem) -> int:
    """Data sets share their weights, so batches are as large as the caches and memory allow."""
    n = len(problem.y)
    return 1024 if n <= 150 else 256 if n <= 20_000 else 64 if n <= 200_000 else 16


def _checked_bandwidth(bandwidth: Any, problem: Problem) -> Literal["fixed", "adaptive"] | Floats:
    advice = 'bandwidth must be "fixed", "adaptive", or a positive number for each covariate'
    if isinstance(bandwidth, str) or bandwidth is None:
        if bandwidth not in ("fixed", "adaptive"):
            raise InputError(f"{advice}, not {bandwidth!r}.")
        return "fixed" if bandwidth == "fixed" else "adaptive"
    covariates = problem.covariates
    several = isinstance(bandwidth, list | tuple) or np.ndim(bandwidth)
    each = list(bandwidth) if several else [bandwidth] * len(covariates)
    given = [numbers(h, "bandwidth") for h in each]
    if len(given) != len(covariates) or not all(h.values.ndim == 0 and h.values > 0 for h in given):
        raise InputError(f"{advice}, not {bandwidth!r}.")
    return np.array([h.to(x.unit).values for h, x in zip(given, covariates, strict=True)])


def _check_design(problem: Problem, adaptive: bool) -> None:
    n, n_covariates = problem.x.shape
    if n_covariates > MAX_COVARIATES:
        raise InputError(
            f"x has {n_covariates} covariates; the smoothed test takes at most {MAX_COVARIATES}."
        )
    require_points(n, n_covariates + 4, "the smoothed test")
    most, case = MAX_POINTS, "a fixed bandwidth"
    if n_covariates > 1:
        most, case = MAX_POINTS_SEVERAL_COVARIATES, "several covariates"
    elif adaptive:
        most, case = MAX_POINTS_ADAPTIVE, "an adaptive bandwidth"
    if n > most:
        raise InputError(
            f"x has {n:,} rows; the limit with {case} is {most:,}. Bin the data first."
        )
    spans = np.ptp(problem.x, axis=0)
    if (spans <= 16 * np.finfo(float).eps * np.abs(problem.x).max(axis=0)).any():
        raise InputError(
            "x is the same in every row of a covariate, so there is no trend to smooth."
        )
    if n_covariates > 1 and np.linalg.eigvalsh(np.corrcoef(problem.x.T))[0] < 1e-12:
        raise InputError("x has collinear covariates. Drop the one that repeats the others.")
