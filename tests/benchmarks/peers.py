"""The peers' side. Run in their environment as ``peers.py NAME FEW MORE``, beside the inputs.

Each peer takes a case's inputs and returns ``call(count)``, which does `count` simulations or
fits and returns a number to compare with ours.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import INPUTS, measure, report

SUPERNOVA_DATA = Path(__file__).resolve().parents[2] / "data" / "supernova"


def consistencytest(function, *arguments, **options):
    from ConTEST import CONTEST

    def test(count):
        np.random.seed(1)  # noqa: NPY002, the density tests take no seed
        return getattr(CONTEST, function)(*arguments, K=count, **options)["Test"].mean()

    return test


def regression(x, y, errors, model):
    return consistencytest("contest_reg", y, x, model, errors)


def smoothed(x, y, errors, model, bwtype="fixed", collect_garbage=True):
    if not collect_garbage:
        from rpy2.robjects import r

        # np times itself with system.time(), which starts with a full collection.
        r('unlockBinding("gc", baseenv()); assign("gc", function(...) NULL, baseenv())')
    return consistencytest("smoothed_contest_reg", y, x, model, errors, bwtype=bwtype)


def densities(function, observed, model):
    return consistencytest(function, model, observed)


def light_curves(**photometry):
    import pandas as pd
    import saltjax
    import sncosmo

    for name, band in np.load(SUPERNOVA_DATA / "decam.npz").items():
        sncosmo.register(sncosmo.Bandpass(*band.T, name=name), force=True)
    source = sncosmo.SALT3Source(modeldir=_write_salt3())
    data = pd.DataFrame(photometry).set_index("id", append=True).swaplevel()
    targets = data.groupby("id")[["z"]].first()
    # Its tables span a call's redshifts. Leading with both extremes lets all calls share them.
    leading = [targets.index[0], targets["z"].idxmin(), targets["z"].idxmax()]
    order = list(dict.fromkeys([*leading, *np.random.default_rng(1).permutation(targets.index)]))

    def fit(count):
        options = {"source": source, "modeldir": ".", "phase_range": None, "modelcov": True}
        return saltjax.fit_salt(data, targets, order[:count], **options)["x1"][order[0]]

    return fit


def _write_salt3():
    """Our copy of SALT3.K21 as the text grids that saltjax reads."""
    stored = np.load(SUPERNOVA_DATA / "salt3_k21.npz")
    phase, wave = np.meshgrid(stored["phase"], stored["wave"], indexing="ij")
    for key, name in {
        "M0": "template_0",
        "M1": "template_1",
        "LCRV00": "lc_variance_0",
        "LCRV11": "lc_variance_1",
        "LCRV01": "lc_covariance_01",
    }.items():
        grid = np.column_stack([phase.ravel(), wave.ravel(), stored[key].ravel()])
        np.savetxt(f"salt3_{name}.dat", grid, fmt="%.9g")
    np.savetxt("salt3_color_dispersion.dat", stored["colour_dispersion"])
    Path("salt3_color_correction.dat").write_text(str(stored["colour_law"]))
    return "."


def chi_square_grid(z, mu, errors):
    """wfit's grid in plain NumPy, with three Gauss nodes between redshifts (good to 1e-5 mag)."""
    omega_m, w = np.linspace(-0.7, 1.3, 201)[:, None, None], np.linspace(-3, 1, 301)[:, None]
    nodes, weights = np.polynomial.legendre.leggauss(3)

    def best_w(z, mu, errors):
        half = np.diff(z, prepend=0) / 2
        steps = 0
        for node, weight in zip(nodes, weights):
            stretch = 1 + z + half * (node - 1)
            squared = omega_m * stretch**3 + (1 - omega_m) * stretch ** (3 + 3 * w)
            steps = steps + weight * half / np.sqrt(np.maximum(squared, 0.01))
        residual = mu - 5 * np.log10((1 + z) * np.cumsum(steps, axis=-1))
        precision = errors**-2
        chi2 = residual**2 @ precision - (residual @ precision) ** 2 / precision.sum()
        return w.flat[chi2.argmin() % len(w)]

    return lambda count: [best_w(*row) for row in zip(z[:count], mu, errors)][0]  # noqa: RUF015


PEERS = {
    "regression": regression,
    "fixed": smoothed,
    "fixed, no gc": partial(smoothed, collect_garbage=False),
    "adaptive": partial(smoothed, bwtype="adaptive_nn"),
    "adaptive, no gc": partial(smoothed, bwtype="adaptive_nn", collect_garbage=False),
    "outliers": partial(densities, "contest_outliers"),
    "densities": partial(densities, "contest_dens"),
    "saltjax": light_curves,
    "grid": chi_square_grid,
}

if __name__ == "__main__":
    name, *counts = sys.argv[1:]
    call = PEERS[name](**np.load(INPUTS))
    call(int(counts[0]))
    report([measure(partial(call, int(count))) for count in counts])
