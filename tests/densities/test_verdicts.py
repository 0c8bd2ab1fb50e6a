"""Wrong models are rejected, odd objects are found, and nothing hangs on what should not matter."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from contest import Cloud, Covariance, Family, InputError, density_test, outlier_test
from contest.footing import parallel

both_tests = pytest.mark.parametrize("test", [outlier_test, density_test])
FEW = {"n_simulations": 99, "rng": 1}
FORMS = {
    "distribution": lambda rng, d: stats.multivariate_normal(np.zeros(d)),
    "small cloud": lambda rng, d: rng.normal(size=(50, d)),
    "large cloud": lambda rng, d: rng.normal(size=(3000, d)),
    "weighted cloud": lambda rng, d: Cloud(rng.normal(size=(400, d)), rng.random(400)),
}


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@both_tests
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("d", [1, 2, 3, 5, 10])
@pytest.mark.parametrize("offset, errors", [(100, None), (1e6, None), (100, 0.3)])
def test_far_samples_are_rejected(test, form, d, offset, errors, rng):
    observed = rng.normal(offset, 1, (max(10, 2 * d), d))
    assert test(observed, FORMS[form](rng, d), errors=errors, **FEW).tail == "upper"


@both_tests
@pytest.mark.parametrize("d, m", [(1, 20_000), (2, 50), (2, 1000), (2, 20_000), (4, 3000)])
@pytest.mark.parametrize("factor", [1e-33, 1e5, 1e9, 1e33])
def test_a_sample_in_the_wrong_unit_is_rejected(test, d, m, factor, rng):
    assert test(factor * rng.normal(5, 1, (10, d)), rng.normal(5, 1, (m, d)), **FEW).rejected


def test_a_histogram_is_a_distribution(rng):
    model = stats.rv_histogram(([1, 3], [0, 1, 2]), density=False)
    np.testing.assert_allclose(outlier_test([0.5, 1.5], model, **FEW).scores, -np.log([0.25, 0.75]))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("d", [1, 2, 3, 5])
def test_a_shift_of_one_sigma_is_found(form, d, rng):
    assert density_test(rng.normal(1, 1, (100, d)), FORMS[form](rng, d), **FEW).rejected


@both_tests
@pytest.mark.parametrize("form", FORMS)
def test_errors_excuse_a_wider_sample(test, form, rng):
    sigma = rng.uniform(1, 3, (150, 2))
    observed, model = rng.normal(0, np.hypot(1, sigma)), FORMS[form](rng, 2)
    assert test(observed, model, **FEW).rejected
    assert not test(observed, model, errors=sigma, alpha=0.02, **FEW).rejected


def test_a_covariance_correlates_the_errors(rng):
    noise = np.array([[4, 3.8], [3.8, 4]])
    observed, cloud = (
        rng.multivariate_normal([0, 0], np.eye(2) + noise, 200),
        rng.normal(size=(2000, 2)),
    )
    assert density_test(observed, cloud, errors=2, **FEW).rejected
    assert not density_test(observed, cloud, errors=Covariance(noise), **FEW).rejected


def test_a_family_rejects_the_wrong_shape_and_outliers(rng):
    assert density_test(rng.exponential(size=100), Family(stats.norm), **FEW).rejected
    assert density_test(
        rng.normal(size=200) + np.tile([0, 4], 100), Family(stats.gamma), **FEW
    ).rejected
    result = outlier_test(np.r_[rng.normal(size=99), 7], Family(stats.norm), **FEW)
    assert (result.tail, result.ranking[0]) == ("upper", 99)


def test_an_impossible_object_rejects():
    result = outlier_test([0.5, 2, -0.1, 1], stats.expon(), **FEW)
    assert (result.statistic, result.rejected, result.ranking[0]) == (np.inf, True, 2)
    assert 0 < result.object_pvalues[2] < 1e-4


@pytest.mark.parametrize("form", FORMS)
def test_ranking_allows_for_each_objects_errors(form, rng):
    observed, sigma = np.ma.array(rng.normal(size=(40, 2))), np.full(40, 0.1)
    observed[[7, 20]], sigma[20], observed[3, 0] = [[6, 0], [0, 8]], 8, np.ma.masked
    result = outlier_test(observed, FORMS[form](rng, 2), errors=sigma, **FEW)
    assert result.ranking[0] == 7
    assert sorted(result.ranking) == [row for row in range(40) if row != 3]
    assert result.object_pvalues[20] > 0.1 and np.isnan(result.object_pvalues[3])


@pytest.mark.parametrize("model", [stats.norm(), np.random.default_rng(2).normal(size=20_000)])
@pytest.mark.parametrize("errors", [None, np.linspace(0.1, 2, 1000)])
def test_pvalues_of_ordinary_objects_are_uniform(model, errors, rng):
    observed = rng.normal(0, 1 if errors is None else np.hypot(1, errors), 1000)
    pvalues = outlier_test(observed, model, errors=errors, **FEW).object_pvalues
    assert stats.kstest(pvalues, "uniform").pvalue > 0.001


@both_tests
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 1000),
    d=st.integers(1, 4),
    m=st.sampled_from([400, 2500]),
    origin=st.floats(-1e6, 1e6),
    exponent=st.integers(-40, 40),
    extras=st.sets(st.sampled_from(["weights", "errors", "bounds"])),
)
def test_order_origin_and_scale_do_not_matter(test, seed, d, m, origin, exponent, extras):
    rng = np.random.default_rng(seed)
    observed, points = rng.gamma(2, size=(30, d)), rng.gamma(2, size=(m, d))
    weights = rng.uniform(0.3, 1, m) if "weights" in extras else np.ones(m)
    sigma = rng.uniform(0.1, 0.5, (30, d))

    def run(rows, cloud_rows, origin, scale):
        return test(
            (observed[rows] + origin) * scale,
            Cloud((points[cloud_rows] + origin) * scale, weights[cloud_rows]),
            errors=sigma[rows] * scale if "errors" in extras else None,
            bounds=[(origin * s, None) for s in scale] if "bounds" in extras else None,
            n_simulations=39,
            rng=seed,
        )

    scale = 10.0 ** (exponent * (-0.9) ** np.arange(d))
    first = run(np.arange(30), np.arange(m), 0, np.ones(d))
    moved = run(rng.permutation(30), rng.permutation(m), origin, scale)
    # A density carries the inverse of the units, which adds a constant to every score.
    shift = np.log(scale).sum() if test is outlier_test else 0
    assert moved.statistic - shift == pytest.approx(first.statistic, abs=1e-4)
    assert moved.pvalue == first.pvalue


@both_tests
@pytest.mark.parametrize("family", [stats.norm, stats.gamma])
def test_a_family_does_not_mind_origin_and_scale(test, family, rng):
    observed = rng.gamma(4, size=100)
    first, moved = (
        test(x, Family(family), **FEW) for x in (observed, 1e30 * (observed[::-1] + 1e4))
    )
    assert moved.statistic == pytest.approx(first.statistic, abs=2e-3)


@both_tests
@pytest.mark.parametrize("form", FORMS)
def test_threads_do_not_change_a_seeded_result(test, form, rng, monkeypatch):
    observed, model, nulls = rng.normal(size=(20, 2)), FORMS[form](rng, 2), []
    for threshold in (np.inf, 0):
        monkeypatch.setitem(parallel.WORTH_SPREADING, "threads", threshold)
        nulls.append(test(observed, model, rng=1).null_distribution)
    np.testing.assert_array_equal(*nulls)


@both_tests
def test_only_a_distributions_null_can_be_shared(test, rng):
    samples = rng.normal(size=(2, 50)) + np.array([[0], [3]])
    assert test(samples[0], stats.norm(), **FEW).rejects(samples).tolist() == [False, True]
    with pytest.raises(InputError, match="depends on the observations"):
        test(samples[0], rng.normal(size=100), **FEW).rejects(samples)


@pytest.mark.parametrize(
    "test, d, form",
    [
        (outlier_test, 1, "distribution"),
        (density_test, 1, "weighted cloud"),
        (density_test, 2, "large cloud"),
        (outlier_test, 3, "distribution"),
    ],
)
def test_plot_labels_the_axes_with_the_users_text(test, d, form, rng):
    observed = pd.DataFrame(rng.normal(size=(40, d)), columns=["$a_{$", "b", "c"][:d])
    figure = test(observed, FORMS[form](rng, d), **FEW).plot()
    figure.canvas.draw()
    left = figure.axes[0]
    assert left.get_xlabel() == r"\$a_{\$"
    assert any("model density" in text.get_text() for text in left.get_legend().get_texts())
    plt.close(figure)


def test_a_flat_power_law_fits_though_scipys_fit_runs_away(rng):
    family = Family(stats.truncpareto, fixed={"loc": 0})
    for periods in 10 ** rng.random((6, 50)):
        fit = density_test(periods, family, n_simulations=19, rng=rng).parameters
        assert abs(fit["b"]) < 1 and fit["c"] * fit["scale"] == pytest.approx(periods.max(), 0.02)


def test_a_power_law_starts_at_its_least_value(rng):
    for masses in stats.pareto(1.35, scale=0.5).rvs((40, 60), random_state=rng):
        family = Family(stats.pareto, fixed={"loc": 0})
        result = outlier_test(masses, family, n_simulations=39, rng=rng)
        assert result.parameters["scale"] == pytest.approx(masses.min())


def test_a_family_without_tails_gets_no_outlier_verdict(rng):
    with pytest.raises(InputError, match="no tails"):
        outlier_test(rng.normal(size=50), Family(stats.uniform), rng=rng)
    with pytest.raises(InputError, match="no tails"):
        outlier_test(10 ** rng.random(50), Family(stats.truncpareto, fixed={"loc": 0}), rng=rng)
