"""Seeded inputs. Each maker takes a size and a generator, and returns a call's keywords."""

import shutil
from pathlib import Path

import numpy as np

import contest

ROOT = Path(__file__).resolve().parents[2]
COSMOLOGY = (0.3, -1.0)
FITS_AN_INPUT = 150


def wave(x, decay=0.3, frequency=8.0, level=2.0):
    return np.exp(-decay * x) * np.sin(frequency * x) + level


def around(x, model, errors, rng):
    return {"x": x, "y": rng.normal(model, errors), "errors": errors, "model": model}


def curve(n, rng):
    """The curve of Stoppa et al., section 2.1."""
    x = rng.uniform(size=n)
    return around(x, wave(x), 0.05 * wave(x), rng)


def correlated_curve(n, rng):
    found = curve(n, rng)
    x, sigma = found["x"], found["errors"]
    matrix = np.outer(sigma, sigma) * (np.eye(n) + np.exp(-np.abs(x - x[:, None]) / 0.05)) / 2
    y = found["model"] + np.linalg.cholesky(matrix) @ rng.normal(size=n)
    return found | {"y": y, "errors": matrix}


def gappy_curve(n, rng):
    """Three clumps and one far point."""
    x = np.append(rng.normal(rng.choice([0.1, 0.5, 0.6], n - 1), 0.02), 3.0)
    return around(x, wave(x), 0.05 * wave(x), rng)


def surface(n, rng):
    x = rng.uniform(size=(n, 2))
    return around(x, wave(x[:, 0]) * np.cos(2 * x[:, 1]), 0.1, rng)


def spectrum(n, rng):
    """A sloping continuum with a narrow absorption line in every 200 pixels."""
    pixels = np.arange(n)
    depth = np.where(rng.uniform(size=n) < 1 / 200, rng.uniform(0.1, 1, n), 0)
    profile = np.exp(-0.5 * (np.arange(-20, 21) / 4) ** 2)
    model = (1 + 0.3 * pixels / n) * np.exp(-np.convolve(depth, profile, "same"))
    return around(np.linspace(4000, 9000, n), model, 0.03 * np.sqrt(model), rng)


def gaussian(size, rng):
    """Unit normals, with a correlation of 0.5 between all columns."""
    return (rng.normal(size=size) + rng.normal(size=(size[0], 1))) / np.sqrt(2)


def heavy_tailed(size, rng):
    return gaussian(size, rng) / np.sqrt(rng.chisquare(2, (size[0], 1)) / 2)


def population(n, rng, cloud=None, dimension=2, draw=gaussian):
    """Objects, and a cloud from the same distribution that is by default ten times as large."""
    sizes = {"observed": n, "model": cloud or 10 * n}
    return {name: draw((size, dimension), rng) for name, size in sizes.items()}


def weighted_population(n, rng):
    points = 1.5 * rng.normal(size=(10 * n, 2))
    weights = np.exp(-0.5 * (points**2).sum(axis=1) * (1 - 1.5**-2))
    return {"observed": rng.normal(size=(n, 2)), "model": contest.Cloud(points, weights)}


def measured_population(n, rng):
    found, errors = population(n, rng), rng.uniform(0.05, 0.5, (n, 2))
    return found | {"observed": rng.normal(found["observed"], errors), "errors": errors}


def bounded_population(n, rng):
    found = population(n, rng, draw=lambda size, rng: rng.beta(1, 3, size))
    return found | {"bounds": [(0, 1), (0, 1)]}


def from_scipy(name, *shape, refit=False):
    def make(n, rng):
        from scipy import stats

        frozen = getattr(stats, name)(*shape)
        model = contest.Family(getattr(stats, name)) if refit else frozen
        return {"observed": frozen.rvs(n, random_state=rng), "model": model}

    return make


def photometry(n, rng):
    """The points from -15 to 45 days of n simulated DES supernovae that pass the cuts."""
    survey = contest.supernova.Survey(exposure=n / 300)
    truth, table = survey.simulate(COSMOLOGY, rng)
    passed = np.flatnonzero(survey.cuts.passes(contest.supernova.fit_light_curves(table)))
    phase = (table["time"] - truth["t0"][table["id"]]) / (1 + table["z"])
    chosen = np.isin(table["id"], rng.choice(passed, n, replace=False))
    kept = table[chosen & (phase > -15) & (phase < 45)]
    return {name: np.asarray(kept[name]) for name in kept.colnames}


def even_photometry(n, rng):
    """Light curves of 46 to 64 points, which fill saltjax's batches of one shape with no waste."""
    table = photometry(3 * n, rng)
    ids, counts = np.unique(table["id"], return_counts=True)
    chosen = rng.choice(ids[(counts >= 46) & (counts <= 64)], n, replace=False)
    return {name: values[np.isin(table["id"], chosen)] for name, values in table.items()}


def light_curve_fits(n, rng):
    return {"fits": contest.supernova.fit_light_curves(photometry(n, rng)), "bias": None}


def diagrams(n, rng, points=20):
    """Hubble diagrams, each with redshifts of its own, as BBC gives them."""
    z = np.geomspace(0.05, 0.9, points) * rng.uniform(0.98, 1.02, (n, points))
    errors = 0.002 * np.sqrt(points) * (1 + 3 * z)
    mu = rng.normal(contest.supernova.distance_modulus(z, *COSMOLOGY), errors)
    return {"z": z, "mu": mu, "errors": errors}


def banana(truth, n, rng):
    """A pipeline that costs nothing, so that a row times the construction alone."""
    along, across = rng.normal(size=(2, n))
    best = truth + np.column_stack([0.07 * along, -0.14 * along - 0.015 * along**2 + 0.02 * across])
    return contest.neyman.Fits(best, along**2 + across**2)


def best_fits(n, rng):
    return {"fits": banana(np.array(COSMOLOGY), n, rng), "truth": COSMOLOGY}


def saved_table(suffix):
    def make(n, rng):
        from astropy.table import Table

        path = Path(f"table_{n}{suffix}")
        Table(curve(n, rng) | {"name": np.char.add("J", np.arange(n).astype(str))}).write(path)
        return {"path": path}

    return make


def saved_columns(name, **columns):
    path = Path(f"{name}.csv").resolve()
    values = np.column_stack(list(columns.values()))
    np.savetxt(path, values, fmt="%.9g", delimiter=",", header=",".join(columns), comments="")
    return path


def curve_file(n, rng):
    columns = dict(zip(("wavelength", "flux", "flux_error", "model"), spectrum(n, rng).values()))
    return {"data": saved_columns("spectrum", **columns)}


def population_files(n, rng):
    found = population(n, rng)
    data, model = (saved_columns(name, a=rows[:, 0], b=rows[:, 1]) for name, rows in found.items())
    return {"data": data, "model": model, "columns": "a,b"}


def best_fits_file(n, rng):
    """Fits at n inputs, along four rays from the observed fit."""
    rays = np.resize([(0.07, -0.15), (-0.07, 0.13), (0, 0.02), (0, -0.02)], (n, 2))
    truths = COSMOLOGY + rays * np.linspace(1, 2, n)[:, None]
    starts = ",".join(f"{value:.9g}" for value in truths[:4].flat)
    best = np.concatenate([banana(truth, FITS_AN_INPUT, rng).best for truth in truths])
    true = np.repeat(truths, FITS_AN_INPUT, axis=0)
    columns = dict(zip(("omega_m_true", "w_true", "omega_m", "w"), np.hstack([true, best]).T))
    return {"data": saved_columns("fits", **columns), "observed": "0.3,-1", "starts": starts}


def fresh_checkout(*_):
    """A copy of the project with nothing built or compiled, in the scratch folder."""
    for name in ("contest", "data", "docs", "notebooks"):
        shutil.copytree(ROOT / name, name, ignore=shutil.ignore_patterns("__pycache__", "*.ipynb"))
    for name in ("Makefile", "README.md", "pyproject.toml", "requirements.lock"):
        shutil.copy(ROOT / name, name)
    return {}
