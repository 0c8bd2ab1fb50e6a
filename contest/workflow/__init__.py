"""What the notebooks and the Makefile stand on: outputs, runs, the scorecard, the command line."""

from contest.workflow.outputs import Outputs

__all__ = ["Outputs"]
