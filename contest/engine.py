"""The one Monte Carlo engine: the observed data go through the same code as the simulations."""

import math

import numpy as np

from contest.footing.inputs import Floats, InputError, count, probability
from contest.footing.parallel import Seed, generator, spread, spread_seeded
from contest.hypothesis import Hypothesis
from contest.result import Result

N_SIMULATIONS = 1000
MAX_SIMULATIONS = 10_000_000


def run(hypothesis: Hypothesis, *, alpha: float, n_simulations: int, rng: Seed) -> Result:
    """Compare the observed statistic with its distribution when the model is true."""
    alpha = probability(alpha, "alpha")
    n_simulations = count(n_simulations, "n_simulations", 1, MAX_SIMULATIONS)
    observed = hypothesis.observed[None]
    if hypothesis.exact_null is not None:
        if rng is not None and not (isinstance(rng, int) and rng >= 0):
            generator(rng)
        return Result(hypothesis, _finite(hypothesis.statistic(observed))[0], alpha, n_simulations)

    needed = math.ceil(len(hypothesis.tails) / alpha) - 1
    if n_simulations < needed:
        raise InputError(
            f"n_simulations = {n_simulations} could never reject at alpha = {alpha:g}. "
            f"Use at least {needed:,}, and preferably {20 * (needed + 1):,}."
        )
    statistic = _finite(spread(hypothesis.statistic, [observed])[0])[0]
    batches = spread_seeded(
        lambda size, rng: hypothesis.statistic(hypothesis.simulate(size, rng)),
        n_simulations,
        hypothesis.batch_size,
        rng,
        workers=hypothesis.workers,
    )
    return Result(hypothesis, statistic, alpha, n_simulations, _finite(np.concatenate(batches)))


def _finite(statistics: Floats) -> Floats:
    """Infinity is an answer (the data are impossible under the model); NaN is none."""
    if np.isnan(statistics).any():
        raise InputError(
            "The statistic is undefined for the data or for some data sets drawn from the model. "
            "Check that the model and the errors give finite, varied values."
        )
    return statistics
