import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.table import Table
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from contest import neyman
from contest.neyman import ridge

CLOUDS = {
    "smooth": lambda rng: rng.normal(size=150),
    "on a grid": lambda rng: rng.normal(size=150).round(1),
    "gap": lambda rng: rng.normal(size=150) * 0.2 + rng.choice([-1, 1], 150),
    "heavy tails": lambda rng: rng.standard_t(2, size=150),
    "far outlier": lambda rng: np.append(rng.normal(size=149), 40),
}


def standardised_cloud(name, rng):
    x = np.sort(CLOUDS[name](rng))
    y = np.tanh(x) + 0.2 * np.abs(x) + 0.1 * rng.normal(size=len(x))
    return (x - x.mean()) / x.std(), (y - y.mean()) / y.std()


def plain_process(constant, length, noise, **options):
    kernel = ConstantKernel(max(constant, 1e-12)) + Matern(length, nu=1.5) + WhiteKernel(noise)
    return GaussianProcessRegressor(kernel, alpha=0, **options)


def plain_percentile(fits, truth, observed, kernel, mean, scale):
    points = (np.vstack([fits, observed, truth]) - mean) / scale
    process = plain_process(*kernel, optimizer=None).fit(points[:-1, :1], points[:-1, 1])
    points[:, 1] -= process.predict(points[:, :1])
    offsets = points[:-1] - points[-1]
    distances = np.sum(offsets @ np.linalg.inv(np.cov(points[:-1].T)) * offsets, axis=1)
    return np.mean(distances[:-1] < distances[-1])


@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize("constant", [0.0, 2.0])
def test_weighted_ridge_is_scikit_learns_on_repeated_points(cloud, constant):
    rng = np.random.default_rng(1)
    x, y = standardised_cloud(cloud, rng)
    counts, kernel = rng.poisson(1, len(x)), (constant, 1.7, 0.02)
    process = plain_process(*kernel, optimizer=None).fit(
        x.repeat(counts)[:, None], y.repeat(counts)
    )
    fast = ridge.residuals(x, y, counts[None].astype(float), kernel)[0]
    np.testing.assert_allclose(fast, y - process.predict(x[:, None]), atol=1e-8)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("cloud", CLOUDS)
def test_kernel_is_at_least_as_likely_as_scikit_learns(cloud):
    x, y = standardised_cloud(cloud, np.random.default_rng(2))
    theirs = plain_process(1.0, 1.0, 1.0).fit(x[:, None], y)
    ours = plain_process(*ridge.fit_kernel(x, y), optimizer=None).fit(x[:, None], y)
    assert ours.log_marginal_likelihood_value_ > theirs.log_marginal_likelihood_value_ - 1e-3


def test_percentile_and_bootstrap_match_a_plain_version(banana):
    rng = np.random.default_rng(3)
    best, truth, observed = banana((0, 0), 60, rng).best, (0, 0), banana.point(1.0, 1.0)
    result = neyman.percentile_contour(best, truth, observed, rng=1)
    held = result.ellipse.kernels[0], result.ellipse.mean, result.ellipse.scale
    assert result.percentile == plain_percentile(best, truth, observed, *held)
    plain = [plain_percentile(rng.choice(best, 60), truth, observed, *held) for _ in range(300)]
    assert result.error == pytest.approx(np.std(plain), rel=0.15)
    assert result.error > 1.3 * result.counting_error


def test_the_authors_own_fits_lie_on_their_46_percent_contour(reference):
    fits = pd.read_csv(reference / "pippin" / "best_fits.csv").query("run == 'figure6'")
    result = neyman.percentile_contour(fits[["omega_m", "w"]], (0.188, -0.783), (0.3, -1), rng=1)
    assert result.percentile == pytest.approx(0.46, abs=0.03)
    assert result.counting_error == pytest.approx(0.04, abs=0.005)
    assert result.error > 0.06


@pytest.mark.parametrize("seed", range(8))
def test_origin_scale_and_row_order_change_nothing(banana, seed):
    rng = np.random.default_rng(seed)
    best = banana((0, 0), 150, rng).best.round(1 if seed % 2 else 12)
    observed = best[0]  # a tie, as fits on a grid give
    scale = 10 ** rng.uniform(-8, 8, 2) * rng.choice([-1, 1], 2)
    origin = 1e3 * scale * rng.normal(size=2)
    plain = neyman.percentile_contour(best, (0, 0), observed, n_bootstrap=0)
    moved = neyman.percentile_contour(
        rng.permutation(best) * scale + origin, origin, observed * scale + origin, n_bootstrap=0
    )
    assert moved.percentile == plain.percentile


@pytest.mark.parametrize(("n_parameters", "expected"), [(1, 0.8664), (3, 0.4778), (5, 0.1865)])
def test_any_number_of_parameters(n_parameters, expected):
    rng = np.random.default_rng(4)
    mixing = np.eye(n_parameters) + 0.4 * rng.normal(size=(n_parameters, n_parameters))
    observed = np.full(n_parameters, 1.5 / np.sqrt(n_parameters)) @ mixing
    fits = rng.normal(size=(3000, n_parameters)) @ mixing
    result = neyman.percentile_contour(fits, 0 * observed, observed, n_bootstrap=100, rng=1)
    assert abs(result.percentile - expected) < 3 * result.error < 0.12


def test_likelihood_ratio_ordering_gives_the_chi_square_level(banana):
    truth = banana.point(1.2, 0.9)
    fits = banana(truth, 4000, np.random.default_rng(5))
    result = neyman.percentile_contour(
        fits, truth, (0, 0), ordering="likelihood_ratio", reported=banana.delta_chi2
    )
    assert abs(result.percentile - (1 - np.exp(-(1.5**2) / 2))) < 3 * result.error < 0.03


def test_every_form_of_input_gives_one_answer(banana):
    best = banana((0, 0), 150, np.random.default_rng(6)).best
    before = best.copy()
    forms = [best, best.tolist(), best.astype(">f8"), pd.DataFrame(best), Table(best)]
    results = [neyman.percentile_contour(form, [0, 0], np.array([1, -1]), rng=1) for form in forms]
    assert len({(result.percentile, result.error) for result in results}) == 1
    np.testing.assert_array_equal(best, before)


def test_failed_fits_are_left_out_and_counted(banana):
    best = np.ma.array(banana((0, 0), 150, np.random.default_rng(7)).best)
    best[0], best[1, 0], best[2, 1] = np.nan, np.inf, np.ma.masked
    result = neyman.percentile_contour(best, (0, 0), (1, -1), rng=1)
    assert result.percentile == neyman.percentile_contour(best[3:], (0, 0), (1, -1)).percentile
    assert "Failed fits, left out: 3" in repr(result)
    best[:8] = np.nan
    with pytest.raises(ValueError, match="8 of 150 fits failed"):
        neyman.percentile_contour(best, (0, 0), (1, -1))


FITS = np.random.default_rng(8).normal(size=(50, 2))
RATIO = {"ordering": "likelihood_ratio", "reported": lambda x, y: 1.0}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fits": FITS.T}, "one row a data set"),
        ({"fits": FITS[:5]}, "5 usable fits"),
        ({"fits": np.zeros((100_001, 2))}, "to 100,000"),
        ({"fits": FITS * [1, 0]}, "do not vary independently"),
        ({"fits": FITS[:, [0, 0]] * [1, 3]}, "do not vary independently"),
        ({"fits": [["a", "b"]] * 50}, "must be an array of numbers"),
        ({"truth": (0, np.nan)}, "truth is NaN"),
        ({"truth": (0, 0) * units.km}, "plain numbers"),
        ({"observed": (1, 2, 3)}, "observed must be one number for each parameter"),
        ({"ordering": "fc"}, "ordering must be"),
        ({"ordering": "likelihood_ratio"}, "real data's chi-square"),
        (RATIO, "return neyman.Fits"),
        (RATIO | {"fits": neyman.Fits(FITS, -np.ones(50))}, "mostly negative"),
        (RATIO | {"fits": neyman.Fits(FITS, np.ones(49))}, "one number a data set"),
    ],
)
def test_bad_input_gets_its_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        neyman.percentile_contour(**{"fits": FITS, "truth": (0, 0), "observed": (1, 1)} | changes)


def test_the_drawn_ellipse_holds_the_counted_fits(banana):
    from matplotlib.path import Path

    result = neyman.percentile_contour(
        banana((0, 0), 150, np.random.default_rng(9)), (0, 0), (1, -1)
    )
    for straightened in (False, True):
        (ax,) = result.plot(straightened=straightened).axes
        lines = {line.get_label(): line.get_xydata() for line in ax.lines}
        inside = Path(lines["coverage ellipse"]).contains_points(lines["simulated best fits"])
        assert inside.mean() == pytest.approx(result.percentile, abs=1.5 / 150)
