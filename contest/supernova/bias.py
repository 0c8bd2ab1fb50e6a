"""The 5D bias correction (Kessler & Scolnic 2017): cells of z, x1 and c, at four (alpha, beta)."""

from itertools import product

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from contest.footing.inputs import Bools, Floats, InputError, count
from contest.supernova.band_flux import Integers
from contest.supernova.catalogue import catalogue, reach, reweight
from contest.supernova.columns import Columns
from contest.supernova.diagram import REFERENCE
from contest.supernova.distances import LIGHT_SPEED, MAGNITUDES, cosmology
from contest.supernova.survey import Survey

# The corners lie this far from the survey's own values: (0.12, 0.20) and (2.6, 3.6) by default.
ALPHA_OFFSETS, BETA_OFFSETS = (-0.02, 0.06), (-0.5, 0.5)
CELL = np.array([0.1, 0.5, 0.05])  # z, x1, c
MIN_PER_CELL = 3
COLOUR_EDGES = (-0.1, 0.1)
SCALE_PRIOR = 10  # an almost empty cell keeps a scale near 1, as if it held this many more
MAX_REACH = 1.5


class BiasCorrection:
    """The mean error of mB, x1 and c among the supernovae that a survey keeps.

    The simulation behind it takes some seconds, once: it is kept in ``~/.cache/contest``, or in
    the folder that ``CONTEST_CACHE`` names (empty for none).

    Parameters
    ----------
    survey : Survey
    at : (omega_m, w)
        The cosmology that the correction assumes.
    size : int
        The simulation, in data sets.
    seed : int
        The seed of that simulation.
    reuse : bool
        Near (0.3, -1), reweight the simulation made there instead of making another.

    Examples
    --------
    >>> BiasCorrection(Survey(), (0.3, -1.0), size=40)
    BiasCorrection(at (0.3, -1.0), from ... simulated supernovae)
    """

    def __init__(
        self,
        survey: Survey,
        at: ArrayLike = REFERENCE,
        *,
        size: int = 500,
        seed: int = 0,
        reuse: bool = True,
    ) -> None:
        self.survey, self.at = checked_survey(survey), cosmology(at, "at")
        self.alphas, self.betas = (
            survey.alpha + np.array(ALPHA_OFFSETS),
            survey.beta + np.array(BETA_OFFSETS),
        )
        corners = tuple(product(self.alphas.tolist(), self.betas.tolist()))
        base = REFERENCE if reuse and reach(survey, REFERENCE, self.at) < MAX_REACH else self.at
        size, seed = count(size, "size", 4, 5000), count(seed, "seed", 0, 2**63)
        sample = catalogue(survey, base, size, seed, corners)
        self.n_simulated = len(sample["z"])
        if self.n_simulated == 0:
            raise InputError("No supernova of this survey passes its cuts. Raise its exposure.")
        weight, change = reweight(survey, sample, base, self.at)

        self._origin = np.array([0.0, -min(survey.cuts.max_x1, 6), -min(survey.cuts.max_c, 1)])
        extent = np.array([survey.z_range[1] + 0.02, *-2 * self._origin[1:]])
        self._shape = tuple(np.ceil(extent / CELL - 1e-9).astype(int).tolist())
        corner = sample["corner"].astype(np.intp)
        alpha, beta = (np.array(values)[corner] for values in zip(*corners))
        errors = np.stack([sample["d_mb"] - change, sample["d_x1"], sample["d_c"]])
        scalable = fit_variance(sample, alpha, beta) + survey.grey_scatter(sample["z"]) ** 2
        velocity = velocity_variance(sample["z"], survey.peculiar_velocity)
        place, cell = self._locate(sample)
        weight = weight / (scalable + velocity)
        self._centres = self._cell_centres(place, 4 * cell + corner, weight)

        # Interpolating between cell means smooths them a little; a second pass puts that back.
        self._means, left = np.zeros((len(self._centres), 12)), errors
        for _ in range(2):
            self._means += self._cell_means(left, 4 * cell + corner, weight).reshape(-1, 12)
            bias, usable = _interpolate(
                place, cell, self._shape, self._centres, self._means, corner
            )
            left = errors - bias

        # Weighting the pulls as a bin's mean weights them makes that mean's error come out right.
        residual = left[0] + alpha * left[1] - beta * left[2]
        weight *= usable / weight.mean()
        index, n_cells = 4 * self._scale_cell(sample, cell) + corner, 12 * self._shape[0]
        excess = np.bincount(index, weight * (residual**2 - velocity) / scalable, n_cells)
        members = np.bincount(index, weight, n_cells)
        self._scales = ((excess + SCALE_PRIOR) / (members + SCALE_PRIOR)).reshape(-1, 4).T

    def __repr__(self) -> str:
        return f"BiasCorrection(at {self.at}, from {self.n_simulated:,} simulated supernovae)"

    def terms(self, fits: Columns) -> tuple[Floats, Bools]:
        """The three biases and the variance's scale as [corner, term, row]; the usable rows."""
        place, cell = self._locate(fits)
        bias, usable = _interpolate(place, cell, self._shape, self._centres, self._means, None)
        scales = self._scales[:, None, self._scale_cell(fits, cell)]
        inside = ((place >= 0) & (place <= np.array(self._shape)[:, None])).all(axis=0)
        return np.concatenate([bias.reshape(4, 3, -1), scales], axis=1), usable & inside

    def corner_weights(self, alpha: float, beta: float) -> Floats:
        """Bilinear weights on the corners: for a value, and for its slopes in alpha and beta."""
        (a, da), (b, db) = (
            np.array([[high - x, x - low], [-1, 1]]) / (high - low)
            for x, (low, high) in ((alpha, self.alphas), (beta, self.betas))
        )
        return (np.array([a, da, a])[:, :, None] * np.array([b, b, db])[:, None]).reshape(3, 4)

    def _locate(self, fits: Columns) -> tuple[Floats, Integers]:
        """Positions in units of a cell, and flat cell numbers."""
        place = (np.stack([fits["z"], fits["x1"], fits["c"]]) - self._origin[:, None]) / CELL[
            :, None
        ]
        return place, np.ravel_multi_index(tuple(place.astype(np.intp)), self._shape, mode="clip")

    def _scale_cell(self, fits: Columns, cell: Integers) -> Integers:
        redshift = cell // (self._shape[1] * self._shape[2])
        return 3 * redshift + (fits["c"] > COLOUR_EDGES[0]) + (fits["c"] > COLOUR_EDGES[1])

    def _cell_means(self, rows: Floats, index: Integers, weight: Floats) -> Floats:
        """Each row's weighted mean, indexed [cell, corner, row]."""
        size = 4 * int(np.prod(self._shape))
        sums = np.column_stack([np.bincount(index, weight * row, size) for row in rows])
        return (sums / (np.bincount(index, weight, size)[:, None] + 1e-300)).reshape(-1, 4, 3)

    def _cell_centres(self, place: Floats, index: Integers, weight: Floats) -> Floats:
        centres = self._cell_means(place, index, weight).mean(axis=1)
        members = np.bincount(index, minlength=4 * len(centres)).reshape(-1, 4)
        centres[members.min(axis=1) < MIN_PER_CELL] = -np.inf
        return centres


def checked_survey(survey: Survey) -> Survey:
    if not isinstance(survey, Survey):
        raise InputError(f"survey must be a supernova.Survey, not {type(survey).__name__}.")
    return survey


def fit_variance(fits: Columns, alpha: float | Floats, beta: float | Floats) -> Floats:
    """The variance of mB + alpha x1 - beta c that the light-curve fit reports."""
    return (
        fits["mb_err"] ** 2
        + alpha * (alpha * fits["x1_err"] ** 2 + 2 * fits["cov_mb_x1"])
        + beta * (beta * fits["c_err"] ** 2 - 2 * (fits["cov_mb_c"] + alpha * fits["cov_x1_c"]))
    )


def velocity_variance(z: Floats, peculiar_velocity: float) -> Floats:
    return (MAGNITUDES * peculiar_velocity / LIGHT_SPEED * (1 + z) / (z * (1 + z / 2))) ** 2


@njit(cache=True, nogil=True, error_model="numpy")
def _interpolate(
    place: Floats,
    cell: Integers,
    shape: tuple[int, ...],
    centres: Floats,
    means: Floats,
    corner: Integers | None,
) -> tuple[Floats, Bools]:
    """Average the cells whose weighted centres lie within one cell's width, nearer ones more.

    Gives the three biases at all four corners, or only at each supernova's own.
    """
    n_terms = 12 if corner is None else 3
    bias, usable = np.zeros((len(cell), n_terms)), np.zeros(len(cell), np.bool_)
    for n in range(len(cell)):
        own, total = cell[n], 0.0
        if centres[own, 0] < 0:
            continue
        first = 0 if corner is None else 3 * corner[n]
        z, x1, c = own // (shape[1] * shape[2]), own // shape[2] % shape[1], own % shape[2]
        for i in range(max(z - 1, 0), min(z + 2, shape[0])):
            for j in range(max(x1 - 1, 0), min(x1 + 2, shape[1])):
                for k in range(max(c - 1, 0), min(c + 2, shape[2])):
                    other, weight = np.uint64((i * shape[1] + j) * shape[2] + k), 1.0
                    for axis in range(3):
                        weight *= max(1 - abs(place[axis, n] - centres[other, axis]), 0.0)
                    if weight > 0:
                        total += weight
                        for term in range(n_terms):
                            bias[n, term] += weight * means[other, np.uint64(first + term)]
        if total > 0:
            usable[n] = True
            for term in range(n_terms):
                bias[n, term] /= total
    return bias.T, usable
