"""Whatever form the input takes, the answer is that of clean floats, or an error with its cause."""

import copy

import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.table import Column, MaskedColumn, QTable, Table
from astropy.utils.masked import Masked
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import contest

N = 24
RNG = np.random.default_rng(7)
X = RNG.permutation(200)[:N].astype(float)
MODEL = np.rint(100 + 50 * np.sin(X / 30))
SIGMA = RNG.integers(3, 8, N).astype(float)
Y = np.rint(MODEL + SIGMA * RNG.normal(size=N))
CLEAN = {"x": X, "y": Y, "errors": SIGMA, "model": MODEL}
TESTS = [contest.regression_test, contest.smoothed_test, contest.diagnose]
quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)

FORMS = [
    list,
    tuple,
    lambda v: v.astype(np.uint8),
    lambda v: v.astype(">f4"),
    lambda v: v.astype(">i2"),
    lambda v: v[:, None],
    lambda v: np.repeat(v, 2)[::2],
    lambda v: v.astype(str),
    np.ma.array,
    lambda v: pd.Series(v, index=np.arange(N)[::-1], name="a $ b"),
    lambda v: pd.Series(v).astype("Int64"),
    lambda v: pd.DataFrame({"a": v}),
    Column,
    MaskedColumn,
    lambda v: v * u.m,
    lambda v: list(v * u.m),
]


def answer(test, **changes):
    result = test(**CLEAN | changes, n_simulations=299, rng=1)
    return pytest.approx((result.pvalue, getattr(result, "statistic", None) or result.error_scale))


@quick
@given(st.sampled_from(TESTS), st.lists(st.sampled_from(FORMS), min_size=4, max_size=4))
def test_every_form_gives_the_clean_answer_and_is_left_alone(test, forms):
    given = {name: form(values.copy()) for (name, values), form in zip(CLEAN.items(), forms)}
    before = copy.deepcopy(given)
    assert answer(test, **given).expected == answer(test)
    assert repr(given) == repr(before)


@quick
@given(
    st.sampled_from([None, "fixed", "adaptive"]),
    st.permutations(range(N)),
    st.lists(st.sampled_from([0, -3.3, 2.45e6, 1e8]), min_size=2, max_size=2),
    st.lists(st.sampled_from([1e-17, 0.1, -1, 7e9]), min_size=2, max_size=2),
)
def test_row_order_origin_and_scale_do_not_matter(bandwidth, order, origins, scales):
    def statistic(*data):
        if bandwidth is None:
            return contest.regression_test(*data).statistic
        return contest.smoothed_test(*data, bandwidth=bandwidth, n_simulations=39).statistic

    x = (X[order] + origins[0]) * scales[0]
    y, model = ((values[order] + origins[1]) * scales[1] for values in (Y, MODEL))
    moved = statistic(x, y, SIGMA[order] * abs(scales[1]), model)
    assert moved == pytest.approx(statistic(X, Y, SIGMA, MODEL), rel=1e-6)


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize(
    "changes",
    [
        {"errors": SIGMA * 1000 * u.m, "model": Column(MODEL * 1e5, unit="cm")},
        {"errors": contest.Covariance(np.diag(SIGMA**2) * 1e6 * u.m**2)},
        {"errors": stats.norm(scale=SIGMA * 1000 * u.m)},
        {
            "x": X * u.day,
            "model": lambda t: np.rint(100 + 50 * np.sin(t.to_value(u.h) / 720)) * 1000 * u.m,
        },
        {"y": Y * u.ABmag, "errors": SIGMA * 1000 * u.mmag},
    ],
)
def test_units_are_converted(test, changes):
    assert answer(test, **{"y": Y * u.km} | changes).expected == answer(test)


def test_a_family_may_return_another_unit():
    plain = contest.Family(lambda x, a, b: a + b * np.sin(x / 30), [1, 1])
    metres = contest.Family(lambda x, a, b: (a + b * np.sin(x / 30)) * u.m, [1, 1])
    expected = answer(contest.regression_test, model=plain)
    assert answer(contest.regression_test, y=Y * u.km, model=metres).expected == expected


@pytest.mark.parametrize("table", [dict, pd.DataFrame, Table, QTable])
def test_a_model_function_gets_named_columns_by_name(table):
    x = table({"other": SIGMA, "time": X})
    found = answer(
        contest.regression_test, x=x, model=lambda x: np.rint(100 + 50 * np.sin(x["time"] / 30))
    )
    assert found.expected == answer(contest.regression_test)


GONE = np.isin(np.arange(N), [2, 9])
BLANKS = [
    lambda v: np.ma.array(np.where(GONE, np.nan, v), mask=GONE),
    lambda v: MaskedColumn(v, mask=GONE),
    lambda v: Masked(v * u.m, mask=GONE),
    lambda v: pd.Series(v, dtype="Float64").mask(GONE),
    lambda v: [None if gone else value for value, gone in zip(v, GONE)],
    lambda v: list(np.ma.array(v, mask=GONE)),
]


@pytest.mark.parametrize("name", CLEAN)
@pytest.mark.parametrize("blank", BLANKS)
def test_empty_cells_drop_their_rows(name, blank):
    complete = {key: values[~GONE] for key, values in CLEAN.items()}
    for test in TESTS:
        assert answer(test, **{name: blank(CLEAN[name])}).expected == answer(test, **complete)
    result = contest.regression_test(**CLEAN | {name: blank(CLEAN[name])})
    assert result.n_dropped == 2
    assert "2 rows were left out" in repr(result)


@pytest.mark.parametrize(
    "errors",
    [
        lambda s: s,
        lambda s: contest.Covariance(np.outer(s, s) * (0.3 + 0.7 * np.eye(len(s)))),
        lambda s: contest.Asymmetric(s, 2 * s),
        lambda s: stats.t(4, scale=s),
    ],
)
@pytest.mark.parametrize("filler", [0, np.nan])
def test_a_dropped_row_takes_its_errors_with_it(errors, filler):
    complete = {key: values[~GONE] for key, values in CLEAN.items()}
    masked = {"y": np.ma.array(Y, mask=GONE), "errors": errors(np.where(GONE, filler, SIGMA))}
    expected = answer(contest.regression_test, **complete | {"errors": errors(SIGMA[~GONE])})
    assert answer(contest.regression_test, **masked).expected == expected


def with_row_3(values, cell):
    return [cell if row == 3 else value for row, value in enumerate(values)]


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": with_row_3(Y, np.nan)}, "y is NaN or infinite in row 3"),
        ({"y": pd.Series(with_row_3(Y, np.nan))}, "y is NaN or infinite in row 3"),
        ({"x": with_row_3(X, np.inf)}, "x is NaN or infinite in row 3"),
        ({"y": with_row_3(Y, "<1.2")}, "'<1.2' in row 3.*a limit"),
        ({"y": with_row_3(Y, "n/a")}, "row 3.*not a number"),
        ({"y": Y + 1j}, "real numbers"),
        ({"y": np.c_[Y, Y]}, "one number a row"),
        ({"y": Y[:-1]}, "x has 24 rows but y has 23"),
        ({"x": np.array([X, Y])}, "transposed"),
        ({"errors": with_row_3(SIGMA, 0)}, "zero or negative in row 3"),
        ({"errors": -1}, "zero or negative"),
        ({"errors": None}, "errors is None"),
        ({"errors": SIGMA[:5]}, "errors has 5 rows"),
        ({"errors": np.eye(N)}, "Covariance"),
        ({"errors": contest.Asymmetric(-SIGMA, SIGMA)}, "zero or negative"),
        ({"errors": contest.Covariance(np.eye(N - 1))}, "must be 24 x 24"),
        (
            {"errors": contest.Covariance(np.eye(N) + np.eye(N, k=1) / 4)},
            "not symmetric: rows 0 and 1",
        ),
        ({"errors": contest.Covariance(np.ones((N, N)))}, "singular.*row 1"),
        ({"errors": contest.Covariance(np.diag(with_row_3(SIGMA, np.nan)))}, "NaN.*row 3"),
        ({"errors": stats.t(4, scale=with_row_3(SIGMA, -1))}, "invalid parameters in row 3"),
        ({"errors": stats.norm}, "frozen"),
        ({"y": Y * u.m, "errors": SIGMA * u.s}, "cannot be converted"),
        ({"errors": SIGMA * u.m, "model": MODEL * u.km}, "y has no unit"),
        ({"model": lambda x: np.where(x == X[3], np.nan, x)}, r"model\(x\) is NaN.*row 3"),
        ({"model": lambda x: x[:3]}, "3 rows"),
        ({"model": stats.norm()}, "density_test"),
        ({"model": contest.Family(lambda x, a: a * x)}, "starting value"),
        ({key: values[:1] for key, values in CLEAN.items()}, "too few points"),
        ({key: [] for key in CLEAN}, "too few points"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"n_simulations": 0}, "whole number"),
    ],
)
def test_bad_input_names_its_cause(test, changes, message):
    with pytest.raises(ValueError, match=message):
        test(**CLEAN | changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bandwidth": "auto"}, "bandwidth must be"),
        ({"bandwidth": -1}, "bandwidth must be"),
        ({"bandwidth": [1, 2]}, "bandwidth must be"),
        ({"x": np.ones(N)}, "same in every row"),
        ({"x": np.c_[X, 2 * X]}, "collinear"),
        ({"x": RNG.random((N, 6))}, "at most 5"),
        ({"n_simulations": 20}, "could never reject"),
        ({"rng": "seed"}, "rng must be"),
        (dict.fromkeys(CLEAN, np.arange(1, 10_002)) | {"bandwidth": "adaptive"}, "limit"),
    ],
)
def test_smoothed_test_refuses_what_it_cannot_smooth(changes, message):
    with pytest.raises(ValueError, match=message):
        contest.smoothed_test(**CLEAN | changes)
