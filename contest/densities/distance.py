"""The L1 distance between two densities a and b, as 2 E_a[max(0, 1 - b / a)].

That form is bounded, and needs nodes only where `a` is: it cannot miss mass that `b` has elsewhere.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from contest.densities.bounds import Bounds
from contest.densities.kde import KDE
from contest.footing.inputs import Floats

# A lattice has this many nodes a bandwidth at its centre. Beyond CORE standard deviations they
# thin out, which reaches far into heavy tails at little cost.
NODES_PER_BANDWIDTH = {1: 24.0, 2: 1.7}
CORE, REACH = 1.5, 12.0
# Turned by the golden angle, a lattice cannot line up with a sharp edge of the model.
TURN = np.arctan(2 / (1 + 5**0.5))
FEWEST_DRAWS, MOST_DRAWS = 512, 4096


@dataclass(frozen=True)
class Quadrature:
    """Nodes (k, Q, d) that cover k estimates, their relative volumes, and the estimates there."""

    nodes: Floats
    volumes: Floats
    density: Floats

    @classmethod
    def over(cls, kde: KDE, size: float) -> "Quadrature":
        """Fine enough for the kernels of a sample of `size` points. Nothing in it is random."""
        if kde.dimension in NODES_PER_BANDWIDTH:
            lattice, masses = _lattice(kde.dimension, round(size))
            spread = kde.root * kde.size[:, None, None] ** (1 / (kde.dimension + 4))
            nodes = kde.centre[:, None] + lattice @ spread.transpose(0, 2, 1)
            unfolded = replace(kde, bounds=Bounds.open(kde.dimension)).density(nodes)
            if not kde.bounds.axes:
                return cls(nodes, masses[None], unfolded)
            masses = masses * unfolded
        else:
            nodes, masses = _even_draws(kde, n_nodes(kde.dimension, size)), np.ones(1)
        nodes = kde.bounds.fold(nodes)
        density = kde.density(nodes)
        volumes = np.divide(masses, density, out=np.zeros_like(density), where=density > 0)
        return cls(nodes, volumes, density)

    def distance(self, covered: Floats, other: Floats) -> Floats:
        """Between two densities given at the nodes, the first of which the nodes must cover."""
        excess = np.maximum(covered - other, 0)
        return 2 * (self.volumes * excess).sum(axis=1) / (self.volumes * covered).sum(axis=1)


def distance_from(kde: KDE, other: Callable[[Floats], Floats], size: float) -> Floats:
    """From each estimate to the density `other(nodes)`."""
    quadrature = Quadrature.over(kde, size)
    return quadrature.distance(quadrature.density, other(quadrature.nodes))


def n_nodes(dimension: int, size: float) -> int:
    if dimension in NODES_PER_BANDWIDTH:
        return len(_lattice(dimension, round(size))[0])
    return int(np.clip(3 * round(size), FEWEST_DRAWS, MOST_DRAWS))


@lru_cache(maxsize=32)
def _lattice(dimension: int, size: int) -> tuple[Floats, Floats]:
    """Nodes in units of the standard deviation, and their relative volumes."""
    bandwidth = size ** (-1 / (dimension + 4))
    step = bandwidth / NODES_PER_BANDWIDTH[dimension] / CORE
    last = np.arcsinh(min(REACH, size**0.5 + 4 * bandwidth) / CORE)
    ticks = (np.arange(-(half := int(last / step) + 1), half) + 0.5) * step
    even = np.stack(np.meshgrid(*[ticks] * dimension), axis=-1).reshape(-1, dimension)
    if dimension == 2:
        even = even @ np.array([[np.cos(TURN), np.sin(TURN)], [-np.sin(TURN), np.cos(TURN)]])
    radii = np.linalg.norm(even, axis=1)
    even, radii = even[radii <= last], radii[radii <= last]
    stretch = np.sinh(radii) / radii
    return CORE * even * stretch[:, None], np.cosh(radii) * stretch ** (dimension - 1)


def _even_draws(kde: KDE, count: int) -> Floats:
    """Points taken at even steps of weight along the first axis, each moved by its kernel."""
    steps, parents = (np.arange(count) + 0.5) / count, []
    weights = np.broadcast_to(kde.weights, kde.points.shape[:2])
    for points, shares in zip(kde.points, weights, strict=True):
        order = np.argsort(points[:, 0], kind="stable")
        parents.append(points[order[np.searchsorted(np.cumsum(shares[order]), steps)]])
    return np.array(parents) + _offsets(kde.dimension)[:count] @ kde.root.transpose(0, 2, 1)


@lru_cache
def _offsets(dimension: int) -> Floats:
    """Fixed standard normal vectors, in opposite pairs that cancel the slope of the integrand."""
    half = np.random.default_rng(0).standard_normal((MOST_DRAWS // 2, dimension))
    return np.stack([half, -half], axis=1).reshape(-1, dimension)
