"""What a pipeline returns for a batch of simulated data sets, and the checks at the door."""

from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import Floats, InputError, column_names, numbers, probability

MAX_PARAMETERS = 10
MIN_FITS = 20
MAX_FITS = 100_000
MAX_FAILED = 0.05


class Fits(NamedTuple):
    """The fits to data sets that were all simulated at one input.

    Attributes
    ----------
    best : ndarray, shape (data sets, parameters)
        The best fits. A failed fit is a row of NaN.
    delta_chi2 : ndarray, shape (data sets,), optional
        chi2(input) - chi2(best fit) for each data set. Likelihood-ratio ordering and the direct
        check need it.

    Examples
    --------
    >>> def pipeline(truth, n, rng):
    ...     noise = rng.normal(size=(n, 2))
    ...     return Fits(truth + noise, (noise**2).sum(axis=1))
    """

    best: Floats
    delta_chi2: Floats | None = None


Pipeline = Callable[[Floats, int, np.random.Generator], Fits | ArrayLike]


def as_points(value: Any, name: str) -> Floats:
    """Check parameter values: finite, and in the pipeline's own units."""
    checked = numbers(value, name)
    if checked.unit is not None or checked.missing.any() or not checked.values.size:
        raise InputError(f"{name} must be plain numbers in the pipeline's units, with none empty.")
    return checked.values


def as_point(value: Any, name: str, n_parameters: int | None = None) -> Floats:
    point = np.atleast_1d(as_points(value, name).squeeze())
    if point.ndim > 1 or len(point) > MAX_PARAMETERS or n_parameters not in (None, len(point)):
        raise InputError(
            f"{name} must be one number for each parameter, "
            f"{n_parameters or f'at most {MAX_PARAMETERS}'} in all, but has shape {point.shape}."
        )
    return point


def as_fits(value: Any, n_parameters: int, name: str = "fits") -> Fits:
    """Turn `Fits`, an array or a table into floats, with NaN for an empty cell."""
    best, delta_chi2 = value if isinstance(value, Fits) else (value, None)
    try:
        if names := column_names(best):
            best = np.column_stack([_floats(best[key]) for key in names])
        best, delta_chi2 = _floats(best), None if delta_chi2 is None else _floats(delta_chi2)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers, or neyman.Fits: {error}") from None
    if best.ndim == 1 and n_parameters == 1:
        best = best[:, None]
    if best.ndim != 2 or best.shape[1] != n_parameters:
        raise InputError(
            f"{name} has shape {best.shape}, but the input has {n_parameters} parameters. "
            "Give one row a data set and one column a parameter."
        )
    if delta_chi2 is not None and delta_chi2.shape != (len(best),):
        raise InputError(
            f"delta_chi2 has shape {delta_chi2.shape}, but there are {len(best)} fits. "
            "Give one number a data set."
        )
    return Fits(best, delta_chi2)


def successful(fits: Fits, truth: Floats, max_failed: float) -> tuple[Fits, int]:
    """Return the fits that did not fail and the number that did, unless that is too many."""
    if not isinstance(max_failed, Real) or not 0 <= max_failed < 1:
        raise InputError(f"max_failed must be a fraction from 0 to below 1, not {max_failed!r}.")
    good = np.isfinite(fits.best).all(axis=1)
    if fits.delta_chi2 is not None:
        good &= np.isfinite(fits.delta_chi2)
    n_good, n_failed = int(good.sum()), int((~good).sum())
    if n_failed > max_failed * len(good):
        raise InputError(
            f"{n_failed} of {len(good)} fits failed (NaN or empty) at input {spell(truth)}, over "
            f"the limit of {percent(max_failed)}. Fits seldom fail at random, so the rest would "
            "mislead: mend the pipeline, or raise max_failed."
        )
    if not MIN_FITS <= n_good <= MAX_FITS:
        raise InputError(
            f"Input {spell(truth)} has {n_good:,} usable fit{'s' * (n_good != 1)}. "
            f"Give from {MIN_FITS} to {MAX_FITS:,}; the paper uses 150."
        )
    delta_chi2 = None if fits.delta_chi2 is None else fits.delta_chi2[good]
    return Fits(fits.best[good], delta_chi2), n_failed


def required_delta_chi2(fits: Fits, purpose: str) -> Floats:
    if fits.delta_chi2 is None:
        raise InputError(
            f"{purpose} needs chi2(input) - chi2(best fit) for each data set: "
            "return neyman.Fits(best, delta_chi2) from the pipeline."
        )
    # A fit on a grid can end a little above chi2(input), but not as a rule.
    if np.median(fits.delta_chi2) < 0:
        raise InputError("delta_chi2 is mostly negative. It must be chi2(input) - chi2(best fit).")
    return fits.delta_chi2


def resolvable_level(level: Any, n_fits: int) -> float:
    """Check a confidence level: a few of the fits must fall on either side of it."""
    checked = probability(level, "level")
    needed = round(3 / min(checked, 1 - checked))
    if n_fits < needed:
        raise InputError(
            f"A level of {percent(checked)} needs at least {needed:,} simulations at each input, "
            f"not {n_fits}."
        )
    return checked


def spell(point: Floats, apart_from: Floats | float = 0.0) -> str:
    """Five digits, or more if that is too few to give the distance from a nearby point."""
    gaps = np.abs(point - apart_from)
    ratios = np.divide(np.abs(point), gaps, out=np.ones(len(point)), where=gaps > 0)
    digits = np.clip(4 + np.log10(ratios.clip(1)), 5, 16).astype(int)
    return "(" + ", ".join(f"{value:.{n}g}" for value, n in zip(point, digits)) + ")"


def percent(fraction: float) -> str:
    return f"{100 * fraction:.4g} %"


def failures_note(n_failed: int) -> list[str]:
    return [f"Failed fits, left out: {n_failed:,}."] if n_failed else []


def _floats(value: Any) -> Floats:
    return np.array(np.ma.filled(np.ma.array(value, dtype=float), np.nan), subok=False)
