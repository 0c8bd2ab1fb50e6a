"""The first panel: the objects and the model's density, on at most two axes."""

import numpy as np
from matplotlib.axes import Axes

from contest.densities.bounds import Bounds
from contest.densities.kde import KDE
from contest.densities.model import Model
from contest.densities.pool import Pool
from contest.footing import style
from contest.footing.inputs import Floats

MOST_MARKERS = 3000
CONTOURS = (0.99, 0.9, 0.5)


def draw(model: Model, ax: Axes, *, with_estimate: bool) -> None:
    """`with_estimate` adds the sample's own density, which only the density test uses."""
    sample, drawn = model.sample, model.estimate()
    shown = slice(0, min(sample.dimension, 2))
    bounds = Bounds(sample.bounds.low[shown], sample.bounds.high[shown])
    points = sample.points[:, shown]
    marginal = KDE.scott(drawn.points[..., shown], bounds, drawn.weights)
    ticks = _ticks(points, marginal)
    grid = np.stack(np.meshgrid(*ticks), axis=-1).reshape(1, -1, len(ticks))
    curves = [((model if sample.dimension <= 2 else marginal).density(grid)[0], "model density")]
    if with_estimate:
        curves.append((KDE.scott(points[None], bounds).density(grid)[0], "observed density"))

    labels = [style.plain(axis.axis_label) for axis in sample.axes]
    few = _thinned(points, model.scores(sample.points[None])[0])
    name = "observed" if len(few) == len(points) else f"observed ({len(few):,} shown)"
    looks = zip(curves, (style.MODEL, style.ESTIMATE), ("--", "-"), strict=False)
    if sample.dimension == 1:
        ax.plot(few, np.zeros(len(few)), "|", color=style.DATA, markersize=9, mew=0.6, label=name)
        for (values, label), colour, dashes in looks:
            ax.plot(ticks[0], values, dashes, color=colour, label=label)
        ax.set(xlabel=labels[0], ylabel="probability density")
        return

    if isinstance(model, Pool):
        rng = np.random.default_rng(0)
        dots = rng.choice(marginal.points[0], min(model.m, 1500), p=marginal.weights[0])
        ax.plot(*dots.T, ".", color=style.MUTED, markersize=2, alpha=0.6, label="model points")
    size = np.clip(40 / len(few) ** 0.5, 1.5, 5)
    ax.plot(*few.T, "o", color=style.DATA, markersize=size, mew=0, label=name)
    for (values, label), colour, dashes in looks:
        if len(levels := _levels(values)):
            surface = values.reshape(len(ticks[1]), -1)
            ax.contour(*ticks, surface, levels, colors=colour, linestyles=dashes, linewidths=1.2)
        ax.plot([], [], dashes, color=colour, label=f"{label} (50, 90, 99 %)")
    ax.set(xlabel=labels[0], ylabel=labels[1])
    ax.set(xlim=ticks[0][[0, -1]], ylim=ticks[1][[0, -1]])
    if sample.dimension > 2:
        ax.set_title(f"The first 2 of {sample.dimension} axes")


def _ticks(points: Floats, model: KDE) -> list[Floats]:
    """Over every object and the bulk of the model."""
    weights = model.weights[0]
    bulk = np.quantile(model.points[0], [0.002, 0.998], 0, weights=weights, method="inverted_cdf")
    low, high = np.minimum(points.min(axis=0), bulk[0]), np.maximum(points.max(axis=0), bulk[1])
    margin = 0.14 * (high - low)
    low = np.maximum(low - margin, model.bounds.low)
    high = np.minimum(high + margin, model.bounds.high)
    return list(np.linspace(low, high, 600 if model.dimension == 1 else 150).T)


def _thinned(points: Floats, scores: Floats) -> Floats:
    """An even share of a large sample, and its least likely objects."""
    if len(points) <= MOST_MARKERS:
        return points
    even = np.linspace(0, len(points) - 1, MOST_MARKERS).astype(int)
    return points[np.union1d(even, np.argsort(scores)[-50:])]


def _levels(values: Floats) -> Floats:
    """The densities whose contours enclose the shares in CONTOURS."""
    ordered = np.sort(values[np.isfinite(values)])
    outside = np.cumsum(ordered)
    levels = np.unique(ordered[np.searchsorted(outside, (1 - np.array(CONTOURS)) * outside[-1])])
    return levels[levels > 0]
