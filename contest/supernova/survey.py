"""The survey: which supernovae explode, which are found and confirmed, and what is measured."""

from dataclasses import astuple, dataclass, field, fields
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from contest.footing.inputs import Bools, Floats, InputError
from contest.footing.parallel import Seed, generator
from contest.supernova.band_flux import Integers, LightCurves, Tables, model_flux
from contest.supernova.columns import Columns, UserTable, as_table, take
from contest.supernova.distances import LIGHT_SPEED, cosmology, distance_modulus, finite
from contest.supernova.salt import MB_OFFSET, PER_MAGNITUDE, ZERO_POINT, tabulate
from contest.supernova.visits import Visits, default_visits

# SNANA's M_B = -19.365 with its 0.27 mag offset of x0, in the x0 and mB of sncosmo.
ABSOLUTE_MAGNITUDE = -19.23
SHELL = 0.001  # in redshift
N_QUANTILES = 2**16
MAX_EXPLOSIONS = 20_000_000
MAX_POINTS = 50_000_000
# A supernova is followed up only if visits fall in both these ranges of its phase. They are a
# little wider than the cuts on the fitted phases, which would remove the others anyway.
RISE, DECLINE = (-20.0, 2.0), (8.0, 50.0)


@dataclass(frozen=True)
class Cuts:
    """What a fitted light curve needs to reach the Hubble diagram.

    Examples
    --------
    >>> from contest.supernova import fit_light_curves
    >>> fits = fit_light_curves(Survey().simulate((0.3, -1.0), rng=1).photometry)
    >>> bool(fits[Cuts(min_z=0.1).passes(fits)]["z"].min() > 0.1)
    True
    """

    min_z: float = 0.05
    min_points: int = 5
    first_phase: float = 0.0
    last_phase: float = 10.0
    second_snr: float = 5.0
    max_x1: float = 3.0
    max_c: float = 0.3
    min_probability: float = 0.01

    def passes(self, fits: Any) -> Bools:
        """Which rows of a table from `fit_light_curves` pass. Failed fits do not."""
        from scipy.special import chdtri

        table = UserTable(fits, "fits")
        z, x1, c, chi2, ndof, first, last, snr = (
            np.asarray(table.raw(name), float)
            for name in ("z", "x1", "c", "chi2", "ndof", "first_phase", "last_phase", "second_snr")
        )
        distinct, place = np.unique(ndof, return_inverse=True)
        sampled = (
            (ndof + 4 >= self.min_points) & (first < self.first_phase) & (last > self.last_phase)
        )
        normal = (np.abs(x1) < self.max_x1) & (np.abs(c) < self.max_c)
        probable = chi2 < chdtri(distinct, self.min_probability)[place]
        return (z > self.min_z) & (snr > self.second_snr) & sampled & normal & probable


class Simulation(NamedTuple):
    """The confirmed supernovae: their true parameters, and a table for `fit_light_curves`."""

    truth: Any
    photometry: Any


@dataclass(frozen=True, kw_only=True)
class Survey:
    """A spectroscopic supernova survey. The defaults are those of Armstrong et al. (2023).

    Parameters
    ----------
    visits : table or path
        ``field, time, band, depth, zp``; see `des_visits`, the default.
    solid_angle, exposure : float
        Steradians, shared equally between the fields, and a factor on the number of supernovae.
    z_range : (float, float)
        The redshifts simulated.
    rate, low_z_rate, low_z_limit, rate_index : float
        Explosions per Mpc^3 and year are rate * (1 + z)^rate_index. Below `low_z_limit` an
        artificially high rate stands in for the nearby surveys.
    alpha, beta : float
        The true standardisation: mB = mu + M - alpha x1 + beta c.
    x1, c : (peak, width below, width above, low, high)
        The populations.
    intrinsic_scatter, lensing, peculiar_velocity : float
        Grey scatter in mag, in mag per unit redshift, and in km/s. SALT3's colour dispersion
        scatters each band as well.
    error_scale : float
        A faint source's flux error over the sky error that the depth implies.
    detection : (float, float)
        The signal-to-noise ratio at which half of the visits detect a source, and the steepness
        of that curve. Two nights must detect it.
    selection : (float, float)
        The peak magnitude, in `selection_band`, at which half of the supernovae get a spectrum,
        and the width of that logistic curve.
    select_on : "magnitude" or "redshift"
        With "redshift", each is judged by the magnitude of a standard one at its redshift, so
        the spectra favour neither bright nor blue supernovae.
    cuts : Cuts

    Examples
    --------
    >>> truth, photometry = Survey(exposure=1).simulate((0.3, -1.0), rng=1)
    >>> photometry.colnames
    ['id', 'z', 'time', 'band', 'flux', 'fluxerr', 'zp']
    """

    visits: Any = field(default_factory=default_visits)
    solid_angle: float = 0.0082
    exposure: float = 5.0
    z_range: tuple[float, float] = (0.04, 0.9)
    rate: float = 2.6e-5
    low_z_rate: float = 1e-3
    low_z_limit: float = 0.08
    rate_index: float = 1.5
    alpha: float = 0.14
    beta: float = 3.1
    x1: tuple[float, ...] = (0.973, 1.472, 0.222, -3.0, 2.0)
    c: tuple[float, ...] = (-0.054, 0.043, 0.101, -0.3, 0.5)
    intrinsic_scatter: float = 0.106
    lensing: float = 0.055
    peculiar_velocity: float = 300.0
    error_scale: float = 1.25
    detection: tuple[float, float] = (5.3, 6.35)
    selection: tuple[float, float] = (21.95, 0.432)
    selection_band: str = "desi"
    select_on: Literal["magnitude", "redshift"] = "magnitude"
    cuts: Cuts = Cuts()

    def __post_init__(self) -> None:
        if not isinstance(self.visits, Visits):
            object.__setattr__(self, "visits", Visits(self.visits))
        for setting in fields(self):
            if isinstance(setting.default, float | tuple):
                value = finite(getattr(self, setting.name), setting.name)
                if value.shape != np.shape(setting.default):
                    raise InputError(f"{setting.name} must have the form of {setting.default}.")
                if setting.name not in ("x1", "c", "rate_index") and value.min() < 0:
                    raise InputError(f"{setting.name} cannot be negative.")
                plain = tuple(value.tolist()) if value.ndim else float(value)
                object.__setattr__(self, setting.name, plain)
        requirements = {
            "z_range must rise, from at least 0.005 to at most 3": (
                0.005 <= self.z_range[0] < self.z_range[1] <= 3
            ),
            "x1 and c need positive widths, and a peak between low and high": all(
                min(p[1:3]) > 0 and p[3] <= p[0] <= p[4] and p[3] < p[4] for p in (self.x1, self.c)
            ),
            "solid_angle, exposure, error_scale and selection must be positive": (
                min(self.solid_angle, self.exposure, self.error_scale, *self.selection) > 0
            ),
            f"selection_band must be one of the visits' bands, {self.visits.bands}": (
                self.selection_band in self.visits.bands
            ),
            "select_on must be 'magnitude' or 'redshift'": self.select_on
            in ("magnitude", "redshift"),
            "cuts must be a Cuts that holds numbers": isinstance(self.cuts, Cuts)
            and finite(astuple(self.cuts), "cuts").ndim == 1,
        }
        for requirement, met in requirements.items():
            if not met:
                raise InputError(f"{requirement}.")

    @property
    def tables(self) -> Tables:
        return tabulate(None, self.visits.bands)

    def simulate(self, truth: ArrayLike, rng: Seed = None) -> Simulation:
        """Simulate one data set at truth = (omega_m, w), up to but not including the cuts."""
        columns, data = self.observe(cosmology(truth, "truth"), generator(rng))
        ids = np.arange(len(data.z))
        owner = np.repeat(ids, np.diff(data.starts))
        photometry = {"id": owner, "z": data.z[owner], "time": data.time}
        photometry["band"] = np.array(self.visits.bands)[data.band]
        photometry.update(flux=data.flux, fluxerr=data.error, zp=np.full(len(owner), ZERO_POINT))
        columns["field"] = self.visits.field_names[columns["field"]]
        return Simulation(as_table({"id": ids, **columns}), as_table(photometry))

    def grey_scatter(self, z: Floats) -> Floats:
        """The scatter, in magnitudes, that is the same in every band."""
        return np.sqrt(self.intrinsic_scatter**2 + (self.lensing * z) ** 2)

    def observe(
        self, truth: tuple[float, float], rng: np.random.Generator
    ) -> tuple[Columns, LightCurves]:
        """`simulate`, on bare arrays."""
        visits = self.visits
        found, smear = _confirmed(self, truth, rng)
        first, last = found.pop("first"), found.pop("last")
        starts = np.concatenate([[0], np.cumsum(last - first)])
        if starts[-1] > MAX_POINTS:
            raise InputError(
                f"This survey measures over {MAX_POINTS:,} fluxes. Lower its exposure."
            )
        rows = np.arange(starts[-1]) + np.repeat(first - starts[:-1], last - first)
        time, band = visits.time[rows], visits.band[rows]
        salt = np.column_stack([found[name] for name in ("t0", "x0", "x1", "c")])
        flux = model_flux(self.tables, found["z"], starts, time, band, salt)
        noise = (self.error_scale * visits.sky, visits.flux_per_electron, self.detection)
        data = LightCurves(
            found["z"], 0 * found["z"], starts, time, band, flux, np.empty(len(flux))
        )
        detected = _measure(data, rows, np.exp(smear), *noise, rng)
        starts = np.concatenate([[0], np.cumsum((last - first)[detected])])
        points = (column[: starts[-1]] for column in data[3:])
        return take(found, detected), LightCurves(
            data.z[detected], data.dust[detected], starts, *points
        )


class Shells(NamedTuple):
    """Thin shells of redshift: the explosions expected in each, and how they look at peak."""

    z: Floats
    mu: Floats
    expected: Floats
    magnitude: Floats  # in the selection band, for x1 = c = 0
    per_x1: Floats
    per_c: Floats
    dispersion: Floats  # [shell, band]
    best_chance: Floats  # of a spectrum, for the brightest supernova that the shell can hold


@lru_cache(maxsize=32)
def shells(survey: Survey, truth: tuple[float, float]) -> Shells:
    edges = np.linspace(*survey.z_range, max(round(np.ptp(survey.z_range) / SHELL), 1) + 1)
    z = (edges[1:] + edges[:-1]) / 2
    distance = 10 ** (distance_modulus(edges, *truth) / 5 - 5) / (1 + edges)
    volume = survey.solid_angle / 3 * np.diff(distance**3)
    rate = np.where(z < survey.low_z_limit, survey.low_z_rate, survey.rate)
    years = len(_open_days(survey)) / 365.25 / (1 + z)
    expected = survey.exposure * rate * (1 + z) ** survey.rate_index * volume * years

    band = survey.visits.bands.index(survey.selection_band)

    def peak(x1: float, c: float) -> Floats:
        bands = np.full(len(z), band, np.uint8)
        salt = np.tile([0.0, 1.0, x1, c], (len(z), 1))
        flux = model_flux(survey.tables, z, np.arange(len(z) + 1), 0 * z, bands, salt)
        standardised = ABSOLUTE_MAGNITUDE - survey.alpha * x1 + survey.beta * c - MB_OFFSET
        return standardised + ZERO_POINT - 2.5 * np.log10(np.maximum(flux, 1e-30))

    mu, standard = distance_modulus(z, *truth), peak(0, 0)
    per_x1, per_c = standard - peak(-1, 0), (peak(0, 0.1) - standard) / 0.1
    dispersion = survey.tables.colour_dispersion(z)
    brightest = mu + standard - 5 * np.hypot(survey.grey_scatter(z), dispersion[:, band])
    for slope, population in ((per_x1, survey.x1), (per_c, survey.c)):
        brightest += np.outer(slope, [0, *_quantiles(*population)[[0, -1]]]).min(axis=1)
    best_chance = _spectrum_chance(survey, brightest)
    return Shells(z, mu, expected, mu + standard, per_x1, per_c, dispersion, best_chance)


def _spectrum_chance(survey: Survey, magnitude: Floats) -> Floats:
    half, width = survey.selection
    return 1 / (1 + np.exp(np.minimum((magnitude - half) / width, 700)))


@lru_cache(maxsize=8)
def _open_days(survey: Survey) -> Floats:
    """The days on which a supernova could peak and still have visits in `RISE` and `DECLINE`."""
    nights, stretch = np.sort(survey.visits.time), 1 + survey.z_range[1]
    days = np.arange(nights[0] - RISE[1] * stretch, nights[-1])
    ends = (RISE[0] * stretch, RISE[1] * stretch + 1, DECLINE[0], DECLINE[1] * stretch + 1)
    row = [np.searchsorted(nights, days + end) for end in ends]
    return days[(row[0] < row[1]) & (row[2] < row[3])]


@lru_cache(maxsize=8)
def _quantiles(peak: float, below: float, above: float, low: float, high: float) -> Floats:
    """Equally likely values of a two-sided Gaussian: picking one is the fastest way to draw."""
    grid = np.linspace(max(low, peak - 8 * below), min(high, peak + 8 * above), 20_001)
    density = np.exp(-0.5 * ((grid - peak) / np.where(grid < peak, below, above)) ** 2)
    share = (np.cumsum(density) - density / 2) / density.sum()
    return np.interp((np.arange(N_QUANTILES) + 0.5) / N_QUANTILES, share, grid)


def _confirmed(
    survey: Survey, truth: tuple[float, float], rng: np.random.Generator
) -> tuple[Columns, Floats]:
    """The supernovae that get a spectrum, their range of visits, and each band's log scatter.

    Nine in ten are too faint, so this is decided before any light curve is made.
    """
    sky, visits = shells(survey, truth), survey.visits
    band = visits.bands.index(survey.selection_band)
    candidates = sky.expected * sky.best_chance
    if candidates.sum() > MAX_EXPLOSIONS:
        raise InputError(
            f"This survey holds {candidates.sum():,.0f} explosions; the limit is "
            f"{MAX_EXPLOSIONS:,}. Lower its exposure, or narrow z_range."
        )
    shell = np.repeat(np.arange(len(sky.z)), rng.poisson(candidates))
    x1, c = (
        _quantiles(*p)[rng.integers(N_QUANTILES, size=len(shell))] for p in (survey.x1, survey.c)
    )
    grey = survey.grey_scatter(sky.z)[shell] * rng.standard_normal(len(shell))
    own_smear = sky.dispersion[:, band][shell] * rng.standard_normal(len(shell))
    magnitude = sky.magnitude[shell]
    if survey.select_on == "magnitude":
        magnitude += (
            sky.per_x1[shell] * x1 + sky.per_c[shell] * c + grey - own_smear / PER_MAGNITUDE
        )
    luck = sky.best_chance[shell] * rng.random(len(shell))
    bright = np.flatnonzero(luck < _spectrum_chance(survey, magnitude))

    n, width = len(bright), np.ptp(survey.z_range) / len(sky.z)
    z_cosmic = sky.z[shell[bright]] + width * rng.uniform(-0.5, 0.5, n)
    doppler = 1 + rng.normal(0, survey.peculiar_velocity / LIGHT_SPEED, n)
    z = np.maximum((1 + z_cosmic) * doppler - 1, 1e-4)
    where = rng.integers(len(visits.field_names), size=n)
    t0 = rng.choice(_open_days(survey), n) + rng.random(n)
    first, last = (visits.before(where, t0 + phase * (1 + z)) for phase in (RISE[0], DECLINE[1]))
    phases = (visits.time.take([first, last - 1], mode="clip") - t0) / (1 + z)
    followed = (first < last) & (phases[0] < RISE[1]) & (phases[1] > DECLINE[0])

    found = {"z": z, "field": where, "t0": t0, "x1": x1[bright], "c": c[bright]}
    found.update(first=first, last=last)
    found["grey"] = grey[bright]
    mu = distance_modulus(z_cosmic, *truth) + 10 * np.log10(doppler)
    tripp = ABSOLUTE_MAGNITUDE - survey.alpha * found["x1"] + survey.beta * found["c"]
    found["mb"] = mu + tripp + found["grey"]
    found["x0"] = 10 ** (0.4 * (MB_OFFSET - found["mb"]))
    kept = bright[followed]
    smear = sky.dispersion[shell[kept]] * rng.standard_normal((len(kept), len(visits.bands)))
    smear[:, band] = own_smear[kept]
    return take(found, followed), smear


@njit(cache=True, nogil=True, error_model="numpy")
def _measure(
    data: LightCurves,
    rows: Integers,
    smear: Floats,
    sky: Floats,
    flux_per_electron: Floats,
    detection: tuple[float, float],
    rng: np.random.Generator,
) -> Bools:
    """Add noise in place, and move the points of the detected supernovae to the front."""
    detected, end = np.zeros(len(data.z), np.bool_), 0
    for i in range(len(data.z)):
        nights, last_night, k = 0, -np.inf, end
        for j in range(data.starts[i], data.starts[i + 1]):
            time, band, true = data.time[j], data.band[j], data.flux[j] * smear[i, data.band[j]]
            error = np.sqrt(sky[rows[j]] ** 2 + max(true, 0.0) * flux_per_electron[rows[j]])
            flux = true + error * rng.standard_normal()
            data.time[k], data.band[k], data.flux[k], data.error[k] = time, band, flux, error
            k += 1
            if nights < 2 and flux > 0 and time > last_night + 0.5:
                odds_against = (detection[0] * error / flux) ** detection[1]
                if rng.random() * (1 + odds_against) < 1:
                    nights, last_night = nights + 1, time
        if nights == 2:
            detected[i], end = True, k
    return detected
