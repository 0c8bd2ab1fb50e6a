"""Other ways in which a pool of objects and cloud points could have been split into the two.

The pool holds the n objects first. A split is the n indices that play the sample.
"""

from collections.abc import Callable

import numpy as np

from contest.densities.kde import KDE, Indices
from contest.densities.sums import compiled
from contest.footing.inputs import Floats

Splitter = Callable[[int, np.random.Generator], Indices]

NEIGHBOURS = 16


def any_split(n: int, pool_size: int) -> Splitter:
    """Every subset is as likely, when all the points are exchangeable."""
    return lambda size, rng: _subsets(rng.random((size, n)), pool_size)


def deal(n: int, m: int, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """Deal m cloud points out evenly among n objects: the round and the owner of each."""
    rounds, seats = np.divmod(rng.permutation(m), n)
    return rounds, rng.permutation(n)[seats]


def split_by_owner(n: int, owners: Indices, weights: Floats) -> Splitter:
    """Take one from each group of an object and the cloud points that it owns, by weight.

    Points of a group share the object's errors, so they are exchangeable but for their weights.
    """
    groups = np.concatenate([np.arange(n), owners])
    members = np.argsort(groups, kind="stable")
    totals = np.bincount(groups, weights)
    # Group i covers the interval from i to i + 1.
    edges = np.cumsum((weights / totals[groups])[members])[:-1]
    return lambda size, rng: members[np.searchsorted(edges, np.arange(n) + rng.random((size, n)))]


def borrowed_weights(
    objects: Floats, cloud: KDE, weights: Floats, rng: np.random.Generator
) -> Floats:
    """The weight that each object would carry as a point of the cloud: that of a neighbour.

    The observed population holds cloud points in proportion to their weights, and so does the draw.
    """
    from scipy.spatial import KDTree

    whiten = np.linalg.inv(cloud.root[0]).T
    tree = KDTree((cloud.points[0] - cloud.centre) @ whiten, balanced_tree=False)
    # Far outside the cloud any neighbour will do, and the exact ones are slow to find.
    nearby = weights[tree.query((objects - cloud.centre) @ whiten, NEIGHBOURS, eps=0.5)[1]]
    chosen = np.argmax(nearby / rng.exponential(size=nearby.shape), axis=1)
    return nearby[np.arange(len(objects)), chosen]


@compiled
def _subsets(uniforms: Floats, pool_size: int) -> Indices:
    """The first steps of a Fisher-Yates shuffle, for each row."""
    deck, subsets = np.arange(pool_size), np.empty(uniforms.shape, np.int64)
    for b in range(len(uniforms)):
        for i in range(uniforms.shape[1]):
            j = i + int(uniforms[b, i] * (pool_size - i))
            deck[i], deck[j] = deck[j], deck[i]
            subsets[b, i] = deck[i]
    return subsets
