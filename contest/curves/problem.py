"""The door of the curve tests: x, y, errors and a model become one checked problem."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from contest.curves.fitting import Fit
from contest.family import Family
from contest.footing.errors import as_errors
from contest.footing.inputs import (
    Bools,
    Floats,
    InputError,
    Numbers,
    column_names,
    columns,
    numbers,
    require_length,
)
from contest.footing.noise import Noise

MAX_POINTS = 10_000_000
MIN_POINTS = 2


@dataclass(frozen=True, eq=False)
class Problem:
    """The complete rows, as floats in the unit of y."""

    x: Floats  # (n, covariates)
    y: Floats
    noise: Noise
    model: Floats  # for a family, its best fit
    fit: Fit | None
    kept: Bools  # which of the user's rows these are
    covariates: list[Numbers]
    y_label: str

    def predictions(self, data_sets: Floats) -> Floats:
        """What each data set is compared with: the model, or the family refitted to it."""
        return self.model if self.fit is None else self.fit.refit(data_sets)


def read_problem(x: Any, y: ArrayLike, errors: Any, model: Any) -> Problem:
    measured = numbers(y, "y", finite=False).per_row()
    n_rows = len(measured.values)
    if n_rows > MAX_POINTS:
        raise InputError(f"y has {n_rows:,} rows; the limit is {MAX_POINTS:,}. Bin the data first.")
    covariates = columns(x, "x", finite=False)
    require_length("x", len(covariates[0].values), n_rows, "y")
    stated = as_errors(errors)
    widths = stated.read(n_rows)
    tabulated = [] if callable(model) or isinstance(model, Family) else [_tabulated(model, n_rows)]

    given = [measured, *covariates, *tabulated]
    dropped = np.logical_or.reduce([column.missing for column in given + widths])
    for column in given:
        column.ignoring(dropped)
    kept = ~dropped
    require_points(int(kept.sum()), MIN_POINTS, "a test")
    rows = kept if dropped.any() else slice(None)

    unit = measured.unit if measured.unit is not None else _only_unit(widths + tabulated)
    # The difference of two magnitudes in a system, such as AB, is a plain magnitude.
    noise = stated.noise(widths, getattr(unit, "function_unit", unit), kept)
    positions = np.stack([column.values[rows] for column in covariates], axis=1)
    problem = Problem(
        positions,
        measured.values[rows],
        noise,
        np.empty(0),
        None,
        kept,
        covariates,
        measured.axis_label,
    )
    if tabulated:
        return replace(problem, model=tabulated[0].to(unit).values[rows])

    argument = _as_given(x, covariates, positions)
    if not isinstance(model, Family):
        return replace(problem, model=_checked(model(argument), unit, kept, "model(x)"))
    start = _starting_values(model)
    require_points(len(positions), len(start) + 2, f"a family of {len(start)} parameters")
    _checked(model.f(argument, *start), unit, kept, "the family at p0")
    fit = Fit(_in_unit(model.f, argument, unit), start, problem.y, noise)
    return replace(problem, model=fit.curve, fit=fit)


def require_points(n_points: int, least: int, purpose: str) -> None:
    if n_points < least:
        raise InputError(
            f"y has too few points: {n_points} complete, and {purpose} needs at least {least}."
        )


def _tabulated(model: Any, n_rows: int) -> Numbers:
    if model is None or hasattr(model, "cdf"):
        raise InputError(
            "model must be one prediction a point, a function of x, or Family(f, p0). "
            "For a distribution, use density_test or outlier_test."
        )
    return numbers(model, "model", finite=False).per_row(n_rows)


def _only_unit(given: list[Numbers]) -> Any:
    units = [column.unit for column in given if column.unit is not None]
    if any(unit != units[0] for unit in units):
        listed = " and ".join(dict.fromkeys(f"'{unit}'" for unit in units))
        raise InputError(f"y has no unit, while the errors and model are in {listed}. Give y one.")
    return units[0] if units else None


def _as_given(x: Any, covariates: list[Numbers], positions: Floats) -> Any:
    """The x that a model function expects: by name or with its unit, if the user's was."""

    def with_unit(values: Floats, original: Any) -> Any:
        values = values.copy()
        is_quantity = hasattr(original, "to_value") and not hasattr(original, "quantity")
        return values << original.unit if is_quantity else values

    names = column_names(x)
    if not names:
        return with_unit(positions if len(covariates) > 1 else positions[:, 0], x)
    named = {name: with_unit(positions[:, j], x[name]) for j, name in enumerate(names)}
    return type(x)(named) if hasattr(x, "iloc") else named


def _checked(output: Any, unit: Any, kept: Bools, name: str) -> Floats:
    """A function's values at the kept rows; errors number the rows as the user does."""
    given = numbers(output, name, finite=False).per_row(int(kept.sum()), "the complete rows of x")
    values = np.zeros(len(kept))
    values[kept] = np.where(given.missing, np.nan, given.to(unit).values)
    return numbers(values, name).values[kept]


def _starting_values(family: Family) -> Floats:
    if family.p0 is None or hasattr(family.f, "cdf") or not callable(family.f) or family.fixed:
        raise InputError(
            "model must be Family(f, p0) for a curve, with f(x, *params) and a starting value for "
            "each parameter. Hold any others fixed inside f."
        )
    start = numbers(family.p0, "p0")
    if (
        start.unit is not None
        or start.values.ndim > 1
        or start.missing.any()
        or not start.values.size
    ):
        raise InputError("p0 must be a list of plain numbers. Attach any units inside f.")
    return np.atleast_1d(start.values)


def _in_unit(f: Callable[..., Any], x: Any, unit: Any) -> Callable[..., Floats]:
    def curve(*parameters: Any) -> Floats:
        output = f(x.copy(), *parameters)  # f may well shift its x in place
        if unit is not None and hasattr(output, "to_value"):
            output = output.to_value(unit)
        return np.asarray(output, dtype=float)

    return curve
