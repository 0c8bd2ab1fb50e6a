from dataclasses import replace

import numpy as np
import pytest

from contest import neyman

AXIS = np.linspace(-5, 5, 41)


def test_starting_points_are_the_ends_of_an_ellipses_axes(radius):
    def chi2(x, y):
        return (x**2 + 1.8 * x * y / 100 + (y / 100) ** 2) / (1 - 0.9**2) + 17

    starts = neyman.ReportedContour(AXIS, 100 * AXIS, chi2).starting_points((0, 0))
    long, short = radius * np.sqrt(1.9 / 2), radius * np.sqrt(0.1 / 2)
    expected = [(-long, long), (long, -long), (short, short), (-short, -short)]
    np.testing.assert_allclose(starts / [1, 100], expected, atol=0.02)


def test_rays_to_the_ends_stay_in_a_curved_valley(banana):
    banana = replace(banana, width=0.1)
    for ray in banana.contour().rays((0, 0))[:2]:
        across = banana.latent(*ray.at(np.array([0.5, 1.3])).T)[:, 1]
        straight = banana.latent(*(1.3 * ray.start))[1]
        assert np.abs(across).max() < abs(straight) / 2


def test_mesh_rings_lie_on_the_contours(banana):
    mesh = banana.contour().mesh(4, 12, outermost=1 - np.exp(-2))
    radii = np.sqrt(banana.delta_chi2(*np.moveaxis(mesh, -1, 0)))
    np.testing.assert_allclose(radii, np.tile(np.arange(5)[:, None] / 2, 13), atol=0.04)


@pytest.mark.parametrize("penalty", [np.nan, np.inf, 1e30])
def test_a_forbidden_part_of_the_grid_does_not_disturb_the_rest(penalty):
    contour = neyman.ReportedContour(
        AXIS, AXIS, lambda x, y: np.where(x < -2, penalty, x**2 + y**2)
    )
    assert contour(-1.1, 0.3) == pytest.approx(1.3, abs=0.02)
    assert contour.level_at((-3, 0)) == 1


@pytest.mark.parametrize("weighted", [False, True])
def test_a_chain_gives_the_contour_of_its_density(banana, weighted):
    latent = np.random.default_rng(1).normal(size=(40_000, 2)) * (1.5 if weighted else 1)
    weights = np.exp(-(latent**2).sum(axis=1) * (1 - 1 / 1.5**2) / 2) if weighted else None
    contour = neyman.ReportedContour.from_chain(banana.point(*latent.T), weights)
    for level in (0.68, 0.95):
        radii = np.sqrt(banana.delta_chi2(*np.vstack(contour.outline(level)).T))
        np.testing.assert_allclose(radii, np.sqrt(-2 * np.log(1 - level)), rtol=0.06)
    assert contour.level_at(contour.starting_points((0, 0))[0]) == pytest.approx(0.68, abs=0.01)
    with pytest.raises(ValueError, match="A chain does not hold it"):
        neyman.confidence_region(banana, (0, 0), ordering="likelihood_ratio", reported=contour)


def circle(axis):
    return neyman.ReportedContour(axis, axis, lambda x, y: x**2 + y**2)


CHAIN = np.random.default_rng(2).normal(size=(1000, 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: circle(AXIS / 5).rays((0, 0)), "runs off its grid"),
        (lambda: circle(AXIS * 20), "too coarse"),
        (lambda: circle(AXIS)(6, 0), "outside the reported grid"),
        (lambda: circle(AXIS).rays((0.3, -2)), "not at its best fit"),
        (lambda: circle(np.linspace(0, 1, 4000)), "number of grid nodes"),
        (lambda: neyman.ReportedContour(AXIS, AXIS[1:], np.ones((40, 41))), "must have the shape"),
        (lambda: neyman.ReportedContour.from_chain(CHAIN[:100]), "worth 100 samples"),
        (lambda: neyman.ReportedContour.from_chain(CHAIN, -np.ones(1000)), "log weights"),
        (lambda: neyman.ReportedContour.from_chain(CHAIN * [1, 0]), "vary independently"),
    ],
)
def test_bad_input_gets_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
