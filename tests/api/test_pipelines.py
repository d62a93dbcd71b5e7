"""A command among other programs: pipes, signals, outputs and errors."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

from outskirts import (
    BackgroundBase,
    CostSensitiveForest,
    Detector,
    IsolationForest,
    api,
    read_table,
)
from outskirts.cli import build_app

COMMAND = [sys.executable, "-m", "outskirts"]
POINTS = np.random.default_rng(0).normal(size=(100, 2))


def test_rows_go_to_standard_output_and_the_summary_to_standard_error(run_cli):
    run_cli("example", "in.csv", "--rows", 200)
    facts = run_cli("detect", "in.csv", "-o", "out.csv")
    words = ["detect", "-", "-o", "-", "--json"]
    done = CliRunner().invoke(build_app(), words, input=Path("in.csv").read_text())
    assert done.stdout == Path("out.csv").read_text() and json.loads(done.stderr) == facts


@pytest.mark.parametrize("source", ["parts", "parts/*.csv", "parts/**/*.csv"])
def test_an_output_does_not_join_the_next_input(run_cli, source):
    Path("parts").mkdir()
    run_cli("example", "parts/a.csv", "--rows", 200)
    assert "next run" in run_cli("base", source, "-o", "parts/base.csv", fails=True)
    run_cli("base", source, "-o", "base.csv", "--save", "parts/base.model")


def test_a_read_only_output_is_refused(run_cli):
    run_cli("example", "in.csv", "--rows", 200)
    Path("out.csv").touch(0o444)
    assert "read-only" in run_cli("base", "in.csv", "-o", "out.csv", fails=True)


def test_a_workbook_that_cannot_be_written_gives_one_line(run_cli, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    run_cli("example", "in.csv", "--rows", 200)
    monkeypatch.setattr("xlsxwriter.Workbook._store_workbook", full)
    message = run_cli("base", "in.csv", "-o", "out.xlsx", fails=True)
    assert "Cannot write out.xlsx" in message and message.count("\n") == 1


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs SIGHUP")
def test_a_closed_terminal_leaves_no_copy_of_the_data(tmp_path):
    with subprocess.Popen(
        [*COMMAND, "base", "-"],
        stdin=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as child:
        while child.poll() is None and not list(tmp_path.glob("*/*.piped")):
            time.sleep(0.02)
        child.send_signal(signal.SIGHUP)
        assert child.wait(60) == 128 + signal.SIGHUP
    assert not list(tmp_path.iterdir())


def test_a_bug_is_called_one(run_cli, monkeypatch):
    run_cli("example", "in.csv", "--rows", 200)
    monkeypatch.setattr(Detector, "fit", lambda *arguments: int("x"))
    message = run_cli("detect", "in.csv", fails=True)
    assert "bug" in message and "--debug" in message and message.count("\n") == 1
    assert "Traceback" in run_cli("detect", "in.csv", "--debug", fails=True)


def test_the_summary_tells_of_filled_cells_and_of_ties():
    result = api.detect({"x": [1.0] * 97 + [None, 5, 9]}, contamination=0.2)
    assert "filled in" in result.summary["notes"][0] and "1 in x" in result.summary["notes"][0]
    assert "--contamination 0.2 could not be met" in str(result)


def test_an_estimator_reads_a_column_of_numbers_with_a_question_mark():
    clean = pd.DataFrame(POINTS.round(3), columns=["a", "b"])
    typed = clean.astype({"a": str})
    clean.loc[7, "a"], typed.loc[7, "a"] = np.nan, "?"
    model = Detector().fit(typed)
    assert_array_equal(model.outlier_scores_, Detector().fit(clean).outlier_scores_)
    assert_array_equal(model.score_samples(typed[7:8]), model.score_samples(clean[7:8]))


def test_a_masked_cell_is_missing():
    masked = np.ma.masked_greater(POINTS, 2)
    scores = (Detector().fit(X).outlier_scores_ for X in (masked, masked.filled(np.nan)))
    assert_array_equal(*scores)
    with pytest.raises(ValueError, match="NaN"):
        BackgroundBase().fit(masked)


def test_a_share_of_the_rows_is_not_rounded_down():
    assert IsolationForest(max_samples=0.29).fit(POINTS).max_samples_ == 29


def test_a_base_of_a_table_is_that_of_the_command(tmp_path):
    api.example(path := tmp_path / "in.csv", rows=300)
    fitted = BackgroundBase().fit(table := read_table(path))
    assert_array_equal(fitted.base_points_, api.base(path).model.base_points_)
    assert fitted.contains(table).mean() > 0.9


@pytest.mark.parametrize(("dtype", "kind"), [("Int64", "i"), ("boolean", "b")])
def test_nullable_labels_keep_their_type(dtype, kind):
    labels = pd.Series(POINTS[:, 0] > 1).astype(dtype)
    assert CostSensitiveForest(5).fit(POINTS, labels).predict(POINTS).dtype.kind == kind
