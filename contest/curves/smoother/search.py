"""Minimise a score over the nodes of a ladder, for each of many data sets."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from contest.curves.smoother.bands import Indices
from contest.curves.smoother.ladders import Ladder, Node
from contest.footing.inputs import Floats

# A smooth score is close enough to a parabola over this many rungs either way.
PARABOLA_STEP = 4


def groups(nodes: Indices) -> Iterator[tuple[Node, Indices]]:
    """Each distinct row of `nodes`, with the places where it stands."""
    order = np.lexsort(nodes.T)
    ordered = nodes[order]
    edges = [
        0,
        *(np.flatnonzero((ordered[1:] != ordered[:-1]).any(axis=1)) + 1).tolist(),
        len(nodes),
    ]
    for start, stop in pairwise(edges):
        yield tuple(ordered[start].tolist()), order[start:stop]


def best_nodes(
    score: Callable[[Node, Indices | None], Floats], scan: list[Node], ladder: Ladder
) -> Indices:
    """Try every node of `scan`, then walk each data set downhill with ever shorter steps.

    ``score(node, members)`` rates some of the data sets, or all if `members` is None.
    """
    known = {node: score(node, None) for node in scan}
    scanned = np.array(list(known.values()))
    nodes, best = np.array(scan)[scanned.argmin(axis=0)], scanned.min(axis=0)
    everyone, directions = np.arange(len(best)), np.eye(nodes.shape[1], dtype=np.int64)

    def beside(members: Indices, move: Indices) -> tuple[Indices, Floats]:
        """The nodes one move either way, and their scores, each with a leading axis of two."""
        tried = nodes[members] + np.array([-move, move])[:, None]
        # A smooth ladder is even about its widest rung.
        tried = np.clip(np.abs(tried) if ladder.smooth else tried, 0, ladder.last)
        owners, scores = np.tile(members, 2), np.empty(2 * len(members))
        for node, places in groups(tried.reshape(len(owners), -1)):
            if node not in known:
                known[node] = np.full(len(best), np.nan)
            values, group = known[node], owners[places]
            if len(new := group[np.isnan(values[group])]):
                values[new] = score(node, new)
            scores[places] = values[group]
        return tried, scores.reshape(2, -1)

    # The scan ties the covariates together, so with several the first steps must be long.
    step = ladder.scan_step // 2 if len(directions) == 1 else 2 * ladder.scan_step
    while step >= (PARABOLA_STEP if ladder.smooth else 1):
        moving = everyone
        while len(moving):
            before = best[moving]
            for direction in directions:
                tried, scores = beside(moving, step * direction)
                side, lowest = scores.argmin(axis=0), scores.min(axis=0)
                better = np.flatnonzero(lowest < best[moving])
                nodes[moving[better]], best[moving[better]] = (
                    tried[side[better], better],
                    lowest[better],
                )
            moving = moving[best[moving] < before]
        step //= 2
    if not ladder.smooth:
        return nodes

    refined = nodes.copy()
    for direction in directions:
        left, right = beside(everyone, PARABOLA_STEP * direction)[1]
        with np.errstate(invalid="ignore"):
            vertex = np.nan_to_num((left - right) / (2 * (left + right - 2 * best)))
        refined += np.rint(PARABOLA_STEP * vertex.clip(-0.5, 0.5)).astype(int)[:, None] * direction
    return refined
