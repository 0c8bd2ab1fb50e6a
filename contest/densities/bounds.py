"""Hard bounds, which act as mirrors: whatever spills over one is folded back inside."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from contest.footing.inputs import Bools, Floats


@dataclass(frozen=True)
class Bounds:
    """The lowest and highest value on each axis, infinite where there is none."""

    low: Floats
    high: Floats

    @classmethod
    def open(cls, dimension: int) -> "Bounds":
        return cls(np.full(dimension, -np.inf), np.full(dimension, np.inf))

    @property
    def axes(self) -> list[int]:
        """The axes that have a bound."""
        return np.flatnonzero(np.isfinite(self.low) | np.isfinite(self.high)).tolist()

    def hold(self, points: Floats) -> Bools:
        return np.all((points >= self.low) & (points <= self.high), axis=-1)

    def fold(self, points: Floats) -> Floats:
        if not self.axes:
            return points
        folded = points.copy()
        for axis in self.axes:
            x, low, high = folded[..., axis], self.low[axis], self.high[axis]
            outside = (x < low) | (x > high)
            if np.isfinite(width := high - low):
                x[outside] = high - np.abs((x[outside] - low) % (2 * width) - width)
            else:
                x[outside] = 2 * (low if np.isfinite(low) else high) - x[outside]
        return folded

    def images(self, points: Floats) -> Iterator[Floats]:
        """The points, then their mirror images in the nearer bound of each set of axes."""
        yield points
        axes = self.axes
        for mirrored in list(product((False, True), repeat=len(axes)))[1:]:
            image = points.copy()
            for axis in np.compress(mirrored, axes):
                x, low, high = points[..., axis], self.low[axis], self.high[axis]
                image[..., axis] = 2 * np.where(x - low < high - x, low, high) - x
            yield image
