"""Fixtures that tests of every part share."""

import os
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


def pytest_terminal_summary(terminalreporter, config):
    rows = config.stash.get(MEASURED, [])
    if rows:
        terminalreporter.section("measured")
        width = max(len(case) for case, *_ in rows)
        for case, value, low, high in rows:
            flag = "" if low <= value <= high else "  OUTSIDE"
            terminalreporter.line(f"{case:{width}}  {value:9.4g}  [{low:.4g}, {high:.4g}]{flag}")
