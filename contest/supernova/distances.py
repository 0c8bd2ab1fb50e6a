"""Distances in flat wCDM, and the search for the cosmology that fits a set of them best."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from contest.footing.inputs import Floats, InputError, in_rows, numbers

LIGHT_SPEED = 299_792.458  # km/s
HUBBLE_DISTANCE = LIGHT_SPEED / 70.0  # Mpc
MAGNITUDES = 5 / np.log(10)  # of distance modulus for each e-fold of distance
MAX_REDSHIFT = 2000.0
OMEGA_M_RANGE = (-0.7, 1.3)
W_RANGE = (-3.0, 1.0)

# With negative Omega_M the expansion rate reaches zero at some redshift. wfit has the same floor.
MIN_RATE_SQUARED = 0.01
QUADRATURE_STEP = 0.05  # in ln(1 + z); two Gauss points a step are good to 1e-6 mag

# On Omega_M = 1 and on w = 0 every model is Einstein-de Sitter. That ridge cuts the plane in
# four, and each part can hold a minimum of its own.
STARTS = (
    (0.3, -1.0), (-0.3, -0.4), (0.5, -2.6), (-0.5, -1.4),
    (1.15, 0.5), (0.5, 0.5), (0.95, 1.0), (1.15, -1.5), (1.02, -3.0),
)  # fmt: skip
# The first start is enough if it ends in a good fit this far below the ridge.
DECISIVE_CHI2 = 100.0

Quadrature = tuple[Floats, Floats, Floats, NDArray[np.int64]]


def distance_modulus(z: ArrayLike, omega_m: ArrayLike, w: ArrayLike) -> Floats:
    """Distance modulus in flat wCDM with H0 = 70 km/s/Mpc and no radiation.

    Parameters
    ----------
    z : array_like
        Redshifts, above zero.
    omega_m, w : array_like
        Broadcast against `z`. Omega_M may be negative; as in wfit, (H / H0)^2 then never falls
        below 0.01.

    Examples
    --------
    >>> distance_modulus([0.1, 1.0], 0.3, -1.0).round(3)
    array([38.315, 44.1  ])
    """
    z, omega_m, w = redshifts(z), finite(omega_m, "omega_m"), finite(w, "w")
    if omega_m.ndim == w.ndim == 0:
        order = np.argsort(z, axis=None)
        mu = np.empty(z.size)
        mu[order] = moduli(z.ravel()[order][None], omega_m[None], w[None])[0]
        return mu.reshape(z.shape)[()]
    z, omega_m, w = np.broadcast_arrays(z, omega_m, w)
    return moduli(z.flatten()[:, None], omega_m.flatten(), w.flatten()).reshape(z.shape)


def finite(value: object, name: str, unit: str | None = None) -> Floats:
    """Numbers of which none may be missing: a row left out silently would change the sample."""
    if type(value) is np.ndarray and value.dtype == np.float64 and np.isfinite(value).all():
        return value.copy()
    checked = numbers(value, name, finite=False).to(unit)
    unusable = checked.missing | ~np.isfinite(checked.values)
    if unusable.any():
        raise InputError(
            f"{name} is blank, NaN or infinite{in_rows(unusable)}. Correct or remove it."
        )
    return checked.values


def redshifts(value: object, name: str = "z") -> Floats:
    z = finite(value, name)
    if z.size and not 0 < z.min() <= z.max() <= MAX_REDSHIFT:
        unusable = (z <= 0) | (z > MAX_REDSHIFT)
        raise InputError(
            f"{name} must be a redshift above 0 and at most {MAX_REDSHIFT:g}, "
            f"but is {z[unusable][0]:g}{in_rows(unusable)}."
        )
    return z


def cosmology(value: object, name: str) -> tuple[float, float]:
    pair = finite(value, name)
    if pair.shape != (2,):
        raise InputError(f"{name} must be the two numbers (omega_m, w), not {value!r}.")
    return float(pair[0]), float(pair[1])


@njit(cache=True, nogil=True)
def moduli(z: Floats, omega_m: Floats, w: Floats) -> Floats:
    """One row of distance moduli a cosmology. `z` has one ascending row, or one a cosmology."""
    mu = np.empty((len(omega_m), z.shape[1]))
    model = np.empty((3, z.shape[1]))
    if len(z):
        quadrature = _quadrature(z[0])
        for i in range(len(omega_m)):
            row = z[i % len(z)]
            if i and len(z) > 1:
                quadrature = _quadrature(row)
            _integrate(row, quadrature, omega_m[i], w[i], model)
            for k in range(len(row)):
                mu[i, k] = model[0, k]
    return mu


@njit(cache=True, nogil=True)
def best_fits(z: Floats, mu: Floats, precision: Floats) -> Floats:
    """Rows of (Omega_M, w, chi2), one a diagram: the lowest point within the ranges."""
    found = np.full((len(z), 3), np.inf)
    work = np.empty((3, z.shape[1]))
    for i in range(len(z)):
        problem = (z[i], _quadrature(z[i]), mu[i], precision[i], work)
        ridge = _expand(problem, 1.0, 0.0)[0]
        for start in STARTS:
            omega_m, w, chi2 = _descend(problem, start[0], start[1])
            if chi2 < found[i, 2]:
                found[i, 0], found[i, 1], found[i, 2] = omega_m, w, chi2
            inside = OMEGA_M_RANGE[0] < omega_m < OMEGA_M_RANGE[1] and W_RANGE[0] < w < W_RANGE[1]
            good = chi2 < min(ridge - DECISIVE_CHI2, 3 * z.shape[1])
            if start == STARTS[0] and inside and good:
                break
    return found


@njit(cache=True, nogil=True)
def _quadrature(z: Floats) -> Quadrature:
    """Gauss points from 0 through each redshift: ln (1+z)^3, (1+z)^3, weights, and the ends."""
    most = 2 * (len(z) + int(np.log1p(z[-1]) / QUADRATURE_STEP) + 1) if len(z) else 0
    log_cube, cube, weight = np.empty(most), np.empty(most), np.empty(most)
    ends = np.empty(len(z), np.int64)
    n, low = 0, 0.0
    for k in range(len(z)):
        high = np.log1p(z[k])
        n_steps = int((high - low) / QUADRATURE_STEP) + 1
        step = (high - low) / n_steps
        for j in range(n_steps):
            for offset in (0.5 - 12**-0.5, 0.5 + 12**-0.5):
                x = low + (j + offset) * step
                stretch = np.exp(x)
                log_cube[n], cube[n], weight[n] = 3 * x, stretch**3, stretch * step / 2
                n += 1
        ends[k], low = n, high
    return log_cube, cube, weight, ends


@njit(cache=True, nogil=True, error_model="numpy")
def _integrate(z: Floats, quadrature: Quadrature, omega_m: float, w: float, out: Floats) -> None:
    """Fill the rows of `out` with mu and its derivatives in Omega_M and w."""
    log_cube, cube, weight, ends = quadrature
    distance = by_omega_m = by_w = 0.0
    n = 0
    for k in range(len(z)):
        while n < ends[k]:
            dark = cube[n] * np.exp(w * log_cube[n])
            rate_squared = omega_m * cube[n] + (1 - omega_m) * dark
            inverse = 1 / np.sqrt(max(rate_squared, MIN_RATE_SQUARED))
            distance += weight[n] * inverse
            if rate_squared > MIN_RATE_SQUARED:
                slope = -0.5 * weight[n] * inverse**3
                by_omega_m += slope * (cube[n] - dark)
                by_w += slope * (1 - omega_m) * dark * log_cube[n]
            n += 1
        out[0, k] = MAGNITUDES * np.log(HUBBLE_DISTANCE * (1 + z[k]) * distance) + 25
        out[1, k] = MAGNITUDES * by_omega_m / distance
        out[2, k] = MAGNITUDES * by_w / distance


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _expand(problem: tuple, omega_m: float, w: float) -> tuple[float, ...]:
    """Chi-square, half its downhill gradient, and the Gauss-Newton curvature (mm, mw, ww)."""
    z, quadrature, mu, precision, model = problem
    _integrate(z, quadrature, omega_m, w, model)
    for k in range(len(z)):
        model[0, k] = mu[k] - model[0, k]
    chi2 = down_m = down_w = mm = mw = ww = 0.0
    for k in range(len(z)):
        residual = by_m = by_w = 0.0
        for j in range(len(z)):
            residual += precision[k, j] * model[0, j]
            by_m += precision[k, j] * model[1, j]
            by_w += precision[k, j] * model[2, j]
        chi2 += residual * model[0, k]
        down_m += residual * model[1, k]
        down_w += residual * model[2, k]
        mm += by_m * model[1, k]
        mw += by_m * model[2, k]
        ww += by_w * model[2, k]
    return chi2, down_m, down_w, mm, mw, ww


@njit(cache=True, nogil=True, error_model="numpy")
def _descend(problem: tuple, omega_m: float, w: float) -> tuple[float, float, float]:
    """Levenberg-Marquardt; a parameter that presses against its limit is held there."""
    here = _expand(problem, omega_m, w)
    damping = 1e-4
    for _ in range(300):
        chi2, down_m, down_w, mm, mw, ww = here
        if omega_m == OMEGA_M_RANGE[int(down_m > 0)]:
            down_m = mw = 0.0
        if w == W_RANGE[int(down_w > 0)]:
            down_w = mw = 0.0
        mm, ww = mm * (1 + damping) + 1e-9, ww * (1 + damping) + 1e-9
        step_m = (ww * down_m - mw * down_w) / (mm * ww - mw * mw)
        step_w = (mm * down_w - mw * down_m) / (mm * ww - mw * mw)
        if not step_m * down_m + step_w * down_w > 1e-9:
            break
        next_m = min(max(omega_m + step_m, OMEGA_M_RANGE[0]), OMEGA_M_RANGE[1])
        next_w = min(max(w + step_w, W_RANGE[0]), W_RANGE[1])
        there = _expand(problem, next_m, next_w)
        if there[0] < chi2:
            omega_m, w, here, damping = next_m, next_w, there, damping / 4
        else:
            damping = max(5 * damping, 1e-4)
    return omega_m, w, here[0]
