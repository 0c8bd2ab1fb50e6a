"""The whole chain as one callable: survey, light-curve fits, BBC, cosmology."""

from dataclasses import KW_ONLY, dataclass, field
from functools import lru_cache
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import InputError, count
from contest.footing.parallel import Seed, generator, spawn, spread
from contest.neyman.fits import Fits
from contest.supernova.bbc import BBCFit, FitError, fit_bbc, standardise
from contest.supernova.bias import BiasCorrection, checked_survey
from contest.supernova.catalogue import LOCK, Pair, analyse
from contest.supernova.cosmology import CosmologyFit, fit_cosmology
from contest.supernova.diagram import REFERENCE, HubbleDiagram
from contest.supernova.distances import cosmology
from contest.supernova.light_curves import fit_light_curves
from contest.supernova.survey import Survey

MAX_DATA_SETS = 100_000


class Experiment(NamedTuple):
    """One simulated data set at every stage, and the best fits of those it was chosen from."""

    truth: Any
    photometry: Any
    fits: Any
    bbc: BBCFit
    diagram: HubbleDiagram
    cosmology: CosmologyFit
    realisations: Fits


@dataclass(frozen=True)
class Pipeline:
    """Simulates light curves and analyses them: ``pipeline(truth, n, rng) -> neyman.Fits``.

    Parameters
    ----------
    survey : Survey
        By default that of Armstrong et al. (2023).
    bias_cosmology : (omega_m, w), "input" or None
        Where the bias correction is made: at one cosmology, at each call's `truth`, or not at all.
    bias_size, bias_seed : int
        The `size` and `seed` of the `BiasCorrection`.

    Examples
    --------
    >>> fits = Pipeline(bias_size=40)((0.3, -1.0), 5, rng=1)
    >>> fits.best.shape, fits.delta_chi2.shape
    ((5, 2), (5,))
    """

    survey: Survey = field(default_factory=Survey)
    _: KW_ONLY
    bias_cosmology: Pair | Literal["input"] | None = REFERENCE
    bias_size: int = 500
    bias_seed: int = 0

    thread_safe: ClassVar[bool] = True

    def __post_init__(self) -> None:
        checked_survey(self.survey)
        if isinstance(self.bias_cosmology, str):
            if self.bias_cosmology != "input":
                raise InputError("bias_cosmology must be (omega_m, w), 'input' or None.")
        elif self.bias_cosmology is not None:
            at = cosmology(self.bias_cosmology, "bias_cosmology")
            object.__setattr__(self, "bias_cosmology", at)

    def __call__(self, truth: ArrayLike, n: int, rng: Seed = None) -> Fits:
        """The best (omega_m, w) of `n` data sets simulated at `truth`; NaN where BBC fails."""
        diagrams = self._each(truth, n, rng, lambda bbc: bbc.diagram)
        worked = np.array([diagram is not None for diagram in diagrams])
        best, delta_chi2 = np.full((len(worked), 2), np.nan), np.full(len(worked), np.nan)
        if worked.any():
            fits = fit_cosmology([diagram for diagram in diagrams if diagram is not None])
            best[worked], delta_chi2[worked] = (
                fits.best,
                fits.delta_chi2(*cosmology(truth, "truth")),
            )
        return Fits(best, delta_chi2)

    def standardised(self, truth: ArrayLike, n: int, rng: Seed = None) -> list[BBCFit | None]:
        """The same data sets as a call with this seed, stopping after BBC. None where it fails."""
        return self._each(truth, n, rng, lambda bbc: bbc)

    def bias_correction(self, truth: ArrayLike = REFERENCE) -> BiasCorrection | None:
        """The correction applied to data sets simulated at `truth`."""
        if self.bias_cosmology is None:
            return None
        at = cosmology(truth, "truth") if self.bias_cosmology == "input" else self.bias_cosmology
        with LOCK:
            return _correction(self.survey, at, self.bias_size, self.bias_seed)

    def experiment(
        self, truth: ArrayLike = REFERENCE, n: int = 150, rng: Seed = None
    ) -> Experiment:
        """The authors' "experiment": of `n` data sets, the one whose best fit is nearest `truth`.

        It is chosen to be typical of the input, so it is no test of bias or coverage.
        """
        rng = generator(rng)
        state = rng.bit_generator.state
        realisations = self(truth, n, rng)
        distance = np.linalg.norm(realisations.best - cosmology(truth, "truth"), axis=1)
        if np.isnan(distance).all():
            raise FitError("No data set of this survey has enough supernovae to be fitted.")
        rng.bit_generator.state = state
        chosen = spawn(rng, len(distance))[np.nanargmin(distance)]
        true, photometry = self.survey.simulate(truth, chosen)
        fits = fit_light_curves(photometry)
        kept = fits[self.survey.cuts.passes(fits)]
        bbc = fit_bbc(kept, self.bias_correction(truth), survey=self.survey)
        result = fit_cosmology(bbc.diagram)
        return Experiment(true, photometry, kept, bbc, bbc.diagram, result, realisations)

    def _each(self, truth: ArrayLike, n: int, rng: Seed, keep: Any) -> list[Any]:
        at, generators = cosmology(truth, "truth"), spawn(rng, count(n, "n", 1, MAX_DATA_SETS))
        bias = self.bias_correction(at)

        def one(rng: np.random.Generator) -> Any:
            try:
                return keep(standardise(analyse(self.survey, at, rng)[0], bias, self.survey))
            except FitError:
                return None

        return spread(one, generators, description="Simulating data sets")


@lru_cache(maxsize=256)
def _correction(survey: Survey, at: Pair, size: int, seed: int) -> BiasCorrection:
    return BiasCorrection(survey, at, size=size, seed=seed)
