"""The figures of each result. Labels are drawn as given: pass a user's text through `plain`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from contest.footing.inputs import Floats, InputError
from contest.footing.style import CRITICAL, DATA, ESTIMATE, MODEL, MUTED, NULL, TRUTH, styled
from contest.neyman.fits import percent
from contest.neyman.reported import ReportedContour

if TYPE_CHECKING:
    from contest.neyman import Assessment, Coverage, Edge, Percentile, Region

Labels = Sequence[str] | None


@styled()
def draw_percentile(
    result: "Percentile", ax: Axes | None, straight: bool, labels: Labels
) -> Figure:
    ax, (xlabel, ylabel) = _plane(ax, result.truth, labels)
    points, ellipse = np.vstack([result.fits.best, result.observed, result.truth]), result.ellipse
    if ellipse:
        outline, x = ellipse.outline(), np.linspace(points[:, 0].min(), points[:, 0].max(), 200)
        if straight:
            points, ylabel = ellipse.straighten(points), f"{ylabel} − ridge"
        else:
            outline = outline + ellipse.ridge_at(outline[:, 0])
        ridge = np.zeros_like(x) if straight else ellipse.ridge_at(x)[:, 1]
        ax.plot(x, ridge, color=MUTED, lw=1, label="ridge")
        ax.plot(*outline.T, color=MODEL, label="coverage ellipse", zorder=3)
    ax.plot(*points[:-2].T, ".", color=NULL, label="simulated best fits", zorder=1)
    ax.plot(*points[-1], "X", color=TRUTH, ms=8, mec="white", label="input", zorder=4)
    _observed(ax, points[-2])
    title = f"{100 * result.percentile:.0f} ± {100 * result.error:.0f} % percentile contour"
    return _finish(ax, xlabel=xlabel, ylabel=ylabel, title=title.replace(" ± nan", ""))


@styled()
def draw_search(edge: "Edge", ax: Axes | None) -> Figure:
    ax = ax or plt.subplots()[1]
    heights, errors = (
        100 * np.array([(t.percentile, t.error) for t in edge.history]).reshape(-1, 2).T
    )
    ax.axhline(100 * edge.level, color=MUTED, lw=1, label=f"{percent(edge.level)} level")
    ax.axvline(1, color=DATA, lw=1, ls=":", label="start")
    ax.errorbar(edge.positions, heights, errors, fmt="o", color=ESTIMATE, label="trials")
    for number, place in enumerate(zip(edge.positions, heights, strict=True), start=1):
        _name(ax, str(number), place, np.ones(2))
    if edge.converged:
        ax.errorbar(
            edge.position,
            100 * edge.level,
            xerr=edge.position_error,
            fmt="D",
            color=MODEL,
            label="edge",
        )
    return _finish(ax, xlabel="distance from the observed fit (start = 1)", ylabel="percentile [%]")


@styled()
def draw_assessment(result: "Assessment", ax: Axes | None, trials: bool, labels: Labels) -> Figure:
    origin, level = result.edges[0].ray.origin, result.edges[0].level
    ax, (xlabel, ylabel) = _plane(ax, origin, labels)
    _reported(ax, result.reported, [level])
    starts = [edge.ray.start for edge in result.edges]
    for name, edge in result.rays.items():
        last = edge.position + edge.position_error if edge.converged else edge.next_position
        reach = max(1, last, *(edge.positions if trials else ()))
        ax.plot(*edge.ray.at(np.linspace(0, reach, 50)).T, color=MUTED, lw=0.8, ls=":")
        if edge.converged:
            bar = edge.ray.at(edge.position + edge.position_error * np.linspace(-1, 1, 9))
            ax.plot(*bar.T, color=MODEL, zorder=3)
            ax.plot(
                *edge.point,
                "D",
                color=MODEL,
                zorder=3,
                label=f"edge of the {percent(level)} region",
            )
        outward = edge.ray.velocity(reach) / np.ptp([origin, *starts], axis=0).clip(1e-300)
        _name(ax, name, edge.ray.at(reach), outward)
    if trials and result.trials:
        inputs = np.array([trial.truth for trial in result.trials.values()])
        ax.plot(*inputs.T, "o", color=ESTIMATE, mfc="white", label="simulated inputs")
    if len(result.next_inputs):
        ax.plot(*result.next_inputs.T, "P", color=CRITICAL, ms=7, label="simulate next")
    _observed(ax, origin)
    ax.margins(0.08)
    return _finish(ax, xlabel=xlabel, ylabel=ylabel)


@styled()
def draw_region(
    region: "Region", ax: Axes | None, levels: Sequence[float], labels: Labels
) -> Figure:
    inputs, observed = np.array([t.truth for t in region.trials]), region.trials[0].observed
    if len(observed) == 1:
        ax = ax or plt.subplots()[1]
        heights, errors = 100 * region.percentile, 100 * region.error
        ax.errorbar(region.inputs[:, 0], heights, errors, fmt="o", color=ESTIMATE, label="inputs")
        for level in levels:
            ax.axhline(100 * level, color=MODEL, lw=1, label="confidence level")
        return _finish(ax, xlabel=labels[0] if labels else "input", ylabel="percentile [%]")
    ax, (xlabel, ylabel) = _plane(ax, observed, labels)
    _reported(ax, region.reported, levels)
    ax.plot(*inputs.T, ".", color=MUTED, ms=2, label="simulated inputs")
    named = ", ".join(map(percent, levels))
    if region.layout.ndim == 2:
        for level in levels:
            _lines(ax, region.outline(level), color=MODEL, label=f"Neyman region: {named}")
            for side in (-1, 1) if np.isfinite(region.error).all() else ():
                lines = region.outline(level, errors=side)
                _lines(ax, lines, color=MODEL, lw=0.6, alpha=0.5, label="± one standard error")
    else:
        inside = region.inputs[region.percentile <= levels[0]]
        ax.plot(*inside.T, "o", color=MODEL, label=f"in the {percent(levels[0])} region")
    _observed(ax, observed)
    return _finish(ax, xlabel=xlabel, ylabel=ylabel)


@styled()
def draw_coverage(result: "Coverage", ax: Axes | None) -> Figure:
    ax = ax or plt.subplots()[1]
    levels = np.linspace(0.005, 0.995, 199)
    low, high = 100 * (result.band_at(levels) - levels)
    label = f"honest: {percent(1 - result.alpha)} band"
    ax.fill_between(100 * levels, low, high, color=NULL, alpha=0.35, lw=0, label=label)
    ax.axhline(0, color=MUTED, lw=1)
    ax.plot(100 * levels, 100 * (result.rate_at(levels) - levels), color=DATA, label="measured")
    ax.plot(
        100 * result.level,
        100 * (result.rate - result.level),
        "D",
        color=MODEL,
        label="level tested",
    )
    ax.margins(y=0.2)
    figure = _finish(ax, xlabel="nominal level [%]", ylabel="coverage − nominal level [points]")
    ax.legend(loc="upper center", ncols=3)
    return figure


def _plane(ax: Axes | None, point: Floats, labels: Labels) -> tuple[Axes, Sequence[str]]:
    if len(point) != 2:
        raise InputError(f"This plot shows two parameters, and the result has {len(point)}.")
    return ax or plt.subplots()[1], labels or ("first parameter", "second parameter")


def _reported(ax: Axes, reported: object, levels: Sequence[float]) -> None:
    if isinstance(reported, ReportedContour):
        label = "reported contour: " + ", ".join(map(percent, levels))
        lines = [line for level in levels for line in reported.outline(level)]
        for line in lines:
            ax.fill(*line.T, facecolor=(NULL, 0.25), edgecolor=ESTIMATE, lw=0.8, label=label)


def _lines(ax: Axes, lines: list[Floats], **style: Any) -> None:
    for line in lines:
        ax.plot(*line.T, **style)


def _observed(ax: Axes, point: Floats) -> None:
    ax.plot(
        *point, "*", color=DATA, ms=10, mec="white", mew=0.5, label="observed best fit", zorder=5
    )


def _name(ax: Axes, text: str, place: Any, direction: Floats) -> None:
    offset = tuple(11 * direction / np.linalg.norm(direction))
    ax.annotate(text, place, offset, textcoords="offset points", ha="center", va="center")


def _finish(ax: Axes, **text: str) -> Figure:
    ax.set(**text)
    handles, labels = ax.get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    ax.legend(once.values(), once.keys())
    return ax.get_figure(root=True)  # type: ignore[return-value]
