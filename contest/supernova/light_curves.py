"""Fit the SALT model to light curves, many at a time."""

from itertools import pairwise
from typing import Any

import numpy as np

from contest.footing.inputs import InputError
from contest.footing.parallel import spread
from contest.supernova import fitter
from contest.supernova.band_flux import LightCurves, Tables
from contest.supernova.columns import Columns, UserTable, as_table, stack
from contest.supernova.distances import finite
from contest.supernova.salt import MB_OFFSET, PER_MAGNITUDE, ZERO_POINT, tabulate

FIT_WINDOW = (-15.0, 45.0)
STATUS = np.array(["ok", "too few points", "not converged", "x1 or c out of range"])
MAX_DUST = 3.0
MAX_BANDS = 100
MAX_SPAN = 40_000  # days
BATCH = 4000


def fit_light_curves(
    photometry: Any,
    *,
    source: Any = None,
    phase_range: tuple[float, float] | None = FIT_WINDOW,
    model_covariance: bool = True,
) -> Any:
    """Fit t0, x0, x1 and c to each light curve in a table, finding its own starting values.

    Parameters
    ----------
    photometry : table or path
        One row a measurement, in any order: ``id``, ``z`` (heliocentric), ``time`` (days), ``band``
        ("desg" to "desz", or any name that sncosmo knows), ``flux``, ``fluxerr``, ``zp`` (AB), and
        optionally ``mwebv``, the Milky Way's E(B-V) (Fitzpatrick 1999, R_V = 3.1).
    source : sncosmo.SALT2Source or sncosmo.SALT3Source, optional
        By default SALT3.K21. A band that reaches outside its wavelengths is left out.
    phase_range : (float, float) or None
        The rest-frame days, from the fitted peak, to use. None uses all that the model covers.
    model_covariance : bool
        Add the model's own variance and colour dispersion to the errors.

    Returns
    -------
    astropy.table.Table
        One row a supernova: ``id, z, t0, x0, x1, c`` (as in sncosmo) and ``mb`` = 10.5 - 2.5 log10
        x0; their errors ``t0_err``...; covariances ``cov_x0_x1``, ``cov_mb_c``...; ``chi2, ndof``;
        ``first_phase, last_phase, second_snr`` for cuts; and ``ok`` and ``status``. A failed fit
        has NaN values, and ``meta["n_failed"]`` counts them.

    Examples
    --------
    >>> from contest.supernova import Survey
    >>> truth, photometry = Survey().simulate((0.3, -1.0), rng=1)
    >>> fits = fit_light_curves(photometry)
    >>> bool(np.nanmedian(abs(fits["c"] - truth["c"])) < 0.03)
    True
    """
    window = (-1e9, 1e9) if phase_range is None else finite(phase_range, "phase_range")
    if np.shape(window) != (2,) or not window[0] < window[1]:
        raise InputError(f"phase_range must be (first, last) or None, not {phase_range!r}.")
    ids, bands, data = _read(UserTable(photometry, "photometry"))
    tables = tabulate(source, bands, data.dust.max())

    def fit_batch(ends: tuple[int, int]) -> Columns:
        low, high = ends
        batch = data._replace(
            z=data.z[low:high], dust=data.dust[low:high], starts=data.starts[low : high + 1]
        )
        return fit_columns(tables, batch, (float(window[0]), float(window[1])), model_covariance)

    batches = list(pairwise([*range(0, len(ids), BATCH), len(ids)]))
    fits = stack(spread(fit_batch, batches, description="Fitting light curves"))
    return fits_table(ids, fits)


def fits_table(ids: Any, fits: Columns) -> Any:
    columns = {"id": ids, **fits, "status": STATUS[fits["status"]]}
    return as_table(columns, n_failed=int(np.sum(~fits["ok"])))


def fit_columns(
    tables: Tables,
    data: LightCurves,
    window: tuple[float, float] = FIT_WINDOW,
    model_covariance: bool = True,
) -> Columns:
    best, covariance, quality, status = fitter.fit(tables, data, window, bool(model_covariance))
    log_x0, x1, c, t0 = best.T
    x0 = np.exp(log_x0)
    fits = {"z": data.z, "t0": t0, "x0": x0, "x1": x1, "c": c}
    fits["mb"] = MB_OFFSET - log_x0 / PER_MAGNITUDE
    # Each column's place in the kernel's covariance, and its derivative by the parameter there.
    place = {"t0": (3, 1), "x0": (0, x0), "mb": (0, -1 / PER_MAGNITUDE), "x1": (1, 1), "c": (2, 1)}
    for name, (i, slope) in place.items():
        fits[f"{name}_err"] = np.abs(slope) * np.sqrt(covariance[:, i, i])
    for pair in ("t0_x0", "t0_x1", "t0_c", "x0_x1", "x0_c", "mb_x1", "mb_c", "x1_c"):
        (i, first), (j, second) = (place[name] for name in pair.split("_"))
        fits[f"cov_{pair}"] = first * second * covariance[:, i, j]
    fits.update(zip(("chi2", "ndof", "first_phase", "last_phase", "second_snr"), quality.T))
    fits["ndof"] = np.nan_to_num(fits["ndof"] - 4).astype(int)
    return {**fits, "ok": status == fitter.FITTED, "status": status}


def read_bands(table: UserTable) -> tuple[tuple[str, ...], Any]:
    """The bands' names, sorted so that the order of the rows does not matter, and each row's."""
    labels, codes = table.labels("band")
    names, place = np.unique([str(label).strip().lower() for label in labels], return_inverse=True)
    if len(names) > MAX_BANDS:
        raise InputError(f"{table.name} has {len(names):,} bands; the limit is {MAX_BANDS}.")
    return tuple(names.tolist()), place.astype(np.uint8)[codes]


def _read(table: UserTable) -> tuple[Any, tuple[str, ...], LightCurves]:
    ids, owner = table.labels("id")
    bands, band = read_bands(table)
    if "zpsys" in table and {str(name).strip().lower() for name in table.labels("zpsys")[0]} != {
        "ab"
    }:
        raise InputError("photometry has a zpsys other than 'ab'. Convert zp to the AB system.")
    to_common = np.exp(
        PER_MAGNITUDE * (ZERO_POINT - table.within("zp", -60, 60, "Give AB zero points."))
    )
    flux, error = table.numbers("flux"), table.numbers("fluxerr")
    table.refuse("fluxerr", error <= 0, "zero or negative", "Remove those rows.")
    flux *= to_common
    error *= to_common

    grouped = bool(np.all(owner[1:] >= owner[:-1]))
    order = slice(None) if grouped else np.argsort(owner, kind="stable")
    starts = np.searchsorted(owner[order], np.arange(len(ids) + 1))

    def spans(values: Any, limit: float, key: str, remedy: str) -> Any:
        values = values[order]
        ranges = np.maximum.reduceat(values, starts[:-1]) - np.minimum.reduceat(values, starts[:-1])
        if ranges.max() > limit:
            raise InputError(
                f"{table.describe(key)} varies by {ranges.max():g} within id "
                f"'{ids[ranges.argmax()]}'. {remedy}"
            )
        return values

    def shared(key: str, low: float, high: float, remedy: str) -> Any:
        values = table.within(key, low, high, remedy)
        return spans(values, 1e-6, key, "Give each supernova one value.")[starts[:-1]]

    z = shared("z", 0, 20, "Give redshifts.")
    dust = shared("mwebv", 0, MAX_DUST, "Give E(B-V).") if "mwebv" in table else np.zeros(len(z))
    time = spans(table.numbers("time", "d"), MAX_SPAN, "time", "Give days, all from one origin.")
    return ids, bands, LightCurves(z, dust, starts, time, band[order], flux[order], error[order])
