import numpy as np
import pytest
import sncosmo
from astropy.cosmology import FlatwCDM
from astropy.table import Table
from scipy import integrate, stats

from contest import supernova
from contest.supernova import Survey

TRUTH = (0.2, -0.8)


@pytest.fixture(scope="module")
def complete():
    """A deep survey of one field, with no gaps, that confirms everything."""
    days = np.arange(60000.0, 60400, 8)
    visits = Table({"time": np.repeat(days, 2), "band": np.tile(["desr", "desi"], len(days))})
    visits["field"], visits["depth"], visits["zp"] = "one", 29.0, 38.0
    survey = Survey(visits=visits, selection=(40, 1), z_range=(0.1, 0.6), exposure=10)
    return survey.simulate(TRUTH, rng=1)


def test_numbers_follow_the_rate_and_the_volume(complete):
    volume = FlatwCDM(70, TRUTH[0], w0=TRUTH[1]).differential_comoving_volume
    z = np.linspace(0.1, 0.6, 200)
    per_year = 10 * 0.0082 * 2.6e-5 * (1 + z) ** 0.5 * volume(z).value
    below = integrate.cumulative_trapezoid(per_year, z, initial=0) * 350 / 365.25
    inside = complete.truth[(complete.truth["t0"] > 60010) & (complete.truth["t0"] < 60360)]
    assert abs(len(inside) - below[-1]) < 3 * np.sqrt(below[-1])
    assert stats.kstest(inside["z"], lambda x: np.interp(x, z, below / below[-1])).pvalue > 0.01


@pytest.mark.parametrize("name", ["x1", "c"])
def test_populations_are_two_sided_gaussians(complete, name):
    peak, below, above, low, high = getattr(Survey(), name)

    def area(x):
        width = np.where(x < peak, below, above)
        return width * (stats.norm.cdf(x, peak, width) - 0.5)

    share = (area(complete.truth[name]) - area(low)) / (area(high) - area(low))
    assert stats.kstest(share, "uniform").pvalue > 0.01


def test_brightness_scatters_about_the_tripp_relation(complete):
    true = complete.truth
    mu = supernova.distance_modulus(true["z"], *TRUTH)
    residual = true["mb"] + 0.14 * true["x1"] - 3.1 * true["c"] + 19.23 - mu
    velocity = 5 / np.log(10) * 1e-3 / true["z"]
    sigma = np.sqrt(0.106**2 + (0.055 * true["z"]) ** 2 + velocity**2)
    assert stats.kstest(residual / sigma, "norm").pvalue > 0.01


def test_fluxes_are_the_model_with_colour_scatter_and_the_stated_noise(simulation):
    """Within a band the scatter is one factor, so fitting that factor leaves pure noise."""
    model, chi2, freedom, factors = sncosmo.Model(supernova.salt3()), 0.0, 0, []
    red = simulation.photometry[simulation.photometry["band"] == "desr"]
    for true in simulation.truth[::2]:
        points = red[red["id"] == true["id"]]
        model.set(**{name: true[name] for name in ("z", "t0", "x0", "x1", "c")})
        flux = model.bandflux(supernova.bandpass("desr"), points["time"], 27.5, "ab")
        fitted = np.linalg.lstsq(
            (flux / points["fluxerr"])[:, None], points["flux"] / points["fluxerr"]
        )
        chi2, freedom = chi2 + fitted[1].sum(), freedom + len(points) - 1
        factors += [fitted[0][0]] * int(true["z"] < 0.08)
    assert 0.005 < stats.chi2(freedom).cdf(chi2) < 0.995
    assert np.std(factors) == pytest.approx(0.013, rel=0.3)  # SALT3's dispersion near 6000 A


def test_spectra_follow_the_logistic_curve():
    settings = {"z_range": (0.3, 0.55), "exposure": 3, "detection": (0.1, 6)}
    model, counts = sncosmo.Model(supernova.salt3()), []
    for selection in [(21.95, 0.432), (40, 1)]:
        counts.append(Survey(selection=selection, **settings).simulate(TRUTH, rng=2).truth)
    chances = []
    for true in counts[1][::3]:
        model.set(**{name: true[name] for name in ("z", "x0", "x1", "c")})
        peak = model.bandmag(supernova.bandpass("desi"), "ab", 0.0)
        chances.append(stats.logistic.sf(peak, 21.95, 0.432))
    assert len(counts[0]) / len(counts[1]) == pytest.approx(np.mean(chances), rel=0.1)
    assert counts[0]["grey"].mean() < -0.005


def test_selecting_on_redshift_favours_nobody():
    true = Survey(select_on="redshift").simulate(TRUTH, rng=1).truth
    assert abs(true["grey"].mean()) < 3 * 0.11 / np.sqrt(len(true))


def test_the_default_cadence_has_the_stated_statistics():
    visits = supernova.des_visits().to_pandas().query("band == 'desi'")
    shallow = visits[visits.field.str.startswith("shallow")]
    gaps = shallow.groupby("field").time.diff()
    assert visits.field.nunique() == 10
    assert gaps[gaps < 60].mean() == pytest.approx(6.3, abs=0.4)
    assert (shallow.depth.median(), shallow.depth.std()) == pytest.approx((23.49, 0.6), abs=0.08)


def test_the_real_visits_give_a_similar_sample(reference):
    real = Table.read(reference / "des" / "visits.csv")
    real.rename_columns(["mjd", "m5", "zp_e"], ["time", "depth", "zp"])
    real["BAND"] = np.char.add("des", real["BAND"])
    kept = []
    for survey in (Survey(), Survey(visits=real)):
        fits = supernova.fit_light_curves(survey.simulate(TRUTH, rng=1).photometry)
        kept.append(fits[survey.cuts.passes(fits)])
    assert len(kept[0]) == pytest.approx(len(kept[1]), rel=0.1)
    assert np.median(kept[0]["x1_err"]) == pytest.approx(np.median(kept[1]["x1_err"]), rel=0.2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exposure": -1}, "negative"),
        ({"exposure": 1e6}, "limit"),
        ({"z_range": (0.5, 0.1)}, "z_range"),
        ({"x1": (0, 1)}, "form"),
        ({"c": (0, 0, 0.1, -1, 1)}, "widths"),
        ({"selection_band": "desy"}, "selection_band"),
        ({"visits": {"time": [1.0]}}, "no column 'field'"),
    ],
)
def test_bad_surveys_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Survey(**settings).simulate(TRUTH, rng=1)
