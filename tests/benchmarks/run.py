"""Measure speed and print Markdown tables. Fails if a row does, or misses what it must reach."""

import argparse
import os
import platform
import re
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import processes
from cases import GROUPS
from inputs import ROOT

DOC = ROOT / "docs" / "performance.md"
MISSED, FAILED = "**missed**", "**failed**"
SECONDS_WITHOUT_BAR = 5


def ours(case, folder, cores):
    """Measured again if numba had to compile, which it does only once in an installation."""
    before = processes.compiled_kernels()
    measurements = processes.run("cases.py", [case.name], folder, cores)
    if processes.compiled_kernels() != before:
        with tempfile.TemporaryDirectory() as empty:
            return processes.run("cases.py", [case.name], empty, cores)
    return measurements


def peer_row(case, folder):
    (one,), (two,), peer = ours(case, folder, 1), ours(case, folder, 2), case.peer
    own = [duration(one["cpu"]), duration(two["wall"])]
    own.append(f"{one['memory']:,.0f} / {two['memory']:,.0f} MB")
    python = sys.executable if peer.name == "grid" else processes.peers_python()
    if python is None:
        return [*own, "not installed: needs micromamba, mamba or conda, and the network"]
    *_, last = timed = processes.run("peers.py", [peer.name, *peer.counts], folder, 1, python)
    seconds, remarks = last["cpu"], []
    if len(peer.counts) > 1:
        few, more = peer.counts
        seconds += (last["cpu"] - timed[0]["cpu"]) / (more - few) * (peer.total - more)
        remarks.append(f"scaled from {few} and {more}")
    ratio = seconds / one["cpu"]
    return [
        *own,
        f"{duration(seconds)}, {last['memory']:,.0f} MB",
        f"**{rounded(ratio)}x**",
        *(
            mark(f"{target:,}x", ratio >= target, required) if target else ""
            for target, required in ((case.must, True), (case.aim, False))
        ),
        f"{one['answer']:.4f} / {last['answer']:.4f}",
        "; ".join(filter(None, [*remarks, peer.remark])),
    ]


def clock_row(case, folder):
    if case in GROUPS["builds"]:
        (found,) = processes.run("cases.py", [case.name], folder, 2)
    else:
        (found,) = ours(case, folder, 2)
    limit = f", {case.max_memory / 1000:g} GB" if case.max_memory < float("inf") else ""
    within = found["wall"] <= case.must and found["memory"] <= case.max_memory
    return [
        f"**{duration(found['wall'])}**",
        duration(found["cpu"]),
        f"{found['memory']:,.0f} MB",
        mark(f"{case.must:g} s{limit}", within, required=True),
        mark(f"{case.aim:g} s", found["wall"] <= case.aim, required=False) if case.aim else "",
    ]


def growth_row(case, folder):
    small, large = ours(case, folder, 1)
    # A command shows its progress only in a terminal, which it does not have here.
    expects_bar = case.warm_up and large["cpu"] > SECONDS_WITHOUT_BAR
    silent = expects_bar and not large["progress_bar"]
    return [
        f"{case.size:,}",
        duration(small["cpu"]),
        duration(large["cpu"]) + ", no progress bar" * silent,
        f"{rounded(large['cpu'] / small['cpu'])}x",
        f"{small['memory']:,.0f} / {large['memory']:,.0f} MB",
    ]


CLOCK = (clock_row, "Work | Clock, two cores | CPU | Memory | Must reach | Aim")
TABLES = {
    "peers": (
        peer_row,
        "Work | CPU, one core | Clock, two cores | Memory, one / two | Peer: CPU, memory | Ratio "
        "| Must reach | Aim | Answer, ours / peer | Remarks",
    ),
    "clock": CLOCK,
    "builds": CLOCK,
    "growth": (growth_row, "Work | n | CPU at n | CPU at 10 n | Growth | Memory, n / 10 n"),
}


def rounded(value):
    return f"{float(f'{value:.2g}'):,g}"


def duration(seconds):
    return f"{rounded(1000 * seconds)} ms" if seconds < 0.995 else f"{rounded(seconds)} s"


def mark(target, met, required):
    return f"{target} {'met' if met else MISSED if required else 'missed'}"


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    named = cpuinfo.is_file() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    libraries = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "numba"))
    return (
        f"Measured on {named[1] if named else platform.processor()} ({platform.machine()}), "
        f"{os.cpu_count()} cores, {memory:.0f} GB; {platform.system()}, "
        f"Python {platform.python_version()}, {libraries}."
    )


def heading(group):
    columns = TABLES[group][1]
    return f"| {columns} |\n{'|---' * (columns.count('|') + 1)}|"


def measure_row(group, case):
    with tempfile.TemporaryDirectory() as folder:
        try:
            cells = TABLES[group][0](case, folder)
        except processes.Failed:
            cells = [FAILED]
    cells += [""] * (TABLES[group][1].count("|") - len(cells))
    return f"| {' | '.join([case.name, *cells])} |"


def write(group, rows):
    """Replace these rows in the page. The others stay, unless they are from another machine."""
    start, end = f"<!-- {group} -->\n", f"<!-- end of {group} -->\n"
    before, rest = DOC.read_text().split(start)
    old, after = rest.split(end)
    if machine() in old:
        rows = dict(re.findall(r"(?m)^(?=\| (.*?) \|)(.*)$", old)) | rows
    lines = [rows[case.name] for case in GROUPS[group] if case.name in rows]
    table = "\n".join(["", heading(group), *lines, "", machine(), "", ""])
    DOC.write_text(before + start + table + end + after)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "filters", nargs="*", help=f"a group ({', '.join(GROUPS)}) or a part of a row's name"
    )
    parser.add_argument("--write", action="store_true", help="update docs/performance.md")
    options = parser.parse_args()

    def wanted(group, case):
        return any(
            word == group if word in GROUPS else word.lower() in case.name.lower()
            for word in options.filters or [""]
        )

    chosen = {group: [c for c in cases if wanted(group, c)] for group, cases in GROUPS.items()}
    if not any(chosen.values()):
        parser.error("no row matches; docs/performance.md lists them")
    print(machine())
    status = 0
    for group, cases in chosen.items():
        if cases:
            print(f"\n{heading(group)}", flush=True)
        for case in cases:
            row = measure_row(group, case)
            print(row, flush=True)
            status |= MISSED in row or FAILED in row
            if options.write:
                write(group, {case.name: row})
    return status


if __name__ == "__main__":
    sys.exit(main())
