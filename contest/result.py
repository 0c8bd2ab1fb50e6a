"""A test's verdict, and how it explains itself."""

import html
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from contest.footing.inputs import Bools, Floats
from contest.footing.parallel import spread
from contest.hypothesis import Hypothesis, Tail

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SMALLEST_PVALUE = 1e-300
# Statistics this close, relatively, are one value reached by sums taken in another order.
TIE = 1e-12


class Explained:
    """Shows `summary()`, a headline and some sentences, in a terminal and in a notebook."""

    def summary(self) -> list[str]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n  ".join(self.summary())

    def _repr_html_(self) -> str:
        # A dollar sign in a span of its own cannot open a formula in Jupyter.
        headline, *rest = (
            html.escape(line).replace("$", "<span>$</span>") for line in self.summary()
        )
        return f"<p><strong>{headline}</strong><br>{'<br>'.join(rest)}</p>"


def tail_probabilities(statistics: Floats, null: Floats) -> dict[Tail, Floats]:
    """(b + 1) / (K + 1), where b of the K simulations are at least as extreme."""
    ordered = np.sort(null)
    slack = TIE * np.abs(np.nan_to_num(statistics))
    below = np.searchsorted(ordered, statistics + slack, side="right")
    above = len(null) - np.searchsorted(ordered, statistics - slack, side="left")
    return {"lower": (below + 1) / (len(null) + 1), "upper": (above + 1) / (len(null) + 1)}


@dataclass(frozen=True, repr=False, eq=False)
class Result(Explained):
    """The outcome of a consistency test.

    Attributes
    ----------
    statistic : float
        The distance D between the observations and the model.
    pvalue : float
        In (0, 1]; twice the smaller tail for a two-sided test.
    pvalue_interval : tuple of float
        The 95 % range of the p-value that unlimited simulations would give.
    rejected : bool
        Whether `pvalue` is at most `alpha`.
    tail : {"lower", "upper"} or None
        The tail that rejected.
    critical_values : tuple of float
        The lower and upper limits of D; the lower is -inf for a one-sided test.
    null_distribution : ndarray
        D in the simulations or, if the null is exact, at `n_simulations` even quantiles.
    n_points, n_dropped : int
        Rows used, and rows left out for an empty or masked cell.

    Each test lists its further attributes.
    """

    hypothesis: Hypothesis
    statistic: float
    alpha: float
    n_simulations: int
    simulated: Floats | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "statistic", float(self.statistic))

    @cached_property
    def pvalue(self) -> float:
        return float(self._pvalues(np.array(self.statistic)))

    @property
    def rejected(self) -> bool:
        return self.pvalue <= self.alpha

    @property
    def tail(self) -> Tail | None:
        tails = self._tail_probabilities(np.array(self.statistic))
        return min(tails, key=lambda tail: float(tails[tail])) if self.rejected else None

    @property
    def pvalue_interval(self) -> tuple[float, float]:
        if self.simulated is None:
            return self.pvalue, self.pvalue
        tails, total = self._tail_probabilities(np.array(self.statistic)), self.n_simulations
        extreme = round(min(map(float, tails.values())) * (total + 1)) - 1
        # Clopper-Pearson; importing statsmodels for it would double the time to a first result.
        low = special.betaincinv(extreme, total - extreme + 1, 0.025) if extreme else 0.0
        high = special.betaincinv(extreme + 1, total - extreme, 0.975) if extreme < total else 1.0
        sides = self.pvalue * (total + 1) / (extreme + 1)
        return min(1.0, sides * float(low)), min(1.0, sides * float(high))

    @property
    def critical_values(self) -> tuple[float, float]:
        tails = self.hypothesis.tails
        if self.hypothesis.exact_null is not None:
            share = self.alpha / len(tails)
            low, high = self.hypothesis.exact_null.ppf(np.array([share, 1 - share]))
        else:
            null = np.sort(self.null_distribution)
            nudge = 4 * TIE * np.abs(np.nan_to_num(null)) + SMALLEST_PVALUE
            low = null[self._pvalues(null + nudge) > self.alpha].min(initial=null[-1])
            high = null[self._pvalues(null - nudge) > self.alpha].max(initial=null[0])
        return (
            float(low) if "lower" in tails else -np.inf,
            float(high) if "upper" in tails else np.inf,
        )

    @cached_property
    def null_distribution(self) -> Floats:
        if self.hypothesis.exact_null is None:
            return np.asarray(self.simulated)
        quantiles = (np.arange(self.n_simulations) + 0.5) / self.n_simulations
        return self.hypothesis.exact_null.ppf(quantiles)

    @property
    def verdict(self) -> str:
        return "rejected" if self.rejected else "not rejected"

    @cached_property
    def details(self) -> dict[str, Any]:
        hypothesis = self.hypothesis
        counts = {"n_points": hypothesis.n_points, "n_dropped": hypothesis.n_dropped}
        return counts | hypothesis.details()

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name != "details" and name in self.details:
            return self.details[name]
        raise AttributeError(f"This result has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.details]

    def rejects(self, data_sets: ArrayLike) -> Bools:
        """Judge other data sets of the same design against this null, for power studies."""
        batch, step = self.hypothesis.as_batch(data_sets), self.hypothesis.batch_size
        pieces = [batch[start : start + step] for start in range(0, len(batch), step)]
        return (
            self._pvalues(np.concatenate(spread(self.hypothesis.statistic, pieces))) <= self.alpha
        )

    def summary(self) -> list[str]:
        """The verdict, what it means and how certain it is, a sentence an item."""
        hypothesis, tail = self.hypothesis, self.tail
        low, high = self.critical_values
        usual = f"{low:.4g} to {high:.4g}" if np.isfinite(low) else f"up to {high:.4g}"
        lines = [
            f"{hypothesis.name}: the model is {self.verdict} at alpha = {self.alpha:g}.",
            f"D = {self.statistic:.4g} from {hypothesis.n_points:,} points; a true model gives "
            f"{usual} in {100 * (1 - self.alpha):g} % of data sets.",
            f"D is in the {tail} tail: {hypothesis.tails[tail]}"
            if tail
            else "The observations are consistent with the model, which does not prove it right.",
            self._certainty(),
        ]
        return lines + hypothesis.notes() + dropped_rows_note(hypothesis.n_dropped)

    def plot(
        self,
        axes: "Sequence[Axes] | None" = None,
        *,
        xlabel: str | None = None,
        ylabel: str | None = None,
        title: str | None = None,
    ) -> "Figure":
        """Draw the paper's two panels: the data with the model, and D against its null.

        The labels and title are those of the first panel.
        """
        from contest.panels import draw_result

        return draw_result(self, axes, xlabel=xlabel, ylabel=ylabel, title=title)

    def _certainty(self) -> str:
        if self.simulated is None:
            relation = "<" if self.pvalue == SMALLEST_PVALUE else "="
            return f"p {relation} {self.pvalue:.3g}, exact: this null needs no simulation."
        low, high = self.pvalue_interval
        source = f"p = {self.pvalue:.3g} from {self.n_simulations:,} simulations"
        if low == 0:
            source += ", the least that they can give"
        advice = " It spans alpha: raise n_simulations." if low < self.alpha < high else ""
        return f"{source} (95 % range {low:.2g} to {high:.2g}).{advice}"

    def _tail_probabilities(self, statistics: Floats) -> dict[Tail, Floats]:
        exact = self.hypothesis.exact_null
        if exact is None:
            both = tail_probabilities(statistics, self.null_distribution)
        else:
            both = {"lower": exact.cdf(statistics), "upper": exact.sf(statistics)}
        return {tail: both[tail] for tail in self.hypothesis.tails}

    def _pvalues(self, statistics: Floats) -> Floats:
        tails = self._tail_probabilities(statistics)
        pvalues = np.minimum.reduce(list(tails.values()))
        if len(tails) == 2 and self.simulated is not None:
            pvalues = _with_other_tail(tails, self.simulated)
        elif len(tails) == 2:
            pvalues = 2 * pvalues
        return np.maximum(np.minimum(pvalues, 1.0), SMALLEST_PVALUE)


def _with_other_tail(tails: dict[Tail, Floats], null: Floats) -> Floats:
    """Blaker's two-sided p: the smaller tail, plus as much of the other as is no likelier.

    That doubles it, unless many simulations tie at the far end, where no data could be extreme.
    """
    total = len(null) + 1
    own = np.rint(np.minimum(tails["lower"], tails["upper"]) * total)
    reach = tail_probabilities(null, null)
    lower, upper = (
        np.searchsorted(np.sort(np.rint(reach[tail] * total) - 1), own, side="right")
        for tail in ("lower", "upper")
    )
    return (own + np.where(tails["upper"] < tails["lower"], lower, upper)) / total


def dropped_rows_note(n_dropped: int) -> list[str]:
    rows = "1 row was" if n_dropped == 1 else f"{n_dropped:,} rows were"
    return [f"{rows} left out for an empty or masked cell."] if n_dropped else []
