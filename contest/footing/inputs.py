"""The door: whatever a user holds becomes plain floats, or an error that names the cause."""

import sys
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

MAX_CELLS = 200_000_000


class InputError(ValueError):
    """Input that cannot be tested. The message names the argument, the cause and the remedy."""


@dataclass(frozen=True)
class Numbers:
    """A private float copy of one argument, finite wherever it is not `missing`."""

    name: str
    values: Floats
    missing: Bools
    unit: Any = None
    label: str | None = None

    def to(self, unit: Any) -> "Numbers":
        """Convert to `unit`. Bare numbers are taken to be in it already."""
        if unit is None or self.unit is None or self.unit == unit:
            return self
        try:
            values = np.asarray(self.unit.to(unit, self.values))
        except ValueError:
            raise InputError(
                f"{self.name} is in '{self.unit}', which cannot be converted to '{unit}'. "
                "Give both in units of the same kind."
            ) from None
        return Numbers(self.name, values, self.missing, unit, self.label)

    def per_row(self, n_rows: int | None = None, like: str = "y") -> "Numbers":
        """As a flat column; with `n_rows`, of that length, repeating a single number."""
        values, missing = self.values, self.missing
        if values.ndim == 0 and n_rows is not None:
            values, missing = np.full(n_rows, values), np.full(n_rows, missing)
        elif values.ndim == 2 and 1 in values.shape:
            values, missing = values.ravel(), missing.ravel()
        if values.ndim != 1:
            raise InputError(
                f"{self.name} must be one number a row, but has shape {values.shape}. "
                "Pass a single column."
            )
        if n_rows is not None:
            require_length(self.name, len(values), n_rows, like)
        return Numbers(self.name, values, missing, self.unit, self.label)

    def ignoring(self, dropped: Bools) -> "Numbers":
        """Check the values outside the `dropped` rows, whose other cells often hold filler."""
        missing = (self.missing.T | dropped).T
        return require_finite(Numbers(self.name, self.values, missing, self.unit, self.label))

    @property
    def axis_label(self) -> str:
        """The column's own name, or the argument's, with the unit."""
        name = self.label or self.name
        return f"{name} [{self.unit}]" if self.unit is not None and str(self.unit) else name


def numbers(value: Any, name: str, *, finite: bool = True) -> Numbers:
    """Copy a number, list, array, Series, Column or Quantity; refuse text, NaN and infinity.

    With ``finite=False`` the last two are left to `Numbers.ignoring`.
    """
    if isinstance(value, list | tuple) and len(value) and _unit_of(value[0]) is not None:
        items = [numbers(item, name, finite=False).to(_unit_of(value[0])) for item in value]
        values, missing = np.array([i.values for i in items]), np.array([i.missing for i in items])
        found = Numbers(name, values, missing, items[0].unit)
        return require_finite(found) if finite else found
    cells, missing = _cells(value, name)
    if cells.size > MAX_CELLS:
        raise InputError(f"{name} holds {cells.size:,} numbers; the limit is {MAX_CELLS:,}.")
    if cells.dtype.kind in "OUST":
        values, missing = _parse(cells, missing, name)
    elif cells.dtype.kind in "iuf":
        values = cells.astype(np.float64, order="C")
    else:
        raise InputError(f"{name} must be real numbers, not {cells.dtype}. Convert it first.")
    label = value.name if isinstance(getattr(value, "name", None), str) else None
    found = Numbers(name, values, missing, _unit_of(value), label)
    return require_finite(found) if finite else found


def column_names(value: Any) -> list[Any] | None:
    """The column names of a table, DataFrame, dict or record array; None for anything else."""
    if isinstance(value, dict):
        return list(value)
    if hasattr(value, "colnames"):
        return list(value.colnames)
    if hasattr(value, "columns") and hasattr(value, "iloc"):
        return list(value.columns)
    names = getattr(getattr(value, "dtype", None), "names", None)
    return list(names) if names else None


def columns(value: Any, name: str, *, finite: bool = True) -> list[Numbers]:
    """Split a table or an array of shape (n,) or (n, d) into its columns."""
    names = column_names(value)
    if names:
        found = [
            numbers(value[key], f"{name} column '{key}'", finite=finite).per_row() for key in names
        ]
        for column in found:
            require_length(column.name, len(column.values), len(found[0].values), found[0].name)
        return [
            Numbers(column.name, column.values, column.missing, column.unit, str(key))
            for key, column in zip(names, found, strict=True)
        ]
    whole = numbers(value, name, finite=finite)
    if whole.values.ndim != 2 or whole.values.shape[1] == 1:
        return [whole.per_row()]
    n_rows, n_columns = whole.values.shape
    if n_columns > n_rows:
        raise InputError(
            f"{name} has {n_rows} rows and {n_columns} columns, so it looks transposed or has too "
            "few points. Give one row an object."
        )
    return [
        Numbers(f"{name}[:, {j}]", whole.values[:, j], whole.missing[:, j], whole.unit)
        for j in range(n_columns)
    ]


def in_rows(flagged: Bools, most: int = 8) -> str:
    """Name the flagged rows, as the end of a sentence: " in rows 3, 7 (counting from 0)"."""
    if flagged.ndim == 0:
        return ""
    rows = np.flatnonzero(flagged.reshape(len(flagged), -1).any(axis=1))
    more = f" and {len(rows) - most:,} more" if len(rows) > most else ""
    listed = ", ".join(map(str, rows[:most]))
    return f" in row{'s' * (len(rows) > 1)} {listed}{more} (counting from 0)"


def require_length(name: str, length: int, expected: int, like: str) -> None:
    if length != expected:
        raise InputError(
            f"{name} has {length} rows but {like} has {expected}. Their lengths must match."
        )


def require_finite(given: Numbers) -> Numbers:
    usable = np.isfinite(given.values) | given.missing
    if not usable.all():
        raise InputError(
            f"{given.name} is NaN or infinite{in_rows(~usable)}. "
            "Correct those values, or mask them to leave their rows out."
        )
    return given


def require_positive(errors: Numbers) -> Numbers:
    unusable = ~(errors.values > 0) & ~errors.missing
    if unusable.any():
        raise InputError(
            f"{errors.name} is zero or negative{in_rows(unusable)}. "
            "Give positive error bars, or mask those rows."
        )
    return errors


def probability(value: Any, name: str) -> float:
    """Check a significance or confidence level."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be a fraction between 0 and 1, not {value!r}.")
    return float(value)


def count(value: Any, name: str, least: int, most: int) -> int:
    """Check a whole number, which may be typed as a float such as 1e4."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if not whole or not least <= value <= most:
        raise InputError(
            f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}."
        )
    return int(value)


def _unit_of(value: Any) -> Any:
    unit = getattr(value, "unit", None)
    return unit if hasattr(unit, "is_equivalent") else None


def _cells(value: Any, name: str) -> tuple[NDArray[Any], Bools]:
    if isinstance(value, np.ndarray):
        cells = np.asarray(getattr(value, "unmasked", value))
        return cells, np.zeros(cells.shape, bool) | getattr(value, "mask", False)
    if hasattr(value, "jd1"):
        raise InputError(f"{name} is an astropy Time. Pass numbers, such as its .jd or .mjd.")
    if isinstance(value, list | tuple) and np.ma.core.MaskedConstant in set(map(type, value)):
        value = [None if item is np.ma.masked else item for item in value]
    elif hasattr(value, "iloc") and not all(
        isinstance(dtype, np.dtype) for dtype in np.atleast_1d(np.array(value.dtypes, object))
    ):
        # pandas' nullable types tell an empty cell from a NaN, and a float array would not.
        value = value.astype(object)
    try:
        cells = np.asarray(value)
    except (ValueError, TypeError):
        raise InputError(
            f"{name} is not a rectangular block of numbers. Give every row the same length."
        ) from None
    return cells, np.zeros(cells.shape, bool)


def _parse(cells: NDArray[Any], missing: Bools, name: str) -> tuple[Floats, Bools]:
    """Read text or mixed cells one by one, so that the error can name the odd ones."""
    pandas_blank = getattr(sys.modules.get("pandas"), "NA", None)
    values, missing = np.full(cells.shape, np.nan), np.array(missing)
    unreadable = np.zeros(cells.shape, bool)
    for index, cell in np.ndenumerate(cells):
        blank = isinstance(cell, str | bytes) and not cell.strip()
        if missing[index] or blank or cell is None or cell is pandas_blank:
            missing[index] = True
            continue
        try:
            values[index] = float(cell)
        except (ValueError, TypeError):
            unreadable[index] = True
    if unreadable.any():
        first = cells[unreadable][0]
        text = first.decode(errors="replace") if isinstance(first, bytes) else str(first)
        cause = (
            "a limit, not a measurement, and these tests cannot use limits"
            if text.strip().startswith(tuple("<>≤≥≲≳")) and cells.ndim
            else "not a number"
        )
        raise InputError(
            f"{name} holds '{text[:40]}'{in_rows(unreadable)}: {cause}. "
            "Give numbers, or mask such rows to leave them out."
        )
    return values, missing
