"""Fresh processes on a set number of cores, and the peers' own environment."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from inputs import ROOT
from timing import REPORT

HERE = Path(__file__).resolve().parent
PEERS_PREFIX = ROOT / "build" / "peers"
FROM_CONDA_FORGE = ("python=3.12", "pip", "r-np=0.60_20")
# rpy2 3.6 breaks ConsistencyTEST, which also imports seaborn without declaring it.
FROM_PYPI = ("ConsistencyTEST==0.0.2", "rpy2==3.5.17", "seaborn", "saltjax==0.2.0")
THREAD_LIMITS = ("OMP", "OPENBLAS", "MKL", "NUMBA")


class Failed(Exception):
    """A process ended with an error, which it has printed."""


def run(script, arguments, folder, cores, python=sys.executable):
    """The script's measurements, each saying whether the process showed a progress bar."""
    dropped = ("MAKEFLAGS", "MAKELEVEL", "CONTEST_OUTPUT_DIR", "TQDM_DISABLE")
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    environment |= {f"{library}_NUM_THREADS": str(cores) for library in THREAD_LIMITS}
    environment |= {"LOKY_MAX_CPU_COUNT": str(cores), "MPLBACKEND": "agg"}
    environment["CONTEST_CACHE"] = str(Path(folder) / "cache")
    environment |= {"PYTHONPATH": str(ROOT)} if python == sys.executable else _peers_variables()

    def pin():
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])

    command = [python, HERE / script, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environment, preexec_fn=pin, capture_output=True)
    if done.returncode:
        print(done.stderr.decode(errors="replace")[-3000:], file=sys.stderr)
        raise Failed
    measurements = json.loads((Path(folder) / REPORT).read_text())
    return [found | {"progress_bar": b"%|" in done.stderr} for found in measurements]


def compiled_kernels():
    return {file: file.stat().st_mtime for file in (ROOT / "contest").rglob("*.nbc")}


@cache
def peers_python():
    """The peers' interpreter, set up on first use; None if that cannot be done here."""
    python, stamp = PEERS_PREFIX / "bin" / "python", PEERS_PREFIX / "installed.txt"
    wanted = "\n".join(FROM_CONDA_FORGE + FROM_PYPI)
    if stamp.is_file() and stamp.read_text() == wanted:
        return python
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda is None:
        print("The peers need micromamba, mamba or conda on PATH.", file=sys.stderr)
        return None
    print("Installing the peers in build/peers (2.5 GB), once.", file=sys.stderr)
    shutil.rmtree(PEERS_PREFIX, ignore_errors=True)
    create = ["create", "--yes", "--prefix", PEERS_PREFIX, "--override-channels", "-c"]
    for command in (
        [conda, *create, "conda-forge", *FROM_CONDA_FORGE],
        [python, "-m", "pip", "install", "--quiet", *FROM_PYPI],
    ):
        environment = os.environ | _peers_variables()
        if subprocess.run(command, env=environment, stdout=sys.stderr).returncode:
            return None
    stamp.write_text(wanted)
    return python


def _peers_variables():
    return {
        "PATH": f"{PEERS_PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "R_HOME": str(PEERS_PREFIX / "lib" / "R"),
        "RPY2_CFFI_MODE": "ABI",  # needs no compiler
        "PYTHONPATH": "",
    }
