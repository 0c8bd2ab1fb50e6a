"""Nelder and Mead's minimiser, for many problems at once."""

from collections.abc import Callable

import numpy as np

from contest.densities.kde import Indices
from contest.footing.inputs import Floats

TOLERANCE = 1e-4
STEPS_PER_PARAMETER = 100
NUDGES = np.geomspace(1e-12, 30, 200)

Cost = Callable[[Floats, Indices], Floats]


def minimise(cost: Cost, start: Floats, step: float) -> Floats:
    """From each row of `start`, minimise ``cost(parameters, rows)``, which may be infinite."""
    k, p = start.shape
    rows = np.arange(k)
    corners = start[:, None] + step * np.eye(p + 1, p, -1)
    costs = np.stack([cost(corners[:, j], rows) for j in range(p + 1)], axis=1)
    best = start.copy()
    for _ in range(STEPS_PER_PARAMETER * p):
        order = np.arange(len(rows))[:, None], np.argsort(costs, axis=1, kind="stable")
        corners, costs = corners[order], costs[order]
        best[rows] = corners[:, 0]
        unsettled = costs[:, -1] > costs[:, 0] + TOLERANCE
        rows, corners, costs = rows[unsettled], corners[unsettled], costs[unsettled]
        if not len(rows):
            break

        centre = corners[:, :-1].mean(axis=1)
        away = centre - corners[:, -1]
        reflected = cost(centre + away, rows)
        cases = [reflected < costs[:, 0], reflected < costs[:, -2], reflected < costs[:, -1]]
        reach, second = np.select(cases, [2.0, 1.0, 0.5], -0.5), reflected.copy()
        if (again := reach != 1).any():
            second[again] = cost((centre + reach[:, None] * away)[again], rows[again])
        reach[reflected < second] = 1
        found = np.minimum(reflected, second)
        better = found < costs[:, -1]
        corners[better, -1] = (centre + reach[:, None] * away)[better]
        costs[better, -1] = found[better]
        if (shrink := ~better).any():
            corners[shrink] = (corners[shrink] + corners[shrink, :1]) / 2
            for j in range(1, p + 1):
                costs[shrink, j] = cost(corners[shrink, j], rows[shrink])
    return best


def off_the_walls(cost: Cost, start: Floats, reach: float = np.inf) -> Floats:
    """Move the rows of infinite cost by ever longer steps in any direction, until it is finite."""
    moved, rows = start.copy(), np.arange(len(start))
    directions = np.random.default_rng(0).standard_normal((len(NUDGES), start.shape[1]))
    for nudge in (NUDGES[:, None] * directions)[reach > NUDGES]:
        if not len(rows := rows[np.isinf(cost(moved[rows], rows))]):
            break
        moved[rows] = start[rows] + nudge
    return moved
