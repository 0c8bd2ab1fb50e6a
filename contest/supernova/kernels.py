"""Compiled loops that evaluate and fit tabulated SALT light curves.

Light curves are flat arrays: the points of supernova i run from ``starts[i]`` to ``starts[i + 1]``.
Unsigned indices spare numba its check for negative ones, which would stop loops vectorising.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy import float32, uint64
from numpy.typing import NDArray

from contest.footing.inputs import Floats

REDSHIFT_STEP = 0.004  # in ln(1 + z)
DUST_STEP = 0.2  # in E(B-V)
N_ORDERS = 4
VARIANCE, SCALARS, N_ROWS = 8, 11, 12

FITTED, TOO_FEW_POINTS, NOT_CONVERGED, OUT_OF_RANGE = range(4)
MAX_X1, MAX_C = 15.0, 2.0
MAX_STEPS = 60
MOVING_WINDOW_STEPS = 8  # after these, an epoch on the window's edge stops flipping in and out
TOLERANCE = 0.002  # the drop in chi-square that the last step may still bring
STEP_LIMITS = (0.5, 1.5, 0.2, 3.0)  # ln x0, x1, c, rest-frame days

Singles = NDArray[np.float32]
Integers = NDArray[Any]

FAST: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


class Tables(NamedTuple):
    """Band flux for x0 = 1, indexed [band, dust node, redshift node, row * width + phase knot].

    Rows 0-3 and 4-7 are the Taylor series in c of the templates M0 and M1, and rows 8-10 the model
    variance (00, 01, 11). Row 11 holds three numbers: the factor exp(c * first + second) that the
    other rows leave out, and the colour dispersion. Knot 1 is the first phase.
    """

    values: Singles
    redshift_limits: Floats
    first_phase: float
    last_phase: float
    phase_step: float

    def colour_dispersion(self, z: Floats) -> Floats:
        """The fractional scatter of each band as a whole, indexed [redshift, band]."""
        nodes = self.values[:, 0, :, SCALARS * self.values.shape[3] // N_ROWS + 2]
        x = np.log1p(z) / REDSHIFT_STEP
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
    n_bands, size = tables.values.shape[0], tables.values.shape[3]
    local = np.empty((n_bands, size), float32)
    curves = np.empty((n_bands, 4, size // N_ROWS), float32)
    scale, flux = np.empty(n_bands), np.zeros(len(time))
    for i in range(len(z)):
        for b in range(n_bands):
            scale[b] = 0.0
            if _localise(tables, b, z[i], 0.0, local):
                scale[b] = salt[i, 1] * _collapse(local, b, salt[i, 2], salt[i, 3], curves)
        for j in range(uint64(starts[i]), uint64(starts[i + 1])):
            phase, b = (time[j] - salt[i, 0]) / (1 + z[i]), band[j]
            if scale[b] and tables.first_phase <= phase <= tables.last_phase:
                knot, weights, _ = _spline((phase - tables.first_phase) / tables.phase_step)
                flux[j] = scale[b] * _interpolate(curves, b, 0, knot, weights)
    return flux


@njit(**FAST)
def fit(
    tables: Tables, data: LightCurves, window: tuple[float, float], model_covariance: bool
) -> tuple[Floats, Floats, Floats, Integers]:
    """Fit each light curve.

    Returns (ln x0, x1, c, t0); their covariance; (chi2, points used, first and last phase, the
    signal-to-noise ratio of the second-best band); and a status.
    """
    n, n_bands, size = len(data.z), tables.values.shape[0], tables.values.shape[3]
    best, covariance = np.full((n, 4), np.nan), np.full((n, 4, 4), np.nan)
    quality, status = np.full((n, 5), np.nan), np.full(n, TOO_FEW_POINTS)
    longest = 0
    for i in range(n):
        longest = max(longest, data.starts[i + 1] - data.starts[i])
    local = np.empty((n_bands, size), float32)
    curves = np.empty((n_bands, 4, size // N_ROWS), float32)
    points, counts = np.empty((n_bands, longest, 4)), np.empty(n_bands, np.int64)
    normal, at, last = np.empty((5, 5)), np.empty(4), np.empty(4)
    low, high = max(window[0], tables.first_phase), min(window[1], tables.last_phase)

    for i in range(n):
        origin, span = _gather(tables, data, i, local, points, counts)
        if not _start(tables, local, points, counts, span, at):
            continue
        _move_window(points, counts, at[3] + low, at[3] + high)
        status[i], pace = NOT_CONVERGED, 1.0
        for step in range(MAX_STEPS):
            used = _normal_equations(
                tables, local, curves, points, counts, at, model_covariance, normal
            )
            before = normal[4, 4]
            if used < 4 or not _sweep(normal):
                status[i] = TOO_FEW_POINTS
                break
            # A step that undoes the last one is overshooting; both are measured in errors.
            turn, excess = 0.0, 1.0
            for p in range(4):
                turn -= normal[p, 4] * last[p] / normal[p, p] if step else 0.0
                excess = max(excess, abs(normal[p, 4]) / STEP_LIMITS[p])
            pace = pace / 2 if turn < 0 and step > 2 else min(1.0, 1.3 * pace)
            for p in range(4):
                last[p] = normal[p, 4]
                at[p] += pace / excess * normal[p, 4]
            if abs(at[1]) > MAX_X1 or abs(at[2]) > MAX_C:
                status[i] = OUT_OF_RANGE
                break
            if step < MOVING_WINDOW_STEPS and _move_window(
                points, counts, at[3] + low, at[3] + high
            ):
                continue
            if before - normal[4, 4] < TOLERANCE:
                status[i] = FITTED
                break
        if status[i] == FITTED:
            stretch = (1.0, 1.0, 1.0, 1 + data.z[i])
            for p in range(4):
                best[i, p] = at[p] * stretch[p]
                for q in range(4):
                    covariance[i, p, q] = -normal[p, q] * stretch[p] * stretch[q]
            best[i, 3] += origin
            quality[i, 0], quality[i, 1] = normal[4, 4], used
            quality[i, 2], quality[i, 3], quality[i, 4] = _coverage(points, counts, at[3])
    return best, covariance, quality, status


@njit(**FAST)
def _localise(tables: Tables, b: int, z: float, dust: float, local: Singles) -> bool:
    """Interpolate band b to one supernova, unless it falls outside the model's wavelengths."""
    if not tables.redshift_limits[b, 0] <= z <= tables.redshift_limits[b, 1]:
        return False
    values, x, y = tables.values, np.log1p(z) / REDSHIFT_STEP, dust / DUST_STEP
    k, d = int(x), int(y)
    near, far = float32((k + 1 - x) * (d + 1 - y)), float32((x - k) * (d + 1 - y))
    for j in range(uint64(local.shape[1])):
        local[b, j] = near * values[b, d, k, j] + far * values[b, d, k + 1, j]
    if y > d:
        near, far = float32((k + 1 - x) * (y - d)), float32((x - k) * (y - d))
        for j in range(uint64(local.shape[1])):
            local[b, j] += near * values[b, d + 1, k, j] + far * values[b, d + 1, k + 1, j]
    return True


@njit(**FAST)
def _collapse(local: Singles, b: int, x1: float, c: float, curves: Singles) -> float:
    """Fill in flux, d/dx1, d/dc and variance at each knot; return the factor that they lack."""
    width = uint64(curves.shape[2])
    slope, dimming = local[b, SCALARS * curves.shape[2]], local[b, SCALARS * curves.shape[2] + 1]
    s, t, two, three = float32(x1), float32(c), float32(2), float32(3)
    for j in range(width):
        b0, b1 = local[b, uint64(4) * width + j], local[b, uint64(5) * width + j]
        b2, b3 = local[b, uint64(6) * width + j], local[b, uint64(7) * width + j]
        a0, a1 = local[b, j] + s * b0, local[b, width + j] + s * b1
        a2, a3 = local[b, uint64(2) * width + j] + s * b2, local[b, uint64(3) * width + j] + s * b3
        flux = a0 + t * (a1 + t * (a2 + t * a3))
        curves[b, 0, j] = flux
        curves[b, 1, j] = b0 + t * (b1 + t * (b2 + t * b3))
        curves[b, 2, j] = slope * flux + a1 + t * (two * a2 + three * t * a3)
    for j in range(width):
        k = uint64(VARIANCE) * width + j
        cross, square = local[b, k + width], local[b, k + width + width]
        curves[b, 3, j] = local[b, k] + s * (two * cross + s * square)
    return np.exp(c * slope + dimming)


@njit(**FAST)
def _spline(position: float) -> tuple[Any, tuple[Any, ...], tuple[Any, ...]]:
    """The first of four knots, their Catmull-Rom weights (sncosmo's), and those of the slope."""
    knot = int(position)
    t, half = float32(position - knot), float32(0.5)
    u, bend = float32(1) - t, float32(1.5) * t
    outer = (-half * t * u * u, -half * t * t * u)
    inner = t * (half + t * (float32(2) - bend))
    slopes = (u * (bend - half), t * (float32(3) * bend - float32(5)), t * (bend - float32(1)))
    return (
        uint64(knot),
        (outer[0], float32(1) - inner - outer[0] - outer[1], inner, outer[1]),
        (slopes[0], slopes[1], -slopes[0] - slopes[1] - slopes[2], slopes[2]),
    )


@njit(**FAST)
def _interpolate(curves: Singles, b: int, row: int, knot: Any, weights: tuple[Any, ...]) -> float:
    total = float32(0)
    for k in range(4):
        total += weights[k] * curves[b, row, knot + uint64(k)]
    return np.float64(total)


@njit(**FAST)
def _gather(
    tables: Tables, data: LightCurves, i: int, local: Singles, points: Floats, counts: Integers
) -> tuple[float, float]:
    """Sort a supernova's points by band, as (rest-frame day, flux, variance, inside the window)."""
    first, final, rows = np.inf, -np.inf, range(uint64(data.starts[i]), uint64(data.starts[i + 1]))
    for j in rows:
        first, final = min(first, data.time[j]), max(final, data.time[j])
    counts[:] = 0
    shrink = 1 / (1 + data.z[i])
    for j in rows:
        b = data.band[j]
        k = uint64(counts[b])
        points[b, k, 0], points[b, k, 1] = (data.time[j] - first) * shrink, data.flux[j]
        points[b, k, 2], points[b, k, 3] = data.error[j] ** 2, 0.0
        counts[b] += 1
    for b in range(len(counts)):
        if counts[b] and not _localise(tables, b, data.z[i], data.dust[i], local):
            counts[b] = 0
    return first, max(final - first, 0.0) * shrink


@njit(**FAST)
def _start(
    tables: Tables, local: Singles, points: Floats, counts: Integers, span: float, at: Floats
) -> bool:
    """Slide the mean light curve along the data, and start where it explains the most."""
    width = local.shape[1] // N_ROWS
    n_trials = int(span / tables.phase_step) + width + 2
    work = np.zeros((3, n_trials), float32)  # overlap with the data, norm, the mirrored template
    for b in range(len(counts)):
        if counts[b] == 0:
            continue
        dimming = float32(np.exp(local[b, SCALARS * width + 1]))
        for q in range(uint64(width)):
            work[2, q] = dimming * local[b, uint64(width - 1) - q]
        for k in range(counts[b]):
            # The floor on the error keeps one wild point from passing for the peak.
            weight = 1 / (points[b, k, 2] + (0.15 * points[b, k, 1]) ** 2)
            overlap, norm = float32(weight * points[b, k, 1]), float32(weight)
            shift = uint64(points[b, k, 0] / tables.phase_step + 0.5)
            for q in range(uint64(width)):
                work[0, shift + q] += overlap * work[2, q]
                work[1, shift + q] += norm * work[2, q] * work[2, q]
    top, chosen = 0.0, -1
    for j in range(n_trials):
        overlap = np.float64(work[0, j])
        if work[1, j] > 0 and overlap * abs(overlap) > top * work[1, j]:
            top, chosen = overlap**2 / work[1, j], j
    at[0], at[1], at[2] = np.log(work[0, chosen] / work[1, chosen]), 0.0, 0.0
    at[3] = (chosen - width + 2) * tables.phase_step - tables.first_phase
    return chosen >= 0


@njit(**FAST)
def _move_window(points: Floats, counts: Integers, low: float, high: float) -> bool:
    """Mark the points between two days; say whether any came in or went out."""
    changed = False
    for b in range(len(counts)):
        for k in range(uint64(counts[b])):
            inside = 1.0 if low <= points[b, k, 0] <= high else 0.0
            changed |= inside != points[b, k, 3]
            points[b, k, 3] = inside
    return changed


@njit(**FAST)
def _normal_equations(
    tables: Tables,
    local: Singles,
    curves: Singles,
    points: Floats,
    counts: Integers,
    at: Floats,
    model_covariance: bool,
    normal: Floats,
) -> int:
    """Fill `normal` with G' C^-1 G, where G has the four derivatives and the residual as columns.

    C is a diagonal plus (dispersion * flux)(dispersion * flux)' in each band. The flux is also the
    derivative in ln x0, so the Sherman-Morrison correction needs no sums of its own.
    """
    normal[:] = 0.0
    used, x0, per_day = 0, np.exp(at[0]), 1 / tables.phase_step
    last_knot = (tables.last_phase - tables.first_phase) * per_day
    for b in range(len(counts)):
        if counts[b] == 0:
            continue
        scale = x0 * _collapse(local, b, at[1], at[2], curves)
        ff = fx = fc = ft = fr = xx = xc = xt = xr = cc = ct = cr = tt = tr = rr = 0.0
        for k in range(uint64(counts[b])):
            if not points[b, k, 3]:
                continue
            position = (points[b, k, 0] - at[3] - tables.first_phase) * per_day
            knot, weights, slopes = _spline(min(max(position, 0.0), last_knot))
            f = _interpolate(curves, b, 0, knot, weights)
            x = _interpolate(curves, b, 1, knot, weights)
            c = _interpolate(curves, b, 2, knot, weights)
            t = -per_day * _interpolate(curves, b, 0, knot, slopes)
            r = points[b, k, 1] / scale - f
            scatter = max(_interpolate(curves, b, 3, knot, weights), 0.0) * model_covariance
            w = 1 / (points[b, k, 2] / scale**2 + scatter)
            ff, fx, fc, ft, fr = ff + w*f*f, fx + w*f*x, fc + w*f*c, ft + w*f*t, fr + w*f*r  # fmt: skip
            xx, xc, xt, xr = xx + w * x * x, xc + w * x * c, xt + w * x * t, xr + w * x * r
            cc, ct, cr = cc + w * c * c, ct + w * c * t, cr + w * c * r
            tt, tr, rr = tt + w * t * t, tr + w * t * r, rr + w * r * r
            used += 1
        sums = (
            (ff, fx, fc, ft, fr),
            (fx, xx, xc, xt, xr),
            (fc, xc, cc, ct, cr),
            (ft, xt, ct, tt, tr),
            (fr, xr, cr, tr, rr),
        )
        dispersion = float(local[b, SCALARS * curves.shape[2] + 2]) ** 2 * model_covariance
        shared = dispersion / (1 + dispersion * ff)
        for p in range(5):
            for q in range(5):
                normal[p, q] += sums[p][q] - shared * sums[0][p] * sums[0][q]
    return used


@njit(**FAST)
def _sweep(normal: Floats) -> bool:
    """Gauss-Jordan in place: minus the covariance, the step, and the chi-square after the step."""
    diagonal = (normal[0, 0], normal[1, 1], normal[2, 2], normal[3, 3])
    for p in range(4):
        if not normal[p, p] > 1e-10 * diagonal[p]:
            return False
        inverse = 1 / normal[p, p]
        row = (normal[p, 0], normal[p, 1], normal[p, 2], normal[p, 3], normal[p, 4])
        for q in range(5):
            for r in range(5):
                normal[q, r] -= row[q] * row[r] * inverse
        for q in range(5):
            normal[p, q] = normal[q, p] = row[q] * inverse
        normal[p, p] = -inverse
    return True


@njit(**FAST)
def _coverage(points: Floats, counts: Integers, peak: float) -> tuple[float, float, float]:
    first, final, best, second = np.inf, -np.inf, 0.0, 0.0
    for b in range(len(counts)):
        top = 0.0
        for k in range(uint64(counts[b])):
            if points[b, k, 3]:
                first, final = min(first, points[b, k, 0]), max(final, points[b, k, 0])
                top = max(top, points[b, k, 1] * abs(points[b, k, 1]) / points[b, k, 2])
        best, second = max(best, top), max(second, min(best, top))
    return first - peak, final - peak, np.sqrt(second)
