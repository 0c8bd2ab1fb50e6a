import numpy as np
import pytest

from contest import neyman


@pytest.mark.parametrize("ordering", ["ellipse", "likelihood_ratio"])
@pytest.mark.parametrize("ray", range(4))
def test_edge_of_a_correlated_gaussian_is_the_analytic_ellipse(gaussian, radius, ray, ordering):
    start = gaussian.contour().starting_points((0, 0))[ray] * (0.6, 1.7)[ray % 2]
    edge = neyman.find_edge(
        gaussian, (0, 0), start, ordering=ordering, reported=gaussian.delta_chi2, rng=ray
    )
    found = np.sqrt(gaussian.delta_chi2(*edge.point))
    error = found * edge.position_error / edge.position
    assert abs(found - radius) < 3 * error < 3 * 0.1 * radius
    np.testing.assert_allclose(edge.history[0].truth, start)


@pytest.mark.parametrize("start", [0.01, 0.3, 40.0])
@pytest.mark.parametrize(("level", "expected"), [(0.5, 0.674), (0.95, 1.960)])
def test_one_parameter_any_level_and_a_poor_start(start, level, expected):
    def pipeline(truth, n, rng):
        return rng.normal(truth, size=n)

    edge = neyman.find_edge(
        pipeline, 0, start, level=level, n_simulations=600, n_bootstrap=100, max_trials=20, rng=1
    )
    assert abs(edge.point[0] - expected) < 3 * edge.error[0] < 0.4


def test_three_parameters():
    def pipeline(truth, n, rng):
        return truth + rng.normal(size=(n, 3))

    edge = neyman.find_edge(pipeline, (0, 0, 0), (1, 1, 1), n_simulations=600, rng=1)
    assert abs(np.linalg.norm(edge.point) - 1.872) < 3 * np.linalg.norm(edge.error) < 0.5


def test_a_search_that_cannot_bracket_says_so():
    def blind(truth, n, rng):
        return neyman.Fits(rng.normal(size=(n, 1)), rng.chisquare(1, n))

    with pytest.warns(UserWarning, match="no trials bracket 68 %"):
        edge = neyman.find_edge(
            blind, 0, 1, ordering="likelihood_ratio", reported=lambda x: 0.2, rng=1
        )
    assert not edge.converged
    assert np.isnan(edge.point).all()
    assert "has not been found" in repr(edge)
    assert "edge" not in edge.plot().axes[0].get_legend_handles_labels()[1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"start": (0, 0)}, "start equals observed"),
        ({"level": 68}, "fraction between 0 and 1"),
        ({"level": 0.997}, "at least 1,000 simulations"),
        ({"pipeline": np.zeros((150, 2))}, "must be a callable"),
        ({"start": neyman.Ray.straight(np.ones(2), np.zeros(2))}, "does not begin at observed"),
    ],
)
def test_bad_input_gets_its_cause(banana, changes, message):
    with pytest.raises(ValueError, match=message):
        neyman.find_edge(**{"pipeline": banana, "observed": (0, 0), "start": (1, 1)} | changes)


def test_assess_retraces_find_edge(banana):
    contour = banana.contour()
    options = {"ordering": "likelihood_ratio", "reported": contour}
    edge = neyman.find_edge(banana, (0, 0), contour.rays((0, 0))[0], rng=3, **options)
    for n in range(1, len(edge.history) + 1):
        trials = edge.history[:n]
        inputs = np.array([trial.truth for trial in trials])
        so_far = neyman.Simulations(inputs, [trial.fits for trial in trials], np.arange(n))
        again = neyman.assess(so_far, (0, 0), **options).edges[0]
        if n < len(edge.history):
            np.testing.assert_allclose(again.next_input, edge.history[n].truth, rtol=2e-3)
    np.testing.assert_allclose(again.point, edge.point, rtol=2e-3)


def test_following_the_next_inputs_finds_every_edge(gaussian, radius):
    contour, rng = gaussian.contour(), np.random.default_rng(4)
    inputs, fits = [np.array([1.0, -0.5])], [gaussian((1, -0.5), 150, rng)]  # one on no ray
    result = neyman.assess(None, (0, 0), contour)
    for _ in range(10):
        for truth in result.next_inputs.round(2):  # as typed into a configuration file
            inputs.append(truth)
            fits.append(gaussian(truth, 150, rng))
        simulations = neyman.Simulations(np.array(inputs), fits, np.arange(len(fits)))
        result = neyman.assess(simulations, (0, 0), contour, n_bootstrap=100, rng=1)
    assert not len(result.next_inputs)
    assert len(result.elsewhere) == 1
    assert all(abs(edge.position - 1) < 3 * edge.position_error for edge in result.edges)
    assert result.trial_table(["x", "y"]).loc["1a", "reported"] == pytest.approx(0.68, abs=0.02)
    assert result.edge_table(["x", "y"]).loc[("b", "y"), "edge"] == result.edges[1].point[1]
    assert "edge of the 68 % region" in result.plot().axes[0].get_legend_handles_labels()[1]


def test_the_next_input_is_printed_with_the_digits_that_matter():
    result = neyman.assess(None, (2450000.5, 1), starts=[(2450000.5123, 1.5)])
    assert "simulate (2450000.5123, 1.5) next" in repr(result)
