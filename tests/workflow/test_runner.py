"""The Makefile and the runner, on a small project that `contest init` lays out."""

import os
import shutil
import subprocess
import sys

import nbformat
import pytest

from contest import InputError
from contest.workflow import parameters
from contest.workflow.cli import main

SOURCE = """\
# %% tags=["parameters"]
label: str = "plain"
seed: int = 1
output_dir: str = ""

# %%
import pandas as pd
from contest.workflow import Outputs

outputs = Outputs("01_small", output_dir)
outputs.table(pd.DataFrame({"label": [label], "seed": [seed]}), "small")
print(label)
"""


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    assert main(["init", str(folder)]) == 0
    shutil.rmtree(folder / "notebooks")
    (folder / "notebooks").mkdir()
    (folder / "notebooks" / "01_small.py").write_text(SOURCE)
    return folder


def make(project, *words):
    outer = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "PYTHONPATH")
    environment = {key: value for key, value in os.environ.items() if key not in outer}
    command = ["make", f"USE_ENV={sys.prefix}", *words]
    return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)


def is_current(project):
    return make(project, "--question", "build/stamps/01_small").returncode == 0


def test_a_notebook_is_rebuilt_only_when_needed_and_loses_nothing(project):
    source, executed = project / "notebooks/01_small.py", project / "notebooks/01_small.ipynb"
    table = project / "figures" / "small.csv"
    assert make(project, "01_small").stderr == ""
    first = executed.read_bytes()
    assert is_current(project)
    (project / "contest" / "supernova" / "__init__.py").touch()
    assert is_current(project)

    edited = nbformat.read(executed, as_version=4)
    edited.cells[0].source += "\n# my own edit"
    nbformat.write(edited, executed)
    table.unlink()
    assert "Your edited notebook is kept" in make(project, "01_small").stderr
    assert executed.read_bytes() == first
    assert table.read_text() == "label,seed\nplain,1\n"
    assert "my own edit" in next(project.glob("runs/*/01_small.ipynb")).read_text()
    (project / "contest" / "engine.py").touch()
    assert not is_current(project)

    source.write_text(SOURCE.replace('"plain"', '"new"') + "1 / 0\n")
    failed = make(project, "01_small")
    assert failed.returncode != 0
    assert "ZeroDivisionError" in failed.stderr
    assert (executed.read_bytes(), table.read_text()) == (first, "label,seed\nplain,1\n")
    assert not (project / "build" / "stamps" / "01_small").exists()


def test_a_parameter_stays_text_through_make_the_shell_csv_and_html(project):
    label = "=$(shell touch made) `touch made` $HOME 'a' {b} \\n <script>µ"
    done = make(project, "run", "notebook=01_small", f"label={label}", "seed=2")
    assert done.returncode == 0, done.stderr
    run = project / "runs" / "01_small-001"
    assert (run / "small.csv").read_text() == f"label,seed\n'{label},2\n"
    assert "&lt;script&gt;µ" in (run / "01_small.html").read_text()
    assert "<script>µ" not in (run / "01_small.html").read_text()
    assert not (project / "made").exists()
    assert not (project / "figures").exists()


def test_make_refuses_a_parameter_that_it_would_ignore(project):
    assert "take parameters" in make(project, "figures", "seed=2").stderr


def test_a_run_never_overwrites_a_folder(project, monkeypatch, capsys):
    monkeypatch.chdir(project)
    assert main(["run", "notebooks/01_small.py", "output_dir=data"]) == 1
    assert "never overwrites" in capsys.readouterr().err


def test_init_keeps_every_existing_file(project, capsys):
    (project / "Makefile").write_text("mine")
    assert main(["init", str(project)]) == 0
    assert (project / "Makefile").read_text() == "mine"
    assert (project / "notebooks" / "template_curve.py").is_file()
    assert capsys.readouterr().out.count("Kept your") == 1


TYPES = {"seed": "int", "alpha": "float", "flag": "bool", "p0": "list[float]", "cut": "int | None"}


@pytest.mark.parametrize(
    ("word", "value"),
    [
        ("seed=1e3", 1000),
        ("seed=12345678901234567891", 12345678901234567891),
        ("alpha=1", 1.0),
        ("flag=False", False),
        ("p0=[1, -inf]", [1.0, float("-inf")]),
        ("p0=", []),
        ("cut=none", None),
    ],
)
def test_parameters_take_their_declared_type(word, value):
    (parsed,) = parameters.parse([word], TYPES).values()
    assert (parsed, type(parsed)) == (value, type(value))


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("sed=1", "Did you mean 'seed'"),
        ("seed=1.5", "whole number"),
        ("alpha=0,05", "a number"),
        ("alpha=nan", "a number"),
        ("flag=maybe", "true or false"),
        ("p0=1,a", "a number"),
        ("seed", "not name=value"),
    ],
)
def test_a_mistyped_parameter_is_an_error(word, cause):
    with pytest.raises(InputError, match=cause):
        parameters.parse([word], TYPES)
