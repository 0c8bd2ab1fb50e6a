"""The smoother against R's np, statsmodels, and the formulas written out plainly."""

import json
from pathlib import Path

import numpy as np
import pytest

import contest
from contest.curves.smoother.pyramid import Pyramid
from contest.curves.smoother.smoother import Smoother

ORACLES = {
    path.stem: json.loads(path.read_text())
    for path in sorted(Path(__file__).with_name("oracles").glob("llr_*.json"))
}
FIXED = [name for name, case in ORACLES.items() if case["bwtype"] == "fixed"]
ADAPTIVE = [name for name in ORACLES if name not in FIXED]


def plain_fit(x, y, h):
    """The mean, np's squared standard error, each point's own share of its weight, and AICc."""
    x = x.reshape(len(y), -1)
    n, d = x.shape
    h = np.broadcast_to(h, x.shape)
    hat, variance, share = np.empty((n, n)), np.empty(n), np.empty(n)
    for i in range(n):
        w = np.prod(np.exp(-0.5 * ((x - x[i]) / h) ** 2) / h, axis=1) / (2 * np.pi) ** (d / 2)
        design = np.column_stack([np.ones(n), (x - x[i]) / np.minimum(h[i], x.std(axis=0))])
        hat[i] = np.linalg.pinv(design * np.sqrt(w)[:, None], rcond=1e-8)[0] * np.sqrt(w)
        scatter = np.average((y - np.average(y, weights=w)) ** 2, weights=w)
        variance[i] = scatter / (2 * np.sqrt(np.pi)) ** d / (w.sum() * h[i].prod())
        share[i] = w[i] / w.sum()
    mean, t = hat @ y, np.trace(hat)
    aicc = np.log(np.mean((y - mean) ** 2)) + (n + t) / (n - t - 2) if t < n - 2 else np.inf
    return mean, variance, share, aicc


def plain_statistic(x, y, sigma, model, h):
    mean, variance, share, _ = plain_fit(x, y, h)
    floor = np.maximum(1.5 * share - 0.5, 1e-8) * sigma**2 * share / 2 ** (x.size / len(y) / 2)
    return np.sqrt(np.mean((mean - model) ** 2 / np.maximum(variance, floor)))


def kth_neighbour(x, k):
    distinct = [np.unique(np.abs(x - at)) for at in x]
    return np.array([each[min(k, len(each) - 1)] for each in distinct])[:, None]


def run(*args, **options):
    return contest.smoothed_test(*args, n_simulations=39, rng=1, **options)


def arguments(case):
    return [np.array(case[key]) for key in ("x", "y", "y_err", "y_model")]


@pytest.mark.parametrize("name", FIXED)
def test_matches_np_at_its_bandwidth(name):
    theirs = ORACLES[name]["np"]
    ours = run(*arguments(ORACLES[name]), bandwidth=theirs["bandwidth"])
    np.testing.assert_allclose(ours.smoothed, theirs["mean"], rtol=1e-8)
    np.testing.assert_allclose(ours.smoothed_error, theirs["merr"], rtol=1e-8)
    assert ours.statistic == pytest.approx(theirs["D"], rel=1e-8)


@pytest.mark.parametrize("name", FIXED)
def test_matches_np_after_our_own_search(name):
    case = ORACLES[name]
    assert run(*arguments(case)).statistic == pytest.approx(case["np"]["D"], rel=0.02)


@pytest.mark.parametrize("name", ADAPTIVE)
def test_adaptive_neighbours_mean_and_aicc_match_np(name):
    x, y, errors, model = arguments(ORACLES[name])
    theirs, ours = ORACLES[name]["np"], run(x, y, errors, model, bandwidth="adaptive")
    assert [ours.bandwidth] == theirs["bandwidth"]
    np.testing.assert_allclose(ours.smoothed, theirs["mean"], rtol=1e-8)
    smoother = Smoother(np.sort(x)[:, None], "adaptive")
    rung = list(smoother.ladder.counts).index(ours.bandwidth)
    pyramid = Pyramid(smoother.levels, y[np.argsort(x), None])
    assert smoother.aicc(pyramid, (rung,), None)[0] == pytest.approx(theirs["objective"], abs=1e-3)


def test_mean_matches_statsmodels():
    from statsmodels.nonparametric.kernel_regression import KernelReg

    x, y, errors, model = arguments(ORACLES["llr_13_twocov_n100_fixed"])
    theirs = KernelReg(y, x, "cc", bw=[0.1, 2.0], rng=1).fit()[0]
    np.testing.assert_allclose(run(x, y, errors, model, bandwidth=[0.1, 2.0]).smoothed, theirs)


def awkward(kind, n=700, seed=3):
    rng = np.random.default_rng(seed)
    x = {
        "even": np.linspace(0, 1, n),
        "gaps": rng.choice([0, 0.45, 0.9], n) + rng.uniform(0, 0.1, n),
        "heavy tails": 0.1 * rng.standard_cauchy(n),
        "far x": np.append(rng.uniform(size=n - 1), 1e4),
        "clump": np.where(rng.random(n) < 0.8, rng.normal(0.5, 1e-3, n), rng.uniform(size=n)),
        "ties": rng.integers(0, 12, n) / 11,
    }.get(kind, rng.uniform(size=n))
    model = 10 ** (-6 * x) if kind == "six decades" else np.sin(8 * x) + 2
    y = model * (1 + 0.1 * rng.normal(size=n))
    if kind == "far y":
        y[5] += 500
    return x, y, 0.1 * model, model


AWKWARD = ["even", "gaps", "heavy tails", "far x", "clump", "ties", "far y", "six decades"]


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("h", [0.004, 0.03, 0.06, 0.12, 2.0])
def test_coarse_levels_match_the_plain_statistic(kind, h):
    data = awkward(kind)
    assert run(*data, bandwidth=h).statistic == pytest.approx(plain_statistic(*data, h), rel=1e-4)


@pytest.mark.parametrize("kind", AWKWARD)
def test_search_finds_the_least_aicc(kind):
    x, y, errors, model = awkward(kind, n=160)
    chosen = min(run(x, y, errors, model).bandwidth, 1e9)
    candidates = [*np.geomspace(0.003, 3, 25), chosen * 0.95, chosen * 1.05]
    assert plain_fit(x, y, chosen)[3] < min(plain_fit(x, y, h)[3] for h in candidates) + 1e-3


@pytest.mark.parametrize("kind", ["gaps", "heavy tails", "far x", "clump", "far y"])
def test_adaptive_matches_the_plain_version(kind):
    x, y, errors, model = awkward(kind)
    ours = run(x, y, errors, model, bandwidth="adaptive")
    h = kth_neighbour(x, ours.bandwidth)
    assert ours.statistic == pytest.approx(plain_statistic(x, y, errors, model, h), rel=1e-4)
    others = [plain_fit(x, y, kth_neighbour(x, k))[3] for k in (8, 30, 120)]
    assert plain_fit(x, y, h)[3] < min(others) + 1e-3


def test_three_covariates_match_the_plain_version():
    rng = np.random.default_rng(4)
    x = rng.uniform(size=(150, 3)) * [1, 10, 100]
    model = np.sin(5 * x[:, 0]) + np.cos(0.3 * x[:, 1])
    y = model + rng.normal(0, 0.2, 150)
    ours = run(x, y, 0.2, model)
    h = np.minimum(ours.bandwidth, 1e9)
    assert ours.statistic == pytest.approx(plain_statistic(x, y, 0.2, model, h), rel=1e-8)
    nearby = [h * factor**step for step in np.eye(3) for factor in (0.9, 1.1)]
    assert plain_fit(x, y, h)[3] < min(plain_fit(x, y, other)[3] for other in nearby) + 1e-4


@pytest.mark.parametrize("bandwidth", ["fixed", "adaptive"])
def test_each_data_set_of_a_batch_gets_what_it_would_alone(bandwidth):
    x, y, errors, model = awkward("gaps", n=200)
    test = run(x, y, errors, model, bandwidth=bandwidth).hypothesis
    batch = test.simulate(70, np.random.default_rng(2))
    alone = [run(x, row, errors, model, bandwidth=bandwidth) for row in batch[:6]]
    np.testing.assert_allclose(test.statistic(batch)[:6], [result.statistic for result in alone])
    assert len({result.bandwidth for result in alone}) > 1


@pytest.mark.parametrize("bandwidth", ["fixed", "adaptive"])
@pytest.mark.parametrize("n_isolated", [1, 2])
def test_isolated_points_do_not_take_over(bandwidth, n_isolated):
    rng = np.random.default_rng(5)
    x, noise = rng.uniform(size=100), rng.normal(0, 0.1, 100)
    for place in (1.1, 1.2, 1.5, 3, 100, 1e6):
        x[:n_isolated] = place + 1e-3 * np.arange(n_isolated)
        moved = run(x, np.sin(8 * x) + noise, 0.1, np.sin(8 * x), bandwidth=bandwidth)
        terms = ((moved.smoothed - moved.predictions) / moved.smoothed_error) ** 2
        assert terms.mean() == pytest.approx(moved.statistic**2)
        assert terms[:n_isolated].sum() < terms.sum() / 3


@pytest.mark.parametrize("n", [5, 6, 7, 8])
@pytest.mark.parametrize("bandwidth", ["fixed", "adaptive"])
def test_few_points_never_fail(n, bandwidth):
    for seed in range(10):
        assert 0 < run(*awkward("random", n, seed), bandwidth=bandwidth).pvalue <= 1
