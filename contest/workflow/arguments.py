"""From a template's parameters, which are words, to the arguments of the tests."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import contest
from contest.footing.inputs import InputError, in_rows, numbers
from contest.footing.tables import column, read_table
from contest.workflow.user_run import UserRun

if TYPE_CHECKING:
    from astropy.table import Table


def select(table: Table, names: Sequence[str]) -> dict[str, Any]:
    """Return the named columns, under the names as they were asked for."""
    if not names:
        raise InputError(f"Name at least one of the columns: {', '.join(table.colnames)}.")
    return {name: column(table, name) for name in names}


def chosen(names: Sequence[str], offered: Sequence[str]) -> set[str]:
    """Check the `tests` parameter."""
    if not names or set(names) - set(offered):
        raise InputError(f"tests must be some of {', '.join(offered)}, not {list(names)}.")
    return set(names)


def number_or_word(text: str) -> float | str:
    """Read a parameter such as the bandwidth, which may be either."""
    try:
        return float(text)
    except ValueError:
        return text


def curve_errors(table: Table, errors: str) -> Any:
    """Read a column, a number, ``minus,plus`` columns, a covariance file or ``file.py:name``."""
    if not _has(table, errors):
        if ".py:" in errors:
            return UserRun.load(errors)(table)
        if _is_file(errors):
            matrix = read_table(UserRun.locate(errors))
            columns = [numbers(cells, "the covariance").values for cells in _filled(matrix)]
            return contest.Covariance(np.column_stack(columns))
        if errors.count(",") == 1:
            minus, plus = (_column_or_number(table, side, "errors") for side in errors.split(","))
            is_signed = np.asarray(minus).dtype.kind in "if" and np.all(minus < 0)
            return contest.Asymmetric.published(-minus if is_signed else minus, plus)
    return _column_or_number(table, errors, "errors")


def curve_model(
    table: Table, model: str, x: Any, *, model_columns: Sequence[str], p0: Sequence[float]
) -> Any:
    """Read a column, a number, a file of the curve or ``file.py:name``, a family if it has `p0`."""
    is_function = ".py:" in model
    is_file = not is_function and not _has(table, model) and _is_file(model)
    _require_use("p0", p0, is_function, "a function, my_model.py:name")
    _require_use("model_columns", model_columns, is_file, "a file")
    if is_function:
        return contest.Family(UserRun.load(model), p0) if p0 else UserRun.load(model)
    if is_file:
        return _interpolated(read_table(UserRun.locate(model)), model_columns, x)
    return _column_or_number(table, model, "model")


def population_model(
    model: str, columns: Sequence[str], *, model_columns: Sequence[str], weights: str
) -> Any:
    """Read ``norm`` (refitted), ``norm(0, 1)``, a file of simulated points or ``file.py:name``."""
    from scipy import stats

    name, bracket, arguments = model.partition("(")
    family = getattr(stats, name.strip(), None)
    is_distribution = isinstance(family, stats.rv_continuous)
    is_file = not is_distribution and ".py:" not in model
    _require_use("weights", weights, is_file, "a file of simulated points")
    _require_use("model_columns", model_columns, is_file, "a file of simulated points")
    if is_distribution:
        return _frozen(family, arguments) if bracket else contest.Family(family)
    if not is_file:
        return UserRun.load(model)
    if not _is_file(model):
        raise InputError(f"model: {model!r} is neither a file nor a distribution of scipy.stats.")
    cloud = read_table(UserRun.locate(model))
    theirs = _one_each("model_columns", model_columns or columns, columns)
    points = {ours: column(cloud, name) for ours, name in theirs.items()}
    return contest.Cloud(points, column(cloud, weights) if weights else None)


def population_errors(table: Table, errors: Sequence[str], columns: Sequence[str]) -> Any:
    """Read a column or a number for each axis; 0 marks an axis that is exact."""
    given = _one_each("errors", errors, columns) if errors else {}
    inexact = {axis: text for axis, text in given.items() if text not in ("", "0")}
    return {axis: _column_or_number(table, inexact[axis], "errors") for axis in inexact} or None


def population_bounds(
    lower: Sequence[float], upper: Sequence[float], columns: Sequence[str]
) -> dict[str, tuple[float, float]]:
    """Pair the limits of each axis; an empty list leaves that side of all axes open."""
    low = _one_each("lower", lower or [-np.inf] * len(columns), columns)
    high = _one_each("upper", upper or [np.inf] * len(columns), columns)
    return {axis: (low[axis], high[axis]) for axis in columns}


def _has(table: Table, name: str) -> bool:
    return name.casefold().split() in (found.casefold().split() for found in table.colnames)


def _is_file(name: str) -> bool:
    try:
        return UserRun.locate(name).is_file()
    except InputError:
        return False


def _column_or_number(table: Table, text: str, parameter: str) -> Any:
    if _has(table, text):
        return column(table, text)
    if isinstance(number := number_or_word(text), float):
        return number
    raise InputError(
        f"{parameter}: {text!r} is not a column, a number or a file. "
        f"The columns are: {', '.join(map(repr, table.colnames))}."
    )


def _require_use(parameter: str, value: Any, is_used: bool, kind: str) -> None:
    if value and not is_used:
        raise InputError(f"{parameter} applies only if model is {kind}.")


def _one_each(parameter: str, values: Sequence[Any], columns: Sequence[str]) -> dict[str, Any]:
    if len(values) != len(columns):
        raise InputError(f"{parameter} needs one entry for each of {list(columns)}, not {values}.")
    return dict(zip(columns, values))


def _filled(table: Table) -> list[Any]:
    for cells in table.itercols():
        if (empty := np.ma.getmaskarray(cells)).any():
            raise InputError(f"column {cells.name!r} is empty{in_rows(empty)}. Fill those cells.")
    return list(table.itercols())


def _frozen(family: Any, arguments: str) -> Any:
    try:
        call: Any = ast.parse("f(" + arguments, mode="eval").body
        named = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        return family(*map(ast.literal_eval, call.args), **named)
    except (SyntaxError, ValueError, TypeError, AttributeError):
        expected = ", ".join(filter(None, [family.shapes, "loc", "scale"]))
        raise InputError(f"model must be {family.name}({expected}), with numbers.") from None


def _interpolated(curve: Table, names: Sequence[str], x: Any) -> Callable[[Any], Any]:
    names = names or curve.colnames
    if len(names) != 2 or isinstance(x, dict):
        raise InputError(
            "A model file needs one x, and model_columns must name its x and y among "
            f"{', '.join(map(repr, curve.colnames))}."
        )
    both = _filled(type(curve)([column(curve, name) for name in names], names=["x", "y"]))
    grid, heights = (numbers(cells, f"the model's {cells.name}") for cells in both)
    knots, order = np.unique(grid.to(x.unit).values, return_index=True)
    if len(knots) < len(grid.values):
        raise InputError("The model file repeats a value of x. Give one curve, each x once.")

    def model(at: Any) -> Any:
        if at.min() < knots[0] or at.max() > knots[-1]:
            raise InputError(
                f"The model file covers x from {knots[0]:g} to {knots[-1]:g}, but the data run "
                f"from {at.min():g} to {at.max():g}. Extend the model, or cut the data."
            )
        values = np.interp(at, knots, heights.values[order])
        return values if heights.unit is None else values << heights.unit

    return model
