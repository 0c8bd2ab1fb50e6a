"""What the two tests ask of a model, whatever its form."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contest.densities.kde import KDE
from contest.densities.sample import Sample
from contest.footing.inputs import Floats


@dataclass(frozen=True)
class Null:
    """A statistic and its simulation. A data set is points (n, d), or indices into a pool."""

    observed: NDArray[Any]
    simulate: Callable[[int, np.random.Generator], NDArray[Any]]
    statistic: Callable[[NDArray[Any]], Floats]
    #: About how many points one data set keeps in memory.
    footprint: int


class Model(ABC):
    """A density g, set beside one sample."""

    sample: Sample
    notes: list[str]
    details: dict[str, Any]
    #: Whether the null would be the same for other observations of this size.
    shareable = False

    @abstractmethod
    def outlier_null(self, rng: np.random.Generator) -> Null:
        """For the mean of -log g over the objects."""

    @abstractmethod
    def density_null(self) -> Null:
        """For the integral of |f - g|, where f is the sample's kernel density estimate."""

    @abstractmethod
    def scores(self, points: Floats) -> Floats:
        """-log g at points (k, Q, d)."""

    @abstractmethod
    def rival_scores(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Scores of objects from the model, (R, 1) or with each object's errors (R, n); weights."""

    @abstractmethod
    def estimate(self) -> KDE:
        """The model as points with kernels, for drawing it."""

    def density(self, points: Floats) -> Floats:
        return np.exp(-self.scores(points))


def n_rivals(sample: Sample) -> int:
    """Draws an object with its own errors: as many as a second or so allows."""
    return int(np.clip(2_000_000 // (sample.size * sample.dimension), 20, 1000)) - 1
