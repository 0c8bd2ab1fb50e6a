"""The one Monte Carlo engine: the observed data go through the same code as the simulations."""

import math

import numpy as np

from contest.footing.inputs import Floats, InputError, count, probability
from contest.footing.parallel import Seed, seeded_batches, spread
from contest.hypothesis import Hypothesis
from contest.result import Result

N_SIMULATIONS = 1000
MAX_SIMULATIONS = 10_000_000


def run(hypothesis: Hypothesis, *, alpha: float, n_simulations: int, rng: Seed) -> Result:
    """Compare the observed statistic with its distribution when the model is true."""
    alpha = probability(alpha, "alpha")
    n_simulations = count(n_simulations, "n_simulations", 1, MAX_SIMULATIONS)
    if hypothesis.exact_null is not None:
        statistic = _finite(hypothesis.statistic(hypothesis.observed[None]))[0]
        return Result(hypothesis, statistic, alpha, n_simulations)
    require_simulations(n_simulations, alpha, len(hypothesis.tails))
    statistics = observed_and_simulated(hypothesis, n_simulations, rng)
    return Result(hypothesis, statistics[0], alpha, n_simulations, statistics[1:])


def observed_and_simulated(hypothesis: Hypothesis, n_simulations: int, rng: Seed) -> Floats:
    """The statistic of the observations, then of each simulation."""

    def statistic(batch: tuple[int, np.random.Generator] | None) -> Floats:
        data_sets = hypothesis.observed[None] if batch is None else hypothesis.simulate(*batch)
        return hypothesis.statistic(data_sets)

    batches = [None, *seeded_batches(n_simulations, hypothesis.batch_size, rng)]
    return _finite(np.concatenate(spread(statistic, batches, workers=hypothesis.workers)))


def require_simulations(n_simulations: int, alpha: float, n_tails: int) -> None:
    needed = math.ceil(n_tails / alpha - 1e-9) - 1
    if n_simulations < needed:
        raise InputError(
            f"n_simulations = {n_simulations} could never reject at alpha = {alpha:g}. "
            f"Use at least {needed:,}, and preferably {20 * (needed + 1):,}."
        )


def _finite(statistics: Floats) -> Floats:
    """Infinity is an answer (the data are impossible under the model); NaN is none."""
    if np.isnan(statistics).any():
        raise InputError(
            "The statistic is undefined for the data or for some data sets drawn from the model. "
            "Check that the model and the errors give finite, varied values."
        )
    return statistics
