"""Execute a notebook's source with papermill, and publish its outputs only if it finishes."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jupytext
import nbformat
import papermill
from nbconvert.preprocessors import CoalesceStreamsPreprocessor
from nbformat import NotebookNode
from traitlets.config import Config

from contest.footing.inputs import InputError
from contest.footing.paths import project_dir
from contest.workflow import parameters
from contest.workflow.outputs import OUTPUT_VARIABLE
from contest.workflow.pages import write_html
from contest.workflow.user_run import claim_folder, copy_files, keep_run, require_unused

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def read_source(source: Path) -> NotebookNode:
    """Read a jupytext source as a notebook that has not been run."""
    if source.suffix != ".py" or not source.is_file():
        raise InputError(f"{str(source)!r} is not a notebook's source, such as notebooks/NAME.py.")
    notebook = jupytext.read(source, fmt="py:percent")
    notebook.metadata = nbformat.from_dict({"kernelspec": KERNEL})
    return notebook


def fingerprint(notebook: NotebookNode) -> str:
    """Hash what the cells say and how they are tagged, but not their outputs."""
    cells = [
        (cell.cell_type, cell.source, cell.metadata.get("tags") or []) for cell in notebook.cells
    ]
    return hashlib.sha256(repr(cells).encode()).hexdigest()[:16]


def run_in_place(source: Path) -> list[Path]:
    """Rebuild a notebook's .ipynb and its files in figures/, and return their paths."""
    figures, executed = project_dir() / "figures", source.with_suffix(".ipynb")
    written = [executed]
    with tempfile.TemporaryDirectory() as scratch:
        notebook = _execute(source, {}, Path(scratch))
        _rescue_edits(executed, notebook)
        nbformat.write(notebook, executed)
        if not source.stem.startswith("template_"):  # its example is no result of the project
            (figures / "claims" / f"{source.stem}.csv").unlink(missing_ok=True)
            written += copy_files(Path(scratch), figures)
    return written


def run_in_own_folder(source: Path, words: Sequence[str]) -> tuple[str, str]:
    """Run a notebook with ``name=value`` parameters; return its folder and its sentence."""
    cells = read_source(source).cells
    declared = "\n".join(c.source for c in cells if "parameters" in c.metadata.get("tags", ()))
    values = parameters.parse(words, parameters.declared_types(declared))
    output_dir = values.pop("output_dir", "")
    require_unused(output_dir)
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch)
        notebook = _execute(source, values, files)
        nbformat.write(notebook, files / f"{source.stem}.ipynb")
        write_html(notebook, files / f"{source.stem}.html")
        sentence = "".join(path.read_text("utf-8") for path in files.glob("sentence.txt"))
        return keep_run(files, source.stem, output_dir), sentence


def _execute(source: Path, values: dict[str, Any], output_dir: Path) -> NotebookNode:
    failed = project_dir() / "build" / "failed" / f"{source.stem}.ipynb"
    settings = {
        OUTPUT_VARIABLE: str(output_dir),
        "TQDM_DISABLE": "1",
        "JUPYTER_PREFER_ENV_PATH": "1",
    }
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, settings):
        os.environ.pop("MPLBACKEND", None)  # any other backend would drop the inline figures
        before, after = Path(scratch, "before.ipynb"), Path(scratch, "after.ipynb")
        nbformat.write(read_source(source), before)
        sockets = {"transport": "ipc", "ip": f"{scratch}/kernel"} if os.name == "posix" else {}
        try:
            notebook = papermill.execute_notebook(
                before,
                after,
                parameters=values,
                progress_bar=sys.stderr.isatty() and {"leave": False, "desc": source.stem},
                request_save_on_cell_execute=False,
                config=Config(KernelManager=sockets),
                extra_arguments=["--log-level=CRITICAL", "--HistoryManager.hist_file=:memory:"],
            )
        except papermill.PapermillExecutionError as error:
            failed.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(after, failed)
            if error.ename == InputError.__name__:
                raise InputError(error.evalue) from None
            raise InputError(
                f"{source.name} stopped at this cell:\n\n{error.source}\n\n"
                f"{error.ename}: {error.evalue}\nThe traceback is in {os.path.relpath(failed)}."
            ) from None
    failed.unlink(missing_ok=True)
    return _without_traces_of_the_run(notebook)


def _without_traces_of_the_run(notebook: NotebookNode) -> NotebookNode:
    """Drop times, paths and random ids, so that running again gives the same bytes."""
    notebook, _ = CoalesceStreamsPreprocessor().preprocess(notebook, {})
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        tags = cell.metadata.get("tags")
        cell.metadata = {"tags": tags} if tags else {}
    notebook.metadata = {
        "kernelspec": KERNEL,
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
        "contest": {"cells": fingerprint(notebook)},
    }
    return notebook


def _rescue_edits(executed: Path, replacement: NotebookNode) -> None:
    """Keep a copy of an .ipynb that was edited, in JupyterLab say, since it was built."""
    if executed.exists():
        old = nbformat.read(executed, as_version=4)
        as_built = old.metadata.get("contest", {}).get("cells")
        if fingerprint(old) not in (as_built, fingerprint(replacement)):
            copy = shutil.copy(executed, claim_folder(f"edited-{executed.stem}"))
            print(f"Your edited notebook is kept as {os.path.relpath(copy)}", file=sys.stderr)
