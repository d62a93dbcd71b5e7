import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from outskirts import BRFVS, CostSensitiveForest, save
from outskirts.api._table_run import TableRun


def parts(size=800, seed=0):
    rng = np.random.default_rng(seed)
    heat, load, noise = rng.normal(size=(3, size)).round(3)
    kind = rng.choice(["bolt", "gear", "<b>cam</b>"], size)
    risk = heat + load + 2 * (kind == "gear") + rng.normal(size=size) / 2
    columns = {"part_id": np.arange(size), "heat": heat, "load": load, "noise": noise, "kind": kind}
    return pd.DataFrame(columns | {"state": np.where(risk > 3, "failed", "fine")})


@pytest.fixture
def table(run_cli):
    parts().to_csv("parts.csv", index=False)
    return parts()


def classify(run_cli, *options, **how):
    return run_cli("classify", "parts.csv", "--target", "state", *options, **how)


@pytest.mark.parametrize("method", ["forest", "iefs"])
def test_the_figures_are_those_of_the_written_rows(run_cli, table, method):
    facts = classify(run_cli, "-o", "out.csv", "--method", method)
    out, truth = pd.read_csv("out.csv"), table.state == "failed"
    assert list(out) == [*table, "prediction", "probability", "prediction_reason"]
    assert (facts["positive"], list(facts["skipped"]), facts["leaks"]) == (
        "failed",
        ["part_id"],
        {},
    )
    assert 0.85 < facts["auc"] < 0.995
    assert facts["auc"] == pytest.approx(roc_auc_score(truth, out.probability))
    assert facts["average_precision"] == pytest.approx(
        average_precision_score(truth, out.probability)
    )
    assert facts["confusion"] == pd.crosstab(out.prediction, out.state).to_dict()
    assert facts["recall"] == pytest.approx((out.prediction[truth] == "failed").mean())


def test_shuffled_labels_score_as_chance_does(run_cli, table):
    table.assign(state=table.state.to_numpy()[::-1]).to_csv("parts.csv", index=False)
    assert classify(run_cli)["auc"] < 0.6


def test_a_saved_model_scores_new_rows_with_or_without_labels(run_cli, table):
    classify(run_cli, "--save", "model")
    later = parts(300, seed=1)
    later.to_csv("later.csv", index=False)
    later.drop(columns="state").iloc[:, ::-1].to_csv("bare.csv", index=False)
    assert run_cli("apply", "model", "later.csv", "-o", "a.csv")["auc"] > 0.93
    assert "auc" not in run_cli("apply", "model", "bare.csv", "-o", "b.csv")
    assert pd.read_csv("a.csv").probability.equals(pd.read_csv("b.csv").probability)
    later[later.state == "fine"].to_csv("calm.csv", index=False)
    assert run_cli("apply", "model", "calm.csv")["auc"] is None


def test_models_saved_from_python_are_applied_or_refused(run_cli, table):
    X, y = table[["heat", "load", "kind"]], table.state == "failed"
    save(model := CostSensitiveForest(20).fit(X, y), "model")
    assert run_cli("apply", "model", "parts.csv")["predicted"]["True"] == model.predict(X).sum()
    save(BRFVS(n_estimators=5).fit(X, y), "selector")
    assert "chooses columns" in run_cli("apply", "selector", "parts.csv", fails=True)


def test_columns_that_restate_the_label_are_set_aside(run_cli, table):
    failed, odd = table.state == "failed", table.part_id % 2 == 1
    leaky = table.assign(cracked=(failed & odd) * 1, bill=table.noise.where(failed & ~odd))
    leaky = leaky.assign(cause=np.where(failed, table.kind, "none"), fluke=table.part_id < 3)
    leaky.to_csv("parts.csv", index=False)
    facts = classify(run_cli, "--save", "model")
    assert list(facts["leaks"]) == list(facts["skipped"])[1:] == ["cracked", "bill", "cause"]
    assert facts["auc"] < 0.995 < classify(run_cli, "--keep-leaks")["auc"]
    assert "cause" in classify(run_cli, "--columns", "heat,cause")["columns"]
    table.assign(fluke=False).to_csv("clean.csv", index=False)
    assert run_cli("apply", "model", "clean.csv")["rows"] == len(table)


def test_a_measurement_that_separates_the_classes_is_named_but_used(run_cli, table):
    table.assign(wear=table.noise + 20 * (table.state == "failed")).to_csv("parts.csv", index=False)
    facts = classify(run_cli)
    assert list(facts["leaks"]) == ["wear"]
    assert "wear" in facts["columns"]


def test_a_long_file_is_sampled_around_its_rare_rows(run_cli, monkeypatch):
    monkeypatch.setattr("outskirts.api._labelled._MOST_FITTED_ROWS", 2000)
    monkeypatch.setattr("outskirts.tables._table._CHUNK_CELLS", 1)
    monkeypatch.setattr("outskirts.api._target._CHUNK_ROWS", 1000)
    annotate = TableRun.annotate
    monkeypatch.setattr(
        TableRun, "annotate", lambda job, task: annotate(job, pickle.loads(pickle.dumps(task)))
    )
    (table := parts(6000)).to_csv("parts.csv", index=False)
    facts = classify(run_cli, "-o", "out.csv", "--trees", 25)
    out, truth = pd.read_csv("out.csv"), table.state == "failed"
    assert (facts["fitted_rows"], out.probability.count()) == (2000, 6000)
    assert (out.prediction_reason.notna() == (out.prediction == "failed")).all()
    assert facts["confusion"]["failed"] == out.prediction[truth].value_counts().to_dict()
    assert out.probability.mean() == pytest.approx(truth.mean(), abs=0.01)
    assert facts["auc"] == pytest.approx(roc_auc_score(truth, out.probability), abs=0.01)


def test_costs_change_the_alarms_and_the_columns(run_cli, table):
    cheap, dear = (classify(run_cli, "--miss-cost", cost) for cost in (1, 50))
    assert cheap["recall"] < dear["recall"] and cheap["precision"] > dear["precision"]
    Path("costs.csv").write_text("test,cost\nHeat,10\nload,10.5\nnoise,5\n")
    facts = classify(run_cli, "--test-costs", "costs.csv", "--budget", 21)
    assert (facts["test_cost"], facts["not_needed"]) == (20.5, ["noise"])
    Path("costs.csv").write_text("test,cost\nheet,10\n")
    assert '"heet"' in classify(run_cli, "--test-costs", "costs.csv", fails=True)


def test_blank_and_lone_labels_are_predicted_but_not_learnt(run_cli, table):
    table.loc[:9, "kind"], table.loc[10, "kind"] = None, "typo"
    table.to_csv("parts.csv", index=False)
    facts = run_cli("classify", "parts.csv", "--target", "kind", "-o", "out.csv")
    assert (facts["fitted_rows"], len(facts["classes"])) == (789, 3)
    assert pd.read_csv("out.csv").prediction.isin(facts["classes"]).all()


@pytest.mark.parametrize("command", ["classify", "select", "study"])
def test_a_bad_target_is_named(run_cli, table, command):
    table.assign(flag=(table.part_id == 5) * 1).to_csv("parts.csv", index=False)
    for target, message in {
        "heat": "not a class",
        "stat": '"state"',
        "flag": '"1" (1 row)',
    }.items():
        assert message in run_cli(command, "parts.csv", "--target", target, fails=True)


@pytest.mark.parametrize("method", ["brfvs", "efsbs", "pree"])
def test_select_ranks_the_columns(run_cli, table, method):
    options = "--target", "state", "--method", method, "--keep", 3, "-o", "out.csv"
    assert sorted(run_cli("select", "parts.csv", *options)["selected"]) == ["heat", "kind", "load"]
    out = pd.read_csv("out.csv")
    assert list(out) == ["column", "importance", "selected"]
    assert out.importance.is_monotonic_decreasing and out.selected.tolist() == [1, 1, 1, 0]


def test_study_takes_several_files(run_cli, table):
    parts(300, seed=1).to_csv("more.csv", index=False)
    facts = run_cli("study", "parts.csv", "more.csv", "--target", "state", "-o", "out.csv")
    assert (facts["rows"], len(facts["summary"])) == (1100, 4)
    assert pd.read_csv("out.csv").data.tolist() == ["parts.csv"] * 4 + ["more.csv"] * 4
    assert "is an input" in run_cli(
        "study", "parts.csv", "more.csv", "--target", "state", "-o", "more.csv", fails=True
    )


@pytest.mark.parametrize(
    ("words", "plots"),
    [
        ("classify parts.csv --target state", 4),
        ("classify parts.csv --target kind", 4),
        ("apply model bare.csv", 1),
        ("select parts.csv --target state", 1),
        ("study parts.csv --target state", 1),
    ],
)
def test_reports(run_cli, table, open_report, words, plots):
    classify(run_cli, "--save", "model", "--trees", 10)
    table.drop(columns="state").to_csv("bare.csv", index=False)
    run_cli(*words.split(), "--report", "page.html")
    page = open_report("page.html")
    assert page.locator("img").count() == plots
    assert page.locator("tbody tr").count() >= 4
    assert page.locator("table b").count() == 0
