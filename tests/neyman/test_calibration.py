"""Full-size studies of coverage, stated errors and power."""

from dataclasses import replace

import numpy as np
import pytest

from contest import neyman
from contest.footing.parallel import spawn, spread

pytestmark = pytest.mark.calibration

TRUTH = np.zeros(2)


def repeat(study, n, seed):
    return np.array(spread(study, spawn(seed, n)))


@pytest.mark.parametrize(("curvature", "width"), [(0.25, 0.3), (0.5, 0.1)])
def test_regions_hold_the_truth(banana, measured, curvature, width):
    """A region holds the truth if the percentile of that input is at most the level."""
    pipeline = replace(banana, curvature=curvature, width=width)

    def percentile(rng):
        observed, *fits = pipeline(TRUTH, 151, rng).best
        return neyman.percentile_contour(fits, TRUTH, observed, n_bootstrap=0).percentile

    percentiles = repeat(percentile, 4000, seed=1)
    for level, slack in [(0.68, 0.04), (0.95, 0.025)]:
        case = f"Neyman {level:.0%} region holds the truth, curvature {curvature}"
        measured(case, np.mean(percentiles <= level), level - slack, level + slack)


@pytest.mark.parametrize(
    ("place", "latent"),
    [("end", (1.5, 0)), ("side", (0, 1.5)), ("between", (1.06, 1.06)), ("95% end", (-2.45, 0))],
)
def test_quoted_error_is_the_scatter_between_seeds(banana, measured, place, latent):
    def study(rng):
        fits = banana(TRUTH, 150, rng)
        result = neyman.percentile_contour(fits, TRUTH, banana.point(*latent), rng=rng)
        return result.percentile, result.error, result.counting_error

    percentiles, errors, counting = repeat(study, 400, seed=2).T
    scatter = percentiles.std(ddof=1)
    measured(f"Percentile error / scatter, {place}", errors.mean() / scatter, 0.7, 1.3)
    measured(f"Percentile error with no refit / scatter, {place}", counting.mean() / scatter, 0, 1)


@pytest.mark.parametrize("ray", [0, 2])
def test_edges_scatter_as_stated_about_the_analytic_ellipse(gaussian, measured, ray):
    path = gaussian.contour().rays(TRUTH)[ray]

    def study(rng):
        edge = neyman.find_edge(gaussian, TRUTH, path, n_bootstrap=300, max_trials=20, rng=rng)
        return edge.position, edge.position_error, len(edge.history)

    positions, errors, trials = repeat(study, 300, seed=3).T
    case = f"Edge of a Gaussian, {'end' if ray == 0 else 'side'}"
    measured(f"{case}: found / analytic", positions.mean(), 0.97, 1.03)
    measured(f"{case}: error / semi-axis", errors.mean(), 0, 0.1)
    measured(f"{case}: error / scatter", errors.mean() / positions.std(), 0.7, 1.3)
    measured(f"{case}: within three errors", np.mean(abs(positions - 1) < 3 * errors), 0.98, 1)
    measured(f"{case}: inputs tried", trials.mean(), 2, 4)


@pytest.mark.parametrize(("error_scale", "low", "high"), [(0.75, 0.9, 1.0), (1.0, 0.0, 0.08)])
def test_direct_check_flags_only_the_dishonest(banana, measured, error_scale, low, high):
    pipeline = replace(banana, error_scale=error_scale)
    flagged = [not neyman.check_coverage(pipeline, TRUTH, rng=i).consistent for i in range(200)]
    measured(f"Direct check flags errors x {error_scale}", np.mean(flagged), low, high)
