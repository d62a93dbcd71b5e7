"""Each job gives from Python what its command gives, for any kind of table."""

import inspect
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from typer.main import get_command

import outskirts
from outskirts import Detector, InputError, api, load, read_table, save
from outskirts.api._options import shared_options
from outskirts.cli import build_app
from outskirts.predictors import ColumnSpec
from tests.golden.commands import LATER, TRAINING

JOBS = {
    "base": {"columns": "load,flow"},
    "detect": {"ignore": "state,grade"},
    "cluster": {"ignore": "state,grade"},
    "classify": {"target": "state", "trees": 8},
    "select": {"target": "state"},
    "study": {"target": "state", "keep": 2},
}
SAVING = ["base", "detect", "cluster", "classify"]
FORMS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "dict": lambda frame: frame.to_dict("list"),
    "records": lambda frame: frame.to_dict("records"),
}


def frame_of(path):
    frame = pd.read_csv(path)
    return frame.set_axis([f"row {-i}" for i in range(len(frame))])


def as_words(options):
    return [word for name, value in options.items() for word in (f"--{name}", value)]


def as_written(rows):
    """Put rows of any kind through CSV, so that only their values are compared."""
    frame = rows.to_pandas() if hasattr(rows, "to_pandas") else pd.DataFrame(rows)
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


@pytest.mark.parametrize("job", JOBS)
def test_a_frame_gives_the_commands_rows_under_its_index(run_cli, job):
    facts = run_cli(job, TRAINING, *as_words(JOBS[job]), "-o", "command.csv")
    frame, expected = frame_of(TRAINING), pd.read_csv("command.csv")
    result = getattr(api, job)({str(TRAINING): frame} if job == "study" else frame, **JOBS[job])
    assert_frame_equal(as_written(result.rows), expected)
    assert json.loads(json.dumps(result.summary)) == result.summary == facts
    result.write("python.csv")
    assert_frame_equal(pd.read_csv("python.csv"), expected)
    if job in SAVING:
        assert_frame_equal(result.rows[frame.columns], frame.loc[result.rows.index])
        assert len(result.rows) == len(frame) or job == "base"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("job", SAVING)
def test_rows_come_back_as_the_kind_of_table_that_came_in(tmp_path, job, form):
    data, later = (FORMS[form](frame_of(path)) for path in (TRAINING, LATER))
    fitted, from_file = (getattr(api, job)(table, **JOBS[job]) for table in (data, TRAINING))
    applied = api.apply(fitted.model, later, output=tmp_path / "out.parquet")
    assert type(fitted.rows) is type(applied.rows) is type(data)
    assert_frame_equal(as_written(fitted.rows), as_written(from_file.rows))
    expected = as_written(api.apply(from_file.model, LATER).rows)
    assert_frame_equal(as_written(applied.rows), expected)
    assert_frame_equal(as_written(pd.read_parquet(tmp_path / "out.parquet")), expected)


@pytest.mark.parametrize("job", SAVING)
def test_one_record_of_text_gets_the_answer_of_its_row_in_a_file(run_cli, monkeypatch, job):
    run_cli(job, TRAINING, *as_words(JOBS[job]), "--save", "first.model")
    run_cli("apply", "first.model", LATER, "-o", "out.csv")
    save(load("first.model"), "again.model")
    model, texts = load("again.model"), pd.read_csv(LATER, dtype=str, keep_default_na=False)
    monkeypatch.delattr("duckdb.connect")
    records = [{"extra": [1], **row} for row in texts.iloc[:, ::-1].to_dict("records")]
    answers = as_written([api.apply(model, record).rows for record in records])
    expected = pd.read_csv("out.csv").iloc[:, texts.shape[1] :]
    assert_frame_equal(answers[expected.columns], expected)


PIECES = [*"0159.,-+e_ $%x", "nan", "inf", "123", "n/a"]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join), min_size=40))
def test_text_in_memory_is_read_as_in_a_file(tmp_path_factory, cells):
    frame = pd.DataFrame({"key": "k", "cell": cells})
    frame.to_csv(path := tmp_path_factory.getbasetemp() / "cells.csv", index=False)
    tables = read_table(path, header=1, separator=","), read_table(frame)
    for spec in (ColumnSpec("cell", "number", mark) for mark in ".,"):
        assert_array_equal(*(np.asarray(table.frame([spec])) for table in tables))


def test_a_refit_forgets_how_the_earlier_table_was_read():
    model = api.detect(TRAINING, ignore="state,grade").model
    assert "cost" in [spec.name for spec in model.card_.columns]
    other = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    assert api.apply(model.fit(other), other[["b", "a"]]).summary["columns"] == ["a", "b"]


def test_a_model_from_python_reads_a_record_by_its_own_columns():
    frame = frame_of(TRAINING)[["line", "load", "heat"]]
    model, record = Detector().fit(frame), {"heat": "61,5", "load": "40", "line": " North"}
    expected = model.score_samples(pd.DataFrame({"line": ["north"], "load": 40, "heat": 61.5}))
    assert api.apply(model, record).rows["outlier_score"] == -expected[0]


def test_updates_at_the_same_time_all_count(tmp_path):
    path = tmp_path / "base.model"
    first = api.base(TRAINING, columns="load,heat", save=path).model
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: api.base(LATER, update=path), range(4)))
    seen, once = first.n_samples_seen_, api.base(LATER, update=first).model.n_samples_seen_
    assert first.n_samples_seen_ == seen < once
    assert load(path).n_samples_seen_ == seen + 4 * (once - seen)


def test_a_result_shows_itself_and_never_replaces_its_input(tmp_path):
    (path := tmp_path / "in.csv").write_bytes(TRAINING.read_bytes())
    result = api.detect(path, ignore=["state", "grade"])
    assert isinstance(result, outskirts.Result) and repr(result).startswith(result.finding)
    assert result.finding in result._repr_html_()
    for write in (result.write, result.to_html):
        with pytest.raises(InputError, match="it is an input"):
            write(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1, 2], "b": [1]}, 'Column "b" has 1 cells'),
        ([], "no rows"),
        (np.eye(3), "not ndarray"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "same name"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        api.detect(data)


def test_a_keyword_that_the_job_lacks_is_refused():
    with pytest.raises(TypeError, match="'save'"):
        api.select(TRAINING, target="state", save="model")


@pytest.mark.parametrize(
    "command", get_command(build_app()).commands.values(), ids=lambda c: c.name
)
def test_every_option_is_a_keyword_with_the_same_default(command):
    keywords = inspect.signature(getattr(api, command.name)).parameters
    for option in command.params:
        if option.param_type_name == "option" and not option.required:
            if option.name in keywords:
                assert option.default == keywords[option.name].default, option.name
            else:
                assert option.name in {*shared_options(command.name), "json", "debug"}


def test_the_names_do_not_depend_on_what_was_imported_first():
    program = "import outskirts.api._base, outskirts; print(outskirts.api.base.__name__)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "base\n"


def test_the_version_is_that_of_the_changelog():
    printed = subprocess.check_output([sys.executable, "-m", "outskirts", "--version"], text=True)
    assert printed == f"outskirts {outskirts.__version__}\n"
    changelog = Path(__file__).parents[2] / "CHANGELOG.md"
    assert f"## {outskirts.__version__}" in changelog.read_text()
