"""Pipelines that draw distances directly, with no light curves."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import Floats, InputError, count
from contest.footing.parallel import Seed, generator
from contest.neyman.fits import Fits
from contest.supernova.cosmology import CosmologyFits
from contest.supernova.diagram import HubbleDiagram
from contest.supernova.distances import cosmology, distance_modulus

MAX_DATA_SETS = 1_000_000
BATCH = 2000


@dataclass(frozen=True, repr=False)
class GaussianPipeline:
    """Draws Gaussian distances with a diagram's redshifts and covariance, and fits them.

    It has no selection and no bias correction, and its likelihood is exactly right. So it is
    the control for `Pipeline`, and all that a released Hubble diagram allows one to simulate.

    Examples
    --------
    >>> from contest.supernova import union3
    >>> GaussianPipeline(union3())((0.3, -1.0), 150, rng=1).best.shape
    (150, 2)
    """

    diagram: HubbleDiagram
    thread_safe: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not isinstance(self.diagram, HubbleDiagram):
            raise InputError("diagram must be a HubbleDiagram, such as supernova.union3().")

    def __repr__(self) -> str:
        from joblib import hash as digest

        return f"GaussianPipeline({self.diagram}, digest {digest(self.diagram)})"

    def __call__(self, truth: ArrayLike, n: int, rng: Seed = None) -> Fits:
        z, _, precision, _ = self.diagram.terms
        root = np.linalg.cholesky(np.linalg.inv(precision))
        return fit_gaussian_draws(z, np.zeros(len(z)), root, precision, truth, n, rng)


def fit_gaussian_draws(
    z: Floats, shift: Floats, root: Floats, precision: Floats, truth: ArrayLike, n: int, rng: Seed
) -> Fits:
    """Scatter the true distances by `shift` + `root` @ normals; fit them with `precision`."""
    at = cosmology(truth, "truth")
    n, rng = count(n, "n", 1, MAX_DATA_SETS), generator(rng)
    mean = distance_modulus(z, *at) + shift
    best, delta_chi2 = [], []
    for start in range(0, n, BATCH):
        size = min(BATCH, n - start)
        mu = mean + np.einsum("ij,kj->ik", rng.standard_normal((size, root.shape[1])), root)
        fits = CosmologyFits(np.tile(z, (size, 1)), mu, np.tile(precision, (size, 1, 1)))
        best.append(fits.best)
        delta_chi2.append(fits.delta_chi2(*at))
    return Fits(np.concatenate(best), np.concatenate(delta_chi2))
