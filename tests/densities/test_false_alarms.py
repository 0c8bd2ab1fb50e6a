"""A correct model is rejected 5 % of the time, in every form.

A Monte Carlo test has its nominal level with any number K of simulations for which alpha (K + 1)
is whole in each tail, so a few suffice here.
"""

import zlib
from functools import partial

import numpy as np
import pytest
from scipy import stats

from contest import Asymmetric, Cloud, Family, density_test, outlier_test, rejection_rate

SIMULATIONS = {outlier_test: 39, density_test: 19}


def skewed(rng, n, d):
    return np.cumsum(rng.lognormal(0, 0.7, (n, d)), axis=1)


def bimodal(rng, n, d):
    return rng.normal(size=(n, d)) + 6 * (rng.random((n, 1)) < 0.3)


def heavy(rng, n, d):
    return rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(2.5, (n, 1)))


def bounded(rng, n, d):
    return rng.beta(0.9, 3, (n, d))


def cloud(population, d, m, n, rng, **options):
    return population(rng, n, d), population(rng, m, d), options


def importance_weighted(d, m, n, rng, width=1.5, shift=0.5):
    """A standard normal, sampled from another normal."""
    points = rng.normal(shift, width, (m, d))
    weights = np.exp((((points - shift) / width) ** 2 - points**2).sum(axis=1) / 2)
    return rng.normal(size=(n, d)), Cloud(points, weights), {}


def randomly_weighted(population, d, m, n, rng):
    weights = rng.permutation(np.exp(stats.norm.ppf((np.arange(m) + 0.5) / m)))
    return population(rng, n, d), Cloud(population(rng, m, d), weights), {}


def resampled(d, m, n, rng):
    return skewed(rng, n, d), rng.choice(skewed(rng, m, d), 5 * m), {}


def rounded(d, m, n, rng):
    return bimodal(rng, n, d).round(1), bimodal(rng, m, d).round(1), {}


def drawn(truth, n, rng, model=None, **options):
    return truth.rvs(n, random_state=rng).reshape(n, -1), model or truth, options


def cut_off(n, rng, model):
    return stats.truncnorm(-1, 5).rvs((n, 1), random_state=rng), model, {"bounds": (-1, 5)}


def measured_with(scale, case, rng):
    """Add errors that differ tenfold between objects, and tell the test about them."""
    true, model, options = case(rng)
    sigma = scale * 10 ** rng.uniform(-1, 0, true.shape)
    return true + sigma * rng.normal(size=true.shape), model, options | {"errors": sigma}


def lopsided_errors(rng):
    noise = rng.normal(size=(40, 1))
    observed = skewed(rng, 40, 1) + noise * np.where(noise < 0, 0.2, 1.0)
    return observed, skewed(rng, 200, 1), {"errors": Asymmetric(0.2, 1.0)}


def heavy_errors(rng):
    observed = rng.normal(size=40) + 0.5 * rng.standard_t(3, 40)
    return observed, rng.normal(size=200), {"errors": stats.t(3, scale=0.5)}


NORMAL_2D = stats.multivariate_normal([5, 5], [[1.5, 0.8], [0.8, 2.5]])
UNIT = {"bounds": [(0, 1), (0, 1)]}
CASES = {}
for i, population in enumerate((skewed, bimodal, heavy)):
    for d in (1, 2, 3):
        for m, sizes in {50: (20, 50, 200), 1000: (30, 1000, 100)}.items():
            n = sizes[(i + d) % 3]
            name = f"cloud: {population.__name__}, {d}-D, {m} points, n = {n}"
            CASES[name] = partial(cloud, population, d, m, n)
CASES |= {
    "cloud: heavy, 2-D, 1000 points, n = 100": partial(cloud, heavy, 2, 1000, 100),
    "cloud: heavy, 2-D, 2000 points, n = 200": partial(cloud, heavy, 2, 2000, 200),
    "cloud: skewed, 5-D, 500 points, n = 50": partial(cloud, skewed, 5, 500, 50),
    "cloud: resampled, 2-D, n = 100": partial(resampled, 2, 400, 100),
    "cloud: rounded, 1-D, n = 100": partial(rounded, 1, 300, 100),
    "weights: importance, 1-D, size 200, n = 1000": partial(importance_weighted, 1, 290, 1000),
    "weights: importance, 2-D, size 200, n = 200": partial(importance_weighted, 2, 410, 200),
    "weights: importance, 3-D, size 200, n = 30": partial(importance_weighted, 3, 590, 30),
    "weights: random, skewed, 1-D, size 200, n = 50": partial(
        randomly_weighted, skewed, 1, 520, 50
    ),
    "weights: random, heavy, 2-D, size 200, n = 300": partial(
        randomly_weighted, heavy, 2, 520, 300
    ),
    "weights: random, bimodal, 3-D, size 200, n = 100": partial(
        randomly_weighted, bimodal, 3, 520, 100
    ),
    "errors: cloud, 2-D, 50 points, n = 100": partial(
        measured_with, 3, partial(cloud, skewed, 2, 50, 100)
    ),
    "errors: cloud, 2-D, 1000 points, n = 50": partial(
        measured_with, 3, partial(cloud, bimodal, 2, 1000, 50)
    ),
    "errors: weighted cloud, 2-D, n = 100": partial(
        measured_with, 2, partial(importance_weighted, 2, 410, 100)
    ),
    "errors: distribution, 1-D, n = 50": partial(
        measured_with, 2, partial(drawn, stats.expon(), 50)
    ),
    "errors: family, normal, n = 100": partial(
        measured_with, 1.5, partial(drawn, stats.norm(), 100, model=Family(stats.norm))
    ),
    "errors: asymmetric, cloud": lopsided_errors,
    "errors: Student, cloud": heavy_errors,
    "bounds: cloud, 2-D, 1000 points, n = 50": partial(cloud, bounded, 2, 1000, 50, **UNIT),
    "bounds: cloud with errors, 2-D, 100 points, n = 50": partial(
        measured_with, 0.2, partial(cloud, bounded, 2, 100, 50, **UNIT)
    ),
    "bounds: distribution, cut off, n = 50": partial(cut_off, 50, model=stats.norm()),
    "bounds: family, cut off, n = 100": partial(cut_off, 100, model=Family(stats.norm)),
    "distribution: lognormal, n = 10": partial(drawn, stats.lognorm(1), 10),
    "distribution: normal, 2-D, n = 100": partial(drawn, NORMAL_2D, 100),
    "distribution: Student, 3-D, n = 30": partial(drawn, stats.multivariate_t([0, 0, 0], df=2), 30),
    "family: normal, n = 20": partial(drawn, stats.norm(3, 2), 20, model=Family(stats.norm)),
    "family: normal, 2-D, n = 50": partial(
        drawn, NORMAL_2D, 50, model=Family(stats.multivariate_normal)
    ),
    "family: gamma from 0, n = 100": partial(
        drawn, stats.gamma(2), 100, model=Family(stats.gamma, fixed={"loc": 0})
    ),
    "family: power law, n = 100": partial(
        drawn, stats.pareto(1.35), 100, model=Family(stats.pareto, fixed={"loc": 0})
    ),
    "family: shifted power law, n = 100": partial(
        drawn, stats.pareto(2.5), 100, model=Family(stats.pareto)
    ),
    "family: shifted exponential, n = 100": partial(
        drawn, stats.expon(2, 3), 100, model=Family(stats.expon)
    ),
}
QUICK = [
    "cloud: skewed, 1-D, 50 points, n = 50",
    "cloud: heavy, 1-D, 1000 points, n = 30",
    "weights: random, skewed, 1-D, size 200, n = 50",
    "errors: asymmetric, cloud",
    "bounds: distribution, cut off, n = 50",
    "family: normal, n = 20",
]


def false_alarms(test, case, n_repetitions):
    def trial(rng):
        observed, model, options = CASES[case](rng)
        return test(observed, model, n_simulations=SIMULATIONS[test], rng=rng, **options)

    return rejection_rate(trial, n_repetitions=n_repetitions, rng=zlib.crc32(case.encode())).rate


@pytest.mark.calibration
@pytest.mark.parametrize("test", SIMULATIONS)
@pytest.mark.parametrize("case", CASES)
def test_false_alarm_rate(case, test, measured):
    measured(f"{test.__name__}, {case}", false_alarms(test, case, 2000), 0.03, 0.07)


@pytest.mark.parametrize("test", SIMULATIONS)
@pytest.mark.parametrize("case", QUICK)
def test_false_alarm_rate_roughly(case, test):
    n_repetitions, n_cases = 600, len(QUICK) * len(SIMULATIONS)
    low, high = stats.binom.interval(1 - 0.01 / n_cases, n_repetitions, 0.05)
    assert low <= round(false_alarms(test, case, n_repetitions) * n_repetitions) <= high
