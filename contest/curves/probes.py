"""Steps in a family's parameters that suit finite differences, whatever their units.

A usual step, some fraction of the parameter, fails for a Julian date, a flux of 1e-17, or a
polynomial in wavelength. These are sized by their effect: each moves the curve by the same small
number of sigma.
"""

from collections.abc import Callable

import numpy as np

from contest.footing.inputs import Floats

#: Takes rows of parameters, and gives their curves in sigmas.
Curves = Callable[[Floats], Floats]

PROBE = 1e-3


def single_steps(curves: Curves, parameters: Floats, size: float) -> tuple[Floats, Floats]:
    """A step in each parameter alone that moves the curve by `size`, and how far each does."""
    here = curves(parameters[None])
    usual = 1e-8 * np.where(parameters == 0, 1.0, np.abs(parameters))
    steps = usual
    for _ in range(30):
        moved = np.linalg.norm(curves(parameters + np.diag(steps)) - here, axis=1)
        if (abs(np.log(moved / size)) < 1).all():
            break
        factor = np.where(np.isfinite(moved), np.minimum(size / moved, 1e4), 1e-2)
        steps = np.maximum(steps * factor, 1e-14 * np.abs(parameters))
    # A parameter that does nothing here, such as a phase at zero amplitude, gives no scale.
    steps = np.where(moved > 0, steps, usual)
    moved = np.linalg.norm(curves(parameters + np.diag(steps)) - here, axis=1)
    return (parameters + steps) - parameters, moved


def independent_steps(curves: Curves, parameters: Floats, steps: Floats, size: float) -> Floats:
    """Rows that mix the single `steps` so as to move the curve in perpendicular ways."""
    here, mixed = curves(parameters[None]), np.diag(steps)
    for _ in range(4):
        moves = np.nan_to_num(curves(parameters + mixed) - here)
        rotation, sizes, _ = np.linalg.svd(moves, full_matrices=False)
        if sizes.min() > size / 10:
            break
        mixed = rotation.T @ mixed
        longer = mixed * np.minimum(size / sizes, 1e3)[:, None]
        ahead, behind = curves(parameters + longer) - here, curves(parameters - longer) - here
        # Along a redundant mixture the curve only bends or rounds, and a longer step gains nothing.
        straight = np.linalg.norm(ahead + behind, axis=1) < np.linalg.norm(ahead, axis=1) / 20
        mixed = np.where(straight[:, None], longer, mixed)
    return mixed
