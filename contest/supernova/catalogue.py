"""Large simulations that are fitted and cut, kept on disk, and reweighted to other cosmologies."""

import os
import threading
from dataclasses import replace
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np

from contest.footing.inputs import Floats
from contest.footing.parallel import spawn, spread
from contest.footing.paths import data_path
from contest.supernova.columns import Columns, stack, take
from contest.supernova.distances import distance_modulus
from contest.supernova.light_curves import fit_columns
from contest.supernova.survey import ABSOLUTE_MAGNITUDE, Survey, shells

Pair = tuple[float, float]

TRIPP_COLUMNS = (
    "z", "mb", "x1", "c", "mb_err", "x1_err", "c_err", "cov_mb_x1", "cov_mb_c", "cov_x1_c",
)  # fmt: skip
CACHE_LIMIT = "1G"
SOURCES = "band_flux catalogue distances fitter light_curves salt survey visits"

# Threads that all want one simulation wait for the first to make it.
LOCK = threading.RLock()


def analyse(survey: Survey, truth: Pair, rng: np.random.Generator) -> tuple[Columns, Columns]:
    """One data set, fitted and cut: the fits and the true parameters."""
    true, data = survey.observe(truth, rng)
    fits = fit_columns(survey.tables, data)
    kept = np.flatnonzero(survey.cuts.passes(fits)) if len(data.z) else np.arange(0)
    return {name: fits[name][kept] for name in TRIPP_COLUMNS}, take(true, kept)


def catalogue(
    survey: Survey, truth: Pair, n_data_sets: int, seed: int, standardisations: tuple[Pair, ...]
) -> Columns:
    """The fits to many data sets, which take turns at each (alpha, beta).

    Beside the fits it holds ``corner``, the place of that (alpha, beta); ``grey``, the true grey
    scatter; and ``d_mb, d_x1, d_c``, fitted minus true, where the true mB has no scatter.
    """
    with LOCK:
        return _cached(survey, truth, n_data_sets, seed, standardisations)


def reach(survey: Survey, simulated_at: Pair, truth: Pair) -> float:
    """The largest change in distance between two cosmologies, in units of the grey scatter."""
    old, new = shells(survey, simulated_at), shells(survey, truth)
    return float(np.max(np.abs(new.mu - old.mu) / (survey.grey_scatter(old.z) + 1e-12)))


def reweight(
    survey: Survey, columns: Columns, simulated_at: Pair, truth: Pair
) -> tuple[Floats, Floats]:
    """Weights that turn a catalogue into one at another cosmology, and each one's change in mu.

    A light curve could as well have come from the new distance, with a grey scatter that makes up
    the difference. Its weight is the ratio of those two probabilities, times that of the volumes.
    """
    z, grey = columns["z"], columns["grey"]
    if truth == simulated_at:
        return np.ones(len(z)), np.zeros(len(z))
    old, new = shells(survey, simulated_at), shells(survey, truth)
    position = (z - survey.z_range[0]) * (len(old.z) / np.ptp(survey.z_range))
    shell = np.clip(position.astype(np.intp), 0, len(old.z) - 1)
    change = new.mu - old.mu
    tilt = change / survey.grey_scatter(old.z) ** 2
    volume = np.divide(new.expected, old.expected, out=0 * change, where=old.expected > 0)
    factor = volume * np.exp(-tilt * change / 2)
    return factor[shell] * np.exp(tilt[shell] * grey), change[shell]


@lru_cache(maxsize=12)
def _cached(survey: Survey, *settings: object) -> Columns:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    try:
        memory = joblib.Memory(os.environ.get("CONTEST_CACHE", home / "contest") or None, verbose=0)
        simulate = memory.cache(_simulate, ignore=["survey"])
    except OSError:  # nowhere to write
        return _simulate(survey, "", *settings)  # type: ignore[arg-type]
    columns = simulate(survey, f"{survey!r} {_code_digest()}", *settings)
    memory.reduce_size(bytes_limit=CACHE_LIMIT)
    return columns


@cache
def _code_digest() -> str:
    files = [Path(__file__).with_name(f"{name}.py") for name in SOURCES.split()]
    files += [data_path(f"supernova/{name}.npz") for name in ("salt3_k21", "decam")]
    libraries = [version(name) for name in ("numpy", "numba", "sncosmo")]
    return joblib.hash([[file.read_bytes() for file in files], libraries])


def _simulate(
    survey: Survey,
    key: str,
    truth: Pair,
    n_data_sets: int,
    seed: int,
    standardisations: tuple[Pair, ...],
) -> Columns:
    surveys = [replace(survey, alpha=alpha, beta=beta) for alpha, beta in standardisations]
    # A stream of its own, so that no data set a user draws with the same seed is in the catalogue.
    generators = spawn(np.random.SeedSequence([seed, len(surveys), 0xB1A5]), n_data_sets)

    def one(i: int) -> Columns:
        own = surveys[i % len(surveys)]
        fits, true = analyse(own, truth, generators[i])
        standard = ABSOLUTE_MAGNITUDE - own.alpha * true["x1"] + own.beta * true["c"]
        fits["d_mb"] = fits["mb"] - standard - distance_modulus(fits["z"], *truth)
        fits.update(d_x1=fits["x1"] - true["x1"], d_c=fits["c"] - true["c"], grey=true["grey"])
        columns = {name: values.astype(np.float32) for name, values in fits.items()}
        return {**columns, "corner": np.full(len(fits["z"]), i % len(surveys), np.uint8)}

    return stack(spread(one, range(n_data_sets), description="Simulating a large sample"))
