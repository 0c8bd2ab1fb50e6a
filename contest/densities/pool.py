"""The null of a cloud: if the model is right, objects and cloud points can trade places.

Drawing from the cloud's kernel density estimate instead would reject a correct model far too often:
that estimate is wider than the model, and has noise of its own.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from contest.densities.cloud import Cloud, is_weighted
from contest.densities.distance import Quadrature, distance_from, n_nodes
from contest.densities.kde import KDE, Indices
from contest.densities.model import Model, Null, n_rivals
from contest.densities.sample import Sample, sorted_rows
from contest.densities.splits import Splitter, any_split, borrowed_weights, deal, split_by_owner
from contest.densities.sums import MAX_GRID_DIMENSION
from contest.footing.inputs import Floats
from contest.footing.parallel import spread

# A cloud is large if it has this many points an object: a split hardly changes it.
LARGE_PER_OBJECT = 10
# Fewest points at which splits may share one set of scores: in a large cloud, and in any other.
SHARE_SCORES_LARGE, SHARE_SCORES = 500, 1000
MOST_PAIRS_TO_REBUILD = 2 * 10**7
# Splits of a large cloud of this many points share the pool's kernel, if theirs is within 10 %.
SHARE_KERNEL, KERNEL_TOLERANCE = 2000, 0.1
# Nodes that cover the cloud would miss a sample whose kernel is this much narrower.
NARROW = 0.25
DISJOINT = 1e-6
# Without a grid, the cloud points scored are limited by their use and by their cost.
SCORED_PER_OBJECT, MOST_PAIRS_TO_SCORE = 200, 10**10
TARGETS_A_TASK = 2048


class Pool(Model):
    """The objects, followed by the points of the cloud as they would be observed."""

    _scored: tuple[Indices, Floats] | None = None

    def __init__(self, cloud: Cloud, sample: Sample, rng: np.random.Generator) -> None:
        true, weights, self.notes = cloud.read(sample)
        self.sample, self.n, self.m = sample, sample.size, len(true)
        self.owners, seen, weighted = None, true, is_weighted(weights)
        if weighted or sample.scatter is not None:
            rounds, self.owners = deal(self.n, self.m, rng)
            if sample.scatter is not None:
                errors = sample.scatter.draw(rounds.max() + 1, rng)[rounds, self.owners]
                seen = sample.bounds.fold(true + errors)
                order = sorted_rows(seen, weights > 0)
                true, seen, weights = true[order], seen[order], weights[order]
                self.owners = self.owners[order]
        self.true, self.kde = true, KDE.scott(seen[None], sample.bounds, weights[None])
        own = borrowed_weights(sample.points, self.kde, weights, rng) if weighted else weights[0]
        self.points = np.concatenate([sample.points, seen])
        self.weights = np.concatenate([np.broadcast_to(own, self.n), weights])

        self.size = float(self.kde.size[0])
        self.large = self.m >= LARGE_PER_OBJECT * self.n and self.size >= 2 * self.n
        self.resolution = float(np.clip(self.size, self.n, 4 * self.n))
        self.details = {"effective_size": self.size}
        self.notes.append(
            f"The null re-splits the objects and the cloud's {self.m:,} points"
            + (f" (effective size {self.size:,.0f})." if weighted else ".")
        )

    def outlier_null(self, rng: np.random.Generator) -> Null:
        n, m = self.n, self.m
        if self.size < 39 * n:
            self.notes.append(
                "One outlier alone cannot reject, at 5 %, a cloud of under 39 points an object."
            )
        too_slow = self.sample.dimension > 2 and n * m > MOST_PAIRS_TO_REBUILD
        steady = (self.large or too_slow) and m >= SHARE_SCORES_LARGE
        if not steady and round(self.size) < max(n, SHARE_SCORES):
            return self._null(self._rebuilt_mean_score, n + m)
        scored, scores = self._left_out_scores(rng)
        pooled = np.concatenate([self.scores(self.sample.points[None])[0], scores])
        return Null(np.arange(n), self._splitter(scored), lambda split: pooled[split].mean(1), n)

    def density_null(self) -> Null:
        footprint = self.n + n_nodes(self.sample.dimension, self.resolution)
        distance: Callable[[Indices], Floats] = self._rebuilt_distance
        if self.large and self.m >= SHARE_KERNEL:
            distance = self._shared_kernel_distance()
        else:
            footprint += self.m

        def statistic(splits: Indices) -> Floats:
            # Objects absurdly far away, as in the wrong unit, swell the kernel of any cloud that
            # they join until D is 2 for every split. The more remote sample then has the larger D.
            distances = distance(splits)
            if (tied := distances > 2 - DISJOINT).any():
                distances[tied] = 2 - DISJOINT * self._centrality[splits[tied]].mean(axis=1)
            return distances

        return self._null(statistic, footprint)

    def scores(self, points: Floats, without: Indices | None = None) -> Floats:
        targets = points.reshape(1, -1, self.sample.dimension)
        step = targets.size if self.sample.dimension <= MAX_GRID_DIMENSION else TARGETS_A_TASK

        def score(start: int) -> Floats:
            part = slice(start, start + step)
            return -self.kde.log_density(
                targets[:, part], None if without is None else without[part]
            )

        parts = spread(score, range(0, targets.shape[1], step), description="Scoring")
        return np.concatenate(parts, axis=1).reshape(points.shape[:2])

    def rival_scores(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        if self.sample.scatter is None:
            scored, scores = self._left_out_scores(rng)
            return scores[:, None], self.kde.weights[0, scored]
        count = n_rivals(self.sample)
        if self.sample.dimension > MAX_GRID_DIMENSION:
            count = int(np.clip(MOST_PAIRS_TO_SCORE // (self.n * self.m), 2, count))
        drawn = rng.choice(self.m, (count, self.n), p=self.kde.weights[0])
        seen = self.sample.measure(self.true[drawn], rng)
        return self.scores(seen, drawn.ravel()), np.ones(count)

    def estimate(self) -> KDE:
        return self.kde

    def _left_out_scores(self, rng: np.random.Generator) -> tuple[Indices, Floats]:
        """Cloud points, each scored as an object would be: by the rest of the cloud."""
        if self._scored is not None:
            return self._scored
        scored = np.arange(self.m)
        most = min(max(SCORED_PER_OBJECT * self.n, 2000), MOST_PAIRS_TO_SCORE // self.m)
        if self.sample.dimension > MAX_GRID_DIMENSION and self.m > most:
            scored = np.sort(rng.choice(self.m, most, replace=False))
        self._scored = scored, self.scores(self.kde.points[:, scored], scored)[0]
        return self._scored

    def _splitter(self, members: Indices) -> Splitter:
        """Over the objects and these points of the cloud."""
        if self.owners is None:
            return any_split(self.n, self.n + len(members))
        weights = np.concatenate([self.weights[: self.n], self.weights[self.n + members]])
        return split_by_owner(self.n, self.owners[members], weights)

    def _null(self, statistic: Callable[[Indices], Floats], footprint: int) -> Null:
        return Null(np.arange(self.n), self._splitter(np.arange(self.m)), statistic, footprint)

    @cached_property
    def _centrality(self) -> Floats:
        """The share of the pool that lies further from its middle than each point."""
        offsets = np.abs(self.points - np.median(self.points, axis=0))
        typical = np.median(offsets, axis=0)
        remoteness = (offsets / np.where(typical > 0, typical, offsets.mean(axis=0))).max(axis=1)
        return 1 - np.searchsorted(np.sort(remoteness), remoteness, "right") / len(remoteness)

    def _rest(self, splits: Indices) -> KDE:
        """The cloud of each split, with a kernel of its own."""
        weights = np.tile(self.weights, (len(splits), 1))
        np.put_along_axis(weights, splits, 0, axis=1)
        return KDE.scott(self.points[None], self.sample.bounds, weights)

    def _rebuilt_mean_score(self, splits: Indices) -> Floats:
        return -self._rest(splits).log_density(self.points[np.sort(splits)]).mean(axis=1)

    def _rebuilt_distance(self, splits: Indices) -> Floats:
        f = KDE.scott(self.points.take(splits, axis=0), self.sample.bounds)
        return distance_from(f, self._rest(splits).density, self.resolution)

    def _shared_kernel_distance(self) -> Callable[[Indices], Floats]:
        """With one kernel for all, a split's cloud is the whole pool less the split's sample."""
        d = self.sample.dimension
        whole = KDE.scott(self.points[None], self.sample.bounds, self.weights[None])
        covariance_root = whole.root * whole.size ** (1 / (d + 4))
        to_standard = np.linalg.inv(covariance_root[0])
        whole = replace(whole, root=covariance_root * self.size ** (-1 / (d + 4)))
        quadrature = Quadrature.over(whole, self.resolution)

        def distance(splits: Indices) -> Floats:
            points, shares = self.points.take(splits, axis=0), whole.weights[0].take(splits)
            f = KDE.scott(points, self.sample.bounds)
            taken = replace(whole, points=points, weights=shares)
            left = 1 - shares.sum(axis=1, keepdims=True)

            def rest(nodes: Floats, pooled: Floats | None = None) -> Floats:
                if pooled is None:
                    pooled = whole.density(nodes.reshape(1, -1, d)).reshape(nodes.shape[:2])
                return np.maximum(pooled - taken.density(nodes), 0) / left

            g = rest(quadrature.nodes, quadrature.density)
            distances = quadrature.distance(g, f.density(quadrature.nodes))
            widths = np.linalg.svd(np.linalg.solve(whole.root, f.root), compute_uv=False)
            if (narrow := widths[:, -1] < NARROW).any():
                distances[narrow] = distance_from(f, rest, self.n)[narrow]
            # A sample that takes a far point with it leaves a much narrower cloud behind.
            z = (points - whole.centre) @ to_standard.T
            kept = (np.eye(d) - (z.transpose(0, 2, 1) * shares[:, None]) @ z) / left[..., None]
            for b in np.flatnonzero(np.linalg.eigvalsh(kept)[:, 0] < 1 - KERNEL_TOLERANCE):
                distances[b] = self._rebuilt_distance(splits[b : b + 1])[0]
            return distances

        return distance
