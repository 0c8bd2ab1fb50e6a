"""Tables 2-4 of Armstrong et al. as files, as scorecard rows, and for reading."""

from typing import Any

import pandas as pd

from contest.footing.paths import data_path
from contest.neyman import Assessment
from contest.workflow.outputs import Outputs

NAMES = ["omega_m", "w"]
LABELS = [r"$\Omega_M$", "$w$"]
OWN_CONTOUR = "A point chosen on the contour of our own simulated experiment, which is smaller."
OWN_DRAWS = "Our own simulation of the survey, which constrains the cosmology more tightly."


def published_inputs() -> pd.DataFrame:
    """The paper's inputs 1a to 2d, with the percentiles and shifts that its text gives."""
    return pd.read_csv(data_path("published/armstrong_neyman.csv"), index_col="input", comment="#")


def report_trials(outputs: Outputs, result: Assessment) -> pd.DataFrame:
    """Record Table 2, and return it beside the paper's values."""
    table = result.trial_table(NAMES).join(
        published_inputs()[[*NAMES, "percentile"]], rsuffix="_paper"
    )
    outputs.table(table, "armstrong_table2")
    for name, ours, theirs in zip(NAMES, result.edges[0].ray.origin, (0.3, -1.0), strict=True):
        _claim(outputs, "Table 2", f"experiment, {name}", ours, 0, theirs, stand_in=True)
    for label, row in table.iterrows():
        for name in NAMES:
            _claim(
                outputs,
                "Table 2",
                f"{label}, {name}",
                row[name],
                0,
                row[f"{name}_paper"],
                stand_in=True,
            )
        _claim(
            outputs,
            "Table 2",
            f"{label}, percentile",
            row["percentile"],
            row["error"],
            row["percentile_paper"],
            0.04,
        )
    return table.drop(columns="fits").round(3)


def report_edges(outputs: Outputs, number: int, result: Assessment) -> pd.DataFrame:
    """Record Table 3 or 4, and return it. We have the paper's values for Table 3 alone."""
    paper, table = published_inputs(), result.edge_table(NAMES)
    known = paper if number == 3 else paper * float("nan")
    table["size of the paper's shift"] = [
        known.loc[f"1{ray}", f"{name}_shift"] for ray, name in table.index
    ]
    outputs.table(table, f"armstrong_table{number}")
    for (ray, name), row in zip(table.index, table.to_dict("records"), strict=True):
        item, where = f"Table {number}", f"ray {ray}, {name}"
        edge = {"omega_m": 0.138, "w": -0.716}[name] if (number, ray) == (3, "a") else None
        size = "size of the shift" + " (published: an upper limit)" * (number == 3 and ray in "cd")
        _claim(
            outputs,
            item,
            f"{where}, contour",
            row["contour"],
            0,
            known.loc[f"1{ray}", name],
            stand_in=True,
        )
        _claim(outputs, item, f"{where}, edge", row["edge"], row["error"], edge, stand_in=True)
        _claim(
            outputs,
            item,
            f"{where}, {size}",
            abs(row["shift"]),
            row["error"],
            row["size of the paper's shift"],
            row["error"],  # the paper gives none, but its search had as many data sets as ours
        )
    return table.round(4).dropna(axis="columns", how="all")


def report_largest_shift(outputs: Outputs, figure: int, result: Assessment) -> None:
    """Record what Figures 10 and 11 show: the region parts from the contour most at its ends."""
    shifts = result.edge_table(NAMES)["shift"].abs()
    largest = str(shifts.xs("w", level="parameter").idxmax())
    ours = "an end" if largest in "ab" else "a side"
    where = "Armstrong", f"Figure {figure}", "where on the contour the shift in w is largest"
    outputs.claim(*where, ours=ours, published="an end", reason=OWN_DRAWS)


def _claim(
    outputs: Outputs,
    item: str,
    quantity: str,
    ours: float,
    error: float,
    published: Any,
    published_error: float = 0.0,
    stand_in: bool = False,
) -> None:
    known = not pd.isna(published)
    outputs.claim(
        "Armstrong",
        item,
        quantity,
        ours=ours,
        error=error,
        published=published if known else None,
        published_error=published_error * known,
        reason=(OWN_CONTOUR if stand_in else OWN_DRAWS) * known,
        stand_in=stand_in and known,
    )
