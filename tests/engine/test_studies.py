import numpy as np
import pytest
from scipy import stats

import contest


def test_power_matches_the_noncentral_chi_square():
    def trial(rng):
        return contest.regression_test(range(10), rng.normal(1, 1, 10), 1, 0)

    low, high = stats.chi2(10).ppf([0.025, 0.975])
    exact = stats.ncx2(10, 10).cdf(low) + stats.ncx2(10, 10).sf(high)
    found = contest.rejection_rate(trial, rng=1)
    assert abs(found.rate - exact) < 3 * found.error


def test_interval_allows_for_verdicts_that_share_a_design():
    def trial(rng):
        return rng.random(25) < rng.uniform(0.1, 0.9)

    rates = [contest.rejection_rate(trial, rng=seed) for seed in range(200)]
    assert np.mean([rate.low <= 0.5 <= rate.high for rate in rates]) > 0.9
    assert rates[0].n_repetitions == 1000


def test_a_shared_null_gives_the_verdicts_of_separate_tests():
    x, rows = np.linspace(0, 1, 20), np.random.default_rng(1).normal(0.5, 1, (12, 20))
    results = [contest.smoothed_test(x, y, 1, 0, rng=1) for y in rows]
    assert list(results[0].rejects(rows)) == [result.rejected for result in results]
    assert 0 < results[0].rejects(rows).sum() < 12


def test_a_null_that_depends_on_the_data_cannot_be_shared():
    result = contest.regression_test(
        range(9), np.arange(9) % 3, 1, contest.Family(lambda x, a: a * x, [1])
    )
    with pytest.raises(ValueError, match="cannot share"):
        result.rejects(np.ones((2, 9)))


def test_a_trial_that_returns_a_pvalue_is_refused():
    with pytest.raises(ValueError, match="trial must return"):
        contest.rejection_rate(lambda rng: rng.random())
