"""What the engine needs to know about a test."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from contest.footing.inputs import Floats, InputError
from contest.footing.parallel import Workers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Tail = Literal["lower", "upper"]


class ExactNull(Protocol):
    """The distribution of a statistic, where it is known without simulating."""

    def cdf(self, statistic: Floats) -> Floats: ...
    def sf(self, statistic: Floats) -> Floats: ...
    def ppf(self, probability: Floats) -> Floats: ...


class Hypothesis(ABC):
    """A statistic over a batch of data sets, a way to simulate the null, and its tails.

    A data set is an array in any form that suits the test (values, points, indices into a pool);
    a batch stacks them along a new first axis.
    """

    #: As in "Smoothed test".
    name: str
    #: The tails that reject, each with a sentence on what that means.
    tails: Mapping[Tail, str]
    #: One data set, in the form that `simulate` gives.
    observed: NDArray[Any]
    n_points: int
    n_dropped: int = 0
    #: Data sets held in memory at once. It fixes the random streams, so never base it on the cores.
    batch_size: int = 250
    workers: Workers = "threads"
    exact_null: ExactNull | None = None

    @abstractmethod
    def simulate(self, size: int, rng: np.random.Generator) -> NDArray[Any]:
        """Draw a batch of data sets with the model true."""

    @abstractmethod
    def statistic(self, data_sets: NDArray[Any]) -> Floats:
        """D for each data set of a batch."""

    @abstractmethod
    def draw(self, ax: "Axes") -> None:
        """Draw the data and the model, with labelled artists and axes."""

    def details(self) -> dict[str, Any]:
        """Findings particular to the test, which become attributes of the result."""
        return {}

    def notes(self) -> list[str]:
        """Sentences on how the test was made, for the result's summary."""
        return []

    def as_batch(self, data_sets: ArrayLike) -> NDArray[Any]:
        """Check and encode other data sets of this design, if the null does not depend on them."""
        raise InputError(
            "This null distribution depends on the observations, so other data sets cannot "
            "share it. Test each one."
        )
