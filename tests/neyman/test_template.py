"""The contour template, from a user's files to its result."""

import numpy as np
import pandas as pd
import pytest

from contest import neyman

NAMES = ["cost $x$", "=y<1"]


@pytest.fixture
def files(banana, tmp_path):
    x, y = np.meshgrid(np.linspace(-5, 5, 51), np.linspace(-10, 5, 76))
    grid = {NAMES[0]: x.ravel(), NAMES[1]: y.ravel(), "chi2": banana.delta_chi2(x, y).ravel()}
    pd.DataFrame(grid).to_csv(tmp_path / "my grid.csv", index=False)
    return {"contour": tmp_path / "my grid.csv", "parameters": NAMES, "observed": [0, 0]}


def test_a_users_files(banana, files, run_template, tmp_path):
    ray = banana.contour().rays((0, 0))[2]
    saved = neyman.simulate(banana, ray.at(np.array([0.8, 1.0, 1.2])), rng=1)
    saved.table(NAMES).to_csv(tmp_path / "my fits.csv", index=False, sep=";", decimal=",")
    run = run_template("contour", data=tmp_path / "my fits.csv", **files)
    assert run.returncode == 0, run.stderr

    expected = neyman.assess(saved, (0, 0), banana.contour(), rng=1)
    result = pd.read_csv(run.folder / "result.csv")
    assert result["input"].tolist() == ["1c", "2c", "3c"]
    np.testing.assert_allclose(result.percentile, [t.percentile for t in expected.trials.values()])
    next_inputs = pd.read_csv(run.folder / "next_inputs.csv")
    np.testing.assert_allclose(next_inputs, expected.next_inputs, atol=0.05)
    assert next_inputs.columns.tolist() == ["cost $x$", "'=y<1"]
    sentence = (run.folder / "sentence.txt").read_text()
    assert sentence.startswith("We tested")
    assert "450 fits to simulations at 3 inputs" in sentence
    assert {"contour.png", "percentiles.png"} <= {path.name for path in run.folder.iterdir()}


def test_a_bad_file_shows_its_cause(files, run_template, tmp_path):
    (tmp_path / "bad.csv").write_text("run,omega_m,w\n1,0.3,-1\n2,0.2,-0.9\n")
    run = run_template("contour", data=tmp_path / "bad.csv", **files)
    assert run.returncode != 0
    assert "cost $x$_true" in run.stderr
    assert "omega_m" in run.stderr
    assert "Traceback" not in run.stderr
