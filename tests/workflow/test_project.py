"""The project's own files agree with each other."""

import ast
import re
import subprocess
import sys
import tomllib

import nbformat
import pytest
import yaml
from packaging.requirements import Requirement

import contest
from contest.footing.paths import BUNDLE as ROOT
from contest.workflow import parameters, scorecard
from contest.workflow.cli import LAID_OUT
from contest.workflow.runner import fingerprint, read_source

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]
EXTRAS = PROJECT["optional-dependencies"]
REQUIRED = PROJECT["dependencies"] + [line for extra in EXTRAS.values() for line in extra]
SOURCES = sorted(ROOT.glob("notebooks/*.py"))
PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^(<!-- not run.*\n+)?```python\n((?s:.*?))^```", re.MULTILINE)


def name(path):
    return path.name


def test_environment_yml_lists_what_pyproject_does():
    python, *conda, rest = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    packages = {re.sub("-(base|core)>", ">", line) for line in conda + rest["pip"]}
    assert packages == {*REQUIRED, "make", "pip", "--editable ."}
    assert python.startswith("python" + PROJECT["requires-python"])


def test_the_lock_satisfies_pyproject_and_names_no_host():
    text = (ROOT / "requirements.lock").read_text()
    assert "://" not in text
    pins = [Requirement(line) for line in text.splitlines()]
    for wanted in map(Requirement, REQUIRED):
        versions = [str(pin.specifier)[2:] for pin in pins if pin.name == wanted.name]
        assert versions, f"{wanted} is not locked: run `make lock`"
        assert all(version in wanted.specifier for version in versions)


def test_the_wheel_carries_what_init_lays_out():
    wheel = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert set(wheel["only-include"]) == {"contest", *wheel["sources"]}
    assert all((ROOT / entry).is_dir() for entry in wheel["sources"])
    placed = wheel["sources"] | wheel["force-include"]
    assert placed == {entry: f"contest/bundle/{entry}" for entry in LAID_OUT}


def test_there_is_one_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert contest.__version__ == PROJECT["version"] == citation["version"]


MAY_IMPORT = {
    "footing": {"footing"},
    "tests": {"footing", "tests"},
    "neyman": {"footing", "tests", "neyman"},
    "supernova": {"footing", "tests", "neyman", "supernova"},
    "workflow": {"footing", "tests", "neyman", "supernova", "workflow"},
}


def test_imports_point_down_only():
    def layer(parts):
        return parts[1] if parts[1:] and parts[1] in MAY_IMPORT else "tests"

    for file in ROOT.glob("contest/**/*.py"):
        home = layer(file.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{file} has a relative import"
                for alias in node.names:
                    parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                    if parts[0] == "contest":
                        assert layer(parts) in MAY_IMPORT[home], f"{file}: {ast.unparse(node)}"


@pytest.mark.parametrize("source", SOURCES, ids=name)
def test_a_notebook_declares_typed_parameters(source):
    (cell,) = (c for c in read_source(source).cells if "parameters" in c.metadata.get("tags", ()))
    types = parameters.declared_types(cell.source)
    assert (types["seed"], types["output_dir"]) == ("int", "str")


@pytest.mark.parametrize("source", SOURCES, ids=name)
def test_an_executed_notebook_matches_its_source_and_is_clean(source):
    executed = nbformat.read(source.with_suffix(".ipynb"), as_version=4)
    assert fingerprint(executed) == fingerprint(read_source(source)), "run `make figures`"
    code = [cell for cell in executed.cells if cell.cell_type == "code"]
    assert all(cell.execution_count for cell in code)
    assert any("nbval-check-output" in cell.metadata.get("tags", ()) for cell in code)
    for output in (output for cell in code for output in cell.outputs):
        assert output.output_type != "error"
        assert output.get("name") != "stderr", output.text
        text = output.get("text") or output.data.get("text/plain", "")
        assert not re.search(r"(?<![\w)])/\w+/\w+/| at 0x|it/s", text), text


def test_the_scorecard_is_that_of_the_notebooks_and_explains_every_difference():
    card = scorecard.read(ROOT / "figures" / "scorecard.csv")
    assert card.equals(scorecard.collect(ROOT))
    assert card[card.reason == scorecard.UNEXPLAINED].to_dict("records") == []
    assert not card.duplicated(["paper", "item", "quantity"]).any()


@pytest.mark.parametrize("page", PAGES + SOURCES, ids=name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!\w+://)([\w./-]+\.\w+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in p.read_text()], ids=name)
def test_the_examples_on_a_page_run(page, tmp_path, monkeypatch):
    """They run in order, as one script in an empty folder."""
    blocks = [code for skipped, code in EXAMPLE.findall(page.read_text()) if not skipped]
    (tmp_path / "examples.py").write_text("\n".join(blocks))
    monkeypatch.setenv("MPLBACKEND", "Agg")
    command = [sys.executable, "examples.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
