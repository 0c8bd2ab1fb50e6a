"""BBC: standardise fitted light curves and bin them into a Hubble diagram."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from contest.footing.inputs import Floats, InputError
from contest.result import Explained
from contest.supernova.band_flux import Integers
from contest.supernova.bias import BiasCorrection, checked_survey, fit_variance, velocity_variance
from contest.supernova.catalogue import TRIPP_COLUMNS
from contest.supernova.columns import Columns, UserTable, as_table, take
from contest.supernova.diagram import REFERENCE, HubbleDiagram
from contest.supernova.distances import distance_modulus
from contest.supernova.survey import ABSOLUTE_MAGNITUDE, Survey

Z_RANGE = (0.01, 1.5)
N_BINS = 20
BIN_EDGES = np.linspace((1 + Z_RANGE[0]) ** -5, (1 + Z_RANGE[1]) ** -5, N_BINS + 1) ** -0.2 - 1
MIN_DEGREES_OF_FREEDOM = 10
TOLERANCE = 1e-4  # the drop in -2 ln L that the last step may still bring


class FitError(InputError):
    """These supernovae are too few, or too unlike the model, to be standardised."""


@dataclass(frozen=True, repr=False, eq=False)
class BBCFit(Explained):
    """The standardisation of one data set.

    Attributes
    ----------
    alpha, beta, alpha_error, beta_error, intrinsic_scatter : float
    diagram : HubbleDiagram
        One point for each redshift bin that is not empty. As in SNANA's, the errors include those
        of alpha and beta, but not the correlation between bins that these cause.
    modes : ndarray, shape (20, 2)
        That part of the covariance of all 20 bins is ``modes @ modes.T``.
    supernovae : astropy.table.Table
        For each supernova used: ``row`` in the table of fits, ``z``, ``bin``, the corrected ``mu``,
        ``mu_err``, and the ``bias`` that was subtracted.
    n_dropped : int
        Supernovae outside 0.01 < z < 1.5, or where the bias simulation has fewer than three.
    """

    alpha: float
    beta: float
    alpha_error: float
    beta_error: float
    intrinsic_scatter: float
    diagram: HubbleDiagram
    modes: Floats
    n_dropped: int
    columns: Columns

    @property
    def supernovae(self) -> Any:
        return as_table(self.columns)

    def summary(self) -> list[str]:
        return [
            f"{len(self.columns['z']):,} supernovae in {len(self.diagram)} redshift bins "
            f"({self.n_dropped:,} dropped)",
            f"alpha = {self.alpha:.3f} +- {self.alpha_error:.3f}, "
            f"beta = {self.beta:.2f} +- {self.beta_error:.2f}, "
            f"intrinsic scatter = {self.intrinsic_scatter:.3f} mag.",
        ]


def fit_bbc(fits: Any, bias: BiasCorrection | None, *, survey: Survey | None = None) -> BBCFit:
    """Fit alpha, beta, the intrinsic scatter and one distance for each of 20 redshift bins.

    Parameters
    ----------
    fits : table or path
        The rows of `fit_light_curves` that pass the cuts: ``z, mb, x1, c``, their errors
        ``mb_err``..., and ``cov_mb_x1, cov_mb_c, cov_x1_c``. Here `z` is the redshift for
        cosmology: for real data, replace the heliocentric one.
    bias : BiasCorrection or None
        None corrects nothing, and minimises plain chi-square.
    survey : Survey, optional
        Gives the lensing and peculiar-velocity errors. By default that of `bias`, or the paper's.

    Examples
    --------
    >>> from contest.supernova import fit_light_curves
    >>> survey = Survey()
    >>> fits = fit_light_curves(survey.simulate((0.3, -1.0), rng=1).photometry)
    >>> round(fit_bbc(fits[survey.cuts.passes(fits)], None).alpha, 2)
    0.14
    """
    if not (bias is None or isinstance(bias, BiasCorrection)):
        raise InputError(f"bias must be a BiasCorrection or None, not {type(bias).__name__}.")
    table = UserTable(fits, "fits")
    if "ndof" in table:
        failed = ~np.isfinite(np.ma.filled(table.raw("mb"), np.nan))
        table.refuse("mb", failed, "from a failed fit", "Pass fits[survey.cuts.passes(fits)].")
    columns = {name: table.numbers(name) for name in TRIPP_COLUMNS}
    for name in ("mb_err", "x1_err", "c_err"):
        table.refuse(name, columns[name] <= 0, "zero or negative", "Remove those rows.")
    return standardise(columns, bias, checked_survey(survey or (bias.survey if bias else Survey())))


class Distances(NamedTuple):
    """Each supernova's distance and variance at one (alpha, beta), with their slopes in those."""

    mu: Floats
    mu_slopes: Floats
    variance: Floats
    variance_slopes: Floats
    scale: Floats
    bias: Floats


class Sample:
    """The supernovae that BBC can use, with all that does not depend on its parameters."""

    def __init__(self, fits: Columns, bias: BiasCorrection | None, survey: Survey) -> None:
        usable = (fits["z"] > Z_RANGE[0]) & (fits["z"] < Z_RANGE[1])
        if bias:
            terms, corrected = bias.terms(fits)
            usable &= corrected
            self.terms = np.compress(usable, terms, axis=2).reshape(4, -1)
        self.bias, self.rows = bias, np.flatnonzero(usable)
        self.fits = take(fits, self.rows)
        z = self.fits["z"]
        self.bin = np.searchsorted(BIN_EDGES, z) - 1
        self.reference = reference_modulus(z)
        self.lensing = (survey.lensing * z) ** 2
        self.velocity = velocity_variance(z, survey.peculiar_velocity)

    def distances(self, alpha: float, beta: float, intrinsic_variance: float) -> Distances:
        fits, n = self.fits, len(self.rows)
        if self.bias:
            terms = (self.bias.corner_weights(alpha, beta) @ self.terms).reshape(3, 4, n)
        else:
            terms = np.zeros((3, 4, n))
            terms[0, 3] = 1
        bias, scale = np.array([1, alpha, -beta]) @ terms[:, :3], terms[:, 3]
        mu = fits["mb"] + alpha * fits["x1"] - beta * fits["c"] - bias[0] - ABSOLUTE_MAGNITUDE
        mu_slopes = np.array([fits["x1"] - terms[0, 1], terms[0, 2] - fits["c"]]) - bias[1:]
        scalable = fit_variance(fits, alpha, beta) + self.lensing + intrinsic_variance
        half_slopes = [
            fits["cov_mb_x1"] + alpha * fits["x1_err"] ** 2 - beta * fits["cov_x1_c"],
            beta * fits["c_err"] ** 2 - fits["cov_mb_c"] - alpha * fits["cov_x1_c"],
        ]
        variance_slopes = 2 * scale[0] * np.array(half_slopes) + scale[1:] * scalable
        variance = scale[0] * scalable + self.velocity
        return Distances(mu, mu_slopes, variance, variance_slopes, scale[0], bias[0])


def bin_means(bins: Integers, weight: Floats, *columns: Floats) -> tuple[Floats, Floats]:
    """The total weight in each bin, and each column's weighted mean there (zero if empty)."""
    total: Any = np.bincount(bins, weight, N_BINS)
    sums = np.array([np.bincount(bins, weight * values, N_BINS) for values in columns])
    return total, sums / np.where(total > 0, total, 1)


def standardise(fits: Columns, bias: BiasCorrection | None, survey: Survey) -> BBCFit:
    """Fisher scoring in alpha and beta, with the bins' distances profiled out at each step."""
    sample = Sample(fits, bias, survey)
    n_bins = np.count_nonzero(np.bincount(sample.bin))
    freedom = len(sample.rows) - n_bins - 2
    if freedom < MIN_DEGREES_OF_FREEDOM or n_bins < 3:
        raise FitError(
            f"fits has {len(sample.rows)} usable supernovae in {n_bins} redshift bins. BBC needs "
            f"3 bins, and {MIN_DEGREES_OF_FREEDOM + 2} more supernovae than bins."
        )
    # Without a bias correction the term ln(variance) would bias alpha and beta, so it is left out.
    log_term = 1.0 if bias else 0.0
    at, intrinsic = np.array([survey.alpha, survey.beta]), 0.11**2
    for _ in range(200):
        now = sample.distances(at[0], at[1], intrinsic)
        weight = 1 / now.variance
        values = np.array([now.mu - sample.reference, *now.mu_slopes])
        values -= bin_means(sample.bin, weight, *values)[1].take(sample.bin, axis=1)
        pulls, slopes = values[0] ** 2 * weight, values[1:]
        relative = now.variance_slopes * weight
        gradient = slopes @ (values[0] * weight) + relative @ (log_term - pulls) / 2
        curvature = (slopes * weight) @ slopes.T + log_term * relative @ relative.T / 2
        if not (now.variance.min() > 0 and np.linalg.det(curvature) > 0):
            break
        covariance: Any = np.linalg.inv(curvature)
        step = -covariance @ gradient
        chi2 = pulls.sum()  # Newton's method on 1 / chi2, which is nearly linear in the variance
        rise = chi2 * (chi2 / freedom - 1) / (pulls @ (now.scale * weight) + 1e-300)
        rise = max(rise, -intrinsic)
        if -step @ gradient < TOLERANCE and abs(rise) < 1e-6:
            return _result(sample, now, at, covariance, intrinsic, len(fits["z"]))
        at, intrinsic = at + step, intrinsic + rise
    raise FitError("alpha and beta did not converge. Check that fits has passed the cuts.")


def _result(
    sample: Sample, final: Distances, at: Floats, covariance: Floats, intrinsic: float, n_given: int
) -> BBCFit:
    total, (mu, reference, *slopes) = bin_means(
        sample.bin, 1 / final.variance, final.mu, sample.reference, *final.mu_slopes
    )
    filled, modes = total > 0, np.transpose(slopes) @ np.linalg.cholesky(covariance)
    errors = np.sqrt(1 / total[filled] + np.sum(modes[filled] ** 2, axis=1))
    diagram = HubbleDiagram(reference_redshift(reference[filled]), mu[filled], errors)
    columns = {"row": sample.rows, "z": sample.fits["z"], "bin": sample.bin, "mu": final.mu}
    columns.update(mu_err=np.sqrt(final.variance), bias=final.bias)
    alpha, beta = at.tolist()
    alpha_error, beta_error, scatter = np.sqrt([*np.diag(covariance), intrinsic]).tolist()
    n_dropped = n_given - len(sample.rows)
    return BBCFit(alpha, beta, alpha_error, beta_error, scatter, diagram, modes, n_dropped, columns)


def reference_modulus(z: Floats) -> Floats:
    return np.interp(np.log(z), *_reference())


def reference_redshift(mu: Floats) -> Floats:
    """A bin's redshift: where the reference cosmology has the bin's mean reference distance."""
    return np.exp(np.interp(mu, *_reference()[::-1]))


@cache
def _reference() -> tuple[Floats, Floats]:
    z = np.geomspace(*Z_RANGE, 2000)
    return np.log(z), distance_modulus(z, *REFERENCE)
