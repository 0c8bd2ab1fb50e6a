"""Pictures of measurements and curves."""

from typing import TYPE_CHECKING, cast

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contest.curves.problem import Problem
from contest.footing import style
from contest.footing.inputs import Floats
from contest.panels import add_legend

if TYPE_CHECKING:
    from contest.curves.diagnosis import Diagnosis

# More error bars than this merge into a smear, and more dots into a block.
MOST_ERROR_BARS = 500
MOST_DOTS = 20_000


def abscissa(problem: Problem) -> tuple[Floats, str]:
    """With several covariates no one of them orders a curve, so the model's own value does."""
    if problem.x.shape[1] > 1:
        return problem.model, f"model of {style.plain(problem.y_label)}"
    return problem.x[:, 0], style.plain(problem.covariates[0].axis_label)


def draw_points(ax: Axes, x: Floats, y: Floats, bars: tuple[Floats, Floats] | None = None) -> None:
    if len(x) <= MOST_ERROR_BARS:
        ax.errorbar(
            x,
            y,
            bars,
            fmt="o",
            markersize=2.5,
            elinewidth=0.7,
            color=style.DATA,
            ecolor=style.MUTED,
            label="observations",
            zorder=1,
        )
        return
    stride = -(-len(x) // MOST_DOTS)
    label = "observations" if stride == 1 else f"observations (1 in {stride})"
    ax.plot(x[::stride], y[::stride], ".", markersize=2, color=style.MUTED, label=label, zorder=1)


def draw_curve(ax: Axes, x: Floats, y: Floats, color: str, label: str) -> None:
    order = np.argsort(x)[:: -(-len(x) // (10 * MOST_DOTS))]
    ax.plot(x[order], y[order], color=color, label=label)


def draw_problem(problem: Problem, ax: Axes) -> None:
    x, x_label = abscissa(problem)
    below, above = problem.noise.widths()
    # The widths are about the model; seen from a data point they swap sides.
    draw_points(ax, x, problem.y, (above, below))
    label = "model" if problem.fit is None else "best fit of the family"
    draw_curve(ax, x, problem.model, style.MODEL, label)
    ax.set(xlabel=x_label, ylabel=style.plain(problem.y_label))


def draw_smoothed(problem: Problem, smoothed: Floats, ax: Axes) -> None:
    x, _ = abscissa(problem)
    if problem.x.shape[1] > 1:
        ax.plot(x, smoothed, ".", color=style.ESTIMATE, label="smoothed observations")
    else:
        draw_curve(ax, x, smoothed, style.ESTIMATE, "smoothed observations")


@style.styled()
def draw_diagnosis(diagnosis: "Diagnosis", ax: Axes | None, xlabel: str | None) -> Figure:
    ax = plt.subplots(figsize=(8, 3.6))[1] if ax is None else ax
    problem, ranges = diagnosis.problem, diagnosis.ranges
    covariate = ranges[0].covariate if ranges else 0
    x = problem.x[:, covariate]
    ax.axhspan(-1, 1, color=style.NULL, alpha=0.35, linewidth=0, label="stated errors")
    draw_points(ax, x, diagnosis.residuals)
    for index, each in enumerate(each for each in ranges if each.covariate == covariate):
        label = None if index else "the model fails"
        ax.axvspan(each.low, each.high, color=style.CRITICAL, alpha=0.3, zorder=0, label=label)
    if diagnosis.cause == "errors":
        scale = diagnosis.error_scale
        ax.axhline(scale, color=style.MODEL, linestyle="--", label=f"scatter: {scale:.2f}")
        ax.axhline(-scale, color=style.MODEL, linestyle="--")
    if len(diagnosis.outliers):
        rows = np.isin(np.flatnonzero(problem.kept), diagnosis.outliers)
        ax.scatter(
            x[rows], diagnosis.residuals[rows], 80, "none", edgecolors=style.MODEL, label="outliers"
        )
    ax.set(
        xlabel=xlabel or style.plain(problem.covariates[covariate].axis_label),
        ylabel=r"residual [$\sigma$]",
        title=f"Cause: {diagnosis.cause} (p = {diagnosis.pvalue:.2g})",
    )
    add_legend(ax)
    return cast(Figure, ax.figure)
