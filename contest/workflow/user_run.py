"""A template notebook's run on a user's files, kept in a folder of its own."""

from __future__ import annotations

import contextlib
import glob
import itertools
import os
import runpy
import shutil
import tempfile
import textwrap
from pathlib import Path
from typing import Any

import pandas as pd

import contest
from contest.footing.inputs import InputError
from contest.footing.paths import project_dir
from contest.workflow.outputs import OUTPUT_VARIABLE, Outputs


class UserRun(Outputs):
    """The outputs of a template. They reach a new folder under runs/ only with `finish`.

    Parameters
    ----------
    notebook : str
        The template's name, such as ``"template_curve"``.
    output_dir : str
        A new or empty folder to use instead.

    Examples
    --------
    >>> outputs = UserRun("template_curve", getfixture("tmp_path"))
    >>> outputs.finish("The model fits.", seed=1)
    The model fits. This was computed with contest-companion ... (seed 1).
    Saved in ...
    """

    def __init__(self, notebook: str, output_dir: str | Path = "") -> None:
        self._output_dir = output_dir
        self._scratch = tempfile.TemporaryDirectory()
        super().__init__(notebook, self._scratch.name)
        pd.set_option("display.float_format", "{:.6g}".format)  # or a tiny p-value is shown as 0.0
        self._shell = _kernel_shell()
        if self._shell:
            self._shell.set_custom_exc((InputError,), _show_the_cause_alone)
            self._shell.display_pub.store_display_history = True
        require_unused(output_dir)

    @classmethod
    def locate(cls, path: str | Path) -> Path:
        """Find a user's file, from the current folder or else from the project's."""
        return cls._search(str(path), glob.escape(str(path)))[0]

    @classmethod
    def locate_all(cls, pattern: str) -> list[Path]:
        """Find the files that match a pattern such as ``fits/*.YAML``, sorted by name."""
        return cls._search(pattern, pattern)

    @staticmethod
    def _search(given: str, pattern: str) -> list[Path]:
        for folder in (Path(), project_dir()):
            matches = glob.glob(str(Path(pattern).expanduser()), root_dir=folder, recursive=True)  # noqa: PTH207
            if matches and pattern:
                return sorted(folder / match for match in matches)
        raise InputError(
            f"There is no file {given!r}. Give a full path, or one from the Makefile's folder."
        )

    @classmethod
    def load(cls, name: str) -> Any:
        """Run a Python file and return one of its objects, given as ``my_model.py:function``."""
        file, _, attribute = name.rpartition(":")
        if not file:
            raise InputError(f"{name!r} must name a file and an object in it: my_model.py:model.")
        found = runpy.run_path(str(cls.locate(file)))
        if attribute not in found:
            defined = ", ".join(key for key in found if not key.startswith("_"))
            raise InputError(f"{file!r} defines no {attribute!r}. It defines: {defined}.")
        return found[attribute]

    def finish(self, sentence: str, *, seed: int) -> None:
        """Print and write the sentence for a paper, and keep the run."""
        sentence += (
            f" This was computed with contest-companion {contest.__version__} (seed {seed})."
        )
        (self.folder / "sentence.txt").write_text(sentence + "\n", encoding="utf-8")
        print(textwrap.fill(sentence, 100, break_on_hyphens=False))
        if OUTPUT_VARIABLE in os.environ:  # the runner keeps the run, with its executed notebook
            return
        if self._shell:
            self._record_session(sentence)
        print("Saved in", keep_run(self.folder, self.notebook, self._output_dir))

    def _record_session(self, sentence: str) -> None:
        """Save the cells as the kernel ran them: the file on disk may lack the user's edits."""
        import nbformat

        from contest.workflow.pages import write_html

        path = self.folder / f"{self.notebook}.ipynb"
        with contextlib.chdir(self.folder):  # the magic cannot take a path with spaces
            self._shell.run_line_magic("notebook", path.name)
        notebook = nbformat.read(path, as_version=4)
        sources = [cell.source for cell in notebook.cells]
        created = max((i for i, text in enumerate(sources) if "UserRun(" in text), default=0)
        start = max((i for i in range(created) if "output_dir:" in sources[i]), default=0)
        notebook.cells = [*notebook.cells[start:], nbformat.v4.new_code_cell("# For a paper")]
        notebook.cells[-1].outputs = [nbformat.v4.new_output("stream", text=sentence)]
        nbformat.write(notebook, path)
        write_html(notebook, path.with_suffix(".html"))


def require_unused(output_dir: str | Path) -> None:
    folder = project_dir() / Path(output_dir).expanduser()
    if output_dir and folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(
            f"output_dir {str(output_dir)!r} is in use, and a run never overwrites a file. "
            "Name a new folder, or leave output_dir empty."
        )


def keep_run(files: Path, notebook: str, output_dir: str | Path = "") -> str:
    """Copy a finished run to `output_dir`, or else to the next free folder in runs/."""
    require_unused(output_dir)
    folder = project_dir() / Path(output_dir).expanduser() if output_dir else claim_folder(notebook)
    copy_files(files, folder)
    return os.path.relpath(folder, project_dir()) if not output_dir else str(output_dir)


def copy_files(source: Path, target: Path) -> list[Path]:
    """Copy a tree, without the private permissions that a temporary folder has."""
    copies = []
    for file in sorted(filter(Path.is_file, source.rglob("*"))):
        copies.append(target / file.relative_to(source))
        copies[-1].parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copies[-1])
    return copies


def claim_folder(name: str) -> Path:
    """Create the next numbered folder in runs/; two runs at once never get the same."""
    numbers = itertools.count(1)
    while True:
        folder = project_dir() / "runs" / f"{name.removeprefix('template_')}-{next(numbers):03d}"
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        return folder


def _kernel_shell() -> Any:
    try:
        from IPython import get_ipython
    except ImportError:
        return None
    shell = get_ipython()
    return shell if hasattr(shell, "kernel") else None


def _show_the_cause_alone(shell: Any, *error: Any, tb_offset: int | None = None) -> None:
    _, cause, _ = error
    cause._render_traceback_ = lambda: [f"Error: {cause}"]  # IPython's documented hook
    shell.showtraceback(error)
