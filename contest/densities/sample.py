"""The door of the density tests: observations, errors and bounds become one checked sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contest.densities.bounds import Bounds
from contest.densities.kde import Indices
from contest.footing.errors import Covariance, Errors, as_errors
from contest.footing.inputs import (
    Bools,
    Floats,
    InputError,
    Numbers,
    column_names,
    columns,
    in_rows,
    numbers,
)
from contest.footing.noise import Noise

MAX_OBJECTS = 1_000_000
MAX_DIMENSION = 10
MAX_BOUNDED_AXES = 5
# The smallest eigenvalue of a correlation matrix whose points do not lie on a line or plane.
COLLINEAR = 1e-10


@dataclass(frozen=True, eq=False)
class Scatter:
    """Measurement errors: a noise over the objects for some axes, or one over the axes for all."""

    shape: tuple[int, int]
    by_axis: dict[int, Noise]
    joint: Noise | None = None

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        """Errors for `size` copies of the sample."""
        if self.joint is not None:
            return self.joint.sample(size * self.shape[0], rng).reshape(size, *self.shape)
        draws = np.zeros((size, *self.shape))
        for axis, noise in self.by_axis.items():
            draws[..., axis] = noise.sample(size, rng)
        return draws


@dataclass(frozen=True, eq=False)
class Sample:
    """The complete rows, sorted so that nothing depends on their order."""

    points: Floats  # (n, d)
    rows: Indices  # where each stood among the user's
    axes: list[Numbers]
    names: list[Any] | None
    bounds: Bounds
    scatter: Scatter | None

    @property
    def size(self) -> int:
        return len(self.points)

    @property
    def dimension(self) -> int:
        return len(self.axes)

    @property
    def n_rows(self) -> int:
        return len(self.axes[0].values)

    def measure(self, true: Floats, rng: np.random.Generator) -> Floats:
        """What would be observed of true values (k, n, d): object i gets object i's error."""
        if self.scatter is None:
            return true
        return self.bounds.fold(true + self.scatter.draw(len(true), rng))


def read_sample(observed: Any, errors: Any, bounds: Any) -> Sample:
    axes, names = columns(observed, "observed", finite=False), column_names(observed)
    n_rows, d = len(axes[0].values), len(axes)
    if n_rows > MAX_OBJECTS or d > MAX_DIMENSION:
        raise InputError(
            f"observed has {n_rows:,} rows and {d} columns; the limits are {MAX_OBJECTS:,} and "
            f"{MAX_DIMENSION}. Pass a subset, with one row an object."
        )
    joint = isinstance(errors, Covariance)
    stated = {} if errors is None or joint else _errors_by_axis(errors, names, n_rows, d)
    widths = {axis: form.read(n_rows) for axis, form in stated.items()}
    given = axes + [column for group in widths.values() for column in group]
    dropped = np.logical_or.reduce([column.missing for column in given])
    points = np.stack([column.ignoring(dropped).values for column in axes], axis=1)
    require_objects(int((~dropped).sum()), 2, "a test")

    limits = _read_bounds(bounds, axes, names)
    exact = [axis for axis in range(d) if axis not in stated and not joint]
    require_within(limits, points, ~dropped, "observed", exact)
    rows = sorted_rows(points, ~dropped)

    by_axis = {}
    for axis, form in stated.items():
        # The difference of two magnitudes in a system, such as AB, is a plain magnitude.
        unit = getattr(axes[axis].unit, "function_unit", axes[axis].unit)
        form.noise(widths[axis], unit, ~dropped)  # checked first in the user's numbering of rows
        ordered = [replace(w, values=w.values[rows], missing=w.missing[rows]) for w in widths[axis]]
        by_axis[axis] = form.noise(ordered, unit, np.ones(len(rows), bool))
    scatter = Scatter((len(rows), d), by_axis, _joint_noise(errors, axes) if joint else None)
    kept = limits.fold(points[rows])
    return Sample(kept, rows, axes, names, limits, scatter if by_axis or joint else None)


def sorted_rows(points: Floats, kept: Bools) -> Indices:
    rows = np.flatnonzero(kept)
    rows = rows[np.argsort(points[rows, 0])]
    if (np.diff(points[rows, 0]) == 0).any():
        rows = rows[np.lexsort(points[rows].T[::-1])]
    return rows


def match_name(wanted: Any, names: Sequence[Any] | None, argument: str, owner: str) -> int:
    """The position of a column, whatever its letter case or stray spaces."""
    if names and wanted in names:
        return names.index(wanted)
    found = [j for j, name in enumerate(names or []) if _plain(name) == _plain(wanted)]
    if len(found) != 1:
        has = "columns " + ", ".join(f"'{name}'" for name in names) if names else "no named columns"
        raise InputError(f"{argument} names '{wanted}', but {owner} has {has}. Use the same names.")
    return found[0]


def require_objects(size: int, least: int, purpose: str) -> None:
    if size < least:
        raise InputError(
            f"observed has too few points: {size} complete, and {purpose} needs at least {least}."
        )


def require_within(
    bounds: Bounds, points: Floats, kept: Bools, name: str, axes: Sequence[int]
) -> None:
    for axis in set(axes) & set(bounds.axes):
        low, high = bounds.low[axis], bounds.high[axis]
        if (outside := kept & ((points[:, axis] < low) | (points[:, axis] > high))).any():
            raise InputError(
                f"{name} lies outside the bounds ({low:g}, {high:g}){in_rows(outside)}. "
                "Correct the bounds, or leave those rows out."
            )


def require_spread(points: Floats, name: str, weights: Floats | None = None) -> None:
    """A kernel or a fit needs points that fill all their dimensions."""
    if (constant := (points == points[0]).all(axis=0)).any():
        where = f" in column {constant.argmax()} (counting from 0)" * (len(constant) > 1)
        raise InputError(f"{name} is constant{where}, so it has no density. Give varied values.")
    covariance = np.atleast_2d(np.cov(points.T, aweights=weights))
    widths = np.sqrt(covariance.diagonal())
    if np.linalg.eigvalsh(covariance / widths / widths[:, None])[0] < COLLINEAR:
        raise InputError(
            f"{name} is collinear: one column follows from the others, so it has no density. "
            "Leave that column out."
        )


def _plain(name: Any) -> str:
    return str(name).strip().casefold()


def _errors_by_axis(errors: Any, names: list[Any] | None, n_rows: int, d: int) -> dict[int, Errors]:
    forms: dict[int, Any]
    keys = column_names(errors)
    if keys is not None:
        shared = set(map(_plain, keys)) & set(map(_plain, names or []))
        if len(keys) == d and not shared and not (names and isinstance(errors, dict)):
            forms = {axis: errors[key] for axis, key in enumerate(keys)}
        else:
            forms = {match_name(key, names, "errors", "observed"): errors[key] for key in keys}
    elif d == 1 or isinstance(errors, Errors) or hasattr(errors, "cdf"):
        forms = dict.fromkeys(range(d), errors)
    elif isinstance(errors, list | tuple) and len(errors) == d != n_rows:
        forms = dict(enumerate(errors))
    else:
        sigmas = numbers(errors, "errors", finite=False)
        shape = sigmas.values.shape
        if shape not in [(), (d,), (n_rows,), (n_rows, 1), (n_rows, d)] or shape == (d,) == (
            n_rows,
        ):
            raise InputError(
                f"errors has shape {shape}, which does not say which error belongs to which value. "
                f"Give a number, one an axis, one an object, or an array of shape {(n_rows, d)}."
            )
        if shape == (n_rows,):
            sigmas = replace(sigmas, values=sigmas.values[:, None], missing=sigmas.missing[:, None])
        cells = np.ma.array(
            np.broadcast_to(sigmas.values, (n_rows, d)),
            mask=np.broadcast_to(sigmas.missing, (n_rows, d)),
        )
        forms = {axis: _with_unit(cells[:, axis], sigmas.unit) for axis in range(d)}
    if any(isinstance(form, Covariance) for form in forms.values()):
        raise InputError("errors holds a Covariance for one column. Give one for all the columns.")
    return {axis: as_errors(form) for axis, form in sorted(forms.items()) if form is not None}


def _with_unit(cells: Any, unit: Any) -> Any:
    if unit is None:
        return cells
    from astropy.table import MaskedColumn

    return MaskedColumn(cells, unit=unit)


def _joint_noise(errors: Covariance, axes: list[Numbers]) -> Noise:
    d, units = len(axes), {column.unit for column in axes}
    if np.shape(errors.matrix) != (d, d):
        raise InputError(
            f"errors is a covariance of shape {np.shape(errors.matrix)}. The density tests take "
            f"objects to be independent: give the {d} x {d} covariance of one object's values."
        )
    if len(units) > 1 and hasattr(errors.matrix, "unit"):
        raise InputError("errors has one unit, but the columns have several. Give bare numbers.")
    return errors.noise(errors.read(d), axes[0].unit, np.ones(d, bool))


def _read_bounds(bounds: Any, axes: list[Numbers], names: list[Any] | None) -> Bounds:
    limits = Bounds.open(len(axes))
    if bounds is None:
        return limits
    if isinstance(bounds, dict):
        pairs = {match_name(key, names, "bounds", "observed"): bounds[key] for key in bounds}
    elif len(axes) == 1 and _has_length(bounds, 2):
        pairs = {0: bounds}
    else:
        pairs = dict(enumerate(bounds)) if _has_length(bounds, len(axes)) else {0: ()}
    for axis, pair in pairs.items():
        if pair is None:
            continue
        if not _has_length(pair, 2) or any(np.ndim(value) for value in pair):
            raise InputError(
                f"bounds must be one (low, high) pair for each of the {len(axes)} axes, in a list "
                "or in a dict by column name, with None where there is no bound."
            )
        for side, value in zip((limits.low, limits.high), pair, strict=True):
            if value is not None:
                side[axis] = numbers(value, "bounds", finite=False).to(axes[axis].unit).values
        if not limits.low[axis] < limits.high[axis]:
            raise InputError(f"bounds must each be (low, high) with low < high, not {pair}.")
    if len(limits.axes) > MAX_BOUNDED_AXES:
        raise InputError(
            f"bounds limits {len(limits.axes)} axes; the limit is {MAX_BOUNDED_AXES}. "
            "Keep those that the points come close to."
        )
    return limits


def _has_length(value: Any, length: int) -> bool:
    sequence = isinstance(value, list | tuple) or np.ndim(value) > 0
    return sequence and len(value) == length
