from dataclasses import replace

import numpy as np
import pytest

from contest import neyman


@pytest.mark.parametrize("ordering", ["ellipse", "likelihood_ratio"])
def test_region_of_a_correlated_gaussian_is_the_analytic_ellipse(gaussian, radius, ordering):
    region = neyman.confidence_region(
        gaussian,
        (0, 0),
        n_simulations=600,
        n_bootstrap=100,
        ordering=ordering,
        reported=gaussian.contour(),
        rng=1,
    )

    def radii(errors):
        u, v = gaussian.latent(*np.vstack(region.outline(errors=errors)).T).T
        return np.interp(
            np.arange(36) * np.pi / 18, np.arctan2(v, u), np.hypot(u, v), period=2 * np.pi
        )

    error = (radii(1) - radii(-1)) / 2
    assert (np.abs(radii(0) - radius) < 3 * error).all()
    assert error.max() < 0.1 * radius
    assert region.is_enclosed()
    assert len(region.table(["x", "y"])) == 109
    assert "reported contour: 68 %" in region.plot().axes[0].get_legend_handles_labels()[1]


def test_likelihood_ratio_region_follows_a_banana_at_any_level(banana):
    contour = banana.contour()
    simulations = neyman.simulate(banana, contour.mesh(), n_simulations=4000, rng=2)
    region = neyman.confidence_region(
        simulations, (0, 0), ordering="likelihood_ratio", reported=contour
    )
    for level in (0.4, 0.68, 0.95):
        found = np.sqrt(banana.delta_chi2(*np.vstack(region.outline(level)).T))
        np.testing.assert_allclose(found, np.sqrt(-2 * np.log(1 - level)), rtol=0.06)


def test_feldman_and_cousins_interval_for_a_mean_that_cannot_be_negative():
    """Their Table X: a measured -1.0 gives 0 to 0.81 at 90 %."""

    def delta_chi2(measured, mean):
        return (measured - mean) ** 2 - np.minimum(measured, 0) ** 2

    def pipeline(truth, n, rng):
        measured = rng.normal(truth, size=n)
        return neyman.Fits(measured.clip(0), delta_chi2(measured, truth))

    region = neyman.confidence_region(
        pipeline,
        0.0,
        np.linspace(0, 2, 21)[::-1],
        level=0.9,
        n_simulations=20_000,
        ordering="likelihood_ratio",
        reported=lambda mean: delta_chi2(-1.0, mean),
        rng=3,
    )
    np.testing.assert_allclose(region.limits(), [[0, 0.81]], atol=0.02)
    assert region.plot().axes[0].get_ylabel() == "percentile [%]"


def test_three_parameters_on_a_square_grid():
    def pipeline(truth, n, rng):
        return truth + rng.normal(size=(n, 3))

    axis = [-2.5, -1.2, 0, 1.2, 2.5]
    inputs = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1)
    region = neyman.confidence_region(pipeline, (0, 0, 0), inputs, n_bootstrap=0, rng=4)
    assert region.inside.shape == (5, 5, 5)
    np.testing.assert_allclose(region.limits(), [[-1.872, 1.872]] * 3, atol=0.3)
    with pytest.raises(ValueError, match="shows two parameters"):
        region.plot()


def test_a_cut_or_empty_region_is_explained(gaussian):
    cut = neyman.confidence_region(gaussian, (0, 0), [(0, 0), (0.3, -0.3), (9, 9)], rng=5)
    assert "may go further" in repr(cut)
    assert "It is empty" in repr(
        neyman.confidence_region(gaussian, (0, 0), [(9, 9), (8, 9)], rng=5)
    )


def test_direct_check_measures_the_error_scale(banana):
    result = neyman.check_coverage(
        replace(banana, error_scale=0.75), (0, 0), n_simulations=5000, rng=6
    )
    assert abs(result.rate - (1 - 0.32 ** (0.75**2))) < 3 * result.error
    assert result.error_scale == pytest.approx(1 / 0.75, rel=0.03)
    assert "is too small" in repr(result)
    assert "measured" in result.plot().axes[0].get_legend_handles_labels()[1]
    wide = replace(banana, error_scale=1.5)((0, 0), 150, np.random.default_rng(7))
    assert "is too large" in repr(neyman.check_coverage(wide, (0, 0)))


def test_direct_check_needs_delta_chi2():
    with pytest.raises(ValueError, match="direct check needs chi2"):
        neyman.check_coverage(lambda truth, n, rng: rng.normal(size=n), 0.0)


def test_a_run_that_could_not_be_ranked_stops_at_its_first_input(banana):
    seen = set()

    def no_chi2(truth, n, rng):
        seen.add(tuple(truth))
        return banana(truth, n, rng).best

    with pytest.raises(ValueError, match="return neyman.Fits"):
        neyman.confidence_region(
            no_chi2, (0, 0), ordering="likelihood_ratio", reported=banana.contour()
        )
    assert len(seen) == 1
