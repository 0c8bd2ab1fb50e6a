"""What the notebooks and the Makefile stand on: outputs, runs, the scorecard, the command line."""

from contest.workflow.outputs import Outputs
from contest.workflow.user_run import UserRun

__all__ = ["Outputs", "UserRun"]
