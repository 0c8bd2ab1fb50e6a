"""Every claim of both papers beside ours, collected from what the notebooks wrote."""

import re
from pathlib import Path

import pandas as pd
from IPython.display import Markdown

from contest.footing.inputs import InputError
from contest.footing.paths import project_dir

STATUSES = ["reproduced", "differs", "stand-in data", "no published value"]
UNEXPLAINED = "Not yet explained."
_KEY = ["paper", "item", "quantity"]


def read(path: Path) -> pd.DataFrame:
    """Read a scorecard, or one notebook's claims, with every cell as the text that was written."""
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def collect(project: Path | None = None) -> pd.DataFrame:
    """Join the claims in figures/claims/, by paper and then by figure or table."""
    project = project or project_dir()
    files = sorted(project.glob("figures/claims/*.csv"))
    current = [file for file in files if (project / "notebooks" / f"{file.stem}.py").exists()]
    if not current:
        raise InputError("No notebook has recorded a claim yet. Run `make figures`.")
    card = pd.concat(map(read, current), ignore_index=True)
    card.loc[(card.status == "differs") & (card.reason == ""), "reason"] = UNEXPLAINED
    # Stoppa et al. come first, as in the notebooks, and Figure 9 before Figure 10.
    order = card.assign(
        first_notebook=card.groupby("paper").notebook.transform("min"),
        padded=card["item"].map(lambda item: re.sub(r"\d+", lambda n: n[0].zfill(3), item)),
    ).sort_values(["first_notebook", "paper", "padded"], kind="stable")
    return card.loc[order.index].reset_index(drop=True)


def require_no_loss(card: pd.DataFrame, earlier: pd.DataFrame) -> None:
    """Raise if a row that was reproduced in the `earlier` scorecard no longer is, or is gone."""
    rows = earlier[earlier.status == "reproduced"][_KEY].merge(card, on=_KEY, how="left")
    lost = rows[rows.status != "reproduced"].fillna({"status": "missing"})
    if len(lost):
        listed = lost[[*_KEY, "published", "ours", "status"]].to_string(index=False, na_rep="")
        raise InputError(f"These results are no longer reproduced:\n{listed}")


def show(rows: pd.DataFrame, last: str = "status") -> Markdown:
    """Lay rows out for a notebook, each value with its error and a link to where it is made."""

    def with_error(value: str, error: str) -> str:
        return f"{float(value):.4g} ± {float(error):.2g}" if error else value

    lines = [f"| Item | Quantity | Published | Ours | {last.capitalize()} |", "|---" * 5 + "|"]
    for row in rows.to_dict("records"):
        cells = [
            f"[{row['paper']}, {row['item']}]({row['notebook']}.ipynb)",
            row["quantity"],
            with_error(row["published"], row["published_error"]),
            with_error(row["ours"], row["error"]),
            row[last],
        ]
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return Markdown("\n".join(lines))
