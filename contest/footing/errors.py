"""The forms that `errors` may take, and their checks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import (
    Bools,
    Floats,
    InputError,
    Numbers,
    in_rows,
    numbers,
    require_positive,
)
from contest.footing.noise import Additive, Correlated, Gaussian, Noise, SplitNormal

MAX_COVARIANCE_ROWS = 10_000


class Errors(ABC):
    """Errors as a user states them, before they are checked against the data."""

    @abstractmethod
    def read(self, n_rows: int) -> list[Numbers]:
        """The numbers given, one a row; their missing cells drop rows."""

    @abstractmethod
    def noise(self, given: list[Numbers], unit: Any, kept: Bools) -> Noise:
        """Check what `read` gave, and make the noise of the `kept` rows in `unit`."""


def as_errors(errors: Any) -> Errors:
    if isinstance(errors, Errors):
        return errors
    if hasattr(errors, "cdf"):
        return _Distribution(errors)
    if errors is None:
        raise InputError("errors is None. Give a number, or one error bar a point.")
    return _Sigmas(errors)


@dataclass(frozen=True, eq=False)
class Covariance(Errors):
    """Gaussian noise with an n x n covariance matrix, in the unit of y squared.

    Examples
    --------
    >>> errors = Covariance([[1.0, 0.5], [0.5, 1.0]])
    """

    matrix: ArrayLike

    def read(self, n_rows: int) -> list[Numbers]:
        if n_rows > MAX_COVARIANCE_ROWS:
            raise InputError(
                f"errors is a covariance of {n_rows:,} points; the limit is "
                f"{MAX_COVARIANCE_ROWS:,}. Bin the data first."
            )
        matrix = numbers(self.matrix, "the covariance", finite=False)
        if matrix.values.shape != (n_rows, n_rows):
            raise InputError(
                f"the covariance has shape {matrix.values.shape}, but there are {n_rows} rows of "
                f"data. It must be {n_rows} x {n_rows}."
            )
        unit = None if matrix.unit is None else matrix.unit**0.5
        return [
            _Matrix(
                matrix.name, matrix.values.diagonal(), matrix.missing.diagonal(), unit, whole=matrix
            )
        ]

    def noise(self, given: list[Numbers], unit: Any, kept: Bools) -> Noise:
        (diagonal,) = given
        assert isinstance(diagonal, _Matrix)
        whole = diagonal.whole.to(None if unit is None or diagonal.unit is None else unit**2)
        unusable = (whole.missing | ~np.isfinite(whole.values)) & kept & kept[:, None]
        if unusable.any():
            raise InputError(
                f"the covariance is empty, NaN or infinite{in_rows(unusable)}. "
                "Fill those cells, or mask those rows of y."
            )
        require_positive(Numbers("the covariance's diagonal", diagonal.values, ~kept))
        matrix = whole.values if kept.all() else whole.values[np.ix_(kept, kept)]
        return Correlated(matrix, np.flatnonzero(kept))


@dataclass(frozen=True, eq=False)
class Asymmetric(Errors):
    """A split normal with median zero for y - model.

    A point below the model is judged by `lower` and a point above it by `upper`. Published error
    bars are drawn around the data point, which is the mirror image: pass those to `published`.

    Examples
    --------
    >>> Asymmetric.published(minus=1.0, plus=3.0)
    Asymmetric(lower=3.0, upper=1.0)
    """

    lower: ArrayLike
    upper: ArrayLike

    @classmethod
    def published(cls, minus: ArrayLike, plus: ArrayLike) -> "Asymmetric":
        """From y (+plus, -minus): each point is judged by the bar that points at the model."""
        return cls(lower=plus, upper=minus)

    def read(self, n_rows: int) -> list[Numbers]:
        return [
            numbers(side, "an asymmetric error", finite=False).per_row(n_rows)
            for side in (self.lower, self.upper)
        ]

    def noise(self, given: list[Numbers], unit: Any, kept: Bools) -> Noise:
        return SplitNormal(*(_widths(side, unit, kept) for side in given))


@dataclass(frozen=True, eq=False)
class _Sigmas(Errors):
    sigmas: ArrayLike

    def read(self, n_rows: int) -> list[Numbers]:
        sigmas = numbers(self.sigmas, "errors", finite=False)
        if sigmas.values.ndim == 2 and 1 not in sigmas.values.shape:
            raise InputError(
                f"errors has shape {sigmas.values.shape}. Give one error bar a point, "
                "Covariance(matrix) or Asymmetric(lower, upper)."
            )
        return [sigmas.per_row(n_rows)]

    def noise(self, given: list[Numbers], unit: Any, kept: Bools) -> Noise:
        return Gaussian(_widths(given[0], unit, kept))


@dataclass(frozen=True, eq=False)
class _Distribution(Errors):
    frozen: Any

    def read(self, n_rows: int) -> list[Numbers]:
        if not hasattr(self.frozen, "dist"):
            raise InputError(
                "errors must be a frozen one-dimensional distribution, such as "
                "scipy.stats.t(df=4, scale=sigma). For correlated noise use Covariance(matrix)."
            )
        return [
            numbers(value, "a parameter of errors", finite=False).per_row(n_rows)
            for value in (*self.frozen.args, *self.frozen.kwds.values())
        ]

    def noise(self, given: list[Numbers], unit: Any, kept: Bools) -> Noise:
        family = self.frozen.dist
        names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
        names = [*names[: len(self.frozen.args)], *self.frozen.kwds]
        values = [parameter.ignoring(~kept).to(unit).values for parameter in given]
        parameters = dict(zip(names, values, strict=True))
        with np.errstate(invalid="ignore"):
            invalid = np.isnan(family.support(**parameters)[0]) & kept
        if invalid.any():
            raise InputError(
                f"errors has invalid parameters{in_rows(invalid)}, such as a zero or negative "
                "scale. Correct them, or mask those rows."
            )
        return Additive(family, {name: v[kept] for name, v in parameters.items()}, kept.sum())


@dataclass(frozen=True)
class _Matrix(Numbers):
    """A covariance, whose diagonal stands for its rows."""

    whole: Numbers = field(kw_only=True)


def _widths(given: Numbers, unit: Any, kept: Bools) -> Floats:
    return require_positive(given.ignoring(~kept)).to(unit).values[kept]
