"""A family of distributions: the null is drawn from its best fit, and each draw is refitted."""

from dataclasses import replace

import numpy as np

from contest.densities.distance import CORE, REACH, distance_from
from contest.densities.distribution import Distribution
from contest.densities.fitting import SimplexFitter, fitter_for
from contest.densities.kde import KDE
from contest.densities.model import Null
from contest.densities.sample import Sample, require_objects, require_spread
from contest.family import Family
from contest.footing.inputs import Floats, InputError

DECONVOLUTION_STEPS, DECONVOLUTION_COPIES = 5, 40
CELL_EDGES = CORE * np.sinh(np.linspace(-1, 1, 161) * np.arcsinh(REACH / CORE))


class Refitted(Distribution):
    shareable = False

    def __init__(self, family: Family, sample: Sample) -> None:
        require_objects(sample.size, sample.dimension + 4, "a family")
        require_spread(sample.points, "observed")
        self.family = family.f
        self.fitter = fitter_for(family.f, family.fixed or {}, sample)
        parameters = self.fitter.fit(sample.points[None])[0]
        if sample.scatter is not None:
            parameters = self._deconvolved(parameters, sample)
        super().__init__(self.family(**self.fitter.named(parameters)), sample)
        self.details = {"parameters": self.fitter.named(parameters)}
        self.notes[0] = "The null draws samples from the best fit, and refits each."

    def outlier_null(self, rng: np.random.Generator) -> Null:
        """A fit absorbs the mean score (a normal's tells only its width), but not the extreme."""

        def statistic(data_sets: Floats) -> Floats:
            return self.fitter.surprise(self.fitter.fit(data_sets), data_sets)

        if (
            statistic(self.sample.points[None])[0] == 0
            and not statistic(self.simulate(20, rng)).any()
        ):
            raise InputError(
                "model's family has no tails at its best fit: it stretches to hold any object, so "
                "none can be an outlier. Use density_test, or give a fixed distribution."
            )
        self.notes.append("D is -log of the fit's probability beyond the most extreme object.")
        return self._null(statistic)

    def density_null(self) -> Null:
        fitter = self.fitter
        shaped = fitter if isinstance(fitter, SimplexFitter) and fitter.free[:-2].any() else None

        def statistic(data_sets: Floats) -> Floats:
            f, fits = KDE.scott(data_sets, self.sample.bounds), fitter.fit(data_sets)
            if shaped is not None:
                return distance_from(f, _smoothed_like(f, shaped, fits).density, self.sample.size)
            return distance_from(f, lambda x: np.exp(fitter.log_density(fits, x)), self.sample.size)

        if shaped is not None:
            self.notes.append("As its shape is free, the fit is smoothed with the sample's kernel.")
        return self._null(statistic)

    def _deconvolved(self, fitted: Floats, sample: Sample) -> Floats:
        """The parameters whose draws, once the errors are added, are fitted as the sample is."""
        parameters = fitted
        copies = int(np.clip(100_000 // sample.size, 2, DECONVOLUTION_COPIES))
        for _ in range(DECONVOLUTION_STEPS):
            truth = Distribution(self.family(**self.fitter.named(parameters)), sample)
            refits = self.fitter.fit(truth.simulate(copies, np.random.default_rng(0)))
            step = fitted - np.median(refits, axis=0)
            # Errors may explain all the spread, and a width must stay positive.
            steps = (step / 2**halvings for halvings in range(12))
            parameters = parameters + next(
                (s for s in steps if self.fitter.allows(parameters + s)), 0
            )
        return parameters


def _smoothed_like(f: KDE, fitter: SimplexFitter, fits: Floats) -> KDE:
    """The fits, convolved with the kernels of f.

    A kernel distorts some shapes more than others. Left in D, that would follow the fitted shape
    and widen the null, until a test at 5 % rejected under 1 % of true models.
    """
    edges = f.centre + f.root[:, 0] * f.size[:, None] ** 0.2 * CELL_EDGES
    edges = np.clip(edges, f.bounds.low, f.bounds.high)
    masses = np.diff(fitter.family.cdf(edges, *fits.T[..., None]))
    middles = (edges[:, 1:, None] + edges[:, :-1, None]) / 2
    return replace(f, points=middles, weights=masses / masses.sum(axis=1, keepdims=True))
