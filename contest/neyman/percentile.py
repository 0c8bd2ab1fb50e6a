"""The percentile contour on which one input lies (section 3.1 of Armstrong et al.)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from contest.footing.inputs import Floats, InputError, count
from contest.footing.parallel import Seed
from contest.neyman import fits as door
from contest.neyman.fits import MAX_FAILED, Fits
from contest.result import Explained

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from contest.neyman.ellipse import CoverageEllipse

Ordering = Literal["ellipse", "likelihood_ratio"]
DeltaChi2 = Callable[..., Any]


@dataclass(frozen=True, repr=False, eq=False)
class Percentile(Explained):
    """Where the observed data rank among the data sets simulated at one input.

    Attributes
    ----------
    percentile : float
        The share of simulations that are less extreme, from 0 to 1. The input belongs to every
        confidence region of a higher level.
    error : float
        Its standard error, which includes refitting the ridge and the ellipse.
    truth, observed : ndarray
        The input, and the observed best fit.
    fits : Fits
        The fits that succeeded.
    n_failed : int
        The number that did not.
    """

    percentile: float
    error: float
    truth: Floats
    observed: Floats
    fits: Fits
    n_failed: int
    ellipse: "CoverageEllipse | None"

    @property
    def n_fits(self) -> int:
        return len(self.fits.best)

    @property
    def counting_error(self) -> float:
        """The paper's error: what a bootstrap gives with the ridge and the ellipse held fixed."""
        return counting_error(self.percentile, self.n_fits)

    def summary(self) -> list[str]:
        ordering = "the coverage ellipse" if self.ellipse else "the likelihood ratio"
        error = f" ± {100 * self.error:.1f}" if np.isfinite(self.error) else ""
        return [
            f"Input {door.spell(self.truth)} lies on the {100 * self.percentile:.1f}{error} % "
            "percentile contour.",
            f"By {ordering}, {round(self.percentile * self.n_fits):,} of {self.n_fits:,} simulated "
            f"fits are less extreme than the observed {door.spell(self.observed)}.",
            *door.failures_note(self.n_failed),
        ]

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        straightened: bool = False,
        labels: Sequence[str] | None = None,
    ) -> "Figure":
        """Draw two parameters' fits, ridge and ellipse, before or after subtracting the ridge."""
        from contest.neyman.plots import draw_percentile

        return draw_percentile(self, ax, straightened, labels)


def percentile_contour(
    fits: Fits | ArrayLike,
    truth: ArrayLike,
    observed: ArrayLike,
    *,
    ordering: Ordering = "ellipse",
    reported: DeltaChi2 | None = None,
    n_bootstrap: int = 1000,
    max_failed: float = MAX_FAILED,
    rng: Seed = None,
) -> Percentile:
    """Find the confidence level of the region on whose edge an input lies.

    Parameters
    ----------
    fits : Fits or array_like, shape (data sets, parameters)
        Best fits to data sets simulated at `truth`. A row with a NaN is a failed fit.
    truth : array_like
        The input of those simulations.
    observed : array_like
        The best fit to the real data.
    ordering : {"ellipse", "likelihood_ratio"}
        What makes a data set extreme: the paper's ellipse, or a large chi2(truth) - chi2(best), as
        in Feldman & Cousins (1998). The second needs `fits.delta_chi2` and `reported`.
    reported : ReportedContour or callable, optional
        ``reported(*truth)`` is chi2(truth) - chi2(best) for the real data.
    n_bootstrap : int
        Resamples for the ellipse's error; with 0 the error is NaN.
    max_failed : float
        The largest share of failed fits to accept.
    rng : int or Generator, optional
        Seeds the bootstrap. The percentile itself does not depend on it.

    Returns
    -------
    Percentile

    Examples
    --------
    A point 1.5 standard deviations out lies on the 67.5 % contour of a Gaussian:

    >>> fits = np.random.default_rng(1).normal(size=(2000, 2))
    >>> result = percentile_contour(fits, (0, 0), (1.5, 0), rng=1)
    >>> abs(result.percentile - 0.675) < 2 * result.error
    True
    """
    check_ordering(ordering, reported)
    truth = door.as_point(truth, "truth")
    observed = door.as_point(observed, "observed", len(truth))
    n_bootstrap = count(n_bootstrap, "n_bootstrap", 0, 100_000)
    fits, n_failed = door.successful(door.as_fits(fits, len(truth)), truth, max_failed)
    n_fits, ellipse = len(fits.best), None
    if ordering == "ellipse":
        from contest.neyman.ellipse import CoverageEllipse

        ellipse = CoverageEllipse(fits.best, truth, observed)
        percentile = ellipse.percentile()
        error = (
            float(ellipse.bootstrap(n_bootstrap, rng).std(ddof=1)) if n_bootstrap > 1 else np.nan
        )
    else:
        simulated = door.required_delta_chi2(fits, "Likelihood-ratio ordering")
        threshold = door.as_point(reported(*truth), f"reported{door.spell(truth)}", 1)  # type: ignore[misc]
        percentile = float(np.mean(simulated < threshold))
        error = counting_error(percentile, n_fits)
    # At 0 or 100 % every resample agrees, yet the percentile is known only to one fit.
    error = float(np.maximum(error, 1 / (n_fits + 1)))
    return Percentile(percentile, error, truth, observed, fits, n_failed, ellipse)


def check_ordering(ordering: str, reported: DeltaChi2 | None) -> None:
    if ordering not in ("ellipse", "likelihood_ratio"):
        raise InputError(f"ordering must be 'ellipse' or 'likelihood_ratio', not {ordering!r}.")
    if ordering == "likelihood_ratio" and (
        not callable(reported) or getattr(reported, "is_posterior", False)
    ):
        raise InputError(
            "Likelihood-ratio ordering needs the real data's chi-square: give `reported` as a grid "
            "or a function of the parameters. A chain does not hold it."
        )


def counting_error(share: float, n: int) -> float:
    return float(np.sqrt(share * (1 - share) / n))


def gaussian_radius(level: ArrayLike, n_parameters: int) -> Any:
    """The radius, in standard deviations, that holds a share `level` of a Gaussian.

    It grows almost linearly with distance from the best fit, so it is what gets interpolated.
    """
    return np.sqrt(special.chdtri(n_parameters, 1 - np.asarray(level)))
