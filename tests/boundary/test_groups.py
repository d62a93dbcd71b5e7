"""One base for each group."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from numpy.testing import assert_array_equal

from outskirts import BackgroundBase, GroupedBase, InputError, api


def machines(shifts, size=600, seed=0):
    rng = np.random.default_rng(seed)
    names = rng.choice(list(shifts), size)
    points = rng.normal(size=(size, 2)) + np.array([shifts[name] for name in names])[:, None]
    return pd.DataFrame({"speed": points[:, 0], "machine": names, "heat": points[:, 1]}).round(4)


def test_each_group_gets_its_own_base():
    table = machines({1: 0, 2: 10})
    model = GroupedBase("machine").fit(table)
    for name, rows in table.groupby("machine"):
        alone = BackgroundBase().fit(rows[["speed", "heat"]])
        assert_array_equal(model.bases_[str(name)].base_indices_, rows.index[alone.base_indices_])
    records = [{"heat": 10, "speed": 10, "machine": name} for name in ("2", "1", "3")]
    rows = api.apply(model, records).rows
    assert [row["inside"] for row in rows] == [1, 0, 0]
    assert rows[2]["outside_reason"] == 'machine is "3", which is new'
    with pytest.raises(InputError, match='no column "site"'):
        GroupedBase("site").fit(table)


def test_the_command_saves_updates_and_draws_them(run_cli, open_report):
    table = machines({"mill": 0, "drill": 10})
    table.loc[3, "machine"] = None
    table.to_csv("in.csv", index=False)
    outputs = "-o", "out.csv", "--shape", "out.geojson", "--report", "page.html"
    facts = run_cli("base", "in.csv", "--by", "Machine", "--save", "model", *outputs)
    features = json.loads(Path("out.geojson").read_text())["features"]
    centres = {
        f["properties"]["machine"]: shapely.geometry.shape(f["geometry"]).centroid.x
        for f in features
    }
    assert centres == pytest.approx({"mill": 0, "drill": 10}, abs=0.7)
    sizes = {name: group["base_points"] for name, group in facts["groups"].items()}
    assert pd.read_csv("out.csv")["machine"].value_counts().to_dict() == sizes
    assert facts["incomplete"] == 1 and "machine: mill" in open_report("page.html").inner_text(
        "body"
    )

    machines({"Mill": 0, "saw": -10}, seed=1).to_csv("later.csv", index=False)
    assert run_cli("apply", "model", "later.csv", "--report", "page.html")["outliers"] > 250
    updated = run_cli("base", "later.csv", "--update", "model", *outputs)
    assert list(updated["groups"]) == ["drill", "mill", "saw"]
    assert len(pd.read_csv("out.csv")) == updated["base_points"]
    assert run_cli("apply", "model", "later.csv")["outliers"] == updated["outliers"]
