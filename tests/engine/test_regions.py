import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

import contest

X = np.linspace(-1, 1, 25)
NOISE = np.random.default_rng(1).normal(size=25)
GRID = {"slope": np.linspace(-1, 5, 31), "level": np.linspace(-1, 3, 21)}


def line(x, level, slope):
    return level + slope * x


def region_of(y, errors=1.0, grid=GRID, **options):
    return contest.confidence_region(
        contest.regression_test, X, y, errors, model=line, grid=grid, **options
    )


def test_region_is_the_chi_square_ellipse():
    y = line(X, 1, 2) + NOISE
    slope, level = np.meshgrid(*GRID.values(), indexing="ij")
    chi2 = ((y - line(X, level[..., None], slope[..., None])) ** 2).sum(axis=-1)
    low, high = stats.chi2(25).interval(0.9)
    np.testing.assert_array_equal(region_of(y, level=0.9).inside, (low < chi2) & (chi2 < high))


def test_empty_hollow_and_cut_regions_are_explained_and_drawn():
    empty, hollow = region_of(9 * X**2 + NOISE), region_of(line(X, 1, 2) + NOISE, errors=2.0)
    assert empty.empty
    assert not empty.intervals
    assert "no precise measurement" in repr(empty)
    assert "errors may be too large" in repr(hollow)
    assert "edge of the grid" in repr(hollow)
    for region in (empty, hollow):
        assert region.plot().axes[0].get_xlabel() == "slope"
    plt.close("all")


def test_names_that_the_model_lacks_are_refused():
    with pytest.raises(ValueError, match="as grid names them"):
        region_of(NOISE, grid={"slop": [1, 2], "level": [1, 2]})


@pytest.mark.calibration
@pytest.mark.parametrize("level", [0.68, 0.95])
@pytest.mark.parametrize(
    "name", ["regression_test", "smoothed_test", "outlier_test", "density_test"]
)
def test_regions_cover_at_their_level(name, level, measured):
    def covers(rng):
        data, model = (X, X + rng.normal(size=25), 1.0), lambda x, a: a * x
        if name in ("outlier_test", "density_test"):
            data, model = (rng.normal(1, 1, 25),), lambda a: stats.norm(a)
        region = contest.confidence_region(
            getattr(contest, name),
            *data,
            model=model,
            grid={"a": [1, 2]},
            level=level,
            n_simulations=199,
            rng=rng,
        )
        return region.inside[0]

    coverage = contest.rejection_rate(covers, n_repetitions=1000, rng=1).rate
    margin = 3 * np.sqrt(level * (1 - level) / 1000)
    measured(f"coverage at {level}: {name}", coverage, level - margin, level + margin)
