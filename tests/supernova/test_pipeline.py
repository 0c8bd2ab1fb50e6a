import pickle
from dataclasses import replace

import joblib
import numpy as np
import pytest
from scipy import optimize, stats

from contest import supernova
from contest.supernova import BiasCorrection, BinnedPipeline, Pipeline, Survey, catalogue, fit_bbc
from contest.supernova.bbc import BIN_EDGES, bin_means

TRUTH = (0.3, -1.0)
FAR_END = (0.14, -0.72)


@pytest.fixture(scope="module")
def fits():
    survey = Survey()
    table = supernova.fit_light_curves(survey.simulate(TRUTH, rng=1).photometry)
    return table[survey.cuts.passes(table)]


def residuals(results, truth=TRUTH):
    """The mean Hubble residual of the bins that hold 30 supernovae a data set, and its error."""
    all_ = catalogue.stack([result.columns for result in results])
    residual = all_["mu"] - supernova.distance_modulus(all_["z"], *truth)
    total, (mean,) = bin_means(all_["bin"], all_["mu_err"] ** -2, residual)
    filled = np.bincount(all_["bin"], minlength=len(total)) >= 30 * len(results)
    return mean[filled], total[filled] ** -0.5


@pytest.mark.parametrize("corrected", [False, True])
def test_bbc_finds_the_minimum_of_the_plain_likelihood(pipeline, fits, corrected):
    bias = pipeline.bias_correction() if corrected else None
    result = fit_bbc(fits, bias)
    used = fits[result.supernovae["row"]]
    f = {name: np.asarray(used[name]) for name in catalogue.TRIPP_COLUMNS}
    z, bins = f["z"], np.unique(np.digitize(f["z"], BIN_EDGES), return_inverse=True)[1]
    terms = bias.terms(f)[0] if corrected else np.array([[0, 0, 0, 1]] * 4)[:, :, None]
    covariance = [
        [f["mb_err"] ** 2, f["cov_mb_x1"], f["cov_mb_c"]],
        [f["cov_mb_x1"], f["x1_err"] ** 2, f["cov_x1_c"]],
        [f["cov_mb_c"], f["cov_x1_c"], f["c_err"] ** 2],
    ]
    reference = supernova.distance_modulus(z, *TRUTH)

    def pieces(alpha, beta):
        a, b, v = (alpha - 0.12) / 0.08, beta - 2.6, np.array([1, alpha, -beta])
        here = np.tensordot([(1 - a) * (1 - b), (1 - a) * b, a * (1 - b), a * b], terms, 1)
        r = v @ (np.array([f["mb"], f["x1"], f["c"]]) - here[:3]) + 19.23 - reference
        scatter = result.intrinsic_scatter**2 + (0.055 * z) ** 2
        variance = here[3] * (np.einsum("i,ijn,j->n", v, covariance, v) + scatter)
        variance += (5 / np.log(10) * 300 / 299792.458 * (1 + z) / (z * (1 + z / 2))) ** 2
        offsets = np.bincount(bins, r / variance) / np.bincount(bins, 1 / variance)
        return np.sum((r - offsets[bins]) ** 2 / variance), np.log(variance).sum(), offsets

    best = optimize.minimize(
        lambda p: np.dot(pieces(*p)[:2], [1, corrected]), [0.2, 2.5], method="Nelder-Mead"
    ).x
    assert result.alpha == pytest.approx(best[0], abs=0.05 * result.alpha_error)
    assert result.beta == pytest.approx(best[1], abs=0.05 * result.beta_error)
    chi2, _, offsets = pieces(*best)
    assert chi2 / (len(z) - len(offsets) - 2) == pytest.approx(1, abs=0.001)
    on_reference = supernova.distance_modulus(result.diagram.z, *TRUTH)
    assert result.diagram.mu - on_reference == pytest.approx(offsets, abs=2e-4)


def test_the_correction_removes_the_selection_bias(pipeline):
    results = pipeline.standardised(TRUTH, 20, rng=1)
    mean, error = residuals(results)
    assert np.all(np.abs(mean) < 0.005 + 3 * error)
    assert np.mean([r.alpha for r in results]) == pytest.approx(0.14, rel=0.03)
    assert np.mean([r.beta for r in results]) == pytest.approx(3.1, rel=0.03)
    assert np.mean([r.intrinsic_scatter for r in results]) == pytest.approx(0.106, rel=0.03)
    assert residuals(Pipeline(bias_cosmology=None).standardised(TRUTH, 5, rng=1))[0][-2] < -0.02


def test_the_stages_by_hand_are_the_pipeline(pipeline):
    experiment = pipeline.experiment(TRUTH, 6, rng=3)
    best = experiment.realisations.best
    nearest = np.linalg.norm(best - TRUTH, axis=1).argmin()
    assert experiment.cosmology.best == pytest.approx(best[nearest], abs=1e-4)
    assert experiment.cosmology.delta_chi2(*TRUTH) == pytest.approx(
        experiment.realisations.delta_chi2[nearest], abs=1e-4
    )


def test_results_depend_on_the_seed_alone(pipeline):
    copy = pickle.loads(pickle.dumps(pipeline))
    with joblib.parallel_config("sequential"):
        expected = pipeline(TRUTH, 4, rng=5)
    threads = joblib.Parallel(3, prefer="threads")(
        joblib.delayed(copy)(TRUTH, n, 5) for n in (4, 6)
    )
    for found in threads:
        assert found.best[:4] == pytest.approx(expected.best, abs=1e-9)
    assert not np.allclose(pipeline(TRUTH, 4, rng=6).best, expected.best)


def test_repr_and_hash_follow_the_settings(pipeline):
    same = Pipeline(Survey(visits=supernova.des_visits(), exposure=5), bias_size=40)
    assert (repr(same), joblib.hash(same), same) == (
        repr(pipeline),
        joblib.hash(pipeline),
        pipeline,
    )
    others = [Survey(visits=supernova.des_visits(1)), Survey(cuts=supernova.Cuts(max_c=0.2))]
    assert len({repr(replace(pipeline, survey=survey)) for survey in [Survey(), *others]}) == 3


@pytest.mark.parametrize("exposure", [1e-9, 0.01])
def test_a_data_set_too_small_to_fit_is_a_row_of_nan(exposure):
    found = Pipeline(Survey(exposure=exposure), bias_cosmology=None)(TRUTH, 2, rng=1)
    assert np.isnan(found.best).all()


def test_negative_matter_density_comes_back():
    found = Pipeline(Survey(select_on="redshift"), bias_cosmology=None)((-0.3, -0.5), 8, rng=1)
    assert np.median(found.best[:, 0]) == pytest.approx(-0.3, abs=0.2)
    assert np.median(found.delta_chi2) < 5


def test_the_disk_cache_is_reused_only_for_the_same_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("CONTEST_CACHE", str(tmp_path))

    def simulate(survey, seed=0):
        catalogue._cached.cache_clear()
        return catalogue.catalogue(survey, TRUTH, 1, seed, ((0.14, 3.1),))["mb"]

    small = Survey(exposure=0.2)
    first = simulate(small)
    assert not np.array_equal(simulate(replace(small, lensing=0.1)), first)
    assert not np.array_equal(simulate(small, seed=1), first)
    monkeypatch.setattr(catalogue, "analyse", None)
    assert np.array_equal(simulate(small), first)
    monkeypatch.setattr(catalogue, "_code_digest", lambda: "edited")
    with pytest.raises(TypeError):
        simulate(small)


def correction_by_redshift(fits, *args, **options):
    used = fit_bbc(fits, BiasCorrection(Survey(), *args, **options)).supernovae
    weight = used["mu_err"] ** -2
    group = np.digitize(used["z"], [0.1, 0.3, 0.5])
    return np.bincount(group, weight * used["bias"]) / np.bincount(group, weight)


def test_a_reweighted_simulation_matches_a_fresh_one():
    """Fainter by up to 0.1 mag: the counts change by tens of per cent, and reweighting follows."""
    survey, other, own = Survey(), (0.25, -1.1), ((0.14, 3.1),)
    base, fresh = (catalogue.catalogue(survey, at, 20, 0, own) for at in (TRUTH, other))
    weight, change = catalogue.reweight(survey, base, TRUTH, other)
    for low, high in [(0, 0.3), (0.3, 0.5), (0.5, 1)]:
        old, new = ((low < s["z"]) & (s["z"] <= high) for s in (base, fresh))
        assert weight[old].sum() == pytest.approx(new.sum(), abs=3 * np.sqrt(3 * new.sum()))
        bias = np.average((base["d_mb"] - change)[old], weights=weight[old])
        assert bias == pytest.approx(fresh["d_mb"][new].mean(), abs=3 * 0.2 / np.sqrt(new.sum()))


def test_the_correction_follows_the_input_when_asked(pipeline):
    assert replace(pipeline, bias_cosmology="input").bias_correction(FAR_END).at == FAR_END
    assert pipeline.bias_correction(FAR_END).at == TRUTH


def test_the_binned_pipeline_keeps_the_selection_bias():
    uncorrected = Pipeline(bias_cosmology=None)
    binned = BinnedPipeline(uncorrected, size=20)
    diagrams = [result.diagram for result in uncorrected.standardised(FAR_END, 15, rng=1)]
    model = binned.model(FAR_END)
    shift = np.mean([(d.mu - supernova.distance_modulus(d.z, *FAR_END))[-10:] for d in diagrams], 0)
    pulls = (shift - model.shift[-10:]) / model.scatter[-10:] / np.sqrt(1 / 15 + 1 / 20)
    assert stats.chi2(10).sf(pulls @ pulls) > 0.005
    assert model.shift[-2] < -0.02
    reported = np.mean([d.sigma[-10:] for d in diagrams], axis=0)
    assert model.reported[-10:] == pytest.approx(reported, rel=0.08)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: Pipeline(bias_cosmology="truth"), "bias_cosmology"),
        (lambda f: Pipeline()((0.3,), 2), "two numbers"),
        (lambda f: Pipeline()(TRUTH, 0), "whole number"),
        (lambda f: Pipeline("des"), "Survey"),
        (lambda f: fit_bbc(f[:8], None), "usable supernovae"),
        (lambda f: fit_bbc(f, "5D"), "BiasCorrection"),
        (lambda f: fit_bbc(f.to_pandas().assign(mb=np.nan), None), "failed fit"),
    ],
)
def test_bad_input_is_refused(fits, call, message):
    with pytest.raises(ValueError, match=message):
        call(fits)


@pytest.mark.calibration
def test_600_data_sets(measured):
    results = Pipeline().standardised(TRUTH, 600, rng=1)
    for name, true in {"alpha": 0.14, "beta": 3.1}.items():
        ratio = np.mean([getattr(result, name) for result in results]) / true
        measured(f"pipeline: {name} over its true value", ratio, 0.97, 1.03)
    worst = np.abs(residuals(results)[0]).max()
    measured("pipeline: largest mean residual of a well-filled bin, mag", worst, 0, 0.005)
    found = supernova.fit_cosmology([result.diagram for result in results])
    for name, ours, theirs in zip(("Omega_M", "w"), found.best.std(axis=0, ddof=1), (0.066, 0.153)):
        measured(f"pipeline: scatter of {name} over the authors'", ours / theirs, 0.8, 1.2)
    covered = np.mean(found.delta_chi2(*TRUTH) < stats.chi2(2).ppf(0.68))
    measured("pipeline: share of 68 % contours that hold the truth", covered, 0.62, 0.74)


@pytest.mark.calibration
def test_the_reweighted_correction_is_a_fresh_one(fits, measured):
    """The two simulations' noise in these four redshift ranges is at most 0.0005 mag."""
    reweighted = correction_by_redshift(fits, FAR_END)
    fresh = correction_by_redshift(fits, FAR_END, reuse=False, seed=1)
    difference = np.abs(reweighted - fresh).max()
    measured("bias correction: reweighted against fresh, mag", difference, 0, 0.0015)


@pytest.mark.calibration
@pytest.mark.parametrize("truth", [FAR_END, (0.39, -1.28)])
def test_the_binned_pipeline_is_the_light_curve_one(truth, measured):
    full, binned = Pipeline()(truth, 600, rng=2), BinnedPipeline()(truth, 20_000, rng=2)
    samples = [np.column_stack([found.best, found.delta_chi2]) for found in (full, binned)]
    for name, a, b in zip(("Omega_M", "w", "delta chi2"), *(sample.T for sample in samples)):
        case = f"binned against light curves at {truth}: {name}"
        measured(f"{case}, shift over scatter", (b.mean() - a.mean()) / a.std(), -0.2, 0.2)
        measured(f"{case}, ratio of scatters", b.std() / a.std(), 0.85, 1.15)
