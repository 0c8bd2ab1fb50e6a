"""Plots of a cosmology fit."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from contest.footing.style import DATA, ESTIMATE, styled

if TYPE_CHECKING:
    from contest.supernova.cosmology import CosmologyFit


@styled()
def plot_contours(fit: CosmologyFit, ax: Axes | None, enclosed: Iterable[float]) -> Axes:
    ax = ax or plt.subplots()[1]
    for rank, share in enumerate(sorted(enclosed)):
        style = ("-", "--", ":")[min(rank, 2)]
        label = f"{100 * share:g}% contour"
        ax.plot(*np.transpose(fit.contour(share)), style, color=ESTIMATE, label=label)
    ax.plot(fit.omega_m, fit.w, "+", color=DATA, markersize=9, label="Best fit")
    ax.set(xlabel=r"$\Omega_M$", ylabel="$w$")
    ax.legend()
    return ax
