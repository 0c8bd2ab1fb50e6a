"""A true model is rejected 5 % of the time, with every noise model and form of model."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import contest

N = 30


def wave(x, decay=-0.3, frequency=8.0, level=2.0):
    return np.exp(decay * x) * np.sin(frequency * x) + level


def draw_noise(kind, x, rng):
    """The errors as a user would state them, and residuals drawn without the package."""
    sigma, z = 0.05 * wave(x), rng.normal(size=len(x))
    if kind == "covariance":
        matrix = (
            np.outer(sigma, sigma) * (np.exp(-np.abs(x - x[:, None]) / 0.1) + np.eye(len(x))) / 2
        )
        return contest.Covariance(matrix), np.linalg.cholesky(matrix) @ z
    if kind == "asymmetric":
        return contest.Asymmetric(sigma, 2.5 * sigma), z * sigma * np.where(z > 0, 2.5, 1)
    if kind == "Student t":
        return stats.t(2, scale=sigma), sigma * rng.standard_t(2, len(x))
    if kind == "Gumbel":
        return stats.gumbel_r(scale=sigma), rng.gumbel(0, sigma)
    if kind == "uniform":
        return stats.uniform(-sigma, 2 * sigma), rng.uniform(-sigma, sigma)
    if kind == "Poisson":
        return stats.poisson(wave(x), loc=-wave(x)), rng.poisson(wave(x)) - wave(x)
    return sigma, sigma * z


TESTS = {
    "regression": contest.regression_test,
    "smoothed": contest.smoothed_test,
    "adaptive": partial(contest.smoothed_test, bandwidth="adaptive"),
    "diagnose": contest.diagnose,
}
MODELS = {
    "fixed": wave,
    "linear family": contest.Family(lambda x, a, b: a * wave(x) + b, [1, 0]),
    "family": contest.Family(wave, [0, 8, 2]),
}
NOISES = ["Gaussian", "covariance", "asymmetric", "Student t", "Gumbel", "Poisson"]
CASES = [
    *(
        (test, noise, "fixed")
        for test in ("regression", "smoothed", "diagnose")
        for noise in NOISES
    ),
    *((test, "Gaussian", model) for test in TESTS for model in ("linear family", "family")),
    *(("regression", noise, "family") for noise in ("covariance", "asymmetric", "Gumbel")),
    ("adaptive", "Gaussian", "fixed"),
    ("smoothed", "Gaussian", "two covariates"),
    ("diagnose", "Gaussian", "two covariates"),
    ("regression", "uniform", "linear family"),
    ("smoothed", "Gaussian", "straight line"),
]
QUICK = [
    ("regression", "asymmetric", "fixed"),
    ("regression", "Poisson", "fixed"),
    ("regression", "covariance", "family"),
    ("smoothed", "Student t", "fixed"),
    ("adaptive", "Gaussian", "linear family"),
    ("diagnose", "covariance", "fixed"),
]


def false_alarms(test, noise, model, n_repetitions):
    def trial(rng):
        x = rng.uniform(size=N)
        errors, residuals = draw_noise(noise, x, rng)
        if model == "straight line":
            line = contest.Family(lambda x, a, b: a + b * x, [0, 0])
            return TESTS[test](x, x + rng.normal(0, 0.1, N), 0.1, line, n_simulations=39, rng=rng)
        covariates = np.c_[x, rng.uniform(size=N)] if model == "two covariates" else x
        options = {"n_simulations": 399 if test == "diagnose" else 39, "rng": rng}
        return TESTS[test](
            covariates, wave(x) + residuals, errors, MODELS.get(model, wave(x)), **options
        )

    seed = CASES.index((test, noise, model))
    return contest.rejection_rate(trial, n_repetitions=n_repetitions, rng=seed).rate


@pytest.mark.parametrize("case", QUICK, ids="-".join)
def test_false_alarms_quickly(case):
    low, high = stats.binom(400, 0.05).interval(1 - 0.01 / len(QUICK))
    assert low <= 400 * false_alarms(*case, 400) <= high


@pytest.mark.calibration
@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_false_alarms(case, measured):
    measured(f"false alarms: {', '.join(case)}", false_alarms(*case, 2000), 0.03, 0.07)
