"""Power and false-alarm studies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from contest.footing.inputs import Bools, InputError, count
from contest.footing.parallel import Seed, spawn, spread
from contest.footing.paths import data_path
from contest.result import Explained

if TYPE_CHECKING:
    import pandas as pd

MAX_REPETITIONS = 1_000_000
MIN_GROUPS = 10


@dataclass(frozen=True, repr=False)
class Rate(Explained):
    """A rejection rate with its standard error and 95 % Wilson interval, all as fractions."""

    rate: float
    error: float
    low: float
    high: float
    n_repetitions: int

    def summary(self) -> list[str]:
        return [
            f"Rejected in {100 * self.rate:.1f} % of {self.n_repetitions:,} repetitions "
            f"(95 % interval {100 * self.low:.1f} to {100 * self.high:.1f})."
        ]


def rejection_rate(
    trial: Callable[[np.random.Generator], Any], *, n_repetitions: int = 1000, rng: Seed = None
) -> Rate:
    """How often a test rejects: its false-alarm rate if the model is true, else its power.

    Parameters
    ----------
    trial : callable
        ``trial(rng)`` draws a data set, tests it, and returns the result or a bool. It may
        instead return an array of verdicts that share a design and a null (see `Result.rejects`);
        each counts as a repetition, and the interval widens for their correlation.
    n_repetitions : int
        Rounded up to whole trials.
    rng : int or Generator, optional

    Examples
    --------
    >>> import contest
    >>> def errors_halved(rng):
    ...     return contest.regression_test(range(50), rng.normal(0, 2, 50), 1.0, 0.0)
    >>> rejection_rate(errors_halved, n_repetitions=100, rng=1).rate
    1.0
    """
    n_repetitions = count(n_repetitions, "n_repetitions", 1, MAX_REPETITIONS)

    def verdicts(rng: np.random.Generator) -> Bools:
        outcome = trial(rng)
        found = np.atleast_1d(getattr(outcome, "rejected", outcome))
        if found.dtype != bool or found.ndim != 1 or not found.size:
            raise InputError(
                "trial must return a test's result, a bool or an array of bools, "
                f"not {type(outcome).__name__}."
            )
        return found

    pilot, later = spawn(rng, 2)
    groups = spread(verdicts, [pilot])
    n_groups = -(-n_repetitions // len(groups[0]))
    if len(groups[0]) > 1 and n_groups < MIN_GROUPS:
        raise InputError(
            f"{n_groups} trials of {len(groups[0])} verdicts are too few to measure the scatter "
            f"between trials. Return fewer verdicts a trial, so that at least {MIN_GROUPS} run."
        )
    groups += spread(
        verdicts, spawn(later, n_groups - 1), workers="processes", description="Repeating"
    )
    return _pooled(groups)


def _pooled(groups: list[Bools]) -> Rate:
    from statsmodels.stats.proportion import proportion_confint

    sizes, hits = np.array([(len(group), group.sum()) for group in groups]).T
    total, rate = sizes.sum(), hits.sum() / sizes.sum()
    effective = float(total)
    if sizes.max() > 1 and 0 < rate < 1:
        variance = np.var(hits - rate * sizes, ddof=1) * len(groups) / total**2
        effective = rate * (1 - rate) / max(variance, rate * (1 - rate) / total)
    elif sizes.max() > 1:
        # With no scatter to measure the correlation from, assume that it is complete.
        effective = float(len(groups))
    low, high = proportion_confint(rate * effective, effective, method="wilson")
    error = np.sqrt(rate * (1 - rate) / effective)
    return Rate(float(rate), float(error), float(low), float(high), int(total))


def rate_table(
    table: int,
    trial: Callable[[int, int, np.random.Generator], Any],
    *,
    sizes: Sequence[int] = (10, 100, 1000),
    n_repetitions: int = 1000,
    rng: Seed = None,
) -> "pd.DataFrame":
    """One of Tables 1-4 of Stoppa et al., from ``trial(scenario, n, rng)``.

    The columns are scenario, n, rate, low, high and published, then the standard errors `error`
    and `published_error` (from the paper's 1,000 repetitions) and their difference in `sigmas`.
    """
    from functools import partial

    import pandas as pd

    cells = [(scenario, n) for scenario in (1, 2, 3) for n in sizes]
    rows = []
    for cell, seed in zip(cells, spawn(rng, len(cells)), strict=True):
        found = rejection_rate(partial(trial, *cell), n_repetitions=n_repetitions, rng=seed)
        rows.append((*cell, found.rate, found.low, found.high, found.error))
    ours = pd.DataFrame(rows, columns=["scenario", "n", "rate", "low", "high", "error"])
    paper = pd.read_csv(data_path("published/stoppa_tables.csv"), comment="#")
    both = ours.merge(paper[paper["table"] == table].drop(columns="table"), how="left")
    both["error"] = both.pop("error")
    both["published_error"] = np.sqrt(both["published"] * (1 - both["published"]) / 1000)
    difference = both["rate"] - both["published"]
    combined = np.hypot(both["error"], both["published_error"])
    both["sigmas"] = (difference / combined).where(difference != 0, 0.0)
    return both
