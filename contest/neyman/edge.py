"""The search along a ray for the edge of a confidence region (section 3.2 of Armstrong et al.)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import Floats, InputError, count
from contest.footing.parallel import Seed
from contest.neyman import fits as door
from contest.neyman.fits import Pipeline
from contest.neyman.percentile import (
    DeltaChi2,
    Ordering,
    Percentile,
    check_ordering,
    gaussian_radius,
    percentile_contour,
)
from contest.neyman.ray import Ray
from contest.neyman.simulations import Runner
from contest.result import Explained

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# A trial's distance from the level is trusted to follow a straight line only to this share.
NONLINEARITY = 0.3
# While every trial is on one side of the level, the next goes this factor past the estimate.
OVERSHOOT = 1.12


@dataclass(frozen=True, repr=False, eq=False)
class Edge(Explained):
    """What the trials along one ray say of the region's edge, and what to try next.

    Attributes
    ----------
    point, error : ndarray
        The edge, and its standard error in each parameter. NaN until the search has converged.
    shift : ndarray
        `point` minus the starting point.
    position, position_error : float
        The edge's distance from the observed fit, as a multiple of the starting point's.
    converged : bool
        Whether trials lie on both sides of the level, and one is within its error of it.
    next_input : ndarray or None
        The input to simulate next, if the search has not converged.
    history : tuple of Percentile
        The trials, at `positions` along `ray`.
    """

    ray: Ray
    level: float
    positions: tuple[float, ...] = ()
    history: tuple[Percentile, ...] = ()

    @property
    def bracketed(self) -> bool:
        return len({trial.percentile >= self.level for trial in self.history}) == 2

    @property
    def converged(self) -> bool:
        close = any(abs(trial.percentile - self.level) <= trial.error for trial in self.history)
        return close and self.bracketed and bool(np.isfinite(self._crossing[0]))

    @property
    def position(self) -> float:
        return self._crossing[0] if self.converged else np.nan

    @property
    def position_error(self) -> float:
        return self._crossing[1] if self.converged else np.nan

    @property
    def point(self) -> Floats:
        return self.ray.at(self.position)

    @property
    def error(self) -> Floats:
        return np.abs(self.ray.velocity(self.position)) * self.position_error

    @property
    def shift(self) -> Floats:
        return self.point - self.ray.start

    @property
    def next_input(self) -> Floats | None:
        return None if self.converged else self.ray.at(self.next_position)

    @property
    def next_position(self) -> float:
        if not self.history:
            return 1.0
        positions, estimate = np.array(self.positions), self._crossing[0]
        below = np.array([trial.percentile < self.level for trial in self.history])
        if below.all():
            return float(
                np.fmin(OVERSHOOT * np.maximum(estimate, positions.max()), 2 * positions.max())
            )
        if not below.any():
            inward = min(estimate, positions.min()) / OVERSHOOT
            return float(inward if np.isfinite(estimate) else positions.min() / 2)
        low, high = sorted([positions[below].max(), positions[~below].min()])
        return float(estimate if low < estimate < high else (low + high) / 2)

    @cached_property
    def _crossing(self) -> tuple[float, float]:
        """Where a weighted line through the trials reaches the level, and the error of that.

        Two noisy neighbours alone can give any slope. The observed fit steadies it: that lies near
        the 0 % contour, and like every trial it counts for less the further it is from the level.
        """
        from scipy import stats

        # A percentile of 0 or 100 % is only a limit.
        rows = [
            (position, trial.percentile, max(trial.error, trial.counting_error))
            for position, trial in zip(self.positions, self.history, strict=True)
            if 0 < trial.percentile < 1
        ]
        if not rows:
            return np.nan, np.nan
        positions, percentiles, errors = np.array(rows).T
        n_parameters = len(self.ray.origin)
        radii = gaussian_radius(percentiles, n_parameters)
        noise = np.append(errors / stats.chi.pdf(radii, n_parameters), 0)
        misses = np.append(radii, 0) - gaussian_radius(self.level, n_parameters)
        weights = 1 / np.hypot(noise, NONLINEARITY * misses)
        design = np.column_stack([np.ones(len(misses)), np.append(positions, 0)]) * weights[:, None]
        covariance = np.linalg.inv(design.T @ design)
        intercept, slope = covariance @ design.T @ (misses * weights)
        if not slope > 0 > intercept:
            return np.nan, np.nan
        where = np.array([1, -intercept / slope])
        return float(where[1]), float(np.sqrt(where @ covariance @ where) / slope)

    def summary(self) -> list[str]:
        level, origin = door.percent(self.level), self.ray.origin
        if self.converged:
            errors = ", ".join(f"{value:.2g}" for value in self.error)
            lines = [
                f"The edge of the {level} region is at {door.spell(self.point, origin)} "
                f"± ({errors}).",
                f"That is {self.position:.2f} ± {self.position_error:.2f} times as far from the "
                f"observed fit as the start, {door.spell(self.ray.start)}.",
            ]
        else:
            cause = "no trial is within its error of" if self.bracketed else "no trials bracket"
            lines = [
                f"The edge has not been found: {cause} {level}.",
                f"Simulate {door.spell(self.ray.at(self.next_position), origin)} next.",
            ]
        trials = [trial.summary()[0] for trial in self.history]
        return lines + trials + door.failures_note(sum(trial.n_failed for trial in self.history))

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Draw each trial's percentile against its position on the ray, and the edge."""
        from contest.neyman.plots import draw_search

        return draw_search(self, ax)


def find_edge(
    pipeline: Pipeline,
    observed: ArrayLike,
    start: ArrayLike | Ray,
    *,
    level: float = 0.68,
    n_simulations: int = 150,
    ordering: Ordering = "ellipse",
    reported: DeltaChi2 | None = None,
    n_bootstrap: int = 1000,
    max_trials: int = 12,
    rng: Seed = None,
    **options: Any,
) -> Edge:
    """Search along a ray for the input that lies on the edge of the confidence region.

    Parameters
    ----------
    pipeline : callable
        ``pipeline(truth, n, rng)`` returns `n` best fits; see `simulate`.
    observed : array_like
        The best fit to the real data.
    start : array_like or Ray
        The first input to try, on the reported contour; the search follows the straight line to it
        from `observed`. Or one of `ReportedContour.rays`, which follow a curved contour.
    level : float
        The confidence level.
    n_simulations : int
        Data sets at each trial.
    ordering, reported, n_bootstrap
        See `percentile_contour`.
    max_trials : int
        After this many, the search warns and returns an `Edge` whose point is NaN.
    rng : int or Generator, optional
    **options
        `save_to`, `batch_size` and `max_failed`; see `simulate`.

    Returns
    -------
    Edge

    Examples
    --------
    The 68 % region of two independent unit Gaussians has a radius of 1.51:

    >>> def pipeline(truth, n, rng):
    ...     return truth + rng.normal(size=(n, 2))
    >>> edge = find_edge(pipeline, (0, 0), (1, 0), rng=1)
    >>> bool(abs(edge.point[0] - 1.51) < 3 * edge.error[0])
    True
    """
    check_ordering(ordering, reported)
    n_bootstrap = count(n_bootstrap, "n_bootstrap", 20, 100_000)
    max_trials = count(max_trials, "max_trials", 2, 1000)
    (ray,) = as_rays(observed, [start])
    runner = Runner(pipeline, n_simulations, rng, **options)
    edge = Edge(ray, door.resolvable_level(level, runner.n_simulations))
    while (truth := edge.next_input) is not None:
        if len(edge.history) == max_trials:
            warnings.warn(f"{edge.summary()[0]} {max_trials} inputs were tried.", stacklevel=2)
            break
        trial = percentile_contour(
            runner.run(truth[None])[0],
            truth,
            ray.origin,
            ordering=ordering,
            reported=reported,
            n_bootstrap=n_bootstrap,
            max_failed=runner.max_failed,
            rng=runner.analysis_rng(),
        )
        edge = Edge(ray, edge.level, (*edge.positions, edge.next_position), (*edge.history, trial))
    return edge


def as_rays(observed: ArrayLike, starts: Sequence[Any]) -> list[Ray]:
    origin = door.as_point(observed, "observed")
    if any(isinstance(ray, Ray) and not np.array_equal(ray.origin, origin) for ray in starts):
        raise InputError("The ray does not begin at observed. Make it from the same best fit.")
    return [
        start
        if isinstance(start, Ray)
        else Ray.straight(origin, door.as_point(start, "start", len(origin)))
        for start in starts
    ]
