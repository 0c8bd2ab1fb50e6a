"""The synthetic study of Stoppa et al. (2023, section 3.2), and their null for a cloud."""

from collections.abc import Callable

import numpy as np
from scipy import stats

from contest.densities.bounds import Bounds
from contest.densities.kde import KDE
from contest.footing.inputs import Bools, Floats
from contest.result import Result

TRUTH = stats.multivariate_normal([5, 5], [[1.5, 0.8], [0.8, 2.5]])
SCENARIOS = {1: "true model", 2: "biased model", 3: "model too wide"}
MODELS = {
    1: TRUTH,
    2: stats.multivariate_normal([4, 4], TRUTH.cov),
    3: stats.multivariate_normal(TRUTH.mean, [[2.5, 0.8], [0.8, 3.5]]),
}


def shared_trial(
    test: Callable[..., Result], n_samples: int, n_simulations: int
) -> Callable[[int, int, np.random.Generator], Bools]:
    """A trial for `rate_table`, in which `n_samples` samples from the truth share one null."""

    def trial(scenario: int, n: int, rng: np.random.Generator) -> Bools:
        samples = TRUTH.rvs((n_samples, n), random_state=rng)
        first = test(samples[0], MODELS[scenario], n_simulations=n_simulations, rng=rng)
        return first.rejects(samples)

    return trial


class SmoothedCloud:
    """A cloud's kernel density estimate, posing as the model itself: the paper's recipe.

    It is here to be compared with. It rejects a correct model far too often.
    """

    def __init__(self, points: Floats) -> None:
        self.points, self.kde = points, KDE.scott(points[None], Bounds.open(points.shape[1]))

    def logpdf(self, x: Floats) -> Floats:
        return self.kde.log_density(x.reshape(1, -1, self.kde.dimension))[0]

    def pdf(self, x: Floats) -> Floats:
        return self.kde.density(x.reshape(1, -1, self.kde.dimension))[0]

    def rvs(self, size: int, random_state: np.random.Generator) -> Floats:
        offsets = random_state.standard_normal((size, self.kde.dimension)) @ self.kde.root[0].T
        return random_state.choice(self.points, size) + offsets
