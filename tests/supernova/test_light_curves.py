import gzip

import numpy as np
import pandas as pd
import pytest
import sncosmo
from astropy.table import Table
from scipy.stats import median_abs_deviation

import contest
from contest import supernova
from contest.supernova import bandpass, fit_light_curves, salt3
from contest.supernova.band_flux import model_flux
from contest.supernova.salt import DES_BANDS, tabulate

PARAMETERS = ["t0", "x0", "x1", "c"]


def dusty_model(source, **parameters):
    model = sncosmo.Model(source, [sncosmo.F99Dust(3.1)], ["mw"], ["obs"])
    model.set(**parameters)
    return model


def exact_photometry(model, bands=DES_BANDS):
    """Noise-free fluxes from sncosmo, with errors of 2 % of the peak."""
    days = np.arange(-40.0, 90, 4.3)
    flux = np.concatenate([model.bandflux(bandpass(b), days, 25.0, "ab") for b in bands])
    points = {"time": np.tile(days, len(bands)), "band": np.repeat(bands, len(days)), "flux": flux}
    shared = {"id": "a", "z": model["z"], "mwebv": model["mwebv"], "zp": 25.0}
    return pd.DataFrame({**points, **shared, "fluxerr": 0.02 * flux.max()})


def against_sncosmo(photometry, fits, source, **options):
    """Each fit's largest difference in sigma, and in its errors; NaN where Minuit gives none."""
    shifts, ratios = [], []
    for ours in fits:
        data = photometry[photometry["id"] == ours["id"]]
        dust = data["mwebv"][0] if "mwebv" in data.colnames else 0.0
        data["band"], data["zpsys"] = [bandpass(name) for name in data["band"]], "ab"
        model = dusty_model(source, z=ours["z"], mwebv=dust)
        theirs, best = sncosmo.fit_lc(
            data, model, PARAMETERS, phase_range=(-15, 45), warn=False, **options
        )
        valid = theirs.success and theirs.message == "Minimization exited successfully."
        errors = np.array([theirs.errors[name] if valid else np.nan for name in PARAMETERS])
        shifts.append(np.max(np.abs([ours[name] - best[name] for name in PARAMETERS]) / errors))
        ratios.append(np.max(np.abs([ours[f"{name}_err"] for name in PARAMETERS] / errors - 1)))
    return np.array(shifts), np.array(ratios)


@pytest.fixture(scope="module")
def salt2(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("salt2")
    for file in (reference / "des" / "salt2-b22").iterdir():
        (folder / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    return sncosmo.SALT2Source(str(folder))


@pytest.fixture(scope="module")
def des(reference):
    """68 real light curves, and SNANA's fits to them."""
    theirs = pd.read_csv(reference / "des" / "snana_fits.csv")
    offsets = dict(zip("griz", (0.0003, -0.018, -0.0067, -0.0012)))
    rows = [
        (sn.CID, sn.zHEL, sn.MWEBV, time, f"des{band}", flux, error, 27.5 - offsets[band])
        for sn in theirs.itertuples()
        for time, band, flux, error in contest.read_table(
            reference / "des" / "light_curves" / f"des_real_{sn.CID:08d}.dat"
        ).iterrows("MJD", "BAND", "FLUXCAL", "FLUXCALERR")
    ]
    names = ("id", "z", "mwebv", "time", "band", "flux", "fluxerr", "zp")
    return Table(rows=rows, names=names), theirs


def test_the_embedded_model_has_its_known_magnitudes():
    model = dusty_model(salt3(), z=0.4, x0=2.11941e-5)
    magnitudes = [model.bandmag(bandpass(name), "ab", 0.0) for name in DES_BANDS]
    assert magnitudes == pytest.approx([22.6014, 21.8787, 21.9059, 22.1772], abs=1e-4)


def test_tabulated_magnitudes_agree_with_sncosmo():
    rng, tables, worst = np.random.default_rng(1), tabulate(None, DES_BANDS), 0.0
    for z, x1, c, band in rng.uniform([0.01, -3, -0.3, 0], [0.9, 2, 0.5, 4], (300, 4)):
        time, bands = np.sort(rng.uniform(-15, 45, 20)) * (1 + z), np.full(20, band, np.uint8)
        model = dusty_model(salt3(), z=z, x0=1e-5, x1=x1, c=c)
        theirs = model.bandflux(bandpass(DES_BANDS[int(band)]), time, 27.5, "ab")
        salt = np.array([[0, 1e-5, x1, c]])
        ours = model_flux(tables, np.array([z]), np.array([0, 20]), time, bands, salt)
        shining = theirs > 0.02 * theirs.max()  # the templates cross zero in the ultraviolet
        worst = max(worst, np.abs(2.5 * np.log10(ours[shining] / theirs[shining])).max())
    assert worst < 0.002


@pytest.mark.parametrize(
    ("z", "x1", "c", "dust"), [(0.02, -2.5, 1.0, 0.0), (0.3, 1.5, -0.2, 0.53), (0.8, 0, 0.3, 0.2)]
)
def test_exact_fluxes_give_back_their_parameters(z, x1, c, dust):
    model = dusty_model(salt3(), z=z, t0=3.3, x0=2e-5, x1=x1, c=c, mwebv=dust)
    fit = fit_light_curves(exact_photometry(model))[0]
    assert (fit["t0"], fit["x1"]) == pytest.approx((3.3, x1), abs=0.01)
    assert (fit["x0"] / 2e-5, fit["c"]) == pytest.approx((1, c), abs=0.002)


def test_a_passband_of_the_users_own():
    box = sncosmo.Bandpass([5999, 6000, 7000, 7001], [0, 1, 1, 0])
    sncosmo.register(box, "test::box", force=True)
    model = dusty_model(salt3(), z=0.2, x0=1e-4, c=0.1)
    assert fit_light_curves(exact_photometry(model, ("desg", "test::box")))["c"][0] == (
        pytest.approx(0.1, abs=0.005)
    )


@pytest.mark.parametrize("model_covariance", [True, False])
def test_fits_agree_with_sncosmo(simulation, model_covariance):
    fits = fit_light_curves(simulation.photometry, model_covariance=model_covariance)
    sample = fits[supernova.Cuts(min_probability=0).passes(fits)][::50]
    shifts, ratios = against_sncosmo(
        simulation.photometry, sample, salt3(), modelcov=model_covariance
    )
    assert np.mean(shifts < 0.1) > 0.8
    assert np.mean(ratios < 0.05) > 0.8


@pytest.mark.calibration
def test_fits_agree_with_sncosmo_at_full_size(simulation, measured):
    fits = fit_light_curves(simulation.photometry)
    sample = fits[supernova.Cuts().passes(fits)]
    shifts, ratios = against_sncosmo(simulation.photometry, sample, salt3(), modelcov=True)
    valid = np.isfinite(shifts)
    measured("light curves: share that sncosmo fits cleanly", valid.mean(), 0.9, 1)
    measured(
        "light curves: share within 0.1 sigma of sncosmo", np.mean(shifts[valid] < 0.1), 0.95, 1
    )
    measured("light curves: share with errors within 5 %", np.mean(ratios[valid] < 0.05), 0.95, 1)


def test_real_light_curves_agree_with_snana(des, salt2):
    photometry, theirs = des
    ours = fit_light_curves(photometry, source=salt2).to_pandas()
    assert ours.ok.all()
    offset = -2.5 * np.log10(ours.x0 / theirs.x0)
    assert offset.median() == pytest.approx(0.27, abs=0.005)
    for difference, limit in [
        (offset, 0.015),
        (ours.x1 - theirs.x1, 0.15),
        (ours.c - theirs.c, 0.01),
    ]:
        assert median_abs_deviation(difference, scale="normal") < limit


def test_salt2_errors_agree_with_sncosmo(des, salt2):
    fits = fit_light_curves(des[0], source=salt2)
    shifts, ratios = against_sncosmo(des[0], fits[::8], salt2, modelcov=True)
    assert np.median(shifts) < 0.05
    assert np.median(ratios) < 0.02


def test_real_supernovae_are_as_bright_as_simulated_ones(des):
    fits = fit_light_curves(des[0])
    mu = supernova.distance_modulus(des[1].zHD, 0.3, -1)
    standardised = np.median(fits["mb"] + 0.14 * fits["x1"] - 3.1 * fits["c"] - mu)
    assert standardised == pytest.approx(supernova.survey.ABSOLUTE_MAGNITUDE, abs=0.06)


def test_order_units_and_file_format_change_nothing(simulation, tmp_path):
    photometry = simulation.photometry[simulation.photometry["id"] % 20 == 0]
    expected = fit_light_curves(photometry)
    other = photometry[np.random.default_rng(1).permutation(len(photometry))]
    other["flux"], other["fluxerr"], other["zp"] = other["flux"] / 100, other["fluxerr"] / 100, 22.5
    other["band"], other["time"] = np.char.upper(other["band"]), other["time"] * 24
    other["time"].unit = "h"
    other.rename_columns(other.colnames, [name.upper() for name in other.colnames])
    other.write(tmp_path / "photometry.fits")
    found = fit_light_curves(tmp_path / "photometry.fits")
    found.sort("id")
    for name in ("id", "t0", "mb", "x1", "c", "c_err", "chi2"):
        assert np.allclose(found[name], expected[name], rtol=1e-4, atol=1e-4)


def test_empty_seasons_and_a_wild_point_do_not_mislead_the_start():
    clean = exact_photometry(dusty_model(salt3(), z=0.3, x0=4e-5))
    blank = clean.assign(time=clean.time - 365, flux=0.0)
    blank.loc[40, "flux"] = 30 * clean.flux.max()
    assert fit_light_curves(pd.concat([blank, clean]))["t0"][0] == pytest.approx(0, abs=0.01)


def test_failed_fits_are_flagged_and_counted():
    good = exact_photometry(dusty_model(salt3(), z=0.3, x0=4e-5))
    bad = [good[10:13].assign(id="few"), good.assign(id="dip", flux=-good.flux - 1)]
    bad.append(good.assign(id="beyond the model", z=5.0))
    fits = fit_light_curves(pd.concat([good, *bad]))
    assert list(fits["ok"]) == [True, False, False, False]
    assert fits.meta["n_failed"] == 3
    assert np.isnan(fits["x0"][1:]).all()
    assert not supernova.Cuts().passes(fits)[1:].any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="zp"), "no column 'zp'"),
        (lambda t: t.assign(fluxerr=0.0), "zero or negative"),
        (lambda t: t.assign(flux=np.nan), "NaN"),
        (lambda t: t.assign(band="nonesuch"), "nonesuch"),
        (lambda t: t.assign(z=np.linspace(0.1, 0.2, len(t))), "one value"),
        (lambda t: t.assign(z=-0.1), "redshifts"),
        (lambda t: t.assign(zpsys="vega"), "AB"),
        (lambda t: t.assign(id=None), "blank"),
        (lambda t: t.assign(time=t.time + 2400000.5 * (t.band == "desg")), "one origin"),
        (lambda t: t[:0], "no rows"),
        (lambda t: t.to_numpy(), "named columns"),
    ],
)
def test_bad_photometry_is_refused(change, message):
    photometry = exact_photometry(dusty_model(salt3(), z=0.3, x0=4e-5))
    with pytest.raises(ValueError, match=message):
        fit_light_curves(change(photometry))
