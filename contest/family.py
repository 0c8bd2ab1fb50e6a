"""A model with free parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Family:
    """A model that is fitted to the observations, and fitted again to every simulation.

    A model tuned to the data lies closer to them than the truth does. Refitting gives the
    simulations the same advantage, so the test asks whether any member of the family will do.

    Parameters
    ----------
    f : callable or scipy distribution
        For curves, ``f(x, *params)``. For densities, an unfrozen distribution such as
        ``scipy.stats.norm``.
    p0 : array_like, optional
        Starting values of a curve's parameters.
    fixed : dict, optional
        Parameters of a distribution to hold, such as ``{"loc": 0}``.

    Examples
    --------
    >>> line = Family(lambda x, intercept, slope: intercept + slope * x, [0, 1])
    """

    f: Any
    p0: ArrayLike | None = None
    fixed: Mapping[str, float] | None = None
