"""Tables 1-4 of Stoppa et al. as a file, as scorecard rows, and for reading."""

import pandas as pd

from contest.workflow.outputs import Outputs


def report_rates(
    outputs: Outputs, number: int, table: pd.DataFrame, reason: str = ""
) -> pd.DataFrame:
    """Record a `contest.studies.rate_table`, and return it in per cent.

    `reason` goes with the cells that lie more than three standard errors from the paper's.
    """
    outputs.table(
        table[["scenario", "n", "rate", "low", "high", "published"]], f"stoppa_table{number}"
    )
    for cell in table.dropna().to_dict("records"):
        outputs.claim(
            "Stoppa",
            f"Table {number}",
            f"scenario {cell['scenario']}, n = {cell['n']}",
            ours=cell["rate"],
            error=cell["error"],
            published=cell["published"],
            published_error=cell["published_error"],
            reason=reason if abs(cell["sigmas"]) > 3 else "",
        )
    cells = table.set_index(["scenario", "n"])
    percent = (100 * cells).round(1)
    return pd.DataFrame(
        {
            "rejected, %": percent["rate"],
            "95 % interval": percent["low"].astype(str) + " to " + percent["high"].astype(str),
            "standard error": percent["error"],
            "paper, %": percent["published"],
            "difference, sigma": cells["sigmas"].round(1) + 0.0,
        }
    )
