import gzip
import pickle

import joblib
import numpy as np
import pytest
from astropy.cosmology import FlatwCDM
from scipy import integrate, stats

import contest
from contest import supernova
from contest.supernova import HubbleDiagram, distance_modulus, fit_cosmology

Z = np.geomspace(0.03, 0.9, 18)


def draw(rng, truth=(0.3, -1.0), sigma=0.015, z=Z):
    return HubbleDiagram(z, distance_modulus(z, *truth) + rng.normal(0, sigma, len(z)), sigma)


def plain_chi2(diagram, omega_m, w):
    d = diagram.mu - distance_modulus(diagram.z, omega_m, w)
    weights = np.linalg.inv(diagram.covariance)
    return d @ weights @ d - (weights @ d).sum() ** 2 / weights.sum()


@pytest.mark.parametrize(("omega_m", "w"), [(0.3, -1.0), (0.05, -2.5), (1.0, -1.0), (0.6, 0.4)])
def test_distances_match_astropy(omega_m, w):
    z = np.array([2.3, 1e-4, 0.5, 0.5, 0.01, 30.0])
    expected = FlatwCDM(70, omega_m, w0=w).distmod(z).value
    assert distance_modulus(z, omega_m, w) == pytest.approx(expected, abs=5e-6)


def test_distances_with_negative_matter_and_broadcasting():
    path = integrate.quad(lambda z: (-0.3 * (1 + z) ** 3 + 1.3 * (1 + z) ** 1.8) ** -0.5, 0, 0.8)[0]
    mu = distance_modulus([0.4, 0.8], [[0.3], [-0.3]], -0.4)
    assert mu[1, 1] == pytest.approx(5 * np.log10(1.8 * path * 299792.458 / 70) + 25, abs=1e-6)
    assert mu[0, 0] == pytest.approx(distance_modulus(0.4, 0.3, -0.4), abs=1e-6)


@pytest.mark.parametrize("n", [18, 400])
def test_chi_square_is_the_plain_formula(n):
    """With 400 points the fit works on compressed nodes. Redshifts are unsorted, with a gap."""
    rng = np.random.default_rng(1)
    z = rng.permutation([*rng.uniform(0.02, 0.1, n // 2), *rng.uniform(0.4, 1.2, n // 2 - 1), 2.2])
    modes = rng.normal(0, 0.02, (n, 3))
    covariance = np.diag(rng.uniform(0.02, 0.1, n) ** 2) + modes @ modes.T
    mu = rng.multivariate_normal(distance_modulus(z, 0.3, -1.0) - 19, covariance)
    diagram = HubbleDiagram(z, mu, contest.Covariance(covariance))
    fit = fit_cosmology(diagram)
    assert fit.chi2 == pytest.approx(plain_chi2(diagram, *fit.best), abs=0.01)
    for point in [(0.3, -1.0), (0.1, -0.7), (0.4, -1.4)]:
        expected = plain_chi2(diagram, *point) - fit.chi2
        assert fit.delta_chi2(*point) == pytest.approx(expected, abs=0.01)


def test_no_node_of_the_grid_beats_the_best_fit():
    rng = np.random.default_rng(2)
    truths = [(0.3, -1), (-0.4, -0.4), (0.5, -2.9), (1.0, -1), (1.2, 0.6), (0.4, 0.5), (1.2, -2)]
    fits = fit_cosmology([draw(rng, t, sigma) for t in truths for sigma in (0.005, 0.04, 0.3)])
    assert min(fits[i].surface.min() for i in range(len(fits))) > -1e-4


def test_exact_distances_give_their_cosmology_between_the_nodes():
    fit = fit_cosmology(HubbleDiagram(Z, distance_modulus(Z, 0.2345, -0.8765) + 3, 0.01))
    assert fit.best == pytest.approx([0.2345, -0.8765], abs=1e-4)
    assert not fit.on_edge


def test_a_fit_on_the_edge_is_reported():
    fit = fit_cosmology(HubbleDiagram(Z, distance_modulus(Z, 0.4, -4.0), 0.01))
    assert fit.on_edge
    assert fit.w == -3
    assert "edge" in repr(fit)


def test_a_batch_of_unlike_diagrams_equals_single_fits():
    rng = np.random.default_rng(3)
    diagrams = [draw(rng), draw(rng, z=Z[::2]), supernova.union3()]
    batch = fit_cosmology(diagrams)
    for i, single in enumerate(map(fit_cosmology, diagrams)):
        assert batch.best[i] == pytest.approx(single.best, abs=1e-4)
        assert batch.delta_chi2(0.3, -1)[i] == pytest.approx(single.delta_chi2(0.3, -1), abs=1e-4)


def test_contours_and_intervals_of_a_nearly_gaussian_fit():
    fit = fit_cosmology(HubbleDiagram(Z, distance_modulus(Z, 0.3, -1.0), 0.001))
    assert fit.level(0.68) == pytest.approx(stats.chi2(2).ppf(0.68), abs=0.03)
    assert fit.delta_chi2(*fit.contour(0.95).T) == pytest.approx(fit.level(0.95), rel=0.05)
    _, low, high = fit.flat_lcdm(0.6827)
    assert fit.delta_chi2([low, high], -1) == pytest.approx(1, abs=0.06)
    _, low, high = fit.interval("w", 0.9)
    w, density = fit.marginal("w")
    below = integrate.cumulative_trapezoid(density, w, initial=0)
    assert np.interp(high, w, below) - np.interp(low, w, below) == pytest.approx(0.9, abs=0.005)
    assert len(fit.plot().lines) == 3


def test_the_gaussian_pipeline_obeys_wilks():
    pipeline = supernova.GaussianPipeline(supernova.des_dovekie())
    fits = pipeline((0.3, -1.0), 2500, rng=1)
    assert stats.kstest(fits.delta_chi2, stats.chi2(2).cdf).pvalue > 0.01
    fresh = supernova.GaussianPipeline(supernova.des_dovekie())
    assert repr(pickle.loads(pickle.dumps(pipeline))) == repr(fresh)
    assert joblib.hash(pipeline) == joblib.hash(fresh)


def test_published_matter_densities():
    union3 = fit_cosmology(supernova.union3()).flat_lcdm()
    assert union3 == pytest.approx((0.356, 0.356 - 0.026, 0.356 + 0.028), abs=0.002)
    dovekie = fit_cosmology(supernova.des_dovekie())
    assert dovekie.flat_lcdm() == pytest.approx((0.330, 0.315, 0.345), abs=0.002)
    assert dovekie.best == pytest.approx((0.263, -0.838), abs=0.01)


@pytest.mark.parametrize(("name", "covariance"), [("des3yr", None), ("pantheon", "covsys.txt")])
def test_the_surface_agrees_with_wfit(reference, name, covariance):
    folder = reference / "wfit" / name
    diagram = HubbleDiagram.read(
        folder / "hubble_diagram.txt", covariance=covariance and folder / covariance
    )
    theirs = np.loadtxt(folder / "chi2grid.txt.gz", skiprows=1, usecols=4).reshape(301, 201).T
    theirs -= theirs.min()
    assert np.abs(fit_cosmology(diagram).surface - theirs)[theirs < 12].max() < 0.08


def test_snana_files_are_read(reference):
    binned = HubbleDiagram.read(reference / "formats" / "FITOPT000_MUOPT000.M0DIF")
    assert len(binned) == 21
    assert (binned.mu[0], binned.sigma[0]) == pytest.approx((34.8912 - 0.05, 0.0803))
    unbinned = HubbleDiagram.read(reference / "formats" / "Ancillary_G10.FITRES")
    assert fit_cosmology(unbinned).flat_lcdm().peak == pytest.approx(0.3, abs=0.03)


def test_both_kinds_of_covariance_file(tmp_path):
    table = tmp_path / "diagram.csv"
    table.write_text("zHD,zHEL,MU,MUERR\n.1,.1,38,.1\n.2,.2,0,999\n.3,.313,41,.2\n.5,.5,42,.1\n")
    total = 0.001 + np.diag([0.01, 0.04, 0.01])
    (tmp_path / "sys.txt.gz").write_bytes(gzip.compress(b"# systematics\n4\n" + b"0.001\n" * 16))
    np.savez(tmp_path / "total.npz", nsn=[3], cov=np.linalg.inv(total)[np.triu_indices(3)])
    for name in ("sys.txt.gz", "total.npz"):
        diagram = HubbleDiagram.read(table, covariance=tmp_path / name)
        assert diagram.covariance == pytest.approx(total)
        assert diagram.mu == pytest.approx([38, 41 - 5 * np.log10(1.01), 42])
    (tmp_path / "bare.csv").write_text("z,mu\n.1,38\n.3,41\n.5,42\n")
    np.savetxt(tmp_path / "total.txt", [3, *total.ravel()], fmt="%g")
    bare = HubbleDiagram.read(tmp_path / "bare.csv", covariance=tmp_path / "total.txt")
    assert bare.covariance == pytest.approx(total)
    with pytest.raises(ValueError, match="N and then"):
        HubbleDiagram.read(table, covariance=table)


@pytest.mark.parametrize(
    ("z", "mu", "errors", "message"),
    [
        ([0.1, 0.2, -0.3], [1, 2, 3], 0.1, "redshift above 0"),
        ([0.1, 0.2, 0.2], [1, 2, 3], 0.1, "3 different"),
        ([0.1, 0.2, 0.3], [1, 2], 0.1, "lengths"),
        ([0.1, 0.2, 0.3], [1, np.nan, 3], 0.1, "NaN"),
        ([0.1, 0.2, 0.3], [1, 2, 3], [0.1, 0, 0.1], "zero or negative"),
        ([0.1, 0.2, 0.3], [1, 2, 3], np.ones((3, 3)), "positive definite"),
        ([0.1, 0.2, 0.3], [1, 2, 3], np.tri(3), "symmetric"),
    ],
)
def test_bad_diagrams_are_refused(z, mu, errors, message):
    with pytest.raises(ValueError, match=message):
        HubbleDiagram(z, mu, errors)
