"""Every fast path against scipy's plain kernel sums, and the statistics against known values."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from contest import Cloud, Family, density_test, outlier_test
from contest.densities.bounds import Bounds
from contest.densities.kde import KDE

POPULATIONS = {
    "normal": lambda rng, n, d: np.cumsum(rng.normal(size=(n, d)), axis=1),
    "gap": lambda rng, n, d: rng.normal(size=(n, d)) + 12 * (rng.random((n, 1)) < 0.3),
    "heavy": lambda rng, n, d: rng.standard_t(3, (n, d)),
    "far point": lambda rng, n, d: np.r_[rng.normal(size=(n - 1, d)), np.full((1, d), 40.0)],
}


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def plain_distance(f, g, rng, n_draws=8000):
    """2 E_f[max(0, 1 - g / f)] and its error: on a fine grid in one dimension, else from draws."""
    if f.d == 1:
        x = np.linspace(f.dataset.min() - 30, f.dataset.max() + 30, 4000)
        return 2 * np.trapezoid(np.maximum(f(x) - g(x[None]), 0), x), 0
    x = f.resample(n_draws, rng)
    terms = 2 * np.maximum(0, 1 - g(x) / f(x))
    return terms.mean(), stats.sem(terms)


@pytest.mark.parametrize("name", ["outliers_01_1d", "outliers_02_2d"])
def test_outlier_statistic_is_that_of_the_authors_package(name):
    case = json.loads((Path(__file__).parent / "oracles" / f"{name}.json").read_text())
    result = outlier_test(case["obs"], case["model"], rng=1)
    assert result.statistic == pytest.approx(case["peer"]["D"], rel=1e-8)
    np.testing.assert_allclose(-result.scores, case["scipy_logpdf"], rtol=1e-8)


@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.parametrize("d, m", [(1, 3000), (2, 3000), (3, 30_000), (5, 1000)])
@pytest.mark.parametrize("weighted", [False, True])
def test_kernel_sums_match_scipy(population, d, m, weighted, rng):
    points, targets = (POPULATIONS[population](rng, size, d) for size in (m, m))
    targets[:3] *= [[5], [30], [1000]]
    weights = rng.lognormal(size=m) if weighted else np.ones(m)
    kde = KDE.scott(points[None], Bounds.open(d), weights[None])
    expected = stats.gaussian_kde(points.T, weights=weights).logpdf(targets[:100].T)
    found = kde.log_density(targets[None])[0, :100]
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)
    density = kde.density(targets[None])[0, :100]
    np.testing.assert_allclose(density, np.exp(expected), atol=1e-3 * density.max())


@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.parametrize("d", [1, 2, 4])
def test_a_point_can_be_left_out(population, d, rng):
    points = POPULATIONS[population](rng, 2000, d)
    found = KDE.scott(points[None], Bounds.open(d)).log_density(points[None], np.arange(2000))[0]
    kernel = stats.multivariate_normal(cov=stats.gaussian_kde(points.T).covariance)
    for j in [*np.argsort(found)[:5], *range(5)]:
        logs = kernel.logpdf(np.delete(points, j, axis=0) - points[j])
        assert found[j] == pytest.approx(np.logaddexp.reduce(logs) - np.log(1999), abs=5e-3)


@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.parametrize("d, tolerance", [(1, 0.003), (2, 0.01), (3, 0.04), (5, 0.04)])
@pytest.mark.parametrize("n, m", [(300, 100), (100, 2000)])
def test_distance_to_a_cloud_matches_plain_integration(population, d, tolerance, n, m, rng):
    observed, cloud = (POPULATIONS[population](rng, size, d) for size in (n, m))
    f, g = stats.gaussian_kde(observed.T), stats.gaussian_kde(cloud.T)
    expected, error = plain_distance(f, g, rng)
    found = density_test(observed, cloud, n_simulations=19, rng=1).statistic
    assert found == pytest.approx(expected, abs=tolerance + 3 * error)


def test_distance_in_two_dimensions_matches_a_fine_grid(rng):
    model, observed = (
        stats.multivariate_normal([0.3, 0], [[1, 0.5], [0.5, 2]]),
        rng.normal(size=(80, 2)),
    )
    grid = np.mgrid[-8:8:0.05, -8:8:0.05].reshape(2, -1)
    expected = np.abs(stats.gaussian_kde(observed.T)(grid) - model.pdf(grid.T)).sum() * 0.05**2
    found = density_test(observed, model, n_simulations=19, rng=1).statistic
    assert found == pytest.approx(expected, abs=1e-3)


def test_outlier_null_of_a_normal_is_chi_square(rng):
    result = outlier_test(rng.normal(size=30), stats.norm(), n_simulations=5000, rng=1)
    chi2 = 60 * (result.null_distribution - np.log(2 * np.pi) / 2)
    assert stats.kstest(chi2, stats.chi2(30).cdf).pvalue > 0.001


def test_a_normal_family_gives_grubbs_test(rng):
    result = outlier_test(rng.normal(size=30), Family(stats.norm), n_simulations=20_000, rng=1)
    t = stats.t.isf(0.025 / 60, 28)
    critical = np.sqrt(29 * t**2 / (28 + t**2))
    assert result.critical_values[1] == pytest.approx(-stats.chi2.logsf(critical**2, 1), abs=0.1)


def test_a_gaussian_kde_is_the_cloud_it_was_built_from(rng):
    observed, points, weights = rng.normal(size=(50, 2)), rng.normal(size=(600, 2)), rng.random(600)
    for test in (outlier_test, density_test):
        kde = test(observed, stats.gaussian_kde(points.T, weights=weights), n_simulations=99, rng=1)
        cloud = test(observed, Cloud(points, weights), n_simulations=99, rng=1)
        np.testing.assert_allclose(kde.null_distribution, cloud.null_distribution, rtol=1e-5)
        assert kde.effective_size == pytest.approx(
            stats.gaussian_kde(points.T, weights=weights).neff
        )


def test_reflected_kernels_keep_their_mass_and_do_not_sag(rng):
    bounds = Bounds(np.zeros(2), np.ones(2))
    kde = KDE.scott(rng.random((1, 20_000, 2)), bounds)
    middles = np.mgrid[0.005:1:0.01, 0.005:1:0.01].reshape(2, -1).T
    assert kde.density(middles[None]).mean() == pytest.approx(1, abs=1e-3)
    np.testing.assert_allclose(kde.density(np.array([[[0.0, 0], [1, 0.5]]])), 1, atol=0.25)


def test_distance_with_a_bound_matches_plain_reflection(rng):
    observed, x = rng.exponential(size=200), np.linspace(0, 30, 6000)
    f = stats.gaussian_kde(observed)
    expected = np.trapezoid(np.abs(f(x) + f(-x) - np.exp(-x)), x)
    found = density_test(observed, stats.expon(), bounds=(0, None), n_simulations=19, rng=1)
    assert found.statistic == pytest.approx(expected, abs=1e-3)


def test_bounds_cut_off_a_distribution():
    observed = [0.0, 0.4, 1.3]
    result = outlier_test(observed, stats.norm(), bounds=(0, np.inf), rng=1)
    np.testing.assert_allclose(result.scores, -stats.halfnorm.logpdf(observed))


def test_errors_convolve_the_model(rng):
    observed = rng.normal(0, 5, 200)
    result = outlier_test(observed, stats.norm(0, 3), errors=4, n_simulations=39, rng=1)
    assert result.statistic == pytest.approx(-stats.norm(0, 5).logpdf(observed).mean(), abs=0.02)


@pytest.mark.parametrize(
    "truth, fixed",
    [
        (stats.gamma(3, 5, 2), {}),
        (stats.t(4), {}),
        (stats.lognorm(0.7), {"loc": 0}),
        (stats.expon(3), {}),
        (stats.pareto(2.5), {}),
        (stats.uniform(2, 5), {}),
        (stats.truncpareto(1.35, 50), {"loc": 0}),
        (stats.loguniform(1, 100), {"loc": 0, "scale": 1}),
    ],
)
def test_batched_fits_are_as_good_as_scipys(truth, fixed, rng):
    family, data_sets = truth.dist, truth.rvs((6, 200), random_state=rng)
    result = density_test(data_sets[0], Family(family, fixed=fixed), n_simulations=19, rng=1)
    assert fixed.items() <= result.parameters.items()
    fits = result.hypothesis.model.fitter.fit(data_sets[..., None])
    for values, ours in zip(data_sets, fits):
        theirs = family.fit(values, **{f"f{name}": value for name, value in fixed.items()})
        assert family.nnlf(ours, values) < family.nnlf(theirs, values) + 0.02


def test_a_family_is_fitted_net_of_the_errors(rng):
    result = density_test(
        rng.normal(0, 5, 3000), Family(stats.norm), errors=4, n_simulations=19, rng=1
    )
    assert result.parameters["scale"] == pytest.approx(3, abs=0.35)
