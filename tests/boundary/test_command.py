"""`outskirts base`, and `apply` with its models."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_array_equal

from outskirts import BackgroundBase, alpha_points, read_table


def write(name, points, **more):
    frame = pd.DataFrame(points, columns=list("xyz")[: points.shape[1]]).assign(**more)
    frame.to_csv(name, index=False)
    return frame


@pytest.fixture
def points():
    return np.vstack([np.random.default_rng(0).normal(size=(1500, 2)), [[20, 20]]]).round(6)


def test_the_base_rows_are_written_whole(run_cli, points):
    points[[3, 700], 0] = np.nan
    frame = write("in.csv", points, code=[f"{i:05}" for i in range(len(points))])
    facts = run_cli("base", "in.csv", "-o", "out.csv", "--shape", "shape.geojson")
    complete = frame.dropna()
    model = BackgroundBase().fit(complete[["x", "y"]])
    written = pd.read_csv("out.csv", dtype={"code": str})
    assert written["code"].tolist() == complete["code"].iloc[model.base_indices_].tolist()
    assert (facts["rows"], facts["incomplete"], list(facts["skipped"])) == (1501, 2, ["code"])
    assert (facts["base_points"], facts["outliers"]) == (len(written), model.n_outliers_)
    shape = json.loads(Path("shape.geojson").read_text())["features"][0]["geometry"]
    assert shapely.geometry.shape(shape).area == pytest.approx(facts["volume"])


def test_apply_matches_columns_by_name(run_cli, points):
    write("in.csv", points * [1, 100])
    run_cli("base", "in.csv", "--save", "model")
    Path("new.csv").write_text("Y,x\n50,0\n0,50\n,1\n")
    assert run_cli("apply", "model", "new.csv", "-o", "out.csv")["outliers"] == 1
    assert [line.split(",")[2] for line in Path("out.csv").read_text().splitlines()] == [
        *("inside", "1", "0", "")
    ]
    Path("new.csv").write_text("x,why\n1,2\n")
    assert 'no column "y"' in run_cli("apply", "model", "new.csv", fails=True)


def test_an_update_equals_one_pass(run_cli, points):
    write("first.csv", points[:600])
    write("second.csv", points[600:])
    run_cli("base", "first.csv", "--radius", 0.5, "--keep-outliers", "--save", "model")
    before = Path("model").read_bytes()
    run_cli("base", "second.csv", "--update", "model", "--save", "other", "-o", "out.csv")
    assert_array_equal(pd.read_csv("out.csv"), points[alpha_points(points, 0.5)])
    assert Path("model").read_bytes() == before
    run_cli("base", "second.csv", "--update", "model")
    assert Path("model").read_bytes() == Path("other").read_bytes()


def test_a_long_file_is_fitted_in_chunks(run_cli, monkeypatch):
    monkeypatch.setattr("outskirts.api._base._HELD_ROWS", 3000)
    monkeypatch.setattr("outskirts.tables._table._CHUNK_CELLS", 1)
    points = np.random.default_rng(0).random((10_000, 2)).round(6)
    points = points[np.argsort(points[:, 0])]
    write("in.csv", np.vstack([points, [[5, 5]]]))
    facts = run_cli("base", "in.csv", "--radius", 0.1, "-o", "out.csv")
    assert facts["outliers"] == 1 and facts["exact"]
    assert_array_equal(pd.read_csv("out.csv"), points[alpha_points(points, 0.1)])


def test_a_long_file_with_few_complete_rows(run_cli, monkeypatch):
    monkeypatch.setattr("outskirts.api._base._HELD_ROWS", 3000)
    points = np.random.default_rng(0).random((5000, 2)).round(6)
    points[np.arange(5000) % 10 > 0, 1] = np.nan
    write("in.csv", points)
    run_cli("base", "in.csv", "--radius", 0.2, "-o", "out.csv")
    assert_array_equal(pd.read_csv("out.csv"), points[::10][alpha_points(points[::10], 0.2)])


@pytest.mark.parametrize("name", ["mesh.obj", "mesh.ply"])
def test_a_mesh_is_written(run_cli, name):
    write("in.csv", np.indices((2, 2, 2)).reshape(3, -1).T * 1.5)
    run_cli("base", "in.csv", "--radius", "inf", "--coverage", "none", "--shape", name)
    lines = Path(name).read_text().splitlines()
    assert sum(line.startswith(("f ", "3 ")) for line in lines) == 12


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--shape", "shape.obj"], ".geojson"),
        (["--radius", "-1"], "radius"),
        (["--radius", "big"], "--radius"),
        (["-o", "in.csv"], "it is an input"),
        (["--columns", "z"], 'no column "z"'),
    ],
)
def test_bad_options_are_named(run_cli, points, arguments, cause):
    write("in.csv", points)
    assert cause in run_cli("base", "in.csv", *arguments, fails=True)


def test_a_table_gives_an_estimator_its_names(run_cli, points):
    write("in.csv", points)
    table = read_table("in.csv")
    model = BackgroundBase().fit(table)
    assert model.feature_names_in_.tolist() == ["x", "y"] and not model.contains(table)[-1]


def test_the_next_day_of_the_example(run_cli):
    run_cli("example", "monday.csv")
    run_cli("example", "tuesday.csv", "--seed", 1)
    run_cli("base", "monday.csv", "--ignore", "fault", "--save", "model")
    run_cli("apply", "model", "tuesday.csv", "-o", "out.csv")
    rows = pd.read_csv("out.csv")
    outside = (rows["inside"] == 0).groupby(rows["fault"]).mean()
    assert outside[0] < 0.02 and outside[1] > 0.8  # Some faults land among the normal rows.
    assert_array_equal(rows["outside_reason"].notna(), rows["inside"] == 0)
