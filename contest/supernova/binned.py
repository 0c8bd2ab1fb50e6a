"""A cheap stand-in for the light-curve pipeline, for constructions that need many inputs."""

from dataclasses import KW_ONLY, dataclass, field
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import Floats, InputError, count
from contest.footing.parallel import Seed
from contest.neyman.fits import Fits
from contest.supernova.bbc import bin_means, reference_modulus, reference_redshift, standardise
from contest.supernova.bias import MAX_REACH, BiasCorrection
from contest.supernova.catalogue import LOCK, Pair, catalogue, reach, reweight
from contest.supernova.columns import Columns
from contest.supernova.diagram import REFERENCE
from contest.supernova.distances import cosmology, distance_modulus
from contest.supernova.gaussian import fit_gaussian_draws
from contest.supernova.pipeline import Pipeline
from contest.supernova.survey import Survey

# Inputs too far from (0.3, -1) to be reweighted from there use the first of these within reach, or
# else a simulation of their own. Data made near (0.3, -1) exclude them all, so these are smaller.
FAR_ANCHORS = ((0.45, -0.7), (0.17, -1.25), (0.8, -0.5), (0.08, -1.55), (0.02, -1.8))
FAR_SHRINK = 10


class BinModel(NamedTuple):
    """Each bin's redshift, mean Hubble residual, true scatter, and the error that BBC reports.

    `modes` are the two ways in which the errors of alpha and beta move the bins together.
    """

    z: Floats
    shift: Floats
    scatter: Floats
    reported: Floats
    modes: Floats


@dataclass(frozen=True)
class BinnedPipeline:
    """Draws Gaussian binned distances with the mean and errors that `pipeline` has at each input.

    These come from one large run of `pipeline`, reweighted to the input, so selection effects and
    what the bias correction leaves of them are kept, as is the noise of alpha and beta. Left out
    is the change, from one data set to the next, in the number of supernovae in a bin.

    Parameters
    ----------
    pipeline : Pipeline
    size : int
        That run, in data sets. The mean shift is uncertain by 1 / sqrt(size) of the scatter. For
        inputs whose distances differ from those of (0.3, -1) by more than 1.5 times the grey
        scatter, it is a tenth as large.

    Examples
    --------
    >>> BinnedPipeline(Pipeline(bias_size=40), size=20)((0.2, -0.8), 1000, rng=1).best.shape
    (1000, 2)
    """

    pipeline: Pipeline = field(default_factory=Pipeline)
    _: KW_ONLY
    size: int = 300

    thread_safe: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not isinstance(self.pipeline, Pipeline):
            raise InputError("pipeline must be a supernova.Pipeline.")
        object.__setattr__(self, "size", count(self.size, "size", FAR_SHRINK, 5000))

    def __call__(self, truth: ArrayLike, n: int, rng: Seed = None) -> Fits:
        z, shift, scatter, reported, modes = self.model(truth)
        root = np.hstack([np.diag(scatter), modes])
        return fit_gaussian_draws(z, shift, root, np.diag(reported**-2), truth, n, rng)

    def model(self, truth: ArrayLike) -> BinModel:
        """What the light-curve pipeline's Hubble diagram looks like at this input."""
        return _model(self, cosmology(truth, "truth"))


@lru_cache(maxsize=4096)
def _model(binned: BinnedPipeline, truth: Pair) -> BinModel:
    pipeline, survey = binned.pipeline, binned.pipeline.survey
    within_reach = (at for at in (REFERENCE, *FAR_ANCHORS) if reach(survey, at, truth) < MAX_REACH)
    base = next(within_reach, truth)
    size = binned.size if base == REFERENCE else binned.size // FAR_SHRINK
    with LOCK:
        run = _standardised(survey, pipeline.bias_correction(truth), base, size, pipeline.bias_seed)
    likelihood, change = reweight(survey, run, base, truth)
    weight, residual = likelihood * run["weight"], run["residual"] - change
    moments = (run["weight"] * residual**power for power in (0, 1, 2))
    total, means = bin_means(run["bin"], weight, run["mu"], run["reference"], residual, *moments)
    filled = total > 0
    mu, reference, mean, m0, m1, m2 = means[:, filled]
    z, variance, modes = reference_redshift(reference), size / total[filled], run["modes"][filled]
    scatter = np.sqrt(variance * np.maximum(m2 - 2 * mean * m1 + mean**2 * m0, 0))
    reported = np.sqrt(variance + np.sum(modes**2, axis=1))
    return BinModel(z, mu - distance_modulus(z, *truth), scatter, reported, modes)


@lru_cache(maxsize=8)
def _standardised(
    survey: Survey, bias: BiasCorrection | None, base: Pair, size: int, seed: int
) -> Columns:
    sample = catalogue(survey, base, size, seed, ((survey.alpha, survey.beta),))
    result = standardise(sample, bias, survey)
    run = result.columns
    return {
        "modes": result.modes * np.sqrt(size),
        **{name: run[name] for name in ("z", "bin", "mu")},
        "grey": sample["grey"][run["row"]],
        "weight": run["mu_err"] ** -2,
        "reference": reference_modulus(run["z"]),
        "residual": run["mu"] - distance_modulus(run["z"], *base),
    }
