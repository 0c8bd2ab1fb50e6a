"""Is it the model, the error bars, or a few outliers?"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contest import engine
from contest.curves.checks import CHECKS, Checks, robust_scale, tamed
from contest.curves.problem import Problem, read_problem, require_points
from contest.curves.regression import RootMeanSquare, root_mean_square
from contest.footing.inputs import Bools, Floats, count, in_rows, probability
from contest.footing.parallel import Seed
from contest.result import Explained, dropped_rows_note, tail_probabilities

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Cause = Literal["none", "model", "errors", "outliers"]

MIN_POINTS = 8
# More far points than this share are a property of the noise, not exceptions to it.
MOST_OUTLIERS = 0.2
MOST_RANGES = 10


class Range(NamedTuple):
    """A stretch of one covariate where the data lie to one side of the model."""

    low: float
    high: float
    side: Literal["above", "below"]
    covariate: int = 0


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Explained):
    """What `diagnose` found.

    Attributes
    ----------
    cause : {"none", "model", "errors", "outliers"}
    pvalue : float
        Of all the checks together; `rejected` is whether it is at most `alpha`.
    error_scale : float
        The scatter over the stated errors, without the outliers. A wrong model inflates it.
    error_scale_interval : tuple of float
        Its interval at the level 1 - alpha.
    outliers : ndarray
        Row numbers in the data as given, counting from 0.
    ranges : list of Range
        Where along x the model fails, worst first.
    checks : dict
        The p-value of each check alone.
    residuals : ndarray
        In sigmas, at the rows used.
    """

    cause: Cause
    pvalue: float
    alpha: float
    error_scale: float
    error_scale_interval: tuple[float, float]
    outliers: NDArray[np.intp]
    ranges: list[Range]
    checks: dict[str, float]
    residuals: Floats
    n_simulations: int
    problem: Problem

    @property
    def rejected(self) -> bool:
        return self.cause != "none"

    @property
    def n_dropped(self) -> int:
        return int((~self.problem.kept).sum())

    def summary(self) -> list[str]:
        size = "small" if self.error_scale > 1 else "large"
        headline = {
            "none": "nothing is detectably wrong",
            "model": "the model is wrong, as the residuals form a pattern",
            "errors": f"the error bars are too {size}, and the residuals show no pattern",
            "outliers": "outliers are to blame, and the residuals show no pattern",
        }[self.cause]
        low, high = self.error_scale_interval
        lines = [
            f"Diagnosis: {headline}.",
            f"p = {self.pvalue:.3g} over all checks, from {self.n_simulations:,} simulations.",
            f"The scatter is {self.error_scale:.3g} times the stated errors "
            f"({100 * (1 - self.alpha):g} % interval {low:.3g} to {high:.3g})"
            + (", the misfit included." if self.cause == "model" else "."),
        ]
        if len(self.outliers):
            flagged = np.isin(np.arange(len(self.problem.kept)), self.outliers)
            lines.append(f"That leaves out the outliers{in_rows(flagged)}.")
            if not low <= 1 <= high:
                lines.append(f"Even without them, the error bars look too {size}.")
        for each in self.ranges:
            name = self.problem.covariates[each.covariate].axis_label
            decimals = 2 - int(
                np.log10(max(each.high - each.low, 1e-9 * abs(each.high), 1e-300)) // 1
            )
            span = " to ".join(f"{round(end, decimals):.10g}" for end in (each.low, each.high))
            lines.append(f"The data lie {each.side} the model for {name} from {span}.")
        if self.cause == "model" and not self.ranges:
            lines.append(
                "No one range of x stands out, but neighbouring residuals agree. Correlated noise "
                "does that too; if it is known, pass a Covariance."
            )
        return lines + dropped_rows_note(self.n_dropped)

    def plot(self, ax: "Axes | None" = None, *, xlabel: str | None = None) -> "Figure":
        """Draw the residuals, with the outliers and the failing ranges marked."""
        from contest.curves.plots import draw_diagnosis

        return draw_diagnosis(self, ax, xlabel)


def diagnose(
    x: ArrayLike,
    y: ArrayLike,
    errors: Any,
    model: Any,
    *,
    alpha: float = 0.05,
    n_simulations: int = engine.N_SIMULATIONS,
    rng: Seed = None,
) -> Diagnosis:
    """Say why a model and its observations disagree, if they do.

    Six checks look at the size of the residuals, their extremes, and their pattern along x. The
    smallest of their p-values is itself compared with the simulations, so a true model draws any
    blame at all with probability `alpha`. A pattern then blames the model; failing that, a few far
    points blame outliers; failing that, the error bars.

    Parameters
    ----------
    x, y, errors, model, alpha, n_simulations, rng
        As for `regression_test`.

    Examples
    --------
    >>> y = np.random.default_rng(1).normal(size=100)
    >>> y[17] += 8
    >>> diagnosis = diagnose(np.arange(100), y, 1.0, 0.0, rng=1)
    >>> diagnosis.cause, diagnosis.outliers
    ('outliers', array([17]))
    """
    alpha = probability(alpha, "alpha")
    n_simulations = count(n_simulations, "n_simulations", 1, engine.MAX_SIMULATIONS)
    engine.require_simulations(n_simulations, alpha, len(CHECKS))
    problem = read_problem(x, y, errors, model)
    n_parameters = len(problem.fit.parameters) if problem.fit else 0
    require_points(len(problem.y), MIN_POINTS + n_parameters, "diagnose")
    checks = Checks(problem)
    statistics = engine.observed_and_simulated(checks, n_simulations, rng)
    alone, pvalue, limits = _one_false_alarm_rate(statistics, alpha)

    residuals, outlying = problem.y - problem.model, np.zeros(len(problem.y), bool)
    cause: Cause = "none"
    ranges = []
    if pvalue <= alpha:
        cleaned, outlying = _find_outliers(problem, limits, alpha)
        found = dict(zip(CHECKS, checks.measure(cleaned[None])[0], strict=True))
        # A family freed from the pull of its outliers may no longer show a pattern.
        if any(found[check] > limits[check] for check in ("run", "neighbours")):
            cause, outlying = "model", np.zeros_like(outlying)
            ranges = _failing_ranges(checks, cleaned, limits["run"])
        elif outlying.any():
            cause, residuals = "outliers", cleaned
        else:
            cause = "errors"

    scale, scatter = _error_scale(problem, residuals, ~outlying)
    high, low = scatter.ppf(np.array([alpha / 2, 1 - alpha / 2]))
    return Diagnosis(
        cause,
        pvalue,
        alpha,
        scale,
        (float(scale / low), float(scale / high)),
        np.flatnonzero(problem.kept)[outlying],
        ranges,
        alone,
        problem.noise.scores(residuals),
        n_simulations,
        problem,
    )


def _one_false_alarm_rate(
    statistics: Floats, alpha: float
) -> tuple[dict[str, float], float, dict[str, float]]:
    """Westfall and Young's min-p: each check's p, the joint p, and the limit of each check.

    Row 0 holds the observations. They are ranked among all rows as each simulation is.
    """
    ordered = np.sort(statistics, axis=0)
    ranks = len(statistics) - np.array(
        [np.searchsorted(*pair) for pair in zip(ordered.T, statistics.T, strict=True)]
    )
    # Smallest ranks tie across checks; the next smallest breaks the tie.
    best, second = np.sort(ranks, axis=0)[:2]
    joint = best + second / (len(statistics) + 1)
    pvalue = float(tail_probabilities(joint[:1], joint[1:])["lower"][0])
    rank = int(np.sort(joint)[int(alpha * len(statistics)) - 1])
    limits = ordered[-rank - 1]
    alone = ranks[:, 0] / len(statistics)
    return (
        dict(zip(CHECKS, alone.tolist(), strict=True)),
        pvalue,
        dict(zip(CHECKS, limits, strict=True)),
    )


def _find_outliers(
    problem: Problem, limits: dict[str, float], alpha: float
) -> tuple[Floats, Bools]:
    """The residuals, of a family refitted without its outliers, and those outliers."""
    residuals, outlying = problem.y - problem.model, np.zeros(len(problem.y), bool)
    # Start from the farthest points alone, as they drag a family away from all the others.
    sizes = np.abs(problem.noise.scores(residuals))
    suspects = sizes > max(limits["far point"], sizes.max() / 2)
    for _ in range(4):
        if problem.fit and 0 < suspects.mean() <= MOST_OUTLIERS:
            residuals = problem.y - problem.fit.without(suspects, problem.y)
        outlying = _stand_out(problem, residuals, limits, alpha)
        if (outlying == suspects).all() or not outlying.any() or not problem.fit:
            break
        suspects = outlying
    return residuals if outlying.any() else problem.y - problem.model, outlying


def _stand_out(
    problem: Problem, residuals: Floats, limits: dict[str, float], alpha: float
) -> Bools:
    """Points far in their own errors if that explains everything, else far among the others."""
    scores = problem.noise.scores(residuals)
    far = np.abs(scores) > limits["far point"]
    if 0 < far.mean() <= MOST_OUTLIERS:
        scale, scatter = _error_scale(problem, residuals, ~far)
        if scatter.sf(np.array(scale)) > alpha / 2:
            return far
    stray = np.abs(scores) > limits["stray point"] * robust_scale(scores)
    return stray & (stray.mean() <= MOST_OUTLIERS)


def _error_scale(problem: Problem, residuals: Floats, rows: Bools) -> tuple[float, RootMeanSquare]:
    """The scatter of some rows in their errors, and its distribution if those are right."""
    noise = problem.noise if rows.all() else problem.noise.take(rows)
    n = int(rows.sum())
    freedom = max(n - (len(problem.fit.parameters) if problem.fit else 0), 1)
    scale = root_mean_square(noise.whiten(residuals[rows])) * np.sqrt(n / freedom)
    return float(scale), RootMeanSquare(freedom)


def _failing_ranges(checks: Checks, residuals: Floats, limit: float) -> list[Range]:
    """The most significant window, then the next that does not overlap it, and so on."""
    pattern = tamed(checks.problem.noise.scores(residuals))[None]
    found = []
    for covariate, windows in enumerate(checks.windows):
        departures = windows.departures(pattern)[0]
        for _ in range(MOST_RANGES):
            worst = np.abs(departures).argmax()
            if abs(departures[worst]) <= limit:
                break
            first, last = windows.first[worst], windows.last[worst]
            low, high = windows.values[[first, last - 1]].tolist()
            side: Literal["above", "below"] = "above" if departures[worst] > 0 else "below"
            found.append((abs(departures[worst]), Range(low, high, side, covariate)))
            departures[(windows.first < last) & (windows.last > first)] = 0
    return [each for _, each in sorted(found, reverse=True)[:MOST_RANGES]]
