"""Matrices whose rows are each one run of non-zero entries."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from contest.footing.inputs import Floats

Indices = NDArray[np.int64]
# Fewer columns than this do not fill the processor's vectors, so loops run along the band instead.
FEW_COLUMNS = 32


@dataclass(frozen=True, eq=False)
class Band:
    """Row i holds ``values[offsets[i]:offsets[i + 1]]``, from column ``starts[i]`` on."""

    starts: Indices
    offsets: Indices
    values: Floats

    def __matmul__(self, data: Floats) -> Floats:
        if self._is_full(data):
            return self.values.reshape(len(self.starts), len(data)) @ data
        product = np.empty((len(self.starts), data.shape[1]))
        if data.shape[1] < FEW_COLUMNS:
            _dot_products(self.starts, self.offsets, self.values, data.T.copy(), product)
        else:
            _multiply(self.starts, self.offsets, self.values, data, product)
        return product

    def squared_distance(self, data: Floats, targets: Floats) -> Floats:
        """The sum of (self @ data - targets)^2 down each column."""
        if self._is_full(data) or data.shape[1] < FEW_COLUMNS:
            residuals = self @ data
            residuals -= targets
            return np.einsum("nk,nk->k", residuals, residuals)
        return _squared_distance(self.starts, self.offsets, self.values, data, targets)

    def _is_full(self, data: Floats) -> bool:
        return len(self.values) == len(self.starts) * len(data)


def offsets_of(lengths: Indices) -> Indices:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _row_times(
    start: int, first: int, last: int, values: Floats, data: Floats, row: Floats
) -> None:
    row[:] = 0.0
    j, entry = start, first
    # Four entries a pass, because storing the row costs as much as multiplying.
    while entry + 4 <= last:
        a, b, c, d = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
        for k in range(len(row)):
            row[k] += a * data[j, k] + b * data[j + 1, k] + c * data[j + 2, k] + d * data[j + 3, k]
        j, entry = j + 4, entry + 4
    while entry < last:
        a = values[entry]
        for k in range(len(row)):
            row[k] += a * data[j, k]
        j, entry = j + 1, entry + 1


@njit(cache=True, nogil=True, fastmath=True)
def _multiply(starts: Indices, offsets: Indices, values: Floats, data: Floats, out: Floats) -> None:
    for i in range(len(starts)):
        _row_times(starts[i], offsets[i], offsets[i + 1], values, data, out[i])


@njit(cache=True, nogil=True, fastmath=True)
def _squared_distance(
    starts: Indices, offsets: Indices, values: Floats, data: Floats, targets: Floats
) -> Floats:
    row, total = np.empty(data.shape[1]), np.zeros(data.shape[1])
    for i in range(len(starts)):
        _row_times(starts[i], offsets[i], offsets[i + 1], values, data, row)
        for k in range(len(row)):
            total[k] += (row[k] - targets[i, k]) ** 2
    return total


@njit(cache=True, nogil=True, fastmath=True)
def _dot_products(
    starts: Indices, offsets: Indices, values: Floats, columns: Floats, out: Floats
) -> None:
    for i in range(len(starts)):
        entries = values[offsets[i] : offsets[i + 1]]
        for k in range(len(columns)):
            column, total = columns[k, starts[i] :], 0.0
            for j in range(len(entries)):
                total += entries[j] * column[j]
            out[i, k] = total
