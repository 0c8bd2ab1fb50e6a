"""The path along which the edge of a confidence region is sought."""

from typing import NamedTuple

import numpy as np

from contest.footing.inputs import Floats, InputError

# An input belongs to a ray if it is this close to it, as a share of its distance from the origin.
OFF_RAY = 0.2


class Ray(NamedTuple):
    """A parabola from the observed fit (position 0) through a starting point (position 1).

    A straight line through the end of a curved contour soon leaves its valley, and would meet the
    region's side instead of its end.

    Examples
    --------
    >>> Ray.straight(np.zeros(2), np.array([1.0, 2.0])).at(1.5).tolist()
    [1.5, 3.0]
    """

    origin: Floats
    start: Floats
    bend: Floats

    @classmethod
    def straight(cls, origin: Floats, start: Floats) -> "Ray":
        if np.array_equal(origin, start):
            raise InputError("start equals observed. Give a point on the reported contour.")
        return cls(origin, start, np.zeros_like(origin))

    @classmethod
    def through(cls, origin: Floats, between: Floats, start: Floats, scale: Floats) -> "Ray":
        """The ray that also passes through `between`, with the parameters measured in `scale`."""
        chord, offset = (start - origin) / scale, (between - origin) / scale
        position = float(np.clip(offset @ chord / (chord @ chord), 0.2, 0.8))
        aside = offset - offset @ chord / (chord @ chord) * chord
        return cls(origin, start, aside * scale / (position * (position - 1)))

    def at(self, position: float | Floats) -> Floats:
        t = np.asarray(position)[..., None]
        return self.origin + t * (self.start - self.origin) + t * (t - 1) * self.bend

    def velocity(self, position: float) -> Floats:
        return self.start - self.origin + (2 * position - 1) * self.bend

    def position_of(self, point: Floats, covariance: Floats) -> float | None:
        """Where along the ray a point lies, or None if it is off the ray."""
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))
        positions = np.geomspace(1e-3, 1e3, 30_001)
        misses = np.linalg.norm((self.at(positions) - point) @ whiten.T, axis=1)
        on_ray = misses.min() < OFF_RAY * np.linalg.norm(whiten @ (point - self.origin))
        return float(positions[misses.argmin()]) if on_ray else None
