import os
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import contest
from contest import engine
from contest.hypothesis import Hypothesis

X = np.linspace(0, 1, 30)
NOISE = np.random.default_rng(1).normal(size=30)


class Mean(Hypothesis):
    """A fifth test needs no more than this."""

    name = "Mean test"

    def __init__(self, observed):
        self.observed, self.n_points = observed, len(observed)
        self.tails = {"lower": "the mean is low.", "upper": "the mean is high."}

    def simulate(self, size, rng):
        return rng.normal(size=(size, self.n_points))

    def statistic(self, data_sets):
        return data_sets.mean(axis=1)

    def draw(self, ax):
        ax.hist(self.observed, label="observations")


def run_mean(value, n_simulations=1000, rng=1):
    return engine.run(Mean(np.full(4, value)), alpha=0.05, n_simulations=n_simulations, rng=rng)


def test_pvalue_interval_covers_the_analytic_pvalue():
    exact = 2 * stats.norm.sf(1.5)
    intervals = np.array([run_mean(0.75, 200, seed).pvalue_interval for seed in range(300)])
    assert np.mean((intervals[:, 0] <= exact) & (exact <= intervals[:, 1])) > 0.93


def test_pvalue_is_never_zero_nor_above_one():
    assert run_mean(50.0).pvalue == 2 / 1001
    assert run_mean(np.median(run_mean(0.0).null_distribution)).pvalue == 1
    assert contest.regression_test(X, 1e9 * NOISE, 1, 0).pvalue > 0
    assert contest.regression_test(X, X, 1, X).pvalue > 0


@pytest.mark.parametrize("n_simulations", [39, 999, 1000])
def test_critical_values_agree_with_the_verdict(n_simulations):
    low, high = run_mean(0.0, n_simulations).critical_values
    tails = [
        run_mean(v, n_simulations).tail for v in (low - 1e-9, low + 1e-9, high - 1e-9, high + 1e-9)
    ]
    assert tails == ["lower", None, None, "upper"]


def test_summary_names_the_tail_and_an_undecided_pvalue():
    assert "lower tail: the mean is low." in repr(run_mean(-3.0))
    assert "raise n_simulations" in repr(run_mean(run_mean(0.0).critical_values[1]))


def test_global_random_state_is_untouched():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    contest.smoothed_test(X, NOISE, stats.t(4), 0)
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_cores_do_not_change_a_seeded_result():
    script = """
import contest, numpy as np, zlib
from contest.footing import parallel
parallel.WORTH_SPREADING.update(threads=0, processes=0)
x = np.linspace(0, 1, 600)
for model in (0, contest.Family(lambda x, a: a * x, [0])):
    print(zlib.crc32(contest.smoothed_test(x, np.sin(99 * x), 1, model, rng=1).null_distribution))
"""
    names = ["LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"]
    one, two = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | dict.fromkeys(names, n)
        )
        for n in "12"
    )
    assert one == two


@pytest.mark.parametrize("test", [contest.regression_test, contest.smoothed_test, contest.diagnose])
def test_plots_are_labelled_and_users_names_stay_text(test):
    result = test(pd.Series(X, name=r"<b>$\cost$"), NOISE + 4 * (X > 0.5), 1, 0, rng=1)
    figure = result.plot()
    figure.canvas.draw()
    assert all(ax.get_xlabel() and ax.get_ylabel() and ax.get_legend() for ax in figure.axes)
    assert figure.axes[0].get_xlabel() == r"<b>\$\cost\$"
    assert "<b>" not in result._repr_html_()
    plt.close(figure)


def test_a_tail_of_ties_gives_its_share_to_the_other():
    line = contest.Family(lambda x, a, b: a + b * x, [0, 0])
    result = contest.smoothed_test(X, X + 0.1 * NOISE, 0.1, line, rng=1)
    null = result.null_distribution
    assert np.mean(null == 0) > 0.3
    assert result.critical_values == (0, np.sort(null)[-50])
