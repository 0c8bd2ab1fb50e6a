"""The weights of a local linear fit with a Gaussian kernel."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from contest.curves.smoother.bands import Band, Indices, offsets_of
from contest.curves.smoother.pyramid import Level
from contest.footing.inputs import Floats

# Once a band fills this share of the matrix, BLAS is faster on the whole of it.
DENSE = 0.5
# Neighbours spread over less than the root of this, in bandwidths, define no slope.
FLAT = 1e-14


@dataclass(frozen=True, eq=False)
class Weights:
    """Maps from data at the sources' level to data at the targets'."""

    linear: Band  # to the local linear fit
    mean: Band  # to the kernel-weighted mean, if asked for
    totals: Floats  # each target's sum of kernel weights
    leverages: Floats  # the fit's weight on a point at the target, per unit of its kernel weight


def local_weights(
    targets: Level, sources: Level, bandwidths: Floats, reach: float, *, with_mean: bool
) -> Weights:
    """`bandwidths` is (covariates, sources), or (covariates, 1) if all sources share them.

    A source's kernel has the height `kernel_heights`, and is cut off beyond `reach` bandwidths.
    """
    at, x, margin = targets.positions[0], sources.positions[0], reach * bandwidths[0]
    starts = np.searchsorted(np.maximum.accumulate(x + margin), at)
    stops = np.searchsorted(np.minimum.accumulate((x - margin)[::-1])[::-1], at, side="right")
    if (stops - starts).sum() > DENSE * len(at) * len(x):
        starts[:], stops[:] = 0, len(x)
    offsets = offsets_of(stops - starts)
    inverse = np.empty_like(sources.positions)
    inverse[:] = 1 / bandwidths
    linear = np.zeros(offsets[-1])
    _subtract_distances(targets.positions, sources.positions, inverse, starts, offsets, linear)
    np.exp(linear, out=linear)
    mean = np.empty(len(linear) if with_mean else 0)
    totals, leverages = _fit_planes(
        targets.positions,
        targets.roots,
        sources.positions,
        sources.roots,
        sources.roots * kernel_heights(bandwidths),
        np.minimum(bandwidths.min(axis=1), 1.0),
        starts,
        offsets,
        linear,
        mean,
    )
    return Weights(Band(starts, offsets, linear), Band(starts, offsets, mean), totals, leverages)


def kernel_heights(bandwidths: Floats) -> Floats:
    """Kernels have equal areas; a factor common to all of them cancels."""
    return np.ones(1) if bandwidths.shape[1] == 1 else 1 / bandwidths.prod(axis=0)


@njit(cache=True, nogil=True, fastmath=True)
def _subtract_distances(
    targets: Floats,
    sources: Floats,
    inverse: Floats,
    starts: Indices,
    offsets: Indices,
    exponents: Floats,
) -> None:
    for i in range(len(starts)):
        row = exponents[offsets[i] : offsets[i + 1]]
        for c in range(len(sources)):
            x, scale, at = sources[c, starts[i] :], inverse[c, starts[i] :], targets[c, i]
            for j in range(len(row)):
                distance = (x[j] - at) * scale[j]
                row[j] -= 0.5 * distance * distance
        for j in range(len(row)):
            # Smaller weights would be subnormal numbers in later products, which are slow.
            row[j] = row[j] if row[j] > -200.0 else -200.0


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fit_planes(
    targets: Floats,
    target_roots: Floats,
    sources: Floats,
    source_roots: Floats,
    heights: Floats,
    units: Floats,
    starts: Indices,
    offsets: Indices,
    weights: Floats,
    mean: Floats,
) -> tuple[Floats, Floats]:
    """Turn kernel values into fit weights in place, by Gram-Schmidt on 1, x_1, ..., x_d.

    Unlike normal equations it needs no special case where neighbours are too few for a plane.
    """
    n_terms = len(sources) + 1
    totals, leverages = np.empty(len(starts)), np.empty(len(starts))
    terms, mass = np.ones((n_terms, sources.shape[1])), np.empty(sources.shape[1])
    at_target, norms, factor = np.ones(n_terms), np.empty(n_terms), np.empty(sources.shape[1])
    for i in range(len(starts)):
        row = weights[offsets[i] : offsets[i + 1]]
        height, root, total = heights[starts[i] :], source_roots[starts[i] :], 0.0
        for j in range(len(row)):
            row[j] *= height[j]
            mass[j] = row[j] * root[j]
            total += mass[j]
        norms[0] = totals[i] = total
        leverages[i] = 1 / total
        for j in range(len(row)):
            factor[j] = 1 / total
        for c in range(1, n_terms):
            term, x, at = terms[c], sources[c - 1, starts[i] :], targets[c - 1, i]
            for j in range(len(row)):
                term[j] = x[j] - at
            at_target[c] = 0.0
            for earlier in range(c):
                other, overlap = terms[earlier], 0.0
                for j in range(len(row)):
                    overlap += mass[j] * term[j] * other[j]
                overlap /= norms[earlier]
                for j in range(len(row)):
                    term[j] -= overlap * other[j]
                at_target[c] -= overlap * at_target[earlier]
            norm = FLAT * units[c - 1] ** 2 * total
            for j in range(len(row)):
                norm += mass[j] * term[j] ** 2
            norms[c], slope = norm, at_target[c] / norm
            leverages[i] += slope * at_target[c]
            for j in range(len(row)):
                factor[j] += slope * term[j]
        scale = target_roots[i]
        if len(mean):
            mean_row = mean[offsets[i] : offsets[i + 1]]
            for j in range(len(row)):
                mean_row[j] = row[j] * (scale / total)
        for j in range(len(row)):
            row[j] *= factor[j] * scale
    return totals, leverages
