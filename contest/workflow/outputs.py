"""Where a notebook's figures, tables and claims go."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from contest.footing.paths import project_dir
from contest.footing.style import STYLE_FILE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Set by the runner and the tests, to keep an unfinished or trial run away from figures/.
OUTPUT_VARIABLE = "CONTEST_OUTPUT_DIR"


class Outputs:
    """The files that one notebook writes. Creating it also applies the plot style.

    Parameters
    ----------
    notebook : str
        The notebook's name, such as ``"01_regression"``.
    output_dir : str
        The folder to write to; figures/ if empty.

    Examples
    --------
    >>> outputs = Outputs("example", getfixture("tmp_path"))
    >>> outputs.table(pd.DataFrame({"rate": [0.05]}), "rates")
    >>> (outputs.folder / "rates.csv").read_text().split()
    ['rate', '0.05']
    """

    def __init__(self, notebook: str, output_dir: str | Path = "") -> None:
        import matplotlib.style

        matplotlib.style.use(STYLE_FILE)
        pd.set_option("display.html.use_mathjax", False)
        self.notebook = notebook
        self.folder = project_dir() / (os.environ.get(OUTPUT_VARIABLE) or output_dir or "figures")
        self.folder.mkdir(parents=True, exist_ok=True)
        self._claims: dict[tuple[str, str, str], dict[str, Any]] = {}

    def figure(self, figure: Figure, name: str) -> None:
        """Write ``name``.png."""
        figure.savefig(self.folder / f"{name}.png", metadata={"Software": None})

    def table(self, table: pd.DataFrame, name: str) -> None:
        """Write ``name``.csv; the index is written only if it has a name."""
        write_csv(table.reset_index(drop=not any(table.index.names)), self.folder / f"{name}.csv")

    def claim(
        self,
        paper: str,
        item: str,
        quantity: str,
        *,
        ours: float | str,
        published: float | str | None = None,
        error: float = 0.0,
        published_error: float = 0.0,
        reason: str = "",
        stand_in: bool = False,
    ) -> None:
        """Record one row of the scorecard.

        Parameters
        ----------
        paper, item, quantity : str
            What is compared, such as ``"Stoppa", "Table 1", "scenario 2, n = 10"``.
        ours, published : float or str
            Numbers, or words such as ``"rejected"``. ``published=None`` if the paper gives none.
        error, published_error : float
            One standard error of each.
        reason : str
            Why the two differ, if they do.
        stand_in : bool
            Whether our data stand in for the paper's.
        """
        self._claims[paper, item, quantity] = {
            "paper": paper,
            "item": item,
            "quantity": quantity,
            "published": _rounded(published),
            "published_error": _rounded(published_error or None),
            "ours": _rounded(ours),
            "error": _rounded(error or None),
            "status": status(ours, published, error, published_error, stand_in),
            "reason": reason,
            "notebook": self.notebook,
        }
        path = self.folder / "claims" / f"{self.notebook}.csv"
        path.parent.mkdir(exist_ok=True)
        write_csv(pd.DataFrame(self._claims.values()), path)


def status(
    ours: float | str,
    published: float | str | None,
    error: float,
    published_error: float,
    stand_in: bool,
) -> str:
    """Judge a claim: numbers agree within three combined errors, words if they are equal."""
    if stand_in:
        return "stand-in data"
    if published is None:
        return "no published value"
    if isinstance(ours, str) or isinstance(published, str):
        agree = ours == published
    else:
        agree = abs(ours - published) <= 3 * (error**2 + published_error**2) ** 0.5
    return "reproduced" if agree else "differs"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV file in which a spreadsheet will take no text for a formula."""
    safe = table.map(_as_text).rename(columns=_as_text)
    safe.to_csv(path, index=False, float_format="%.10g", lineterminator="\n")


def _as_text(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        try:
            float(cell)
        except ValueError:
            return "'" + cell
    return cell


def _rounded(value: float | str | None) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else f"{value:.5g}"
