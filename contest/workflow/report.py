"""A template's results as a table, and as a sentence for a paper."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

import contest
from contest.result import Result

_CAUSES = {
    "none": "finds nothing wrong",
    "model": "finds a pattern, which points to the model",
    "errors": "points to the error bars",
    "outliers": "points to outliers",
}


def result_table(results: Mapping[str, Any]) -> pd.DataFrame:
    """Give each test, or diagnosis, a row."""
    rows = []
    for test, result in results.items():
        row = {"test": test, "rejected": result.rejected, "pvalue": result.pvalue}
        if isinstance(result, Result):
            row |= {"statistic": result.statistic, "n_points": result.n_points}
        else:
            low, high = result.error_scale_interval
            row |= {"n_points": len(result.residuals), "cause": result.cause}
            row |= {"error_scale": result.error_scale, "scale_low": low, "scale_high": high}
            row["outlier_rows"] = " ".join(map(str, result.outliers))
        rows.append(row | {"n_dropped": result.n_dropped, "alpha": result.alpha})
    return pd.DataFrame(rows).set_index("test")


def sentence(results: Mapping[str, Any], *, model: str, data: str) -> str:
    """Report every test that was run: quoting only the smallest p-value would mislead."""
    first = result_table(results).iloc[0]
    dropped = f" ({first.n_dropped} more left out as incomplete)" if first.n_dropped else ""
    findings = [_finding(test, result) for test, result in results.items()]
    return (
        f"We compared {model} with {first.n_points} {data}{dropped}, using the consistency tests "
        f"of Stoppa et al. (2023) at a significance level of {first.alpha:g}: "
        f"{'; '.join(findings)}."
    )


def population_name(model: Any) -> str:
    """Describe a density model in a few words."""
    if isinstance(model, contest.Family):
        return f"the {getattr(model.f, 'name', 'model')} family, refitted in every simulation,"
    if hasattr(model, "dist"):
        given = [*map(str, model.args), *(f"{key}={value}" for key, value in model.kwds.items())]
        return f"the distribution {model.dist.name}({', '.join(given)})"
    if isinstance(model, contest.Cloud):
        return f"a simulated population of effective size {model.effective_size:.0f}"
    return "a population model"


def _finding(test: str, result: Any) -> str:
    if not isinstance(result, Result):
        low, high = result.error_scale_interval
        outliers = f" without the {len(result.outliers)} outlying" if len(result.outliers) else ""
        return (
            f"a diagnosis of the residuals {_CAUSES[result.cause]} (p = {result.pvalue:.2g}; the "
            f"scatter{outliers} is {result.error_scale:.2f} times the stated errors, "
            f"{100 * (1 - result.alpha):g} % interval {low:.2f} to {high:.2f})"
        )
    simulated = result.simulated is not None
    source = f"{result.n_simulations} simulations" if simulated else "exact"
    at_limit = result.pvalue_interval[0] == 0 or result.pvalue <= 1e-300
    verdict = "rejects the model" if result.rejected else "does not reject the model"
    closeness = ", with D below its expected range" if result.tail == "lower" else ""
    return (
        f"the {test} test {verdict}{closeness} (D = {result.statistic:.3g}, "
        f"p {'≤' if at_limit else '='} {result.pvalue:.2g}, {source})"
    )
