import nbformat
import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.table import Table
from nbclient import NotebookClient
from scipy import stats

import contest
from contest import InputError
from contest.footing.paths import BUNDLE
from contest.workflow import UserRun, arguments
from contest.workflow.runner import read_source

AWKWARD = "=flux $\\nonsense$ <b>"


@pytest.fixture
def line(tmp_path, monkeypatch):
    """A straight line with one far point, as a German spreadsheet saves it."""
    monkeypatch.chdir(tmp_path)
    x = np.linspace(0, 10, 60)
    y = 1 + 2 * x + np.random.default_rng(1).normal(0, 0.5, 60) + 5 * (np.arange(60) == 17)
    frame = pd.DataFrame({"Time": x, AWKWARD: y, "Sigma": 0.5, "truth": 1 + 2 * x})
    frame.to_csv("my line [1].csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    (tmp_path / "mine.py").write_text("def line(x, a, b):\n    return a + b * x\n")
    return frame


def test_curve_on_a_users_file_gives_the_librarys_answer(line, run_template):
    given = {"x": "time", "y": AWKWARD, "errors": "sigma", "model": "mine.py:line", "p0": "0,1"}
    run = run_template("curve", data="my line [1].csv", seed=7, **given)
    assert run.returncode == 0, run.stderr
    result = pd.read_csv(run.folder / "result.csv", index_col="test")
    family = contest.Family(lambda x, a, b: a + b * x, [0, 1])
    expected = contest.regression_test(line.Time, line[AWKWARD], 0.5, family, rng=7)
    assert result.statistic["regression"] == pytest.approx(expected.statistic)
    assert (result.cause["diagnosis"], result.outlier_rows["diagnosis"]) == ("outliers", 17)
    assert f"{contest.__version__} (seed 7)" in (run.folder / "sentence.txt").read_text()
    page = (run.folder / "template_curve.html").read_text()
    assert len(list(run.folder.glob("*.png"))) == page.count('src="data:image/png') == 3
    assert "$ <b>" not in page


def test_population_on_a_users_files_ranks_the_stray_first(tmp_path, run_template):
    rng = np.random.default_rng(1)
    sample = pd.DataFrame({AWKWARD: rng.normal(size=30), "e": rng.beta(2, 5, 30), "de": 0.02})
    sample.loc[4, AWKWARD] = 9
    sample.assign(name=[f"=star {i}" for i in range(30)]).to_csv(tmp_path / "seen.csv", index=False)
    cloud = {"a": rng.normal(size=500), "ecc": rng.beta(2, 5, 500), "w": rng.uniform(1, 2, 500)}
    Table(cloud).write(tmp_path / "cloud.fits")
    model = {"model": "cloud.fits", "model_columns": "a,ecc", "weights": "w", "errors": "0,de"}
    options = {"lower": "-inf,0", "upper": "inf,1", "names": "name", "n_simulations": 200}
    run = run_template("population", data="seen.csv", columns=f"{AWKWARD},e", **model, **options)
    assert run.returncode == 0, run.stderr
    ranking = pd.read_csv(run.folder / "ranking.csv")
    assert (ranking.name[0], ranking.columns[2]) == ("'=star 4", "'" + AWKWARD)
    assert pd.read_csv(run.folder / "result.csv").n_points.tolist() == [30, 30]


@pytest.mark.parametrize(
    ("template", "given"),
    [("curve", {"x": "t", "y": "m", "errors": 1, "model": 0}), ("population", {"columns": "m"})],
)
def test_a_bad_file_shows_its_cause_and_leaves_no_run(tmp_path, run_template, template, given):
    (tmp_path / "bad.csv").write_text("t,m\n1,2.5\n2,<1.2\n3,0.5\n4,1.5\n")
    run = run_template(template, data="bad.csv", **given)
    assert run.returncode == 1
    assert "'<1.2' in row 1" in run.stderr
    assert len(run.stderr.splitlines()) == 1
    assert not run.folder.exists()


def test_each_run_in_jupyter_keeps_its_own_folder_with_the_cells_as_run(line, tmp_path):
    notebook, again, bad = (read_source(BUNDLE / "notebooks/template_curve.py") for _ in range(3))
    notebook.cells[1].source += "\ntests = ['regression']"
    again.cells[1].source += "\ntests, seed = ['regression'], 5"
    bad.cells[1].source += "\ndata = 'absent.csv'"
    notebook.cells += again.cells + bad.cells[:5]
    NotebookClient(notebook, allow_errors=True).execute(cwd=tmp_path)

    assert sorted(path.name for path in tmp_path.glob("runs/*")) == ["curve-001", "curve-002"]
    assert "(seed 1)" in (tmp_path / "runs/curve-001/sentence.txt").read_text()
    record = nbformat.read(tmp_path / "runs/curve-002/template_curve.ipynb", as_version=4)
    assert record.cells[0].source == again.cells[1].source
    assert "data:image/png" in (tmp_path / "runs/curve-002/template_curve.html").read_text()
    (error,) = notebook.cells[-1].outputs
    assert "no file 'absent.csv'" in error.traceback[0]


def test_errors_as_bars_a_covariance_or_a_function(line, tmp_path):
    table = Table({"down": [-1.0, -2.0], "up": [3.0, 4.0]})
    bars = arguments.curve_errors(table, "down, up")
    assert (list(bars.lower), list(bars.upper)) == ([3, 4], [1, 2])
    np.savetxt("cov.txt", [[2, 1], [1, 3]])
    assert arguments.curve_errors(table, "cov.txt").matrix.tolist() == [[2, 1], [1, 3]]
    (tmp_path / "noise.py").write_text("def twice(table):\n    return 2 * table['up']\n")
    assert list(arguments.curve_errors(table, "noise.py:twice")) == [6, 8]


def test_a_model_file_is_interpolated_in_the_datas_units_and_never_extrapolated(line):
    Table({"wave": [2, 1] * u.um, "f": [4, 2] * u.Jy}).write("theory.ecsv")
    table = Table({"x": [1500.0] * u.nm})
    model = arguments.curve_model(table, "theory.ecsv", table["x"], model_columns=[], p0=[])
    assert u.allclose(model(np.array([1500.0])), 3 * u.Jy)
    with pytest.raises(InputError, match="covers x from 1000 to 2000"):
        model(np.array([2001.0]))


def test_distributions_by_name():
    def read(text, weights=""):
        return arguments.population_model(text, ["x"], model_columns=[], weights=weights)

    assert read("norm") == contest.Family(stats.norm)
    assert read("t(3, loc=-2)").median() == pytest.approx(-2)
    for text, cause in [("t()", r"t\(df, loc, scale\)"), ("nrom", "neither a file nor")]:
        with pytest.raises(InputError, match=cause):
            read(text)
    with pytest.raises(InputError, match="weights applies only"):
        read("norm", weights="w")


def test_a_missing_function_lists_what_the_file_defines(line):
    with pytest.raises(InputError, match="It defines: line"):
        UserRun.load("mine.py:curve")
