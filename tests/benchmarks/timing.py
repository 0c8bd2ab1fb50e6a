"""The one timing routine, for our calls and the peers' alike."""

import contextlib
import json
import resource
import statistics
import sys
import time
from pathlib import Path

ENOUGH_SECONDS = 0.25
REPORT = "report.json"
INPUTS = "inputs.npz"


def measure(call):
    """Repeat a call until `ENOUGH_SECONDS` are spent. Times are medians, child processes included.

    Memory is the peak so far, in MB, of the largest process, with its interpreter and inputs.
    """
    cpu, wall = [], []
    while sum(wall) < ENOUGH_SECONDS:
        cpu_start, wall_start = _cpu_seconds(), time.perf_counter()
        answer = call()
        wall.append(time.perf_counter() - wall_start)
        cpu.append(_cpu_seconds() - cpu_start)
    peak = max(resource.getrusage(who).ru_maxrss for who in _PROCESSES)
    found = {
        "cpu": statistics.median_low(cpu),
        "wall": statistics.median_low(wall),
        "memory": peak / (2**20 if sys.platform == "darwin" else 2**10),
    }
    with contextlib.suppress(TypeError):
        found["answer"] = float(getattr(answer, "statistic", answer))
    return found


def report(measurements):
    Path(REPORT).write_text(json.dumps(measurements))


_PROCESSES = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)


def _cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
