"""Workers, clusters, saving and resuming."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import joblib
import numpy as np
import pytest

from contest import neyman

INPUTS = [(0, 0), (1, -1), (0, 0), (-1, 0.5)]


def stacked(simulations):
    return np.array([fits.best for fits in simulations.fits])


def marked_pipeline():
    """Its delta_chi2 tells which process ran each batch."""

    def pipeline(truth, n, rng):
        return neyman.Fits(truth + rng.normal(size=(n, 2)), np.full(n, os.getpid()))

    pipeline.thread_safe = True
    return pipeline


def assert_same_fits_from_other_processes(**backend):
    here = neyman.simulate(marked_pipeline(), INPUTS, rng=1)
    with joblib.parallel_config(**backend):
        there = neyman.simulate(marked_pipeline(), INPUTS, rng=1)
    np.testing.assert_array_equal(stacked(there), stacked(here))
    assert os.getpid() not in np.concatenate([fits.delta_chi2 for fits in there.fits])


def test_worker_processes_give_the_same_fits():
    assert_same_fits_from_other_processes(backend="loky", n_jobs=2)


def test_a_dask_cluster_gives_the_same_fits():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(
            host="127.0.0.1", scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
        ) as cluster,
        distributed.Client(cluster),
    ):
        assert_same_fits_from_other_processes(backend="dask")


def test_repeated_inputs_are_simulated_once(banana):
    simulations = neyman.simulate(banana, INPUTS, n_simulations=100, batch_size=30, rng=1)
    np.testing.assert_array_equal(simulations.inputs[simulations.layout], INPUTS)
    assert stacked(simulations).shape == (3, 100, 2)
    assert len(np.unique(stacked(simulations)[..., 0])) == 300


def test_too_many_failures_stop_the_run_at_that_input():
    seen = set()

    def pipeline(truth, n, rng):
        seen.add(truth[0])
        return rng.normal(size=n) * (np.nan if truth[0] == 1 else 1)

    with pytest.raises(ValueError, match=r"150 of 150 fits failed .* at input \(1\)"):
        neyman.simulate(pipeline, [[0], [1], [2]], rng=1)
    assert seen == {0, 1}


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        (lambda truth, n, rng: rng.normal(size=(n - 1, 2)), "asked for 25 fits and returned 24"),
        (lambda truth, n, rng: rng.normal(size=(2, n)), "one row a data set"),
        (lambda truth, n, rng: np.random.default_rng(0).normal(size=(n, 2)), "same fits twice"),
    ],
)
def test_a_faulty_pipeline_is_named(pipeline, message):
    with pytest.raises(ValueError, match=message):
        neyman.simulate(pipeline, INPUTS)


SEARCH = """
import sys, time
from contest import neyman

calls = []

def pipeline(truth, n, rng):
    calls.append(n)
    if sys.argv[2] == "hang" and len(calls) == 10:
        print("hanging", flush=True)
        time.sleep(600)
    return truth + rng.normal(size=(n, 2))

edge = neyman.find_edge(pipeline, (0, 0), (0.5, 0), rng=1, save_to=sys.argv[1])
print(len(calls), edge.point.tolist(), edge.error.tolist())
"""


def test_a_killed_search_resumes_to_the_same_edge(tmp_path):
    script = tmp_path / "search.py"
    script.write_text(SEARCH)
    command = [sys.executable, script]
    with subprocess.Popen([*command, tmp_path / "a run", "hang"], stdout=subprocess.PIPE) as run:
        try:
            assert run.stdout.readline().strip() == b"hanging"
        finally:
            run.kill()
    assert run.returncode == -signal.SIGKILL
    resumed, whole = (
        subprocess.check_output([*command, tmp_path / folder, "finish"], text=True).split(" ", 1)
        for folder in ("a run", "uninterrupted")
    )
    assert resumed[1] == whole[1]
    assert int(resumed[0]) == int(whole[0]) - 9 + 2  # nine were saved, and two of them checked


def test_an_unseeded_run_resumes_and_can_be_extended(banana, tmp_path):
    first = neyman.simulate(banana, INPUTS[:2], save_to=tmp_path)
    longer = neyman.simulate(banana, INPUTS, save_to=tmp_path)
    np.testing.assert_array_equal(stacked(longer)[:2], stacked(first))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rng": 2}, "changed: rng"),
        ({"n_simulations": 300}, "changed: n_simulations"),
        ({"batch_size": 10}, "changed: batch_size"),
        ({"inputs": [(0, 0), (1, -1.001)]}, r"this run needs 25 at \(1, -1.001\)"),
        ({"width": 0.31}, "changed: pipeline"),
    ],
)
def test_work_from_other_settings_is_refused_and_kept(banana, tmp_path, changes, message):
    settings = {"inputs": INPUTS, "rng": 1, "save_to": tmp_path}
    neyman.simulate(banana, **settings)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    changed = settings | changes
    with pytest.raises(ValueError, match=message):
        neyman.simulate(replace(banana, width=changed.pop("width", banana.width)), **changed)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_change_hidden_in_a_file_is_refused(tmp_path):
    def pipeline(truth, n, rng):
        return truth + float((tmp_path / "sigma").read_text()) * rng.normal(size=(n, 2))

    (tmp_path / "sigma").write_text("1.0")
    neyman.simulate(pipeline, INPUTS, rng=1, save_to=tmp_path / "run")
    (tmp_path / "sigma").write_text("1.01")
    with pytest.raises(ValueError, match="no longer gives"):
        neyman.simulate(pipeline, INPUTS, rng=1, save_to=tmp_path / "run")


def test_damaged_or_foreign_files_are_named(banana, tmp_path):
    neyman.simulate(banana, INPUTS, rng=1, save_to=tmp_path)
    batch = tmp_path / "batch_00001_00002.npz"
    batch.write_bytes(batch.read_bytes()[:200])
    with pytest.raises(ValueError, match="batch_00001_00002.npz is damaged"):
        neyman.simulate(banana, INPUTS, rng=1, save_to=tmp_path)
    (tmp_path / "settings.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="did not write"):
        neyman.simulate(banana, INPUTS, rng=1, save_to=tmp_path)
