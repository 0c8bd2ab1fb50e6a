"""Whatever holds the numbers gives the same answer, and bad input never gets a verdict."""

import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.table import QTable, Table
from scipy import stats

from contest import Cloud, Covariance, Family, InputError, density_test, outlier_test

pytestmark = pytest.mark.parametrize("test", [outlier_test, density_test])

RNG = np.random.default_rng(1)
X, POINTS = RNG.integers(0, 1000, (30, 2)).astype(float), RNG.uniform(0, 1000, (400, 2))
SIGMA, WEIGHTS = RNG.uniform(10, 90, (30, 2)), RNG.uniform(0.5, 1, 400)
NAMED, NAMED_POINTS = pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame(POINTS, columns=["a", "b"])
IN_METRES = QTable(X * u.m, names=["a", "b"])


def changed(values, index, value):
    values = np.ma.array(values, copy=True)
    values[index] = value
    return values


def outcome(test, observed, model, options=None):
    result = test(observed, model, n_simulations=39, rng=1, **(options or {}))
    return pytest.approx([result.statistic, *result.null_distribution], rel=1e-5)


SAME = {
    "lists": ((X.tolist(), POINTS.tolist()), (X, POINTS)),
    "integers and FITS order": ((X.astype(">i4"), POINTS.astype(">f8")), (X, POINTS)),
    "column vector": ((X[:, :1], pd.Series(POINTS[:, 0]).sort_values()), (X[:, 0], POINTS[:, 0])),
    "names": ((NAMED, {"id": ["x"] * 400, " B": POINTS[:, 1], "a": POINTS[:, 0]}), (X, POINTS)),
    "astropy table": ((Table.from_pandas(NAMED), NAMED_POINTS.to_records()), (X, POINTS)),
    "units": ((IN_METRES, POINTS / 1000 * u.km), (X, POINTS)),
    "weights by name": (
        (X, Cloud(NAMED_POINTS.assign(w=WEIGHTS), "W")),
        (X, Cloud(POINTS, WEIGHTS)),
    ),
    "tiny weights": ((X, Cloud(POINTS, 1e-200 * WEIGHTS)), (X, Cloud(POINTS, WEIGHTS))),
    "zero weights": ((X, Cloud(POINTS, np.arange(400) // 300 * 7)), (X, POINTS[300:])),
    "copies": ((X, np.tile(POINTS, (3, 1))), (X, POINTS)),
    "masked object": ((changed(X, (0, 1), np.ma.masked), POINTS), (X[1:], POINTS)),
    "masked point": ((X, changed(POINTS, (0, 1), np.ma.masked)), (X, POINTS[1:])),
    "masked error": (
        (X, POINTS, {"errors": changed(SIGMA, (0, 0), np.ma.masked)}),
        (X[1:], POINTS, {"errors": SIGMA[1:]}),
    ),
    "errors by name": (
        (NAMED, POINTS, {"errors": {"b": SIGMA[:, 1], "a": SIGMA[:, 0]}}),
        (X, POINTS, {"errors": SIGMA}),
    ),
    "errors in units": (
        (IN_METRES, POINTS, {"errors": SIGMA * 100 * u.cm}),
        (X, POINTS, {"errors": SIGMA}),
    ),
    "an error an axis": (
        (X, POINTS, {"errors": [5, 9]}),
        (X, POINTS, {"errors": np.tile([5, 9], (30, 1))}),
    ),
    "an error an object": (
        (X, POINTS, {"errors": SIGMA[:, 0]}),
        (X, POINTS, {"errors": SIGMA[:, [0, 0]]}),
    ),
    "bounds by name and unit": (
        (IN_METRES, POINTS, {"bounds": {"b": (None, 1 * u.km)}}),
        (X, POINTS, {"bounds": [None, (-np.inf, 1000)]}),
    ),
}


@pytest.mark.parametrize("case", SAME)
def test_forms_of_input_agree(test, case):
    given, clean = SAME[case]
    assert outcome(test, *given).expected == outcome(test, *clean)


def test_input_is_left_alone_and_dropped_rows_are_counted(test):
    observed, points = changed(X, 4, np.ma.masked), POINTS.copy()
    result = test(observed, points, errors=50, bounds=[(0, 1000)] * 2, n_simulations=39, rng=1)
    assert (result.n_points, result.n_dropped) == (29, 1)
    np.testing.assert_array_equal(observed.data, X)
    np.testing.assert_array_equal(points, POINTS)


REFUSED = [
    ("observed.* NaN or infinite in row 3", changed(X, (3, 0), np.nan), POINTS, {}),
    ("model.* NaN or infinite in row 5", X, changed(POINTS, (5, 1), np.inf), {}),
    ("a limit", ["1", "<1.2", "3", "4"], stats.norm(), {}),
    ("too few points", [1.0], stats.norm(), {}),
    ("too few points", [], stats.norm(), {}),
    ("model has too few points", X, POINTS[:10], {}),
    ("model.* transposed", X, POINTS.T, {}),
    ("observed.* transposed", X.T, POINTS, {}),
    ("model is collinear", X, POINTS[:, [0, 0]] * [1, 3], {}),
    ("model is constant in column 1", X, POINTS * [1, 0], {}),
    ("model has 1 columns but observed has 2", X, POINTS[:, 0], {}),
    ("model has 1 dimensions", X, stats.norm(), {}),
    (
        "names 'b', but model has columns 'a', 'c'",
        NAMED,
        NAMED_POINTS.rename(columns={"b": "c"}),
        {},
    ),
    ("cannot be converted", IN_METRES, POINTS * u.s, {}),
    ("the limits are", np.zeros((20, 11)), POINTS, {}),
    ("the limits are", np.zeros(1_000_001), POINTS, {}),
    ("weights is negative in row 2", X, Cloud(POINTS, changed(WEIGHTS, 2, -1)), {}),
    ("weights has 5 rows", X, Cloud(POINTS, WEIGHTS[:5]), {}),
    ("no positive value", X, Cloud(POINTS, 0 * WEIGHTS), {}),
    ("effective size of", X, Cloud(POINTS, WEIGHTS**12), {}),
    ("effective size of", X, Cloud(POINTS, changed(WEIGHTS, 0, 1e30)), {}),
    ("without parameters", X[:, 0], stats.norm, {}),
    ("continuous", X[:, 0], stats.poisson(500), {}),
    ("arrays as parameters", X[:, 0], stats.norm(X[:, 0], 1), {}),
    ("check its parameters", X[:, 0], stats.norm(0, -1), {}),
    ("not function", X, lambda x: x, {}),
    ("without its parameters", X[:, 0], Family(stats.norm(0, 1)), {}),
    ("only Family is multivariate_normal", X, Family(stats.gamma), {}),
    ("fixed must name", X[:, 0], Family(stats.gamma, fixed={"floc": 0}), {}),
    ("cannot be fitted", X[:, 0] - 500, Family(stats.lognorm, fixed={"loc": 0}), {}),
    ("zero or negative in row 4", X, POINTS, {"errors": changed(SIGMA, (4, 1), 0)}),
    ("errors has shape", X, POINTS, {"errors": SIGMA[:7]}),
    ("errors names 'c'", NAMED, POINTS, {"errors": {"c": 1}}),
    ("2 x 2 covariance", X, POINTS, {"errors": Covariance(np.eye(30))}),
    ("singular", X, POINTS, {"errors": Covariance(np.ones((2, 2)))}),
    (
        "observed lies outside the bounds.* row 2",
        changed(X, 2, -1),
        POINTS,
        {"bounds": [(0, None), None]},
    ),
    (
        "model lies outside the bounds.* row 9",
        X,
        changed(POINTS, 9, -1),
        {"bounds": [(0, None), None]},
    ),
    ("one \\(low, high\\) pair for each", X, POINTS, {"bounds": (0, 1000)}),
    ("low < high", X[:, 0], POINTS[:, 0], {"bounds": (1000, 0)}),
    ("probability within the bounds", X[:, 0], stats.norm(-50), {"bounds": (0, None)}),
]


@pytest.mark.parametrize("message, observed, model, options", REFUSED)
def test_bad_input_is_refused(test, message, observed, model, options):
    with pytest.raises(InputError, match=message):
        test(observed, model, **options)
