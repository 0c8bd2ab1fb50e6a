"""Execute a notebook source with papermill."""

import os
import shutil
import tempfile
from pathlib import Path

import jupytext
import nbformat
import papermill

from contest.footing.paths import project_dir
from contest.workflow.outputs import OUTPUT_VARIABLE


def run(source: Path) -> None:
    notebook = jupytext.read(source)
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
    notebook.metadata.kernelspec = {
        "name": "python3",
        "display_name": "Python 3",
        "language": "python",
    }
    with tempfile.TemporaryDirectory() as scratch:
        staging = Path(scratch, "outputs")
        staging.mkdir()
        os.environ[OUTPUT_VARIABLE] = str(staging)
        os.environ.pop("MPLBACKEND", None)
        nbformat.write(notebook, Path(scratch, "in.ipynb"))
        papermill.execute_notebook(
            Path(scratch, "in.ipynb"), Path(scratch, "out.ipynb"), progress_bar=False
        )
        shutil.copytree(staging, project_dir() / "figures", dirs_exist_ok=True)
        shutil.copy(Path(scratch, "out.ipynb"), source.with_suffix(".ipynb"))
