"""The package works wherever programs run it, and stays out of their way."""

import multiprocessing
import os
import socket
import subprocess
import sys

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from outskirts import BackgroundBase, Detector, ImportanceClustering

POINTS = np.random.default_rng(0).normal(size=(20_000, 2))


def work():
    models = BackgroundBase(), Detector(), ImportanceClustering(max_samples=2000)
    return np.array([model.fit(POINTS).predict(POINTS) for model in models])


def run_python(program, **environment):
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_under_fork_after_threads_have_run():
    expected = work()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(work).get(120), expected)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_inside_joblib_workers_on_read_only_rows(backend):
    jobs = (joblib.delayed(model.fit_predict)(POINTS) for model in [BackgroundBase(), Detector()])
    found = joblib.Parallel(2, backend=backend, max_nbytes=1000)(jobs)
    assert_array_equal(found, work()[:2])


def test_kernels_run_where_no_folder_is_writable():
    program = """
import tempfile
def refuse(*arguments, **options): raise PermissionError
tempfile.TemporaryFile = refuse  # This is how Numba tries a cache folder.
import numpy
from outskirts.preprocessing.scaling import bounds
from outskirts.preprocessing.scaling import column_bounds
print(bounds(numpy.eye(2))[1], column_bounds.stats.cache_path)
"""
    assert run_python(program).strip() == "[1. 1.] None"


def test_help_loads_no_numpy():
    program = """
import sys
from outskirts.cli import build_app
build_app()(["--help"], standalone_mode=False)
print("numpy" in sys.modules)
"""
    assert run_python(program).endswith("False\n")


def test_base_loads_no_scikit_learn(run_cli):
    run_cli("example", "in.csv")
    program = """
import sys
from outskirts.cli import build_app
build_app()(["base", "in.csv", "-o", "out.csv"], standalone_mode=False)
print("sklearn" in sys.modules)
"""
    assert run_python(program).endswith("False\n")


@pytest.mark.parametrize("command", ["base", "detect", "cluster"])
def test_no_table_command_opens_a_connection(run_cli, monkeypatch, command):
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: attempts.append(address))
    run_cli("example", "in.csv")
    run_cli(command, "in.csv", "-o", "out.parquet", "--report", "page.html")
    assert not attempts


@pytest.mark.parametrize(
    "words", [["base"], ["bse"], ["base", "none.csv"], ["base", "x", "--seed=y"]]
)
def test_an_error_is_one_line_and_status_2(words, tmp_path):
    command = [sys.executable, "-m", "outskirts", *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith("error: ")
