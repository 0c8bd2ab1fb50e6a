"""The ``contest`` command."""

import sys
from pathlib import Path


def main() -> None:
    from contest.workflow.runner import run

    run(Path(sys.argv[2]))
