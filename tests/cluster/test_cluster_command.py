import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score as ari

from outskirts import ImportanceClustering, InputError, api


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

    written[["weight", "line", "thickness"]].to_csv(tmp_path / "new.csv", index=False)
    done = outskirts("apply", model, tmp_path / "new.csv", "-o", again, "--json")
    assert json.loads(done.stdout)["sizes"] == [200, 100]
    assert pd.read_csv(again, dtype=str).cluster.equals(written.cluster)


def test_method_and_count(parts):
    done = outskirts("cluster", parts, "--method", "density", "--clusters", 4, "--json")
    facts = json.loads(done.stdout)
    assert (facts["rows"], facts["clusters"], facts["method"]) == (300, 4, "density")
    assert facts["columns"] == ["thickness", "weight", "line"]
    assert set(facts["skipped"]) == {"part_id"}


def test_too_many_clusters_is_a_short_error(parts):
    done = outskirts("cluster", parts, "--clusters", 301)
    assert done.returncode == 2
    assert "300 distinct rows" in " ".join(done.stderr.split())


def test_traits_name_only_the_columns_that_differ(parts):
    traits = api.cluster(parts).summary["traits"][1]
    assert {trait["column"]: trait["contrast"] for trait in traits} == {"thickness": 1, "line": 1}


def test_a_category_that_relates_to_nothing_splits_only_when_scaled(parts):
    assert api.cluster(parts, columns=["line", "weight"]).summary["sizes"] == [300]
    assert api.cluster(parts, columns=["line", "weight"], scale=True).summary["sizes"] == [200, 100]


def test_digits_score_as_in_python(tmp_path):
    X, y = load_digits(return_X_y=True)
    pd.DataFrame(X).add_prefix("pixel").to_csv(tmp_path / "digits.csv", index=False)
    api.cluster(tmp_path / "digits.csv", output=tmp_path / "out.csv")
    assert ari(y, pd.read_csv(tmp_path / "out.csv").cluster) > 0.7
    assert ari(y, ImportanceClustering().fit_predict(X)) > 0.7


@pytest.fixture
def shoppers():
    """Five groups by income and spending, whatever the switch and the year."""
    rng, group = np.random.default_rng(0), np.arange(400) % 5
    centres = np.array([[25, 20], [25, 80], [55, 50], [85, 20], [85, 80]])
    income, spending = rng.normal(centres[group], 4).T
    columns = {"member": rng.integers(2, size=400), "year": rng.integers(2020, 2023, 400)}
    return pd.DataFrame({"income": 1000 * income, "spending": spending, **columns}), group


def test_a_switch_does_not_take_over(shoppers):
    table, group = shoppers
    assert ari(group, ImportanceClustering().fit_predict(table)) > 0.95


def test_descriptions_are_true_and_differ(shoppers):
    table, group = shoppers
    table["member"] = (group == 2).astype(int)
    result = api.cluster(table, noise=False)
    described = [line.split(": ", 2)[2] for line in str(result).splitlines() if "Cluster " in line]
    assert len(set(described)) == 5
    assert sum("member 1 (100%; overall 20%)" in text for text in described) == 1
    labels = result.model.predict(table)
    for label, traits in enumerate(result.summary["traits"]):
        for trait in (own for own in traits if own["level"] is None):
            assert trait["inside"] == pytest.approx(
                table[trait["column"]][labels == label].median()
            )
    assert "The clusters are well apart" in str(result)


@pytest.mark.parametrize(
    ("asked", "least", "most"), [("3-8", 5, 5), ("2 to 3", 2, 3), ((7, 9), 7, 9)]
)
def test_a_range_of_counts(shoppers, asked, least, most):
    assert least <= api.cluster(shoppers[0], clusters=asked).summary["clusters"] <= most


@pytest.mark.parametrize("floor", [100, "25%"])
def test_a_floor_on_the_size(shoppers, floor):
    table, group = shoppers
    sizes = api.cluster(table[(group < 3) | (table.index < 150)], min_size=floor).summary["sizes"]
    assert min(sizes) >= (100 if floor == 100 else 75)


@pytest.mark.parametrize("option", [{"clusters": "few"}, {"min_size": "big"}, {"clusters": "8-3"}])
def test_a_bad_count_or_floor_is_refused(shoppers, option):
    with pytest.raises(InputError, match=r"clusters|min-size"):
        api.cluster(shoppers[0], **option)


def test_a_long_file_is_fitted_on_a_sample(parts, monkeypatch):
    monkeypatch.setattr("outskirts.api._cluster._MOST_FITTED_ROWS", 150)
    result = api.cluster(parts, noise=False)
    assert result.summary["sizes"] == [200, 100]
    assert "sample of 150 rows" in str(result)
