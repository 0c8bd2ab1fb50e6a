"""A model that is a distribution: the null is drawn from it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from contest.densities.bounds import Bounds
from contest.densities.distance import Quadrature, distance_from, n_nodes
from contest.densities.kde import KDE
from contest.densities.model import Model, Null, n_rivals
from contest.densities.sample import Sample, sorted_rows
from contest.footing.inputs import Floats, InputError

#: Draws that stand for the model where it has no formula. Their seed is fixed, so that D is too.
N_DRAWS = 10_000
LEAST_MASS = 0.001
KERNEL_CORE = 0.98


class Distribution(Model):
    """Anything with `logpdf` and `rvs`, as scipy's have; cut off at the bounds, if any."""

    shareable = True

    def __init__(self, frozen: Any, sample: Sample) -> None:
        self.frozen, self.sample, self.details = frozen, sample, {}
        self.notes = ["The null draws samples from the distribution."]
        _require_density(frozen, sample.dimension)
        self.mass = self._mass_within(sample.bounds) if sample.bounds.axes else 1.0
        if self.mass < LEAST_MASS:
            raise InputError(
                f"model has under {LEAST_MASS:.1%} of its probability within the bounds. "
                "Check the bounds and their units."
            )
        if self.mass < 1 - LEAST_MASS:
            self.notes.append(f"The model is cut off at the bounds, which keep {self.mass:.1%}.")

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """True values, (count, d)."""
        d, bounds = self.sample.dimension, self.sample.bounds
        if not bounds.axes:
            return _draw(self.frozen, count, rng).reshape(count, d)
        found = np.empty((0, d))
        while len(found) < count:
            tries = min(int(1.1 * (count - len(found)) / self.mass) + 10, 1_000_000)
            points = _draw(self.frozen, tries, rng).reshape(tries, d)
            found = np.concatenate([found, points[bounds.hold(points)]])
        return found[:count]

    def simulate(self, size: int, rng: np.random.Generator) -> Floats:
        true = self.draw(size * self.sample.size, rng)
        return self.sample.measure(true.reshape(size, *self.sample.points.shape), rng)

    def outlier_null(self, rng: np.random.Generator) -> Null:
        return self._null(lambda data_sets: self.scores(data_sets).mean(axis=1))

    def density_null(self) -> Null:
        n, bounds = self.sample.size, self.sample.bounds
        if self.sample.scatter is None:
            return self._null(lambda data: distance_from(KDE.scott(data, bounds), self.density, n))
        quadrature = Quadrature.over(self._drawn, 4 * n)

        def statistic(data_sets: Floats) -> Floats:
            f = KDE.scott(data_sets, bounds).density(quadrature.nodes)
            return quadrature.distance(quadrature.density, f)

        return self._null(statistic)

    def scores(self, points: Floats) -> Floats:
        if self.sample.scatter is not None:
            flat = points.reshape(1, -1, self.sample.dimension)
            return -self._drawn.log_density(flat).reshape(points.shape[:2])
        with np.errstate(divide="ignore", over="ignore"):
            logs = self.frozen.logpdf(self._flat(points))
        return np.log(self.mass) - np.reshape(logs, points.shape[:2])

    def density(self, points: Floats) -> Floats:
        if self.sample.scatter is not None or not hasattr(self.frozen, "pdf"):
            return super().density(points)
        with np.errstate(divide="ignore", over="ignore"):
            return np.reshape(self.frozen.pdf(self._flat(points)), points.shape[:2]) / self.mass

    def rival_scores(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        if self.sample.scatter is None:
            scores = self.scores(self.draw(10 * N_DRAWS - 1, rng)[:, None])
        else:
            scores = self.scores(self.simulate(n_rivals(self.sample), rng))
        return scores, np.ones(len(scores))

    def estimate(self) -> KDE:
        return self._drawn

    @cached_property
    def _drawn(self) -> KDE:
        """The model convolved with the errors of all the objects."""
        bounds, d = self.sample.bounds, self.sample.dimension
        copies = -(-N_DRAWS // self.sample.size)
        rng = np.random.default_rng(0)
        points = rng.permutation(self.simulate(copies, rng).reshape(-1, d))[: 2 * N_DRAWS]
        points = points[sorted_rows(points, np.ones(len(points), bool))]
        # The kernel comes from the core, or a few draws from a heavy tail would blur everything.
        offsets = np.abs(points - np.median(points, axis=0))
        core = (offsets <= np.quantile(offsets, KERNEL_CORE, axis=0)).all(axis=1)
        kde = KDE.scott(points[None], bounds, core[None].astype(float))
        return replace(kde, weights=np.full((1, len(points)), 1 / len(points)))

    def _flat(self, points: Floats) -> Floats:
        d = self.sample.dimension
        return points.reshape(-1, d) if d > 1 else points.ravel()

    def _null(self, statistic: Callable[[Floats], Floats]) -> Null:
        n, d = self.sample.points.shape
        return Null(self.sample.points, self.simulate, statistic, n + n_nodes(d, n))

    def _mass_within(self, bounds: Bounds) -> float:
        if self.sample.dimension == 1 and hasattr(self.frozen, "cdf"):
            return float(self.frozen.cdf(bounds.high[0]) - self.frozen.cdf(bounds.low[0]))
        points = _draw(self.frozen, 2 * N_DRAWS, np.random.default_rng(0))
        return float(bounds.hold(points.reshape(2 * N_DRAWS, -1)).mean())


def is_distribution(model: Any) -> bool:
    return any(hasattr(model, method) for method in ("rvs", "logpdf", "pmf", "cdf"))


def _draw(frozen: Any, count: int, rng: np.random.Generator) -> Floats:
    if hasattr(frozen, "rvs"):
        return np.asarray(frozen.rvs(size=count, random_state=rng), dtype=float)
    return np.asarray(frozen.sample(count, rng=rng), dtype=float)


def _require_density(frozen: Any, dimension: int) -> None:
    # A histogram or a user's own class needs no freezing; scipy's named ones are all "_gen".
    generic = type(frozen).__module__.startswith("scipy") and type(frozen).__name__.endswith("_gen")
    if generic or getattr(frozen, "numargs", 0) > 0:
        raise InputError(
            "model is a distribution without parameters. Give them, as in scipy.stats.norm(0, 1), "
            "or pass Family(scipy.stats.norm) to have them fitted."
        )
    if not hasattr(frozen, "logpdf") or not (hasattr(frozen, "rvs") or hasattr(frozen, "sample")):
        raise InputError(
            "model must be a continuous distribution, with the methods logpdf and rvs. "
            "Otherwise pass a cloud of points drawn from it."
        )
    if any(
        np.size(value) > 1
        for value in (*getattr(frozen, "args", ()), *getattr(frozen, "kwds", {}).values())
    ):
        raise InputError(
            "model has arrays as parameters, but must be one distribution for all the objects. "
            "For several dimensions use one such as scipy.stats.multivariate_normal."
        )
    try:
        trial = _draw(frozen, 2, np.random.default_rng(0))
    except ValueError as error:
        raise InputError(f"model cannot be drawn from; check its parameters. {error}") from None
    if trial.size != 2 * dimension:
        raise InputError(
            f"model has {trial.size // 2} dimensions but observed has {dimension} columns. "
            "Give both the same quantities, with one row an object."
        )
    if not np.isfinite(trial).all() or (trial[0] == trial[1]).all():
        raise InputError("model does not give finite, varied draws. Check its parameters.")
