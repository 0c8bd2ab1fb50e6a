"""Sums of Gaussian kernels: pair by pair, on a grid, or over the nearest sources only.

Public functions take batches, (k, n, d). A batch of one serves all k, without being copied.
Below them points are whitened and transposed, (d, n), so that each kernel is exp(-r^2 / 2).
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from contest.footing.inputs import Bools, Floats

compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "nsz"})

# exp(-q / 2) as the 32nd power of a short series, which runs on vectors where libm's exp does not.
SERIES = tuple((-1 / 64) ** power / math.factorial(power) for power in range(10, -1, -1))
SHORT_SERIES = tuple(np.float32(term) for term in SERIES[-5:])
FARTHEST_SQUARED = 80.0
BLOCK = 512

MAX_GRID_DIMENSION = 3
MAX_CELLS = 16_000_000
CELLS_PER_BANDWIDTH = 2
REACH = 11
MARGIN = REACH + 2

BOX = 128
NEGLIGIBLE_LOG = 24.0


def _filter() -> Floats:
    """What two cubic B-splines lack of a Gaussian, in the second and fourth cumulants."""
    variance = CELLS_PER_BANDWIDTH**2 - 2 / 3
    u2 = np.arange(-REACH, REACH + 1) ** 2 / variance
    taps = np.exp(-u2 / 2) * (1 + (u2**2 - 6 * u2 + 3) / (360 * variance**2))
    return taps * CELLS_PER_BANDWIDTH * math.sqrt(2 * math.pi) / taps.sum()


FILTER = _filter()


@compiled
def moments(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Means and covariances (divided by the total weight, which must be 1)."""
    k, d = max(len(points), len(weights)), points.shape[2]
    means, covariances = np.zeros((k, d)), np.zeros((k, d, d))
    for b in range(k):
        x, w = points[b % len(points)], weights[b % len(weights)]
        for i in range(d):
            total = 0.0
            for p in range(len(x)):
                total += w[p] * x[p, i]
            means[b, i] = total
            for j in range(i + 1):
                total, mean_i, mean_j = 0.0, means[b, i], means[b, j]
                for p in range(len(x)):
                    total += w[p] * (x[p, i] - mean_i) * (x[p, j] - mean_j)
                covariances[b, i, j] = covariances[b, j, i] = total
    return means, covariances


@compiled
def kernel_sums(
    sources: Floats, weights: Floats, centre: Floats, whiten: Floats, targets: Floats, exact: bool
) -> Floats:
    """The weighted sum of kernels at each target, to a small part of one kernel's peak."""
    sums = np.zeros((max(len(sources), len(whiten), len(targets)), targets.shape[1]))
    for b in range(len(sums)):
        z, t = _whitened(sources, centre, whiten, b), _whitened(targets, centre, whiten, b)
        w = weights[b % len(weights)].copy()
        if exact:
            _add_pairs(z, w, t, sums[b], SERIES)
            continue
        if len(z) <= MAX_GRID_DIMENSION:
            _add_gridded(z, w, t, sums[b])
        rest = np.flatnonzero(w)
        if len(rest):
            z32, w32 = np.ascontiguousarray(z[:, rest]).astype(np.float32), w[rest]
            _add_pairs(z32, w32.astype(np.float32), t.astype(np.float32), sums[b], SHORT_SERIES)
    return sums


@compiled
def faint_log_sums(
    sources: Floats,
    weights: Floats,
    centre: Floats,
    whiten: Floats,
    targets: Floats,
    wanted: Bools,
    without: NDArray[np.int64],
) -> Floats:
    """The logarithm of the `wanted` sums, however small; target q omits source `without[q]`."""
    logs = np.full(wanted.shape, -np.inf)
    for b in range(len(logs)):
        if wanted[b].any():
            z, t = _whitened(sources, centre, whiten, b), _whitened(targets, centre, whiten, b)
            _nearby_log_sums(z, weights[b % len(weights)], t, wanted[b], without, logs[b])
    return logs


@compiled
def _whitened(points: Floats, centre: Floats, whiten: Floats, b: int) -> Floats:
    x, middle, matrix = points[b % len(points)], centre[b % len(centre)], whiten[b % len(whiten)]
    z = np.zeros((x.shape[1], len(x)))
    for i in range(len(z)):
        for j in range(i + 1):
            factor, origin = matrix[i, j], middle[j]
            for p in range(len(x)):
                z[i, p] += factor * (x[p, j] - origin)
    return z


@compiled
def _add_pairs(z: Any, w: Any, t: Any, sums: Floats, series: Any) -> None:
    """In the precision of the arguments, a block at a time so as to stay in the cache."""
    squared, partial = np.zeros(BLOCK, z.dtype), np.zeros(BLOCK, z.dtype)
    farthest, zero = z.dtype.type(FARTHEST_SQUARED), z.dtype.type(0)
    for start in range(0, len(sums), BLOCK):
        size = min(BLOCK, len(sums) - start)
        for first in range(0, len(w), BLOCK):
            for p in range(first, min(first + BLOCK, len(w))):
                for i in range(len(z) - 1):
                    row, source = t[i, start:], z[i, p]
                    for q in range(size):
                        squared[q] += (row[q] - source) * (row[q] - source)
                row, source, weight = t[-1, start:], z[-1, p], w[p]
                for q in range(size):
                    r2 = squared[q] + (row[q] - source) * (row[q] - source)
                    value = series[0]
                    for term in series[1:]:
                        value = value * r2 + term
                    for _ in range(5):
                        value *= value
                    partial[q] += weight * value if r2 < farthest else zero
                    squared[q] = 0
            for q in range(size):
                sums[start + q] += partial[q]
                partial[q] = 0


@compiled
def _add_gridded(z: Floats, w: Floats, t: Floats, sums: Floats) -> None:
    """Sum on a grid the sources for which that is cheaper, and set their weights to zero."""
    d, n = z.shape
    low, high, radii = np.zeros(d), np.zeros(d), np.zeros(n)
    for i in range(d):
        least = most = 0.0
        for p in range(n):
            x = z[i, p] if w[p] else 0.0
            least, most, radii[p] = min(least, x), max(most, x), max(radii[p], abs(x))
        low[i], high[i] = least, most
    radius = _cheapest_radius(radii, int(np.count_nonzero(w)), low, high, len(sums))
    if radius == 0:
        return
    corner = np.maximum(low, -radius) - MARGIN / CELLS_PER_BANDWIDTH
    shape = _grid_shape(low, high, radius).astype(np.int64)
    padding = REACH * shape[1:].prod()
    grid, smooth = np.zeros(shape.prod() + 2 * padding), np.zeros(shape.prod() + 2 * padding)
    core = w.copy()
    for p in range(n):
        if radii[p] > radius:
            core[p] = 0
        w[p] -= core[p]
    _exchange(grid[padding:], shape, corner, z, core, True)
    stride = 1
    for length in shape[::-1]:
        _convolve(grid[padding - REACH * stride :], np.uint64(stride), smooth[padding:-padding])
        grid, smooth, stride = smooth, grid, stride * length
    _exchange(grid[padding:], shape, corner, t, sums, False)


@compiled
def _convolve(grid: Floats, stride: np.uint64, smooth: Floats) -> None:
    """Along one axis of a flattened grid, whose empty margins keep the rows apart."""
    for cell in range(np.uint64(len(smooth))):
        total = 0.0
        for tap in range(2 * REACH + 1):
            total += FILTER[tap] * grid[cell + np.uint64(tap) * stride]
        smooth[cell] = total


@compiled
def _grid_shape(low: Floats, high: Floats, radius: float) -> Floats:
    span = np.minimum(high, radius) - np.maximum(low, -radius)
    return np.ceil(span * CELLS_PER_BANDWIDTH) + 2 * MARGIN + 1


@compiled
def _cheapest_radius(radii: Floats, n: int, low: Floats, high: Floats, n_targets: int) -> float:
    """Heavy tails would need a vast grid, so it covers a core. Costs are rough nanoseconds."""
    d, per_source = len(low), 0.2 * n_targets
    best, least, radius = 0.0, per_source * n, max(high.max(), -low.min())
    cost_outside, cost_points = 0.0, (n + n_targets) * (4.0 + 4**d / 2)
    while radius > 1 and cost_outside + cost_points < least:
        cells = _grid_shape(low, high, radius).prod()
        cost = cost_outside + cost_points + 2 * d * cells
        if cost < least and cells <= MAX_CELLS:
            best, least = radius, cost
        radius *= 0.7
        cost_outside = per_source * np.count_nonzero(radii > radius)
    return best


@compiled
def _exchange(
    grid: Floats, shape: NDArray[np.int64], corner: Floats, z: Floats, values: Floats, spread: bool
) -> None:
    """Spread the points' values over the grid with cubic B-splines, or read them off it."""
    d, one = len(z), np.uint64(1)
    row, plane = np.uint64(shape[-1]), np.uint64(shape[-2:].prod())
    n_rows, n_planes = np.uint64(4 if d > 1 else 1), np.uint64(4 if d > 2 else 1)
    for p in range(len(values)):
        first, inside = 0, not (spread and values[p] == 0)
        along = across = above = (1.0, 0.0, 0.0, 0.0)
        for i in range(d):
            x = (z[i, p] - corner[i]) * CELLS_PER_BANDWIDTH
            if not 1 <= x < shape[i] - 2:
                inside = False
                break
            first = first * shape[i] + int(x) - 1
            above, across, along = across, along, _cubic(x - int(x))
        if not inside:
            continue
        value, total = values[p], 0.0
        for a in range(n_planes):
            for b in range(n_rows):
                cell, factor = np.uint64(first) + a * plane + b * row, above[a] * across[b]
                for share in along:
                    if spread:
                        grid[cell] += value * factor * share
                    else:
                        total += factor * share * grid[cell]
                    cell += one
        values[p] += total


@compiled
def _cubic(u: float) -> tuple[float, float, float, float]:
    v = 1 - u
    u3, v3 = u * u * u * (1 / 6), v * v * v * (1 / 6)
    return v3, 2 / 3 - u * u + 3 * u3, 2 / 3 - v * v + 3 * v3, u3


@compiled
def _nearby_log_sums(
    z: Floats, w: Floats, t: Floats, wanted: Bools, without: NDArray[np.int64], logs: Floats
) -> None:
    """Visit only the boxes of consecutive sources that can matter: few, if they are sorted."""
    d, n = z.shape
    n_boxes = -(-n // BOX)
    low, high = np.full((d, n_boxes), np.inf), np.full((d, n_boxes), -np.inf)
    for i in range(d):
        for p in range(n):
            low[i, p // BOX] = min(low[i, p // BOX], z[i, p])
            high[i, p // BOX] = max(high[i, p // BOX], z[i, p])
    heaviest, gaps, squared = w.max(), np.empty(n_boxes), np.empty(BOX)
    for q in np.flatnonzero(wanted):
        gaps[:] = 0
        for i in range(d):
            x = t[i, q]
            for box in range(n_boxes):
                gaps[box] += max(low[i, box] - x, x - high[i, box], 0.0) ** 2
        # The sum is `total` times the kernel at `nearest`; beyond `horizon` nothing counts.
        closest, total, nearest, horizon = int(gaps.argmin()), 0.0, np.inf, np.inf
        for step in range(n_boxes):
            box = closest + step - (n_boxes if closest + step >= n_boxes else 0)
            if gaps[box] > horizon:
                continue
            first, size = box * BOX, min(BOX, n - box * BOX)
            squared[:] = 0
            for i in range(d):
                sources, x = z[i, first:], t[i, q]
                for p in range(size):
                    squared[p] += (sources[p] - x) ** 2
            for p in range(size):
                if squared[p] < horizon and w[first + p] > 0 and first + p != without[q]:
                    if squared[p] < nearest:
                        total = total * math.exp((squared[p] - nearest) / 2) + w[first + p]
                        nearest = squared[p]
                        horizon = nearest + 2 * (NEGLIGIBLE_LOG + math.log(heaviest / total))
                    else:
                        total += w[first + p] * math.exp((nearest - squared[p]) / 2)
        logs[q] = np.log(total) - nearest / 2
