"""The SALT model and the passbands, from sncosmo, integrated once into tables of band flux."""

import io
from functools import cache, lru_cache
from typing import Any

import numpy as np

from contest.footing.inputs import Floats, InputError
from contest.footing.paths import data_path
from contest.supernova import band_flux as layout
from contest.supernova.band_flux import DUST_STEP, REDSHIFT_STEP, SCALARS, SERIES, VARIANCE, Tables

ZERO_POINT = 27.5  # AB; the unit of every flux below the door
MB_OFFSET = 10.5  # mB = 10.5 - 2.5 log10(x0) is the peak magnitude in the rest-frame B band
DES_BANDS = ("desg", "desr", "desi", "desz")
WAVE_STEP = 5.0  # angstrom, as in sncosmo
SERIES_COLOUR, SERIES_ERROR = 0.5, 3e-5  # terms are kept while they matter this much at that c
PER_MAGNITUDE = 0.4 * np.log(10)


@cache
def salt3() -> Any:
    """The embedded SALT3.K21 model (Kenworthy et al. 2021), as a ``sncosmo.SALT3Source``.

    Examples
    --------
    >>> import sncosmo
    >>> model = sncosmo.Model(salt3())
    >>> model.set(z=0.4, x0=2.11941e-5)
    >>> print(f"{model.bandmag(bandpass('desr'), 'ab', 0.0):.3f}")
    21.879
    """
    from scipy.interpolate import InterpolatedUnivariateSpline
    from sncosmo import SALT3Source
    from sncosmo.salt2utils import BicubicInterpolator

    # sncosmo's constructor reads only text grids, which are ten times as large and slow to parse.
    source = SALT3Source.__new__(SALT3Source)
    source.name, source.version, source._parameters = "salt3", "K21", np.array([1.0, 0.0, 0.0])
    with np.load(data_path("supernova/salt3_k21.npz")) as stored:
        source._phase, source._wave = stored["phase"], stored["wave"]
        source._model = {
            key: BicubicInterpolator(
                source._phase, source._wave, stored[key].astype(float) * source._SCALE_FACTOR**power
            )
            for key, power in {"M0": 1, "M1": 1, "LCRV00": 2, "LCRV01": 2, "LCRV11": 2}.items()
        }
        source._set_colorlaw_from_file(io.StringIO(str(stored["colour_law"])))
        source._colordisp = InterpolatedUnivariateSpline(*stored["colour_dispersion"].T, k=1)
    return source


def bandpass(name: str) -> Any:
    """A ``sncosmo.Bandpass``: the embedded "desg", "desr", "desi" or "desz", or else sncosmo's.

    Examples
    --------
    >>> round(bandpass("desg").wave_eff, -2)
    np.float64(4800.0)
    """
    import sncosmo

    name = name.strip().lower()
    if name in DES_BANDS:
        return _des_bandpass(name)
    try:
        return sncosmo.get_bandpass(name)
    except Exception as error:  # sncosmo raises the bare class
        raise InputError(
            f"band {name!r} is not one of {', '.join(DES_BANDS)}, and sncosmo cannot supply it. "
            "Use its full name, or add it with sncosmo.register(sncosmo.Bandpass(...), name)."
        ) from error


def tabulate(source: Any, bands: tuple[str, ...], max_dust: float = 0.0) -> Tables:
    """The tables of a source (None for SALT3.K21) for E(B-V) up to `max_dust`."""
    from sncosmo import SALT2Source

    source = salt3() if source is None else source
    if not isinstance(source, SALT2Source):
        raise InputError(
            "source must be a sncosmo SALT2Source or SALT3Source, such as "
            f"sncosmo.get_source('salt2'), not {type(source).__name__}."
        )
    return _tabulate(source, tuple(map(bandpass, bands)), int(np.ceil(max_dust / DUST_STEP)) + 1)


@cache
def _des_bandpass(name: str) -> Any:
    from sncosmo import Bandpass

    with np.load(data_path("supernova/decam.npz")) as stored:
        return Bandpass(*stored[name].T, name=name)


@lru_cache(maxsize=8)
def _tabulate(source: Any, bands: tuple[Any, ...], n_dust: int) -> Tables:
    limits = np.array(
        [(b.maxwave() / source.maxwave() - 1, b.minwave() / source.minwave() - 1) for b in bands]
    )
    n_redshifts = int(np.log1p(max(limits.max(), 0)) / REDSHIFT_STEP) + 2
    stretch = np.exp(REDSHIFT_STEP * np.arange(n_redshifts))
    phase = np.linspace(source.minphase(), source.maxphase(), len(source._phase))
    width = 8 * -(-(len(phase) + 3) // 8)  # room for the spline's outer knots, in whole vectors
    values = np.zeros((len(bands), n_dust, n_redshifts, layout.N_ROWS, width), np.float32)
    for table, band in zip(values, bands, strict=True):
        _fill(table, source, band, stretch, phase)
    curves = values[..., VARIANCE:, :]
    curves[..., 0] = 2 * curves[..., 1] - curves[..., 2]
    curves[..., len(phase) + 1] = 2 * curves[..., len(phase)] - curves[..., len(phase) - 1]
    return Tables(
        values.reshape(*values.shape[:3], -1), limits, phase[0], phase[-1], phase[1] - phase[0]
    )


def _fill(table: Any, source: Any, band: Any, stretch: Floats, phase: Floats) -> None:
    """Integrate one band at each dust and redshift node; `Tables` describes the rows."""
    import sncosmo
    from scipy.integrate import cumulative_trapezoid
    from sncosmo.constants import HC_ERG_AA

    edges = np.arange(source.minwave(), source.maxwave() + 1e-6, WAVE_STEP)
    edges = edges[: np.searchsorted(edges, band.maxwave()) + 2]
    wave = edges[:-1] + WAVE_STEP / 2
    fine = np.linspace(band.minwave(), band.maxwave(), 4001)
    passed = cumulative_trapezoid(band(fine) * fine, fine, initial=0)
    unit = 10 ** (0.4 * ZERO_POINT) / sncosmo.get_magsystem("ab").zpbandflux(band) / HC_ERG_AA
    response = np.diff(np.interp(np.outer(stretch, edges), fine, passed)) * unit / stretch[:, None]
    spectra = np.stack([source._model[key](phase, wave) for key in ("M0", "M1")])

    # Colour and dust act mostly as one factor a band. What varies within the band stays inside.
    photons = response * np.abs(spectra[0, np.abs(phase).argmin()]) + 1e-100
    photons /= photons.sum(axis=1, keepdims=True)
    colour = -PER_MAGNITUDE * source.colorlaw(wave)
    dust = sncosmo.F99Dust(r_v=3.1)
    dust.set(ebv=DUST_STEP)
    dimming = np.interp(np.outer(stretch, wave), fine, np.log(dust.propagate(fine, fine * 0 + 1)))
    mean_colour, mean_dimming = photons @ colour, np.sum(photons * dimming, axis=1)

    knots = slice(1, len(phase) + 1)
    both, offset = spectra.reshape(-1, len(wave)).T, colour - mean_colour[:, None]
    for node, rows in enumerate(table):
        term = response * np.exp(node * (dimming - mean_dimming[:, None]))
        for order in range(layout.MAX_ORDERS):
            row = SERIES + 2 * order
            rows[:, row : row + 2, knots] = (term @ both).reshape(len(term), 2, -1)
            term *= offset / (order + 1)
        rows[:, SCALARS, layout.COLOUR] = mean_colour
        rows[:, SCALARS, layout.DIMMING] = node * mean_dimming

    sizes = np.abs(table[0, :, SERIES::2]).max(axis=2) * SERIES_COLOUR ** np.arange(
        layout.MAX_ORDERS
    )
    needed = np.sum(sizes > SERIES_ERROR * sizes[:, :1], axis=1)
    table[:, :, SCALARS, layout.N_ORDERS] = np.maximum(needed, layout.MIN_ORDERS)
    centre = np.clip(band.wave_eff / stretch, source.minwave(), source.maxwave())
    table[:, :, SCALARS, layout.DISPERSION] = source._colordisp(centre)

    def at_centre(key: str) -> Floats:
        return source._model[key](phase, centre[::-1].copy()).T[::-1]

    if isinstance(source, sncosmo.SALT3Source):  # variances of the spectrum; SALT2's are relative
        scale = response.sum(axis=1, keepdims=True)
    else:
        scale = table[0, :, SERIES, knots] * at_centre("errscale")
    for row, key in enumerate(("LCRV00", "LCRV01", "LCRV11"), start=VARIANCE):
        table[:, :, row, knots] = at_centre(key) * scale**2
