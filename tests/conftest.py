"""Fixtures that tests of every part share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
MEASURED = pytest.StashKey[list]()


@pytest.fixture(scope="session")
def reference():
    """Other people's files to test against, which cannot be distributed with the project."""
    folder = Path(os.environ.get("CONTEST_REFERENCE", ROOT.parent / "shared" / "reference"))
    if not folder.is_dir():
        pytest.skip("no third-party reference files: set CONTEST_REFERENCE to their folder")
    return folder


@pytest.fixture
def measured(request):
    """Assert that a measured value lies within its limits, and report it at the end of the run."""

    def record(case, value, low, high):
        request.config.stash.setdefault(MEASURED, []).append((case, value, low, high))
        assert low <= value <= high, f"{case}: {value:.4g} is outside [{low:.4g}, {high:.4g}]"

    return record


@pytest.fixture
def run_template(tmp_path):
    """Run a template as its make target does; the result's `folder` holds what it wrote."""

    def run(name, **parameters):
        source = ROOT / "notebooks" / f"template_{name}.py"
        command = [sys.executable, "-m", "contest.workflow", "run", "--own-folder", source]
        words = [f"{key}={value}" for key, value in parameters.items()]
        done = subprocess.run(command + words, cwd=tmp_path, capture_output=True, text=True)
        done.folder = max(tmp_path.glob(f"runs/{name}-*"), default=tmp_path / "runs")
        return done

    return run


def pytest_terminal_summary(terminalreporter, config):
    rows = config.stash.get(MEASURED, [])
    if rows:
        terminalreporter.section("measured")
        width = max(len(case) for case, *_ in rows)
        for case, value, low, high in rows:
            flag = "" if low <= value <= high else "  OUTSIDE"
            terminalreporter.line(f"{case:{width}}  {value:9.4g}  [{low:.4g}, {high:.4g}]{flag}")
