import numpy as np
import pandas as pd
import pytest

from contest import neyman


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def chi2grid(omega_m, w):
    nodes = [(x, y) for y in np.arange(-15, -4) / 10 for x in np.arange(11) / 20]
    chi2 = [((x - omega_m) / 0.1) ** 2 + ((y - w) / 0.2) ** 2 + 18 for x, y in nodes]
    rows = [f"ROW: {i} {y} {x} 0 {c}" for i, ((x, y), c) in enumerate(zip(nodes, chi2))]
    return "\n".join(["VARNAMES: ROW w0 omm chi2_sn chi2_tot", *rows])


def test_a_table_of_simulations_comes_back_as_it_was_saved(banana, tmp_path):
    saved = neyman.simulate(banana, [(1, -1), (0, 0)], rng=1)
    saved.table(["x", "y"]).to_csv(tmp_path / "fits.csv", index=False)
    read = neyman.read_simulations(tmp_path / "fits.csv", ["X", "y"])
    np.testing.assert_array_equal(read.inputs, saved.inputs)
    for ours, theirs in zip(read.fits, saved.fits, strict=True):
        np.testing.assert_allclose(ours.best, theirs.best)
        np.testing.assert_allclose(ours.delta_chi2, theirs.delta_chi2)


def test_empty_and_nan_fits_are_failed_fits(tmp_path):
    path = write(tmp_path / "fits.csv", "OM_in,w_in,OM,w\n.3,-1,.31,-1.1\n.3,-1,,\n.3,-1,nan,-1\n")
    assert "left out: 2" in repr(neyman.read_simulations(path, inputs=["om_in", "w_in"]))


def test_delta_chi2_may_be_given_at_some_inputs_only(tmp_path):
    path = write(tmp_path / "fits.csv", "h_true,h,delta_chi2\n70,71,\n72,71,0.5\n")
    without, given = neyman.read_simulations(path, ["h"]).fits
    assert without.delta_chi2 is None
    assert given.delta_chi2.tolist() == [0.5]


def test_a_list_of_folders_of_each_kind(tmp_path):
    write(
        tmp_path / "run [1]/a/fit.YAML", "w:  -1.02 \nOM: 0.34\nlabel: none\nABORT_IF_ZERO: 15 # N"
    )
    write(tmp_path / "run [1]/b/fit.YAML", "w: -0.9\nom: 2e-1\n")
    write(tmp_path / "run [1]/c/fit.YAML", "ABORT_IF_ZERO: 0\n")
    write(tmp_path / "run [1]/d/fit.YAML", "")
    write(tmp_path / "run [1]/notes.txt", "not a fit")
    write(
        tmp_path / "two/1.cospar",
        "# w  wsig_marg  OM  chi2 label \n -1.063 0.047 0.3075 16.5 none\n",
    )
    write(tmp_path / "three/CHI2GRID/1.txt", chi2grid(0.25, -0.9))
    listing = "omega_m_true,w_true,files\n0.1,-1,run [1]\n0.2,-1,two/*.cospar\n0.3,-1,three\n"
    yaml, cospar, grid = neyman.read_simulations(write(tmp_path / "runs.csv", listing)).fits
    np.testing.assert_array_equal(yaml.best, [[0.34, -1.02], [0.2, -0.9], *[[np.nan] * 2] * 2])
    np.testing.assert_array_equal(cospar.best, [[0.3075, -1.063]])
    np.testing.assert_array_equal(grid.best, [[0.25, -0.9]])
    assert grid.delta_chi2 == pytest.approx([0.5], abs=1e-3)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.txt": "hello"}, "no YAML, cospar or chi2grid files"),
        ({"a.yaml": "w: -1\nom: .3", "a.cospar": "# w OM\n-1 .3"}, "count each fit twice"),
        ({"a.yaml": "w: -1\nh0: 70"}, r"a.yaml: .*omega_m"),
        ({"a.yaml": "w: [-1"}, "a.yaml: it is not YAML"),
        ({"a.yaml": "w: -1\nom: high"}, "'high'"),
    ],
)
def test_a_bad_folder_gets_its_cause(tmp_path, files, message):
    for name, text in files.items():
        write(tmp_path / name, text)
    with pytest.raises(ValueError, match=message):
        neyman.read_fits(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("omega_m,w\n0.3,-1\n", "omega_m_true"),
        (
            "omega_m_true,w_true,omega_m,w\n0.3,-1,0.3,-1\n0.3,,0.3,-1\n",
            "'w_true' is empty .* row 1",
        ),
        ("omega_m_true,w_true,omega_m,w\n0.3,-1,<0.1,-1\n", "a limit"),
    ],
)
def test_a_bad_table_gets_its_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        neyman.read_simulations(write(tmp_path / "fits.csv", text))


@pytest.mark.parametrize("digits", [1, 4, 10])
def test_a_chain_is_not_taken_for_a_grid_however_it_is_rounded(tmp_path, digits):
    a, b = 2 * np.random.default_rng(1).normal(size=(2, 8000))
    weights = np.exp(-(a**2 + b**2) * 3 / 8)
    chain = pd.DataFrame({"weight": weights, "a": a.round(digits), "b": b.round(digits), "chi2": 1})
    chain.to_csv(tmp_path / "chain.csv", index=False)
    contour = neyman.read_contour(tmp_path / "chain.csv", ["a", "b"])
    assert contour.is_posterior
    assert contour.level_at((1.51, 0)) == pytest.approx(0.68, abs=0.05)
    chain.rename(columns={"weight": "log_weight"}).drop(columns="chi2").to_csv(tmp_path / "log.csv")
    with pytest.raises(ValueError, match="'log_weight' may hold weights"):
        neyman.read_contour(tmp_path / "log.csv", ["a", "b"])


def test_a_grid_of_three_parameters_is_refused(tmp_path):
    text = chi2grid(0.25, -0.9)
    with pytest.raises(ValueError, match="repeats nodes"):
        neyman.read_contour(write(tmp_path / "grid.txt", text + text[text.index("\n") :]))


def test_wfits_own_files(reference):
    old, new = (reference / "wfit" / name for name in ("des3yr", "des3yr_2026_format"))
    for path in (old / "wfit.YAML", new / "wfit.YAML", old / "chi2grid*", new / "chi2grid*"):
        np.testing.assert_allclose(neyman.read_fits(path).best, [[0.34, -1.017]], atol=0.02)
    assert neyman.read_fits(reference / "formats").best.tolist() == [[0.3075, -1.063]]
    whole, trimmed = (neyman.read_contour(folder / "chi2grid.txt.gz") for folder in (old, new))
    np.testing.assert_allclose(trimmed(*whole.outline(0.68)[0].T), 2.279, atol=0.03)


def test_the_authors_table_of_best_fits(reference):
    simulations = neyman.read_simulations(reference / "pippin" / "best_fits.csv")
    result = neyman.assess(simulations, (0.3, -1), starts=[(0.188, -0.783)], n_bootstrap=100, rng=1)
    assert result.trials["1a"].percentile == pytest.approx(0.46, abs=0.03)
    assert result.next_inputs[0, 0] < 0.188
