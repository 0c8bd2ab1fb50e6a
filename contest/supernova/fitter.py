"""The compiled light-curve fit: Gauss-Newton, with the model covariance updated at each step.

It ends where sncosmo's repeated fits do, at parameters that are best for their own covariance.
"""

import numpy as np
from numba import njit
from numpy import float32, uint64

from contest.footing.inputs import Floats
from contest.supernova.band_flux import (
    BY_C,
    BY_X1,
    COLOUR,
    DIMMING,
    DISPERSION,
    FAST,
    FLUX,
    N_ROWS,
    SCATTER,
    SERIES,
    Integers,
    LightCurves,
    Singles,
    Tables,
    collapse,
    interpolate,
    localise,
    spline,
    workspace,
)

FITTED, TOO_FEW_POINTS, NOT_CONVERGED, OUT_OF_RANGE = range(4)
MAX_X1, MAX_C = 15.0, 2.0
MAX_STEPS = 60
MOVING_WINDOW_STEPS = 8  # after these, an epoch on the window's edge stops flipping in and out
TOLERANCE = 0.02  # the drop in chi-square that the last step may still bring
STEP_LIMITS = (0.5, 1.5, 0.2, 3.0)  # ln x0, x1, c, rest-frame days

# What is held of each point of the supernova in hand.
DAY, MEASURED, NOISE, USED = range(4)


@njit(**FAST)
def fit(
    tables: Tables, data: LightCurves, window: tuple[float, float], model_covariance: bool
) -> tuple[Floats, Floats, Floats, Integers]:
    """Fit each light curve.

    Returns (ln x0, x1, c, t0); their covariance; (chi2, points used, first and last phase, the
    signal-to-noise ratio of the second-best band); and a status.
    """
    n, longest = len(data.z), 0
    for i in range(n):
        longest = max(longest, data.starts[i + 1] - data.starts[i])
    best, covariance = np.full((n, 4), np.nan), np.full((n, 4, 4), np.nan)
    quality, status = np.full((n, 5), np.nan), np.full(n, TOO_FEW_POINTS)
    local, curves = workspace(tables)
    points, counts = np.empty((len(local), longest, 4)), np.empty(len(local), np.int64)
    normal, hessian, at, last = np.empty((5, 5)), np.empty((5, 5)), np.empty(4), np.empty(4)
    problem = (tables, local, curves, points, counts, model_covariance)
    low, high = max(window[0], tables.first_phase), min(window[1], tables.last_phase)

    for i in range(n):
        origin, span = _gather(tables, data, i, local, points, counts)
        if not _start(problem, span, at):
            continue
        _move_window(points, counts, at[3] + low, at[3] + high)
        status[i], pace = NOT_CONVERGED, 1.0
        for step in range(MAX_STEPS):
            used = _normal_equations(problem, at, normal, hessian)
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
            may_move = step < MOVING_WINDOW_STEPS
            if may_move and _move_window(points, counts, at[3] + low, at[3] + high):
                continue
            if before - normal[4, 4] < TOLERANCE:
                status[i] = FITTED
                break
        if status[i] == FITTED:
            stretch, exact = (1.0, 1.0, 1.0, 1 + data.z[i]), _sweep(hessian)
            for p in range(4):
                best[i, p] = at[p] * stretch[p]
                for q in range(4):
                    inverse = hessian[p, q] if exact else normal[p, q]
                    covariance[i, p, q] = -inverse * stretch[p] * stretch[q]
            best[i, 3] += origin
            quality[i, 0], quality[i, 1] = normal[4, 4], used
            quality[i, 2], quality[i, 3], quality[i, 4] = _coverage(points, counts, at[3])
    return best, covariance, quality, status


@njit(**FAST)
def _gather(
    tables: Tables, data: LightCurves, i: int, local: Singles, points: Floats, counts: Integers
) -> tuple[float, float]:
    """Sort a supernova's points by band. Returns its first time and its span in rest-frame days."""
    first, final, rows = np.inf, -np.inf, range(uint64(data.starts[i]), uint64(data.starts[i + 1]))
    for j in rows:
        first, final = min(first, data.time[j]), max(final, data.time[j])
    counts[:] = 0
    shrink = 1 / (1 + data.z[i])
    for j in rows:
        b = data.band[j]
        k = uint64(counts[b])
        points[b, k, DAY], points[b, k, MEASURED] = (data.time[j] - first) * shrink, data.flux[j]
        points[b, k, NOISE], points[b, k, USED] = data.error[j] ** 2, 0.0
        counts[b] += 1
    for b in range(len(counts)):
        if counts[b] and not localise(tables, b, data.z[i], data.dust[i], local):
            counts[b] = 0
    return first, max(final - first, 0.0) * shrink


@njit(**FAST)
def _start(problem: tuple, span: float, at: Floats) -> bool:
    """Slide the mean light curve along the data, and start where it explains the most."""
    tables, local, curves, points, counts, _ = problem
    mirrored = curves[0]
    width = local.shape[1] // N_ROWS
    half = width // 2  # trials are two knots apart, and a parabola places the peak between them
    n_trials = int(span / tables.phase_step) // 2 + half + 3
    overlap, norm = np.zeros(n_trials, float32), np.zeros(n_trials, float32)
    for b in range(len(counts)):
        if counts[b] == 0:
            continue
        dimming = float32(np.exp(local[b, DIMMING]))
        for q in range(uint64(half)):
            end = uint64((SERIES + 1) * width - 1) - q - q
            mirrored[0, q], mirrored[1, q] = local[b, end - uint64(1)], local[b, end]
        for k in range(uint64(counts[b])):
            # The floor on the error keeps one wild point from passing for the peak.
            weight = dimming / (points[b, k, NOISE] + (0.15 * points[b, k, MEASURED]) ** 2)
            first, second = float32(weight * points[b, k, MEASURED]), float32(weight * dimming)
            shift, odd = divmod(uint64(points[b, k, DAY] / tables.phase_step + 0.5), uint64(2))
            for q in range(uint64(half)):
                overlap[shift + q] += first * mirrored[odd, q]
                norm[shift + q] += second * mirrored[odd, q] * mirrored[odd, q]
    for j in range(n_trials):
        norm[j] = overlap[j] / (norm[j] + float32(1e-30))  # now the amplitude
        overlap[j] *= abs(norm[j])  # now the drop in chi-square, negative for a dip
    top = 1
    for j in range(2, n_trials - 1):
        top = j if overlap[j] > overlap[top] else top
    left, right = overlap[top] - overlap[top - 1], overlap[top] - overlap[top + 1]
    peak = top + (0.5 * (left - right) / (left + right) if min(left, right) > 0 else 0.0)
    at[0], at[1], at[2] = np.log(norm[top]), 0.0, 0.0
    at[3] = (2 * peak - width + 3) * tables.phase_step - tables.first_phase
    return overlap[top] > 0


@njit(**FAST)
def _move_window(points: Floats, counts: Integers, low: float, high: float) -> bool:
    """Use the points between two days; say whether any came in or went out."""
    changed = False
    for b in range(len(counts)):
        for k in range(uint64(counts[b])):
            inside = 1.0 if low <= points[b, k, DAY] <= high else 0.0
            changed |= inside != points[b, k, USED]
            points[b, k, USED] = inside
    return changed


@njit(**FAST)
def _normal_equations(problem: tuple, at: Floats, normal: Floats, hessian: Floats) -> int:
    """Fill `normal` with G' C^-1 G, where G has the four derivatives and the residual as columns.

    C is a diagonal plus (dispersion * flux)(dispersion * flux)' in each band. The flux is also the
    derivative in ln x0, so the Sherman-Morrison correction needs no sums of its own. `hessian`
    also has the second derivatives, which change the errors of a faint supernova.
    """
    tables, local, curves, points, counts, model_covariance = problem
    normal[:] = 0.0
    used, x0, per_day = 0, np.exp(at[0]), 1 / tables.phase_step
    last_knot = (tables.last_phase - tables.first_phase) * per_day
    hessian[:] = 0.0
    for b in range(len(counts)):
        if counts[b] == 0:
            continue
        unit = 1 / (x0 * collapse(local, b, at[1], at[2], curves))
        ff = fx = fc = ft = fr = xx = xc = xt = xr = cc = ct = cr = tt = tr = rr = 0.0
        f_xt = f_ct = f_tt = r_xt = r_ct = r_tt = 0.0
        for k in range(uint64(counts[b])):
            if not points[b, k, USED]:
                continue
            position = (points[b, k, DAY] - at[3] - tables.first_phase) * per_day
            knot, weights, slopes, bends = spline(min(max(position, 0.0), last_knot))
            f = interpolate(curves, b, FLUX, knot, weights)
            x = interpolate(curves, b, BY_X1, knot, weights)
            c = interpolate(curves, b, BY_C, knot, weights)
            t = -per_day * interpolate(curves, b, FLUX, knot, slopes)
            r = points[b, k, MEASURED] * unit - f
            scatter = max(interpolate(curves, b, SCATTER, knot, weights), 0.0) * model_covariance
            w = 1 / (points[b, k, NOISE] * unit**2 + scatter)
            wf, wx, wc, wt, wr = w * f, w * x, w * c, w * t, w * r
            ff, fx, fc, ft, fr = ff + wf * f, fx + wf * x, fc + wf * c, ft + wf * t, fr + wf * r
            xx, xc, xt, xr = xx + wx * x, xc + wx * c, xt + wx * t, xr + wx * r
            cc, ct, cr = cc + wc * c, ct + wc * t, cr + wc * r
            tt, tr, rr = tt + wt * t, tr + wt * r, rr + wr * r
            x = interpolate(curves, b, BY_X1, knot, slopes)
            c = interpolate(curves, b, BY_C, knot, slopes)
            t = interpolate(curves, b, FLUX, knot, bends)
            f_xt, f_ct, f_tt = f_xt + wf * x, f_ct + wf * c, f_tt + wf * t
            r_xt, r_ct, r_tt = r_xt + wr * x, r_ct + wr * c, r_tt + wr * t
            used += 1
        sums = (
            (ff, fx, fc, ft, fr),
            (fx, xx, xc, xt, xr),
            (fc, xc, cc, ct, cr),
            (ft, xt, ct, tt, tr),
            (fr, xr, cr, tr, rr),
        )
        dispersion = np.float64(local[b, DISPERSION]) ** 2 * model_covariance
        shared = dispersion / (1 + dispersion * ff)
        for p in range(5):
            for q in range(5):
                normal[p, q] += sums[p][q] - shared * sums[0][p] * sums[0][q]
        colour = local[b, COLOUR]  # within a band, d/dc is nearly a multiplication by this
        hessian[1, 2] -= colour * (xr - shared * fr * fx)
        hessian[2, 2] -= colour * (cr - shared * fr * fc)
        hessian[1, 3] += per_day * (r_xt - shared * fr * f_xt)
        hessian[2, 3] += per_day * (r_ct - shared * fr * f_ct)
        hessian[3, 3] -= per_day**2 * (r_tt - shared * fr * f_tt)
    for p in range(5):
        for q in range(p, 5):
            hessian[p, q] = hessian[q, p] = hessian[p, q] + normal[p, q]
    return used


@njit(**FAST)
def _sweep(normal: Floats) -> bool:
    """Gauss-Jordan in place: minus the covariance, the step, and the chi-square after the step."""
    diagonal = (normal[0, 0], normal[1, 1], normal[2, 2], normal[3, 3])
    for p in range(4):
        if not normal[p, p] > 1e-10 * abs(diagonal[p]):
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
            if points[b, k, USED]:
                day, flux = points[b, k, DAY], points[b, k, MEASURED]
                first, final = min(first, day), max(final, day)
                top = max(top, flux * abs(flux) / points[b, k, NOISE])
        best, second = max(best, top), max(second, min(best, top))
    return first - peak, final - peak, np.sqrt(second)
