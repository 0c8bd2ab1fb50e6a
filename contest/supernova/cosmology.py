"""Fit flat wCDM to Hubble diagrams, as SNANA's wfit does: no prior, the offset marginalised."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import Bools, Floats, InputError, probability
from contest.result import Explained
from contest.supernova.diagram import HubbleDiagram
from contest.supernova.distances import OMEGA_M_RANGE, W_RANGE, best_fits, finite, moduli

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Interval(NamedTuple):
    """The peak of a posterior, and the ends of the shortest range that holds a probability."""

    peak: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.peak:.3f} +{self.high - self.peak:.3f} -{self.peak - self.low:.3f}"


class CosmologyFits:
    """The fits to a batch of Hubble diagrams. ``fits[i]`` is one `CosmologyFit`.

    Attributes
    ----------
    best : ndarray, shape (diagrams, 2)
        Omega_M and w at the lowest chi-square.
    chi2 : ndarray
        That chi-square.
    on_edge : ndarray of bool
        Whether the fit lies on the edge of the grid, so that the true minimum is outside it.
    """

    def __init__(self, z: Floats, mu: Floats, precision: Floats, floor: ArrayLike = 0.0) -> None:
        row_sums = precision.sum(axis=2, keepdims=True)
        offset = row_sums * (row_sums / row_sums.sum(axis=1, keepdims=True)).swapaxes(1, 2)
        self._z, self._mu, self._precision = z, mu, precision - offset
        self._floor = np.broadcast_to(floor, len(z))
        found = best_fits(z, mu, self._precision)
        self.best: Floats = found[:, :2].copy()
        self.chi2: Floats = found[:, 2] + self._floor
        self.on_edge: Bools = np.isin(found[:, 0], OMEGA_M_RANGE) | np.isin(found[:, 1], W_RANGE)

    def __len__(self) -> int:
        return len(self.best)

    def __getitem__(self, i: int) -> CosmologyFit:
        omega_m, w = self.best[i].tolist()
        terms = (self._z[i], self._mu[i], self._precision[i], float(self.chi2[i] - self._floor[i]))
        return CosmologyFit(omega_m, w, float(self.chi2[i]), bool(self.on_edge[i]), terms)

    def __repr__(self) -> str:
        return f"CosmologyFits({len(self)} diagrams, {self.on_edge.sum()} on the grid's edge)"

    @property
    def omega_m(self) -> Floats:
        return self.best[:, 0]

    @property
    def w(self) -> Floats:
        return self.best[:, 1]

    def delta_chi2(self, omega_m: float, w: float) -> Floats:
        """chi2(omega_m, w) - chi2(best fit), for each diagram."""
        everywhere = np.ones(len(self))
        at = finite(omega_m, "omega_m") * everywhere, finite(w, "w") * everywhere
        residual = self._mu - moduli(self._z, *at)
        chi2 = np.einsum("ij,ijk,ik->i", residual, self._precision, residual)
        return chi2 + self._floor - self.chi2


@dataclass(frozen=True, repr=False, eq=False)
class CosmologyFit(Explained):
    """The fit to one Hubble diagram. Probabilities take a flat prior over the grid.

    Attributes
    ----------
    omega_m, w, chi2 : float
        The lowest chi-square and where it lies, not rounded to the grid.
    on_edge : bool
        Whether that is on the edge of the grid, so that the true minimum is outside it.
    omega_m_grid, w_grid : ndarray
        The axes of `surface`: 201 values from -0.7 to 1.3, and 301 from -3 to 1.
    """

    omega_m: float
    w: float
    chi2: float
    on_edge: bool
    _terms: tuple[Floats, Floats, Floats, float]

    omega_m_grid: ClassVar[Floats] = np.linspace(*OMEGA_M_RANGE, 201)
    w_grid: ClassVar[Floats] = np.linspace(*W_RANGE, 301)

    @property
    def best(self) -> Floats:
        """The array [omega_m, w]."""
        return np.array([self.omega_m, self.w])

    def delta_chi2(self, omega_m: ArrayLike, w: ArrayLike) -> Floats:
        """chi2(omega_m, w) - chi2(best fit). The arguments broadcast."""
        z, mu, precision, lowest = self._terms
        omega_m, w = np.broadcast_arrays(finite(omega_m, "omega_m"), finite(w, "w"))
        residual = mu - moduli(z[None], omega_m.flatten(), w.flatten())
        chi2 = np.einsum("ij,ij->i", residual @ precision, residual)
        return (chi2 - lowest).reshape(w.shape)[()]

    @cached_property
    def surface(self) -> Floats:
        """Delta chi-square over the grid, indexed [omega_m, w]."""
        return self.delta_chi2(self.omega_m_grid[:, None], self.w_grid)

    @cached_property
    def _close_up(self) -> tuple[Floats, Floats, Floats]:
        """Axes and surface over just the likely region, which the grid may be too coarse for."""
        axes, surface = [self.omega_m_grid, self.w_grid], self.surface
        for limit in (100, 30):
            likely = np.nonzero(surface < surface.min() + limit)
            for i, (axis, nodes) in enumerate(zip(axes, likely, strict=True)):
                low, high = axis[np.clip([nodes.min() - 2, nodes.max() + 2], 0, len(axis) - 1)]
                axes[i] = np.linspace(min(low, self.best[i]), max(high, self.best[i]), len(axis))
            surface = self.delta_chi2(axes[0][:, None], axes[1])
        return axes[0], axes[1], surface

    def level(self, enclosed: float = 0.68) -> float:
        """The delta chi-square whose contour encloses this posterior probability."""
        return _enclosing(self._close_up[2], probability(enclosed, "enclosed"))

    def contour(self, enclosed: float = 0.68) -> Floats:
        """Points (omega_m, w) along that contour. A row of NaN separates its pieces, if any."""
        from contourpy import contour_generator

        omega_m, w, surface = self._close_up
        tracer = contour_generator(omega_m, w, surface.T, line_type="ChunkCombinedNan")
        return np.asarray(tracer.lines(self.level(enclosed))[0][0])

    def marginal(self, parameter: str) -> tuple[Floats, Floats]:
        """Values of "omega_m" or "w" that span its posterior, and its density there."""
        if parameter not in ("omega_m", "w"):
            raise InputError(f"parameter must be 'omega_m' or 'w', not {parameter!r}.")
        omega_m, w, surface = self._close_up
        axis, other = (w, 0) if parameter == "w" else (omega_m, 1)
        density = np.exp((surface.min() - surface) / 2).sum(axis=other)
        return axis, density / np.trapezoid(density, axis)

    def interval(self, parameter: str, enclosed: float = 0.68) -> Interval:
        """The marginal interval of "omega_m" or "w"."""
        from scipy.interpolate import CubicSpline

        axis, density = self.marginal(parameter)
        fine = np.linspace(axis[0], axis[-1], 20_001)
        return _interval(fine, CubicSpline(axis, -2 * np.log(density + 1e-300))(fine), enclosed)

    def flat_lcdm(self, enclosed: float = 0.68) -> Interval:
        """The interval of Omega_M with w held at -1."""
        fine = np.linspace(*OMEGA_M_RANGE, 100_001)
        return _interval(fine, self.delta_chi2(fine, -1.0), enclosed)

    def plot(self, ax: Axes | None = None, *, enclosed: Iterable[float] = (0.68, 0.95)) -> Axes:
        """Draw the best fit and the contours that enclose these probabilities."""
        from contest.supernova.plots import plot_contours

        return plot_contours(self, ax, enclosed)

    def summary(self) -> list[str]:
        lines = [
            f"Best fit: Omega_M = {self.omega_m:.3f}, w = {self.w:.3f}, chi2 = {self.chi2:.1f}",
            f"Marginal 68% intervals: Omega_M = {self.interval('omega_m')}, "
            f"w = {self.interval('w')}.",
        ]
        if self.on_edge:
            lines.append("The best fit is on the edge of the grid: the data do not bound it.")
        return lines


@overload
def fit_cosmology(diagram: HubbleDiagram) -> CosmologyFit: ...
@overload
def fit_cosmology(diagram: Iterable[HubbleDiagram]) -> CosmologyFits: ...
def fit_cosmology(diagram: HubbleDiagram | Iterable[HubbleDiagram]) -> CosmologyFit | CosmologyFits:
    """Fit Omega_M in (-0.7, 1.3) and w in (-3, 1) to a Hubble diagram, or to each of a list.

    Returns
    -------
    CosmologyFit, or CosmologyFits for a list

    Examples
    --------
    >>> from contest.supernova import union3
    >>> print(fit_cosmology(union3()).flat_lcdm())
    0.356 +0.027 -0.026
    """
    if isinstance(diagram, HubbleDiagram):
        return fit_cosmology([diagram])[0]
    batch = list(diagram) if isinstance(diagram, Iterable) else []
    if not batch or not all(isinstance(item, HubbleDiagram) for item in batch):
        raise InputError(
            "diagram must be a HubbleDiagram or a list of them. "
            "Make one with HubbleDiagram(z, mu, errors) or HubbleDiagram.read(path)."
        )
    terms = [item.terms for item in batch]
    width = max(len(z) for z, *_ in terms)
    z, mu = np.zeros((2, len(batch), width))
    precision = np.zeros((len(batch), width, width))
    for i, (own_z, own_mu, own_precision, _) in enumerate(terms):
        n = len(own_z)
        z[i, :n], mu[i, :n], precision[i, :n, :n] = own_z, own_mu, own_precision
    # Shorter diagrams repeat their last redshift, with no weight.
    return CosmologyFits(np.maximum.accumulate(z, axis=1), mu, precision, [t[3] for t in terms])


def _enclosing(delta_chi2: Floats, enclosed: float) -> float:
    ordered = np.sort(delta_chi2, axis=None)
    weight = np.exp((ordered[0] - ordered) / 2)
    return float(np.interp(enclosed, (np.cumsum(weight) - weight / 2) / weight.sum(), ordered))


def _interval(axis: Floats, delta_chi2: Floats, enclosed: float) -> Interval:
    inside = axis[delta_chi2 <= _enclosing(delta_chi2, probability(enclosed, "enclosed"))]
    return Interval(float(axis[delta_chi2.argmin()]), float(inside[0]), float(inside[-1]))
