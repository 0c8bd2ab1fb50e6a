import json
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

import contest

ORACLES = sorted(Path(__file__).with_name("oracles").glob("reg_*.json"))
X = np.linspace(0, 1, 40)
NOISE = np.random.default_rng(1).normal(size=40)


@pytest.mark.parametrize("path", ORACLES, ids=lambda path: path.stem)
def test_matches_the_authors_statistic_and_the_exact_pvalue(path):
    case = json.loads(path.read_text())
    errors = contest.Covariance(case["y_cov"]) if "y_cov" in case else case["y_err"]
    result = contest.regression_test(case["x"], case["y"], errors, case["y_model"])
    assert result.statistic == pytest.approx(case["peer"]["D"], rel=1e-8)
    assert result.pvalue == pytest.approx(case["exact_two_sided_chi2_p"], rel=1e-8)


def test_equivalent_noise_models_give_one_statistic():
    sigma = 0.5 + X
    forms = [
        contest.Covariance(np.diag(sigma**2)),
        contest.Asymmetric(sigma, sigma),
        stats.norm(0, sigma),
    ]
    y = np.where(X == 0, 9, sigma * NOISE)
    for errors in forms:
        found = contest.regression_test(X, y, errors, 0).statistic
        assert found == pytest.approx(np.sqrt(np.mean((y / sigma) ** 2)))


def test_asymmetric_errors_apply_on_the_side_of_the_residual():
    assert contest.regression_test([0, 1], [-1, 3], contest.Asymmetric(1, 3), 0).statistic == 1
    published = contest.Asymmetric.published(minus=1, plus=3)
    assert contest.regression_test([0, 1], [-3, 1], published, 0).statistic == 1


def test_residuals_impossible_under_bounded_noise_reject():
    assert (
        contest.regression_test(X, np.where(X == 0, 2, NOISE / 9), stats.uniform(-1, 2), 0).tail
        == "upper"
    )


def test_linear_family_loses_one_degree_of_freedom_a_parameter():
    parabola = contest.Family(lambda x, *c: np.polyval(c, x), [0, 0, 0])
    result = contest.regression_test(X, NOISE, 1, parabola, n_simulations=4000, rng=1)
    np.testing.assert_allclose(result.parameters, np.polyfit(X, NOISE, 2), rtol=1e-6)
    assert stats.kstest(40 * result.null_distribution**2, stats.chi2(37).cdf).pvalue > 0.001


def wave(x, decay, frequency, level):
    return np.exp(decay * x) * np.sin(frequency * x) + level


def branching_wave(x, decay, frequency, level):
    return wave(x, decay, frequency, level) if frequency > 0 else x


def normalised_line(x, height, centre, width):
    profile = np.exp(-0.5 * ((x - centre) / width) ** 2)
    return height * profile / profile.max()


def orbit(t, amplitude, period, epoch):
    return amplitude * np.sin(2 * np.pi * (t - epoch) / period)


@pytest.mark.parametrize(
    ("f", "x", "truth"),
    [
        (wave, X, [-0.3, 8, 2]),
        (branching_wave, X, [-0.3, 8, 2]),
        (normalised_line, X, [2, 0.5, 0.1]),
        (orbit, 2_450_000 + 20 * X, [1, 4.2, 2_450_001.0]),
        (lambda x, a, b: 1e17 * a * np.exp(-b * x), X, [1e-17, 2]),
    ],
)
def test_batched_refits_are_as_good_as_scipy(f, x, truth):
    y = f(x, *truth) + 0.1 * NOISE
    test = contest.regression_test(
        x, y, 0.1, contest.Family(f, truth), n_simulations=39, rng=1
    ).hypothesis
    batch = test.simulate(12, np.random.default_rng(2))
    unit = np.minimum(np.abs(truth), 1) * 1e-3
    for row, ours in zip(batch, test.statistic(batch)):
        found = optimize.minimize(
            lambda p, row=row: np.mean((row - f(x, *(truth + p * unit))) ** 2) / 0.01,
            np.zeros(len(truth)),
            method="Powell",
            tol=1e-10,
        )
        assert ours == pytest.approx(np.sqrt(found.fun), rel=1e-5)


def test_family_with_redundant_parameters_or_a_flat_start_still_fits():
    y = 3 * np.sin(6 * X + 0.4) + 0.1 * NOISE
    flat = contest.Family(lambda x, a, phase: a * np.sin(6 * x + phase), [0, 0])
    redundant = contest.Family(lambda x, a, b, phase: a * b * np.sin(6 * x + phase), [1, 1, 0])
    one, other = (contest.regression_test(X, y, 0.1, f, rng=1) for f in (flat, redundant))
    assert one.statistic == pytest.approx(other.statistic)
    np.testing.assert_allclose(one.null_distribution, other.null_distribution, rtol=1e-5)


@pytest.mark.parametrize(
    ("x", "degree", "scale", "start"),
    [
        (X + 2_450_000, 1, 1, 1),
        (5000 + 100 * X, 3, 1, 0),
        (X, 1, 1e-17, 1),
        (X, 1, 1e40, 1),
        (X, 1, 1e40, 0),
    ],
)
def test_a_polynomial_fits_alike_in_any_units(x, degree, scale, start):
    def fit(x, scale, start):
        family = contest.Family(lambda x, *c: np.polyval(c, x), [start] * (degree + 1))
        return contest.regression_test(x, scale * (20 + 9 * X + NOISE), scale, family, rng=1)

    ours, plain = fit(x, scale, start), fit(X, 1, 0)
    np.testing.assert_allclose(ours.predictions / scale, plain.predictions, atol=1e-3)
    np.testing.assert_allclose(ours.null_distribution, plain.null_distribution, rtol=1e-5)


@pytest.mark.parametrize(
    "noise", [stats.norm(), stats.laplace(), stats.cauchy(), stats.uniform(-1, 2)]
)
def test_a_family_finds_distant_data_under_any_noise(noise):
    y = 2000 + X + noise.ppf(stats.norm.cdf(NOISE))
    found = contest.regression_test(
        X, y, noise, contest.Family(lambda x, a, b: a + b * x, [0, 0]), n_simulations=39
    )
    assert found.statistic <= np.sqrt(np.mean(NOISE**2))


def test_a_parameter_that_least_squares_cannot_find_is_refused():
    step = contest.Family(lambda x, height, edge: height * (x > edge), [1, 0.4])
    with pytest.raises(ValueError, match=r"smoothly with p0\[1\]"):
        contest.regression_test(X, (X > 0.5) + 0.1 * NOISE, 0.1, step)
