"""The direct check: how often does the reported contour hold the truth?"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import Floats, InputError, probability
from contest.footing.parallel import Seed
from contest.neyman import fits as door
from contest.neyman.fits import MAX_FAILED, Fits, Pipeline
from contest.neyman.percentile import counting_error, gaussian_radius
from contest.neyman.simulations import Runner
from contest.result import Explained

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Coverage(Explained):
    """How often the reported contour held the input.

    Attributes
    ----------
    rate, error : float
        The share of data sets whose contour at `level` held it, and its standard error.
    band : tuple of float
        The range in which an honest pipeline's rate falls, but for a share `alpha` of checks.
    consistent : bool
        Whether `rate` is in `band`.
    error_scale : float
        The factor by which the reported errors would have to grow to cover at `level`.
    n_failed : int
        Failed fits, which are left out.
    """

    truth: Floats
    delta_chi2: Floats
    level: float
    alpha: float
    n_failed: int

    @property
    def rate(self) -> float:
        return float(self.rate_at(self.level))

    @property
    def error(self) -> float:
        return counting_error(self.rate, len(self.delta_chi2))

    @property
    def band(self) -> tuple[float, float]:
        low, high = self.band_at(self.level)
        return float(low), float(high)

    @property
    def consistent(self) -> bool:
        return self.band[0] <= self.rate <= self.band[1]

    @property
    def error_scale(self) -> float:
        needed = np.sqrt(np.quantile(self.delta_chi2.clip(0), self.level))
        return float(needed / gaussian_radius(self.level, len(self.truth)))

    def rate_at(self, levels: ArrayLike) -> Any:
        thresholds = gaussian_radius(levels, len(self.truth)) ** 2
        return np.searchsorted(np.sort(self.delta_chi2), thresholds, "right") / len(self.delta_chi2)

    def band_at(self, levels: ArrayLike) -> Floats:
        from scipy import stats

        n = len(self.delta_chi2)
        return np.array(stats.binom.interval(1 - self.alpha, n, levels)) / n

    def summary(self) -> list[str]:
        size = "too small" if self.rate < self.level else "too large"
        lines = [
            f"The reported {door.percent(self.level)} contour "
            f"{'covers as it should' if self.consistent else 'is ' + size} "
            f"at input {door.spell(self.truth)}.",
            f"It held the input in {100 * self.rate:.1f} % of {len(self.delta_chi2):,} data sets; "
            f"an honest one gives {100 * self.band[0]:.1f} to {100 * self.band[1]:.1f} % in "
            f"{door.percent(1 - self.alpha)} of such checks.",
        ]
        if not self.consistent:
            lines.append(f"Errors {self.error_scale:.2f} times as large would have covered.")
        return lines + door.failures_note(self.n_failed)

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Draw the measured coverage against the nominal level, with the band at each level."""
        from contest.neyman.plots import draw_coverage

        return draw_coverage(self, ax)


def check_coverage(
    pipeline: Pipeline | Fits,
    truth: ArrayLike,
    *,
    level: float = 0.68,
    alpha: float = 0.05,
    n_simulations: int = 150,
    rng: Seed = None,
    **options: Any,
) -> Coverage:
    """Count the simulated data sets whose own reported contour holds the input.

    A contour holds it if delta chi-square there is below the usual threshold for that number of
    parameters: 2.28 for two at 68 %. No observed data and no ordering are involved.

    Parameters
    ----------
    pipeline : callable or Fits
        ``pipeline(truth, n, rng)``, returning `Fits` with `delta_chi2`, or such fits themselves.
    truth : array_like
        The input.
    level : float
        The contour's nominal level.
    alpha : float
        How often an honest pipeline may be flagged.
    n_simulations : int
        Data sets to simulate.
    rng : int or Generator, optional
    **options
        `save_to`, `batch_size` and `max_failed`; see `simulate`.

    Returns
    -------
    Coverage

    Examples
    --------
    >>> def overconfident(truth, n, rng):
    ...     noise = rng.normal(size=(n, 2))
    ...     return Fits(truth + noise, (noise**2).sum(axis=1) / 0.75**2)
    >>> check_coverage(overconfident, (0, 0), rng=1).consistent
    False
    """
    truth = door.as_point(truth, "truth")
    level, alpha = probability(level, "level"), probability(alpha, "alpha")
    if callable(pipeline):
        (fits,) = Runner(pipeline, n_simulations, rng, **options).run(truth[None])
    elif set(options) - {"max_failed"}:
        raise InputError(f"These fits have been run, so only max_failed applies: {list(options)}.")
    else:
        fits = door.as_fits(pipeline, len(truth))
    fits, n_failed = door.successful(fits, truth, options.get("max_failed", MAX_FAILED))
    return Coverage(
        truth, door.required_delta_chi2(fits, "The direct check"), level, alpha, n_failed
    )
