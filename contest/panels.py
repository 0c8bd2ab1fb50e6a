"""Pictures of results and regions. They read and compute nothing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from contest.footing import style

if TYPE_CHECKING:
    from contest.regions import Region
    from contest.result import Result


@style.styled()
def draw_result(result: "Result", axes: Sequence[Axes] | None, **labels: str | None) -> Figure:
    left, right = plt.subplots(1, 2, figsize=(10, 3.8))[1] if axes is None else axes
    result.hypothesis.draw(left)
    left.set(**{name: text for name, text in labels.items() if text is not None})
    add_legend(left)
    draw_null(result, right)
    return cast(Figure, left.figure)


def draw_null(result: "Result", ax: Axes) -> None:
    null = result.null_distribution[np.isfinite(result.null_distribution)]
    source = "exact" if result.simulated is None else f"{result.n_simulations:,} simulations"
    # A few wild simulations would squeeze all the others into one bar.
    first, low, high, last = np.quantile(null, [0, 0.025, 0.975, 1])
    span = max(first, 2 * low - high), min(last, 2 * high - low)
    ax.hist(null, 30, range=span, density=True, color=style.NULL, label=f"true model ({source})")
    limits = [value for value in result.critical_values if np.isfinite(value)]
    for index, value in enumerate(limits):
        label = f"critical at $\\alpha$ = {result.alpha:g}" if index == 0 else None
        ax.axvline(value, ymax=0.72, color=style.DATA, linestyle=":", linewidth=1.2, label=label)
    observed = f"observed, D = {result.statistic:.3g}"
    ax.axvline(result.statistic, ymax=0.72, color=style.MODEL, linestyle="--", label=observed)
    ax.set(
        xlabel="distance D (dimensionless)",
        ylabel="probability density",
        title=f"{result.verdict.capitalize()}: p = {result.pvalue:.2g}",
    )
    add_legend(ax)


@style.styled()
def draw_region(region: "Region", ax: Axes | None) -> Figure:
    ax = plt.subplots()[1] if ax is None else ax
    names, axes = [style.plain(name) for name in region.grid], list(region.grid.values())
    hidden = tuple(range(2, len(axes)))
    pvalues, inside = region.pvalues.max(axis=hidden), region.inside.any(axis=hidden)
    label = f"{100 * region.level:g} % region" + " (empty)" * region.empty
    if len(axes) == 1:
        ax.plot(axes[0], pvalues, color=style.ESTIMATE, label="p-value")
        ax.axhline(1 - region.level, color=style.DATA, linestyle=":", label="rejected below")
        ax.fill_between(axes[0], pvalues, where=inside, color=style.NULL, alpha=0.5, label=label)
        ax.set(xlabel=names[0], ylabel="p-value")
    else:
        floor = (1 - region.level) / 50
        shades = ax.pcolormesh(
            *axes[:2], np.maximum(pvalues, floor).T, norm=LogNorm(floor, 1), cmap="Blues"
        )
        ax.figure.colorbar(shades, ax=ax, label="p-value", extend="min")
        if inside.any() and not inside.all():
            ax.contour(*axes[:2], inside.T, [0.5], colors=style.MODEL)
        ax.plot([], [], color=style.MODEL, label=label)
        ax.set(xlabel=names[0], ylabel=names[1])
    ax.legend(loc="upper right")
    return cast(Figure, ax.figure)


def add_legend(ax: Axes) -> None:
    """In a strip cleared above the data: searching for a free spot is slow with many points."""
    n_entries = len(ax.get_legend_handles_labels()[0])
    if ax.get_yscale() == "linear":
        bottom, top = ax.get_ylim()
        ax.set_ylim(bottom, top + (0.05 + 0.11 * n_entries) * (top - bottom))
    ax.legend(loc="upper right", frameon=True, edgecolor="none", framealpha=0.9)
