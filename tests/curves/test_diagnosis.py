import numpy as np
import pytest

import contest
from contest.footing.paths import data_path

# Each true curve, and a wrong model of it.
CURVES = {
    "paper": (lambda x: np.exp(-0.3 * x) * np.sin(8 * x) + 2, lambda x: np.sin(8 * x) + 2),
    "parabola": (lambda x: 2 + x + 2 * (x - 0.5) ** 2, lambda x: 2.17 + x),
    "absorption line": (
        lambda x: 2 - 0.5 * np.exp(-(((x - 0.4) / 0.08) ** 2)),
        lambda x: 2 + 0 * x,
    ),
}
CAUSES = ["none", "model", "errors", "outliers"]


def diagnose_case(cause, rng, curve="paper", n=100):
    truth, wrong = CURVES[curve]
    x = rng.uniform(size=n)
    sigma, z = 0.05 * truth(x), rng.normal(size=n)
    if cause == "outliers":
        z[:3] = rng.choice([-6, 6], 3)
    errors, model = sigma / 2 if cause == "errors" else sigma, wrong if cause == "model" else truth
    return contest.diagnose(x, truth(x) + sigma * z, errors, model, rng=rng)


def share_right(cause, n_repetitions, **case):
    def trial(rng):
        return diagnose_case(cause, rng, **case).cause == cause

    return contest.rejection_rate(trial, n_repetitions=n_repetitions, rng=1).rate


@pytest.mark.parametrize("cause", CAUSES)
def test_names_the_cause(cause):
    assert share_right(cause, 100) >= 0.88


@pytest.mark.calibration
@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.parametrize(
    ("curve", "n", "n_repetitions"),
    [
        ("paper", 100, 1000),
        ("paper", 50, 400),
        ("paper", 400, 200),
        ("parabola", 100, 400),
        ("absorption line", 100, 400),
    ],
)
def test_names_the_cause_on_other_curves_and_sizes(cause, curve, n, n_repetitions, measured):
    right = share_right(cause, n_repetitions, curve=curve, n=n)
    measured(f"diagnose is right: {curve}, n = {n}, {cause}", right, 0.9, 1)


def test_error_scale_interval_covers_the_true_scale():
    def misses(rng):
        low, high = diagnose_case("errors", rng, n=40).error_scale_interval
        return not low <= 2 <= high

    assert 0.015 <= contest.rejection_rate(misses, n_repetitions=400, rng=1).rate <= 0.1


def test_says_where_the_model_fails():
    found = diagnose_case("model", np.random.default_rng(1), "absorption line", 400).ranges[0]
    assert 0.2 < found.low < 0.4 < found.high < 0.6
    assert found.side == "below"


def test_a_wild_outlier_does_not_drag_a_family_into_blame_and_keeps_its_row_number():
    x = np.linspace(0, 1, 60)
    y = np.ma.array(1 + x + np.random.default_rng(1).normal(0, 0.1, 60), mask=x < 0.05)
    y[[20, 58]] += [0.8, 50]
    found = contest.diagnose(x, y, 0.1, contest.Family(lambda x, a, b: a + b * x, [0, 0]), rng=1)
    assert (found.cause, list(found.outliers), found.n_dropped) == ("outliers", [20, 58], 3)
    assert found.error_scale_interval[0] < 1 < found.error_scale_interval[1]


def test_errors_that_are_too_large_are_blamed():
    found = contest.diagnose(range(100), np.random.default_rng(1).normal(size=100), 2, 0, rng=1)
    assert found.cause == "errors"
    assert "too large" in repr(found)


def test_rows_sorted_by_y_within_tied_x_are_no_pattern():
    x, y = np.repeat(np.arange(5), 30), np.random.default_rng(1).normal(size=(5, 30))
    shuffled, ordered = (contest.diagnose(x, v.ravel(), 1, 0, rng=1) for v in (y, np.sort(y)))
    assert ordered.checks == shuffled.checks


def test_an_interaction_of_two_covariates_blames_the_model():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, (300, 2))
    assert (
        contest.diagnose(x, 3 * x.prod(axis=1) + rng.normal(size=300), 1, 0, rng=1).cause == "model"
    )


def test_51_peg_has_errors_that_are_too_small():
    star = contest.read_table(data_path("51peg_elodie.csv"))
    orbit = contest.Family(
        lambda p, v, k, p0: v + k * np.sin(2 * np.pi * (p - p0)), [-33250, 50, 0]
    )
    found = contest.diagnose(star["jd"] / 4.230785 % 1, star["rv"], star["rv_error"], orbit, rng=1)
    assert found.cause == "errors"
    assert found.error_scale == pytest.approx(1.6, abs=0.1)
