"""Compiled loops that evaluate tabulated SALT light curves.

Light curves are flat arrays: the points of supernova i run from ``starts[i]`` to ``starts[i + 1]``.
Unsigned indices spare numba its check for negative ones, which would stop loops vectorising.
After editing this file, touch fitter.py: numba's cache does not look across files.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy import float32, uint64
from numpy.typing import NDArray

from contest.footing.inputs import Floats

REDSHIFT_STEP = 0.003  # in ln(1 + z)
DUST_STEP = 0.2  # in E(B-V)
MIN_ORDERS, MAX_ORDERS = 4, 14

# The rows of a table, and the numbers at the start of its first row.
SCALARS, VARIANCE, SERIES, N_ROWS = 0, 1, 4, 4 + 2 * MAX_ORDERS
COLOUR, DIMMING, DISPERSION, N_ORDERS = range(4)
# The rows of one supernova's curves.
FLUX, BY_X1, BY_C, SCATTER = range(4)

Singles = NDArray[np.float32]
Integers = NDArray[Any]
Weights = tuple[Any, Any, Any, Any]

FAST: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "arcp", "nsz"},
}


class Tables(NamedTuple):
    """Band flux for x0 = 1, indexed [band, dust node, redshift node, row * width + phase knot].

    From row `SERIES` on, the templates M0 and M1 take turns, in a Taylor series in c that is longer
    in the ultraviolet. Three rows from `VARIANCE` are the model variance (00, 01, 11). They all
    leave out a factor exp(c * COLOUR + DIMMING). Knot 1 is the first phase.
    """

    values: Singles
    redshift_limits: Floats
    first_phase: float
    last_phase: float
    phase_step: float

    def colour_dispersion(self, z: Floats) -> Floats:
        """The fractional scatter of each band as a whole, indexed [redshift, band]."""
        x, nodes = np.log1p(z) / REDSHIFT_STEP, self.values[:, 0, :, DISPERSION]
        return np.column_stack([np.interp(x, np.arange(len(band)), band) for band in nodes])


class LightCurves(NamedTuple):
    """Photometry at the common zero point, and each supernova's redshift and E(B-V)."""

    z: Floats
    dust: Floats
    starts: Integers
    time: Floats
    band: Integers
    flux: Floats
    error: Floats


@njit(**FAST)
def model_flux(
    tables: Tables, z: Floats, starts: Integers, time: Floats, band: Integers, salt: Floats
) -> Floats:
    """The flux at each point, with no dust. `salt` has rows (t0, x0, x1, c)."""
    local, curves = workspace(tables)
    scale, flux = np.empty(len(local)), np.zeros(len(time))
    for i in range(len(z)):
        for b in range(len(local)):
            scale[b] = 0.0
            if localise(tables, b, z[i], 0.0, local):
                scale[b] = salt[i, 1] * collapse(local, b, salt[i, 2], salt[i, 3], curves)
        for j in range(uint64(starts[i]), uint64(starts[i + 1])):
            phase, b = (time[j] - salt[i, 0]) / (1 + z[i]), band[j]
            if scale[b] and tables.first_phase <= phase <= tables.last_phase:
                knot, weights, _, _ = spline((phase - tables.first_phase) / tables.phase_step)
                flux[j] = scale[b] * interpolate(curves, b, FLUX, knot, weights)
    return flux


@njit(**FAST)
def workspace(tables: Tables) -> tuple[Singles, Singles]:
    """Room for what `localise` and `collapse` make."""
    n_bands, size = tables.values.shape[0], tables.values.shape[3]
    return np.empty((n_bands, size), float32), np.empty((n_bands, 4, size // N_ROWS), float32)


@njit(**FAST)
def localise(tables: Tables, b: int, z: float, dust: float, local: Singles) -> bool:
    """Interpolate band b to one supernova, unless it falls outside the model's wavelengths."""
    if not tables.redshift_limits[b, 0] <= z <= tables.redshift_limits[b, 1]:
        return False
    values, x, y = tables.values, np.log1p(z) / REDSHIFT_STEP, dust / DUST_STEP
    k, d = int(x), int(y)
    n_orders = int(values[b, d, k, N_ORDERS])
    size = uint64((SERIES + 2 * n_orders) * (local.shape[1] // N_ROWS))
    near, far = float32((k + 1 - x) * (d + 1 - y)), float32((x - k) * (d + 1 - y))
    for j in range(size):
        local[b, j] = near * values[b, d, k, j] + far * values[b, d, k + 1, j]
    if y > d:
        near, far = float32((k + 1 - x) * (y - d)), float32((x - k) * (y - d))
        for j in range(size):
            local[b, j] += near * values[b, d + 1, k, j] + far * values[b, d + 1, k + 1, j]
    local[b, N_ORDERS] = n_orders
    return True


@njit(**FAST)
def collapse(local: Singles, b: int, x1: float, c: float, curves: Singles) -> float:
    """Fill in band b's curves at one x1 and c; return the factor that they lack."""
    width, slope = uint64(curves.shape[2]), local[b, COLOUR]
    s, t, two, three = float32(x1), float32(c), float32(2), float32(3)
    for j in range(width):
        k, gap = uint64(SERIES) * width + j, width + width
        m0 = local[b, k], local[b, k + gap], local[b, k + gap + gap], local[b, k + uint64(3) * gap]
        k += width
        m1 = local[b, k], local[b, k + gap], local[b, k + gap + gap], local[b, k + uint64(3) * gap]
        a1, a2, a3 = m0[1] + s * m1[1], m0[2] + s * m1[2], m0[3] + s * m1[3]
        flux = m0[0] + s * m1[0] + t * (a1 + t * (a2 + t * a3))
        curves[b, FLUX, j] = flux
        curves[b, BY_X1, j] = m1[0] + t * (m1[1] + t * (m1[2] + t * m1[3]))
        curves[b, BY_C, j] = slope * flux + a1 + t * (two * a2 + three * t * a3)
    power = t * t * t
    for order in range(MIN_ORDERS, int(local[b, N_ORDERS])):
        if abs(power) < 1e-5:
            break
        by_c, power = power * (float32(order) + slope * t), power * t
        row = uint64(SERIES + 2 * order) * width
        for j in range(width):
            term = local[b, row + j] + s * local[b, row + width + j]
            curves[b, FLUX, j] += power * term
            curves[b, BY_X1, j] += power * local[b, row + width + j]
            curves[b, BY_C, j] += by_c * term
    for j in range(width):
        k = uint64(VARIANCE) * width + j
        cross, square = local[b, k + width], local[b, k + width + width]
        curves[b, SCATTER, j] = local[b, k] + s * (two * cross + s * square)
    return np.exp(c * slope + local[b, DIMMING])


@njit(**FAST)
def spline(position: float) -> tuple[Any, Weights, Weights, Weights]:
    """The first of four knots; sncosmo's Catmull-Rom weights for the value and two derivatives."""
    knot = int(position)
    t, half, one = float32(position - knot), float32(0.5), float32(1)
    u, v, w = one - t, float32(1.5) * t, float32(3) * t
    a, c, d = -half * t * u * u, t * (half + t * (float32(2) - v)), -half * t * t * u
    da, db, dd = u * (v - half), t * (float32(3) * v - float32(5)), t * (v - one)
    dda, ddb, ddd = float32(2) - w, float32(3) * w - float32(5), w - one
    slopes, bends = (da, db, -da - db - dd, dd), (dda, ddb, -dda - ddb - ddd, ddd)
    return uint64(knot), (a, one - a - c - d, c, d), slopes, bends


@njit(**FAST)
def interpolate(curves: Singles, b: int, row: int, knot: Any, weights: Weights) -> float:
    total = float32(0)
    for k in range(4):
        total += weights[k] * curves[b, row, knot + uint64(k)]
    return np.float64(total)
