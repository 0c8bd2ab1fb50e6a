"""A model given as simulated points, and its checks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from contest.densities.kde import effective_size
from contest.densities.sample import Sample, match_name, require_spread, require_within, sorted_rows
from contest.densities.sums import MAX_GRID_DIMENSION
from contest.footing.inputs import (
    Floats,
    InputError,
    Numbers,
    column_names,
    columns,
    in_rows,
    numbers,
)

MIN_POINTS, MAX_POINTS = 20, 10_000_000
MIN_EFFECTIVE_SIZE = 200
MAX_PAIRS_WITHOUT_GRID = 10**10
# A cloud with a larger share of repeated rows was resampled, unless its values are just rounded.
REPEATS = 0.02


@dataclass(frozen=True, eq=False)
class Cloud:
    """A model as a cloud of simulated points, which may be weighted.

    Parameters
    ----------
    points : array_like or table
        One row a point. Named columns are matched to those of the observations; others are ignored.
    weights : array_like or str, optional
        One non-negative weight a row, or the name of the column that holds them. Unequal weights
        need an `effective_size` of at least 200.

    Examples
    --------
    >>> Cloud([0.1, 0.4, 0.7], weights=[1, 1, 4]).effective_size
    2.0
    """

    points: Any
    weights: Any = None

    @property
    def effective_size(self) -> float:
        """(sum of weights)^2 / (sum of squared weights): as many equal points are as precise."""
        names = column_names(self.points)
        weights = self._weights(len(self.points[names[0]] if names else self.points))
        values = weights.values[~weights.missing]
        return float(effective_size(values / values.max()))

    def _weights(self, n_rows: int) -> Numbers:
        given = 1.0 if self.weights is None else self.weights
        if isinstance(given, str):
            names = column_names(self.points) or []
            given = self.points[names[match_name(given, names, "weights", "the cloud")]]
        weights = numbers(given, "weights").per_row(n_rows, "the cloud")
        if (negative := (weights.values < 0) & ~weights.missing).any():
            raise InputError(f"weights is negative{in_rows(negative)}. Give weights of 0 or more.")
        if not (weights.values[~weights.missing] > 0).any():
            raise InputError("weights has no positive value, so the cloud is empty.")
        return weights

    def _axes(self, sample: Sample) -> list[Numbers]:
        table, names = self.points, column_names(self.points)
        if names and sample.names:
            wanted = [names[match_name(key, names, "observed", "model")] for key in sample.names]
            table = {key: table[key] for key in wanted}
        elif names and isinstance(self.weights, str):
            names.pop(match_name(self.weights, names, "weights", "the cloud"))
            table = {key: table[key] for key in names}
        axes = columns(table, "model", finite=False)
        if len(axes) != sample.dimension:
            raise InputError(
                f"model has {len(axes)} columns but observed has {sample.dimension}. "
                "Give both the same quantities, with one row a point."
            )
        return [axis.to(like.unit) for axis, like in zip(axes, sample.axes, strict=True)]

    def read(self, sample: Sample) -> tuple[Floats, Floats, list[str]]:
        """Sorted points in the sample's units, their positive weights, and notes on any changes."""
        axes = self._axes(sample)
        _require_size(len(axes[0].values), sample)
        given = self._weights(len(axes[0].values))
        missing = np.logical_or.reduce([column.missing for column in (*axes, given)])
        weights = np.where(missing, 0, given.values / given.values[~given.missing].max())
        points = np.stack([axis.ignoring(weights == 0).values for axis in axes], axis=1)
        require_within(sample.bounds, points, weights > 0, "model", sample.bounds.axes)
        rows = sorted_rows(points, weights > 0)
        _require_size(len(rows), sample)
        points, weights = _merge_repeats(points[rows], weights[rows], sample)

        notes = []
        if missing.any():
            notes.append(f"Rows of the cloud left out for an empty cell: {missing.sum():,}.")
        if len(points) < len(rows):
            notes.append(f"The cloud's {len(rows):,} rows repeat; repeats count as weights.")
        size = float(effective_size(weights))
        least = MIN_EFFECTIVE_SIZE if is_weighted(weights) else MIN_POINTS
        if round(size) < least:
            source = "repeated rows" if len(points) < len(rows) else "weights"
            raise InputError(
                f"model's {source} give it an effective size of {size:.0f}, and the false-alarm "
                f"rate holds only from {least}. Simulate more points."
            )
        require_spread(points, "model", weights)
        return points, weights, notes


def is_weighted(weights: Floats) -> bool:
    return bool(weights.min() < weights.max() * (1 - 1e-9))


def _require_size(size: int, sample: Sample) -> None:
    if size < MIN_POINTS:
        raise InputError(
            f"model has too few points: {size} complete, and a cloud needs at least {MIN_POINTS}."
        )
    most = MAX_POINTS
    if sample.dimension > MAX_GRID_DIMENSION:
        most = min(most, MAX_PAIRS_WITHOUT_GRID // sample.size)
    if size > most:
        raise InputError(
            f"model has {size:,} points; for {sample.size:,} objects in {sample.dimension} "
            f"dimensions the limit is {most:,}. Pass a random subset."
        )


def _merge_repeats(points: Floats, weights: Floats, sample: Sample) -> tuple[Floats, Floats]:
    """Copies of a point are not new evidence, and as such they would cause false alarms."""
    first = np.flatnonzero(np.r_[True, (points[1:] != points[:-1]).any(axis=1)])
    if len(first) >= (1 - REPEATS) * len(points):
        return points, weights
    on_same_values = np.all([np.isin(a, b) for a, b in zip(sample.points.T, points.T)], axis=0)
    if on_same_values.mean() > (1 - len(first) / len(points)) / 4:
        return points, weights
    return points[first], np.add.reduceat(weights, first)
