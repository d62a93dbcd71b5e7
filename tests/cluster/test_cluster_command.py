import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from outskirts import api


def outskirts(*arguments):
    command = [sys.executable, "-m", "outskirts", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def parts(tmp_path):
    """200 thin and 100 thick parts, whose weights are large numbers that say nothing."""
    rng, is_thick = np.random.default_rng(0), np.arange(300) % 3 == 0
    columns = {
        "part_id": [f"{row:04}" for row in range(300)],
        "thickness": rng.normal(1 + is_thick, 0.1),
        "weight": rng.uniform(40_000, 60_000, 300),
        "line": np.where(is_thick, "B", "A"),
    }
    pd.DataFrame(columns).to_csv(tmp_path / "parts.csv", index=False)
    return tmp_path / "parts.csv"


def test_cluster_save_and_apply(parts, tmp_path):
    output, model, again = (tmp_path / name for name in ("out.csv", "model", "again.csv"))
    done = outskirts("cluster", parts, "-o", output, "--save", model)
    assert "Found 2 clusters in 300 rows." in done.stdout
    assert "Cluster 1: 100 rows (33%)" in done.stdout
    assert "high thickness" in done.stdout
    written = pd.read_csv(output, dtype=str)
    assert written.drop(columns="cluster").equals(pd.read_csv(parts, dtype=str))
    assert_array_equal(written.cluster == "1", written.line == "B")

    written[["weight", "thickness"]].to_csv(tmp_path / "new.csv", index=False)
    done = outskirts("apply", model, tmp_path / "new.csv", "-o", again, "--json")
    assert json.loads(done.stdout)["sizes"] == [200, 100]
    assert pd.read_csv(again, dtype=str).cluster.equals(written.cluster)


def test_method_and_count(parts):
    done = outskirts("cluster", parts, "--method", "density", "--clusters", 4, "--json")
    facts = json.loads(done.stdout)
    assert (facts["rows"], facts["clusters"], facts["method"]) == (300, 4, "density")
    assert facts["columns"] == ["thickness", "weight"]
    assert set(facts["skipped"]) == {"part_id", "line"}


def test_too_many_clusters_is_a_short_error(parts):
    done = outskirts("cluster", parts, "--clusters", 301)
    assert done.returncode == 2
    assert "300 distinct rows" in " ".join(done.stderr.split())


def test_traits_name_only_the_columns_that_differ(parts):
    traits = api.cluster(parts).summary["traits"][1]
    assert {trait["column"]: trait["contrast"] for trait in traits} == {"thickness": 1, "line": 1}


def test_a_named_category_is_used(parts):
    assert api.cluster(parts, columns=["line", "weight"]).summary["sizes"] == [200, 100]


def test_a_long_file_is_fitted_on_a_sample(parts, monkeypatch):
    monkeypatch.setattr("outskirts.api._cluster._MOST_FITTED_ROWS", 150)
    result = api.cluster(parts, noise=False)
    assert result.summary["sizes"] == [200, 100]
    assert "sample of 150 rows" in str(result)
