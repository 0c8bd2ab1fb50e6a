"""Confidence regions, by inverting a test over a grid (Stoppa et al. 2023, section 5)."""

import inspect
import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import Bools, Floats, InputError, numbers, probability
from contest.footing.parallel import Seed, generator, spread
from contest.result import Explained, Result, dropped_rows_note

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_GRID_POINTS = 1_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Region(Explained):
    """The grid points that a test does not reject.

    Attributes
    ----------
    grid : dict
        Each parameter's values, in increasing order.
    pvalues, inside : ndarray
        With one axis for each parameter.
    too_close : ndarray
        Where the test rejected in its lower tail.
    intervals : dict
        The region's extent in each parameter; empty if the region is.
    """

    grid: dict[str, Floats]
    level: float
    pvalues: Floats
    inside: Bools
    too_close: Bools
    n_dropped: int

    @property
    def empty(self) -> bool:
        return not self.inside.any()

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return {
            name: (float(values[found.min()]), float(values[found.max()]))
            for (name, values), found in zip(self.grid.items(), self.inside.nonzero(), strict=True)
            if len(found)
        }

    def summary(self) -> list[str]:
        name = f"The {100 * self.level:g} % confidence region"
        if self.empty:
            lines = [f"{name} is empty: all {self.inside.size:,} grid points are rejected."]
        else:
            lines = [f"{name} holds {self.inside.sum():,} of {self.inside.size:,} grid points."]
        for parameter, (low, high) in self.intervals.items():
            cut = low == self.grid[parameter][0] or high == self.grid[parameter][-1]
            advice = "; it reaches the edge of the grid, so widen that" if cut else ""
            lines.append(f"{parameter}: {low:.6g} to {high:.6g}{advice}.")
        if self.too_close.any():
            lines.append(
                f"At {self.too_close.sum():,} points the data lie closer to the model than it "
                "predicts, which also rejects. The errors may be too large, or the model too wide."
            )
        elif self.empty:
            lines.append(
                "That is no precise measurement. The grid is too coarse or misses the best values, "
                "or no values fit: the model or the errors are wrong. By chance alone it happens "
                f"in up to {100 * (1 - self.level):.3g} % of data sets. Test the model as a Family."
            )
        return lines + dropped_rows_note(self.n_dropped)

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Draw the p-value and the region, projected on the first two parameters."""
        from contest.panels import draw_region

        return draw_region(self, ax)


def confidence_region(
    test: Callable[..., Result],
    *data: Any,
    model: Callable[..., Any],
    grid: Mapping[str, ArrayLike],
    level: float = 0.95,
    rng: Seed = None,
    **options: Any,
) -> Region:
    """The parameter values at which a test does not reject the model.

    The region holds the truth with probability `level`. As it tests the whole model at each point,
    it is wider than a likelihood contour, and is empty if the model fits nowhere.

    Parameters
    ----------
    test : callable
        One of the four tests.
    *data
        Its arguments before the model: ``x, y, errors``, or ``observed``.
    model : callable
        ``model(x, **parameters)`` for a curve, or ``model(**parameters)`` returning any fixed
        model that the test takes.
    grid : dict
        The values to try, by the name of each parameter.
    level : float
    rng : int or Generator, optional
        All grid points get the same random numbers, which keeps the region's edge smooth.
    **options
        Passed to the test.

    Examples
    --------
    >>> from contest import regression_test
    >>> region = confidence_region(
    ...     regression_test, [1, 2, 3, 4], [2.1, 3.8, 6.1, 8.2], 0.2,
    ...     model=lambda x, slope: slope * x, grid={"slope": np.arange(150, 250) / 100},
    ... )
    >>> region.intervals
    {'slope': (1.92, 2.13)}
    """
    level = probability(level, "level")
    if "alpha" in options:
        raise InputError("alpha follows from level, as 1 - level. Give level only.")
    axes = _checked_grid(grid)
    make_model = _model_maker(model, list(axes))
    units = [getattr(values, "unit", None) or 1 for values in grid.values()]
    seed, alpha = int(generator(rng).integers(2**63)), round(1 - level, 12)

    def judge(point: tuple[float, ...]) -> tuple[float, bool, bool, int]:
        parameters = {name: v * unit for name, v, unit in zip(axes, point, units, strict=True)}
        result = test(*data, make_model(**parameters), alpha=alpha, rng=seed, **options)
        return result.pvalue, result.rejected, result.tail == "lower", result.hypothesis.n_dropped

    points = list(itertools.product(*(values.tolist() for values in axes.values())))
    rows = spread(judge, points, workers="processes", description="Testing the grid")
    pvalues, rejected, lower, dropped = np.array(rows).T.reshape(4, *map(len, axes.values()))
    return Region(axes, level, pvalues, rejected == 0, lower == 1, int(dropped.max()))


def _checked_grid(grid: Any) -> dict[str, Floats]:
    if not isinstance(grid, Mapping) or not grid:
        raise InputError('grid must name each parameter\'s values, as in {"slope": [1, 2, 3]}.')
    axes = {}
    for name, values in grid.items():
        given = numbers(values, f"grid['{name}']").per_row()
        axes[name] = np.unique(given.values[~given.missing])
        if len(axes[name]) < 2:
            raise InputError(f"grid['{name}'] needs at least two different values.")
    if (size := math.prod(map(len, axes.values()))) > MAX_GRID_POINTS:
        raise InputError(f"grid has {size:,} points; the limit is {MAX_GRID_POINTS:,}.")
    return axes


def _model_maker(model: Any, names: list[str]) -> Callable[..., Any]:
    """A function of the parameters alone; one that also wants x becomes a curve."""
    for x, maker in (((), model), ((None,), lambda **parameters: partial(model, **parameters))):
        try:
            inspect.signature(model).bind(*x, **dict.fromkeys(names))
        except (TypeError, ValueError):
            continue
        return maker
    listed = ", ".join(names)
    raise InputError(
        f"model must be a function of ({listed}) or (x, {listed}), as grid names them."
    )
