"""The full Neyman construction: a percentile at every input of a mesh."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import Bools, Floats, InputError, count, probability
from contest.footing.parallel import Seed, spawn, spread
from contest.neyman import fits as door
from contest.neyman.fits import MAX_FAILED, Pipeline
from contest.neyman.percentile import (
    DeltaChi2,
    Ordering,
    Percentile,
    check_ordering,
    gaussian_radius,
    percentile_contour,
)
from contest.neyman.reported import ReportedContour
from contest.neyman.simulations import Runner, Simulations, distinct_inputs
from contest.result import Explained

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

REFINEMENT = 8
# The default mesh reaches this many standard deviations past the reported contour.
MARGIN = 1.5


@dataclass(frozen=True, repr=False, eq=False)
class Region(Explained):
    """The inputs that the observed data do not exclude.

    Attributes
    ----------
    inputs : ndarray, shape (..., parameters)
        The list or mesh of inputs.
    percentile, error : ndarray, shape (...)
        The percentile contour on which each lies, from 0 to 1, and its standard error.
    inside : ndarray of bool
        Whether each is in the region at `level`.
    trials : list of Percentile
        The full result at each distinct input.
    """

    trials: list[Percentile]
    layout: Any
    level: float
    reported: DeltaChi2 | None

    @property
    def inputs(self) -> Floats:
        return self._gather("truth")

    @property
    def percentile(self) -> Floats:
        return self._gather("percentile")

    @property
    def error(self) -> Floats:
        return self._gather("error")

    @property
    def inside(self) -> Bools:
        return self.percentile <= self.level

    def outline(self, level: float | None = None, *, errors: float = 0.0) -> list[Floats]:
        """The edge, interpolated between the inputs of a two-parameter mesh.

        Parameters
        ----------
        level : float, optional
            Any level, in place of the region's own.
        errors : float
            Move the edge outwards by this many standard errors, or inwards if negative.

        Returns
        -------
        list of ndarray, shape (vertices, 2)
        """
        from contourpy import contour_generator

        if not self._is_plane:
            raise InputError("An outline needs inputs on a mesh, of shape (rows, columns, 2).")
        radii, target = self._radii(level, errors)
        x, y = (_refined(values, degree=3) for values in np.moveaxis(self.inputs, -1, 0))
        return list(contour_generator(x, y, _refined(radii, degree=1)).lines(target))  # type: ignore[arg-type]

    def limits(self, level: float | None = None) -> Floats:
        """The region's least and greatest value of each parameter, shape (parameters, 2).

        The edge is interpolated between neighbouring inputs. These are the extent of the joint
        region, so with several parameters they are wider than each one's own interval.
        """
        radii, target = self._radii(level)
        inputs = self.inputs
        if inputs.shape[1:] == (1,):
            order = inputs[:, 0].argsort()
            inputs, radii = inputs[order], radii[order]
        points = [inputs[radii <= target]]
        for axis in range(radii.ndim if radii.ndim == inputs.shape[-1] else 0):
            at, excess = np.moveaxis(inputs, axis, 0), np.moveaxis(radii - target, axis, 0)
            crosses = excess[:-1] * excess[1:] < 0
            share = excess[:-1][crosses] / -np.diff(excess, axis=0)[crosses]
            points.append(at[:-1][crosses] + share[:, None] * np.diff(at, axis=0)[crosses])
        found = np.vstack(points) if len(points[0]) else np.full((1, inputs.shape[-1]), np.nan)
        return np.column_stack([found.min(axis=0), found.max(axis=0)])

    def is_enclosed(self, level: float | None = None) -> bool:
        """Whether the region ends short of the outermost inputs, so that all of it is seen."""
        radii, target = self._radii(level)
        points = self.inputs.reshape(radii.size, -1)
        outermost = ((points == points.min(axis=0)) | (points == points.max(axis=0))).any(axis=1)
        rings = self._is_plane and np.array_equal(self.layout[:, 0], self.layout[:, -1])
        return bool(((radii[-1] if rings else radii.ravel()[outermost]) > target).all())

    def table(self, names: Sequence[str]) -> "pd.DataFrame":
        """One row for each distinct input."""
        import pandas as pd

        rows = [(*t.truth, t.percentile, t.error, t.n_fits, t.n_failed) for t in self.trials]
        return pd.DataFrame(rows, columns=[*names, "percentile", "error", "fits", "failed"])

    def summary(self) -> list[str]:
        inside = sum(trial.percentile <= self.level for trial in self.trials)
        lines = [
            f"The {door.percent(self.level)} region holds {inside} of {len(self.trials)} inputs."
        ]
        if inside:
            spans = " and ".join(f"{low:.4g} to {high:.4g}" for low, high in self.limits())
            lines.append(f"It spans {spans}.")
        else:
            lines.append(
                "It is empty, or lies between or beyond them: try inputs near the best fit."
            )
        if not self.is_enclosed():
            lines.append(
                "It reaches the outermost inputs and may go further: add inputs beyond them."
            )
        return lines + door.failures_note(sum(trial.n_failed for trial in self.trials))

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        levels: Sequence[float] | None = None,
        labels: Sequence[str] | None = None,
    ) -> "Figure":
        """Draw the region over the reported contour, or one parameter's percentiles."""
        from contest.neyman.plots import draw_region

        return draw_region(self, ax, levels or [self.level], labels)

    @property
    def _is_plane(self) -> bool:
        return self.layout.ndim == 2 and min(self.layout.shape) > 1 and self.inputs.shape[-1] == 2

    def _gather(self, attribute: str) -> Floats:
        return np.array([getattr(trial, attribute) for trial in self.trials])[self.layout]

    def _radii(self, level: float | None, errors: float = 0.0) -> tuple[Floats, float]:
        """The percentiles and the level as Gaussian radii."""
        n_fits, n_parameters = self._gather("n_fits"), self.inputs.shape[-1]
        level = door.resolvable_level(self.level if level is None else level, int(n_fits.min()))
        moved = self.percentile - errors * self.error if errors else self.percentile
        radii = gaussian_radius(moved.clip(0, 1 - 0.5 / n_fits), n_parameters)
        return radii, float(gaussian_radius(level, n_parameters))


def confidence_region(
    pipeline: Pipeline | Simulations,
    observed: ArrayLike,
    inputs: ArrayLike | None = None,
    *,
    level: float = 0.68,
    n_simulations: int = 150,
    ordering: Ordering = "ellipse",
    reported: DeltaChi2 | None = None,
    n_bootstrap: int = 1000,
    rng: Seed = None,
    **options: Any,
) -> Region:
    """Construct the whole confidence region, by simulating at every input of a mesh.

    Parameters
    ----------
    pipeline : callable or Simulations
        ``pipeline(truth, n, rng)``, or fits that `simulate` or `read_simulations` gave. Those can
        serve both orderings.
    observed : array_like
        The best fit to the real data.
    inputs : array_like, shape (..., parameters), optional
        A list or a mesh of inputs. By default, 109 on rings around the reported contour.
    level : float
        The confidence level. The result can give any other without simulating again.
    n_simulations : int
        Data sets at each input.
    ordering, n_bootstrap
        See `percentile_contour`.
    reported : ReportedContour or callable, optional
        The real data's delta chi-square. A `ReportedContour` is drawn under the region.
    rng : int or Generator, optional
    **options
        `save_to`, `batch_size` and `max_failed`; see `simulate`.

    Returns
    -------
    Region

    Examples
    --------
    >>> def pipeline(truth, n, rng):
    ...     return rng.normal(truth, 1.0, size=n)
    >>> region = confidence_region(pipeline, 5.0, np.linspace(2, 8, 13), n_simulations=4000, rng=1)
    >>> region.limits().round(1).tolist()
    [[4.0, 6.0]]
    """
    check_ordering(ordering, reported)
    observed = door.as_point(observed, "observed")
    n_bootstrap = count(n_bootstrap, "n_bootstrap", 0, 100_000)
    if isinstance(pipeline, Simulations):
        if inputs is not None or set(options) - {"max_failed"}:
            raise InputError("These simulations have been run: inputs and options cannot apply.")
        simulations = pipeline
    else:
        if inputs is None:
            if not isinstance(reported, ReportedContour):
                raise InputError("Give the inputs, or a ReportedContour to place them on.")
            reach = gaussian_radius(probability(level, "level"), 2) + MARGIN
            inputs = reported.mesh(outermost=-np.expm1(-(reach**2) / 2))
        points = door.as_points(inputs, "inputs")
        distinct, layout = distinct_inputs(points.reshape(-1, 1) if len(observed) == 1 else points)
        door.as_point(distinct[0], "Each row of inputs", len(observed))
        if ordering == "likelihood_ratio" and isinstance(reported, ReportedContour):
            reported(*distinct.T)  # an input off its grid is refused before the long run
        runner = Runner(pipeline, n_simulations, rng, **options)
        door.resolvable_level(level, runner.n_simulations)
        fits = runner.run(distinct, needs_delta_chi2=ordering == "likelihood_ratio")
        simulations = Simulations(distinct, fits, layout)
        rng = runner.analysis_rng()
    trials = judge_inputs(
        simulations,
        observed,
        rng,
        ordering=ordering,
        reported=reported,
        n_bootstrap=n_bootstrap,
        max_failed=options.get("max_failed", MAX_FAILED),
    )
    level = door.resolvable_level(level, min(trial.n_fits for trial in trials))
    return Region(trials, simulations.layout, level, reported)


def judge_inputs(
    simulations: Simulations, observed: ArrayLike, rng: Seed, **options: Any
) -> list[Percentile]:
    """`percentile_contour` at every input."""
    streams = spawn(rng, len(simulations.inputs))

    def judge(i: int) -> Percentile:
        fits, truth = simulations.fits[i], simulations.inputs[i]
        return percentile_contour(fits, truth, observed, rng=streams[i], **options)

    return spread(judge, range(len(streams)), description="Ranking")


def _refined(values: Floats, degree: int) -> Floats:
    from scipy.interpolate import make_interp_spline

    for axis, size in enumerate(values.shape):
        spline = make_interp_spline(np.arange(size), values, min(degree, size - 1), axis=axis)
        values = spline(np.linspace(0, size - 1, (size - 1) * REFINEMENT + 1))
    return values
