"""The paper's whole check, from simulations that were run elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from contest.footing.inputs import Floats, InputError, count
from contest.footing.parallel import Seed
from contest.neyman import fits as door
from contest.neyman.edge import Edge, as_rays
from contest.neyman.fits import MAX_FAILED
from contest.neyman.percentile import Ordering, Percentile
from contest.neyman.region import judge_inputs
from contest.neyman.reported import ReportedContour
from contest.neyman.simulations import Simulations
from contest.result import Explained

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Assessment(Explained):
    """A reported contour against the edges found along its rays.

    `assess` makes one from files. ``Assessment(edges, contour)`` gathers those of `find_edge`.

    Attributes
    ----------
    edges : sequence of Edge
        One for each ray: a, b, c and d.
    reported : ReportedContour or None
    elsewhere : sequence of Percentile
        The simulated inputs that lie on no ray.
    next_inputs : ndarray, shape (unfinished rays, parameters)
        What to simulate next.
    """

    edges: Sequence[Edge]
    reported: ReportedContour | None = None
    elsewhere: Sequence[Percentile] = ()

    @property
    def next_inputs(self) -> Floats:
        wanted = [edge.next_input for edge in self.edges if not edge.converged]
        return np.reshape(wanted, (-1, len(self.edges[0].ray.origin)))  # type: ignore[arg-type]

    @property
    def rays(self) -> dict[str, Edge]:
        return dict(zip(ascii_lowercase, self.edges, strict=False))

    @property
    def trials(self) -> dict[str, Percentile]:
        """Every simulated input, labelled as in the paper: 2a is the second trial on ray a."""
        on_rays = {
            f"{number}{name}": trial
            for name, edge in self.rays.items()
            for number, trial in enumerate(edge.history, start=1)
        }
        return on_rays | {f"other {i}": trial for i, trial in enumerate(self.elsewhere, start=1)}

    def trial_table(self, names: Sequence[str]) -> "pd.DataFrame":
        """The percentile of each input, beside the reported level there (the paper's Table 2)."""
        import pandas as pd

        rows = [
            {"input": label, **dict(zip(names, trial.truth, strict=True))}
            | {"percentile": trial.percentile, "error": trial.error}
            | ({"reported": self.reported.level_at(trial.truth)} if self.reported else {})
            | {"fits": trial.n_fits, "failed": trial.n_failed}
            for label, trial in self.trials.items()
        ]
        return pd.DataFrame(rows or {"input": []}).set_index("input")

    def edge_table(self, names: Sequence[str]) -> "pd.DataFrame":
        """Each ray's start, edge and shift, in each parameter (the paper's Table 3)."""
        import pandas as pd

        rows = [
            (ray, name, *values)
            for ray, edge in self.rays.items()
            for name, *values in zip(names, edge.ray.start, edge.point, edge.shift, edge.error)
        ]
        columns = ["ray", "parameter", "contour", "edge", "shift", "error"]
        return pd.DataFrame(rows, columns=columns).set_index(columns[:2])

    def summary(self) -> list[str]:
        found = sum(edge.converged for edge in self.edges)
        lines = [
            f"The edge of the {door.percent(self.edges[0].level)} region has been found on {found} "
            f"of {len(self.edges)} rays."
        ]
        for name, edge in self.rays.items():
            if edge.next_input is None:
                ratio = f"{edge.position:.2f} ± {edge.position_error:.2f}"
                lines.append(f"Ray {name}: it is {ratio} times as far out as the contour.")
            else:
                truth = door.spell(edge.next_input, edge.ray.origin)
                lines.append(f"Ray {name}: simulate {truth} next.")
        if self.elsewhere:
            lines.append(f"Inputs on no ray, which give only a percentile: {len(self.elsewhere)}.")
        return lines + door.failures_note(sum(trial.n_failed for trial in self.trials.values()))

    def plot(
        self, ax: "Axes | None" = None, *, trials: bool = True, labels: Sequence[str] | None = None
    ) -> "Figure":
        """Draw the reported contour, the edges, the next inputs and, if asked, the trials."""
        from contest.neyman.plots import draw_assessment

        return draw_assessment(self, ax, trials, labels)


def assess(
    simulations: Simulations | None,
    observed: ArrayLike,
    reported: ReportedContour | None = None,
    *,
    starts: Sequence[Any] | None = None,
    level: float = 0.68,
    ordering: Ordering = "ellipse",
    n_bootstrap: int = 1000,
    max_failed: float = MAX_FAILED,
    rng: Seed = None,
) -> Assessment:
    """Judge the simulations run so far, and say which inputs to simulate next.

    This is one step of `find_edge` on every ray at once, for a pipeline that Python cannot call.

    Parameters
    ----------
    simulations : Simulations or None
        From `read_simulations`; None before the first have been run.
    observed : array_like
        The best fit to the real data.
    reported : ReportedContour, optional
        The contour to check, which gives the four rays.
    starts : sequence of points, optional
        Starting points of your own, in any number of parameters, for straight rays instead.
    level : float
        The confidence level.
    ordering, n_bootstrap, max_failed, rng
        See `percentile_contour`.

    Returns
    -------
    Assessment

    Examples
    --------
    >>> assess(None, (0.3, -1.0), starts=[(0.188, -0.783)])
    The edge of the 68 % region has been found on 0 of 1 rays.
      Ray a: simulate (0.188, -0.783) next.
    """
    if starts is not None:
        count(len(starts), "The number of starts", 1, len(ascii_lowercase))
        rays = as_rays(observed, starts)
    elif isinstance(reported, ReportedContour):
        rays = reported.rays(observed, door.resolvable_level(level, door.MAX_FITS))
    else:
        raise InputError("Give the reported contour, as a ReportedContour, or starts of your own.")
    n_bootstrap = count(n_bootstrap, "n_bootstrap", 20, 100_000)
    trials = (
        []
        if simulations is None
        else judge_inputs(
            simulations,
            observed,
            rng,
            ordering=ordering,
            reported=reported,
            n_bootstrap=n_bootstrap,
            max_failed=max_failed,
        )
    )
    level = door.resolvable_level(level, min((t.n_fits for t in trials), default=door.MAX_FITS))
    edges = []
    for ray in rays:
        placed = [
            (ray.position_of(t.truth, np.atleast_2d(np.cov(t.fits.best.T))), t) for t in trials
        ]
        on_ray = [(position, trial) for position, trial in placed if position is not None]
        edges.append(Edge(ray, level, *zip(*on_ray, strict=True)))
    used = {trial for edge in edges for trial in edge.history}
    return Assessment(edges, reported, [trial for trial in trials if trial not in used])
