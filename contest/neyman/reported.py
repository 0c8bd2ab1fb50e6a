"""The contour that a pipeline reports for the real data: a chi-square grid, or a chain."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike

from contest.footing.inputs import Floats, InputError, columns, count, numbers, probability
from contest.neyman.fits import as_point, as_points, percent, spell
from contest.neyman.percentile import gaussian_radius
from contest.neyman.ray import Ray

MAX_NODES = 10_000_000
MIN_EFFECTIVE_SAMPLES = 500
# A node this far above the minimum may be a fitter's penalty, and would make a spline ring.
FAR = 500.0
FINE = 800


class ReportedContour:
    """The contours of two parameters, at every level.

    The contour of a level is where chi2 - min(chi2) has the value that a chi-square distribution of
    two degrees of freedom gives: 2.28 at 68 %. Calling the object gives that difference.

    Parameters
    ----------
    first, second : array_like
        The grid's values of each parameter.
    chi2 : array_like, shape (len(first), len(second)), or callable
        The chi-square, NaN where it is not known, or a function of two arrays that gives it.

    Examples
    --------
    >>> axis = np.linspace(-5, 5, 21)
    >>> contour = ReportedContour(axis, axis, lambda x, y: x**2 + y**2)
    >>> round(float(contour(1.0, 2.0)), 2)
    5.0
    >>> print(np.linalg.norm(contour.starting_points((0, 0)), axis=1).round(2))
    [1.51 1.51 1.51 1.51]
    """

    is_posterior = False

    def __init__(
        self, first: ArrayLike, second: ArrayLike, chi2: ArrayLike | Callable[..., ArrayLike]
    ) -> None:
        from scipy import interpolate, ndimage

        x, y = _axis(first, "first"), _axis(second, "second")
        count(x.size * y.size, "The number of grid nodes", 16, MAX_NODES)
        values = np.asarray(
            chi2(*np.meshgrid(x, y, indexing="ij")) if callable(chi2) else chi2, float
        )
        if not np.isfinite(values).any():
            raise InputError("The grid's chi2 is empty or NaN at every node.")
        if values.shape != (len(x), len(y)):
            raise InputError(f"chi2 must have the shape {len(x), len(y)}, but has {values.shape}.")
        self._x, self._y = np.sort(x), np.sort(y)
        values = values[np.ix_(x.argsort(), y.argsort())] - values[np.isfinite(values)].min()
        self._known, self._near = np.isfinite(values) & (values < FAR), values < 60
        if min((values < 6).any(axis=0).sum(), (values < 6).any(axis=1).sum()) < 3:
            raise InputError(
                "The grid is too coarse: under three steps of a parameter lie within "
                "delta chi2 = 6 of the minimum. Refine it, and check that it holds chi-square."
            )
        nearest = ndimage.distance_transform_edt(~self._known, None, False, return_indices=True)
        self._spline = interpolate.RectBivariateSpline(self._x, self._y, values[tuple(nearest)])
        self._shear: Callable[[Floats], Floats] = np.zeros_like
        self._fine = [_finer(self._x, self._near.any(1)), _finer(self._y, self._near.any(0))]
        surface = np.where(
            self._is_known(self._fine[0][:, None], self._fine[1]), self._spline(*self._fine), FAR
        )
        self._minimum = surface.min()
        self._surface = surface - self._minimum

    @classmethod
    def from_chain(cls, samples: ArrayLike, weights: ArrayLike | None = None) -> "ReportedContour":
        """The contours of highest density that hold each share of a chain's weight.

        Parameters
        ----------
        samples : array_like, shape (n, 2)
            The chain, after burn-in.
        weights : array_like, optional
            One for each sample.
        """
        from scipy import ndimage

        x, y, weight = _chain(samples, weights)
        # Smoothing a thin, curved cloud would fatten it, so it is first sheared straight.
        span = np.quantile(x, [0.001, 0.999], weights=weight, method="inverted_cdf")
        valley = Polynomial.fit(x.clip(*span), y, 3, w=np.sqrt(weight))
        y = y - valley(x.clip(*span))
        axes, widths = [], []
        for values in (x, y):
            low, q16, q84, high = np.quantile(
                values, [1e-4, 0.16, 0.84, 1 - 1e-4], weights=weight, method="inverted_cdf"
            )
            width = (q84 - q16) / 2 * (weight**2).sum() ** (1 / 6)  # Scott's rule
            axes.append(np.linspace(low - 5 * width, high + 5 * width, 301))
            widths.append(width / (axes[-1][1] - axes[-1][0]))
        mass = np.histogram2d(x, y, axes, weights=weight)[0]
        depth = -np.log(ndimage.gaussian_filter(mass, widths, mode="constant") + 1e-300)
        levels = 1 - np.exp(-(np.linspace(0, 3.7, 38)[1:] ** 2) / 2)
        depths = np.quantile(depth, levels, weights=mass, method="inverted_cdf")
        knots = [depth.min(), *depths, depths[-1] + 50]
        equivalent = np.interp(depth, knots, [0, *gaussian_radius(levels, 2) ** 2, 100])
        first, second = ((edges[1:] + edges[:-1]) / 2 for edges in axes)
        contour = cls(first, second, equivalent)
        contour._shear, contour.is_posterior = lambda x: valley(np.clip(x, *span)), True
        return contour

    def __call__(self, first: ArrayLike, second: ArrayLike) -> Any:
        """Delta chi-square, or for a chain the value that would give the same level."""
        x, y = np.broadcast_arrays(np.asarray(first, float), np.asarray(second, float))
        level = y - self._shear(x)
        off = (x < self._x[0]) | (x > self._x[-1]) | (level < self._y[0]) | (level > self._y[-1])
        if off.any() and not self.is_posterior:
            point = np.array([x[off][0], y[off][0]])
            raise InputError(f"{spell(point)} is outside the reported grid. Widen the grid.")
        known = self._is_known(x, level) & ~off
        return np.where(known, np.maximum(self._spline.ev(x, level) - self._minimum, 0), FAR)[()]

    def level_at(self, point: ArrayLike) -> float:
        """The level of the contour that passes through a point; NaN outside the grid."""
        x, y = as_point(point, "point", 2)
        try:
            return float(-np.expm1(-self(x, y) / 2))
        except InputError:
            return np.nan

    def outline(self, level: float = 0.68) -> list[Floats]:
        """The contour's lines, each of shape (vertices, 2)."""
        from contourpy import contour_generator

        threshold = gaussian_radius(probability(level, "level"), 2) ** 2
        x, y = self._fine
        lines: list[Any] = contour_generator(x, y, self._surface.T).lines(threshold)  # type: ignore[assignment]
        return [np.column_stack([x, y + self._shear(x)]) for x, y in map(np.transpose, lines)]

    def rays(self, observed: ArrayLike, level: float = 0.68) -> list[Ray]:
        """Paths from the observed fit through the contour's two ends, then its two sides.

        These are the paper's a, b, c and d. The first two bend with the contour's valley.
        """
        origin = as_point(observed, "observed", 2)
        if self(*origin) > gaussian_radius(probability(level, "level") / 2, 2) ** 2:
            raise InputError(
                f"observed = {spell(origin)} lies on the reported {self.level_at(origin):.0%} "
                "contour, not at its best fit. Check the values and their order."
            )
        outline = self._closed(level)
        scale = np.ptp(outline, axis=0)
        unit = (outline - origin) / scale
        # With both ranges scaled to one, an ellipse's axes are the diagonals.
        along = np.array([-1.0, 1.0 if np.cov(unit.T)[0, 1] <= 0 else -1.0])
        across = np.array([along[1], 1.0]) * along[1]
        inner = np.vstack(self.outline(1 - (1 - level) ** 0.25))  # at half the radius
        rays = []
        for direction in (along, -along):
            start = outline[np.argmax(unit @ direction)]
            halfway = inner[np.argmax(inner / scale @ direction)]
            rays.append(Ray.through(origin, halfway, start, scale))
        for direction in (across, -across):
            start = outline[np.argmax(unit @ direction / np.linalg.norm(unit, axis=1))]
            rays.append(Ray.straight(origin, start))
        return rays

    def starting_points(self, observed: ArrayLike, level: float = 0.68) -> Floats:
        """The paper's four first inputs: the contour's two ends and its two nearest points."""
        return np.array([ray.start for ray in self.rays(observed, level)])

    def mesh(self, n_rings: int = 6, n_spokes: int = 18, outermost: float = 0.99) -> Floats:
        """Inputs for the full construction: the best fit, and rings on the reported contours.

        A thin, curved region would slip between the nodes of a square grid of the same cost.

        Returns
        -------
        ndarray, shape (n_rings + 1, n_spokes + 1, 2)
            It holds ``n_rings * n_spokes + 1`` distinct inputs.
        """
        n_rings, n_spokes = count(n_rings, "n_rings", 2, 100), count(n_spokes, "n_spokes", 4, 1000)
        angles = 2 * np.pi * (np.arange(n_spokes + 1) % n_spokes) / n_spokes
        i, j = np.unravel_index(self._surface.argmin(), self._surface.shape)
        best = (self._fine[0][i], self._fine[1][j] + self._shear(self._fine[0][i]))
        rings = [np.tile(best, (n_spokes + 1, 1))]
        for fraction in np.arange(1, n_rings + 1) / n_rings:
            line = self._closed(1 - (1 - probability(outermost, "outermost")) ** fraction**2)
            line = np.roll(line, -line[:, 0].argmin(), axis=0)
            turn = line[:, 0].argmax()
            x = line[0, 0] + np.ptp(line[:, 0]) * (1 - np.cos(angles)) / 2
            sides = [
                np.interp(x, np.maximum.accumulate(side[:, 0]), side[:, 1])
                for side in (line[: turn + 1], np.vstack([line[turn:], line[:1]])[::-1])
            ]
            rings.append(
                np.column_stack([x, np.where(angles < np.pi, np.fmax(*sides), np.fmin(*sides))])
            )
        return np.array(rings)

    def _closed(self, level: float) -> Floats:
        """The main loop of a contour."""
        line = max(self.outline(level), key=len, default=None)
        if line is None or (line[0] != line[-1]).any():
            raise InputError(
                f"The reported {percent(level)} contour runs off its grid. Widen the grid, ask for "
                "a lower level, or choose the inputs yourself."
            )
        return line

    def _is_known(self, x: Floats, y: Floats) -> Any:
        i, j = (
            np.rint(np.interp(values, axis, np.arange(len(axis)))).astype(int)
            for values, axis in ((x, self._x), (y, self._y))
        )
        return self._known[i, j]


def _axis(values: ArrayLike, name: str) -> Floats:
    axis = as_points(values, name)
    if axis.ndim != 1 or len(np.unique(axis)) < max(len(axis), 4):
        raise InputError(f"The grid's {name} parameter must have at least 4 values, all distinct.")
    return axis


def _finer(axis: Floats, near: Any) -> Floats:
    first, last = np.flatnonzero(near)[[0, -1]]
    return np.linspace(axis[max(first - 1, 0)], axis[min(last + 1, len(axis) - 1)], FINE)


def _chain(samples: ArrayLike, weights: ArrayLike | None) -> tuple[Floats, Floats, Floats]:
    """Two columns and weights that add up to one, without the rows that have an empty cell."""
    found = columns(samples, "samples")
    if len(found) != 2:
        raise InputError(f"samples must have two columns, not {len(found)}.")
    found.append(
        numbers(1 if weights is None else weights, "weights").per_row(
            len(found[0].values), "samples"
        )
    )
    whole = ~np.any([column.missing for column in found], axis=0)
    x, y, weight = (column.values[whole] for column in found)
    if (weight < 0).any() or not weight.any():
        raise InputError("weights must not be negative, nor all zero. Are they log weights?")
    weight = weight / weight.max()
    effective = weight.sum() ** 2 / (weight**2).sum()
    if effective < MIN_EFFECTIVE_SAMPLES:
        raise InputError(
            f"The chain is worth {effective:.0f} samples, and a contour needs at least "
            f"{MIN_EFFECTIVE_SAMPLES}. Run it for longer."
        )
    if not (np.ptp(x) and np.ptp(y)) or abs(np.corrcoef(x, y)[0, 1]) > 1 - 1e-12:
        raise InputError("The chain's two parameters do not vary independently. Choose others.")
    return x, y, weight / weight.sum()
