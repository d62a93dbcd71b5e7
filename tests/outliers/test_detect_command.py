import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

from outskirts import LOF, Detector, InputError, api, save
from outskirts.cli import build_app
from tests.outliers.test_errors import patients, sales


def readings(seed=0):
    """Row 7 has a torque that is ordinary, but not at its speed."""
    rng = np.random.default_rng(seed)
    speed = rng.uniform(1000, 3000, 600).round()
    torque = (80 - speed / 50 + rng.normal(size=600)).round(1)
    speed[7], torque[7] = 1100, 25
    ids, machines = [f"{i:05}" for i in range(600)], rng.choice(["A", "B"], 600)
    return pd.DataFrame({"id": ids, "machine": machines, "speed": speed, "torque": torque})


def run(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def read(path):
    return pd.read_csv(path, dtype={"id": str})


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    readings().to_csv("today.csv", index=False)


@pytest.mark.parametrize("method", ["ensemble", "knn", "lof", "reverse"])
def test_every_row_is_written_and_flagged_rows_have_reasons(method):
    facts = run("detect", "today.csv", "-o", "out.csv", "--method", method, "--json")
    out = read("out.csv")
    pd.testing.assert_frame_equal(out.iloc[:, :4], read("today.csv"))
    assert list(out.columns[4:]) == [
        "outlier_score",
        "is_outlier",
        "outlier_reason",
        "outlier_kind",
    ]
    assert_array_equal(out["outlier_reason"].notna(), out["is_outlier"])
    assert out["outlier_kind"][7] == "error"
    assert facts["outliers"] == out["is_outlier"].sum() < 8
    assert (facts["rows"], list(facts["skipped"]), facts["top"][0]["row"]) == (600, ["id"], 8)
    assert facts["top"][0]["reason"] == out["outlier_reason"][7]


def test_the_summary_leads_with_the_count_and_the_worst_row():
    lines = run("detect", "today.csv", "--method", "forest", "--contamination", 0.05, "--top", 2)
    assert lines.startswith("Flagged 30 of 600 rows (5.0%).\n  Row ")
    assert "and 28 more" in lines


def test_apply_repeats_detect_whatever_the_order_of_columns():
    run("detect", "today.csv", "-o", "first.csv", "--save", "model")
    readings().iloc[:, ::-1].to_csv("turned.csv", index=False)
    assert not run("apply", "model", "turned.csv", "-o", "second.csv", "--json")["drift"]
    pd.testing.assert_frame_equal(read("first.csv").iloc[:, 4:], read("second.csv").iloc[:, 4:])


def test_apply_says_when_far_more_rows_are_flagged():
    run("detect", "today.csv", "--save", "model")
    readings(1).to_csv("same.csv", index=False)
    readings(1).assign(machine="C").to_csv("changed.csv", index=False)
    assert "Far more" not in run("apply", "model", "same.csv")
    summary = run("apply", "model", "changed.csv")
    assert "Far more rows are flagged" in summary
    assert 'machine is "C", which is new' in summary


def test_a_long_file_is_fitted_on_a_sample_and_scored_whole(monkeypatch):
    monkeypatch.setattr("outskirts.api._detect._MOST_FITTED_ROWS", 300)
    summary = run("detect", "today.csv", "-o", "out.csv")
    assert "sample of 300 rows" in summary
    assert read("out.csv")["outlier_score"].argmax() == 7


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("kind", [Detector, LOF])
def test_apply_takes_a_model_saved_from_python(kind, named):
    table = readings()[["speed", "torque"]]
    model = kind().fit(table if named else table.to_numpy())
    save(model, "model")
    run("apply", "model", "today.csv", "-o", "out.csv")
    assert_array_equal(read("out.csv")["is_outlier"], model.outlier_scores_ > -model.offset_)


def test_rows_with_a_missing_code_are_not_the_outliers():
    table = readings().assign(heat=np.random.default_rng(1).normal(60, 5, 600).round(1))
    table.loc[100:140, ["speed", "torque", "heat"]] = -200
    table.to_csv("coded.csv", index=False)
    run("detect", "coded.csv", "-o", "out.csv")
    assert not read("out.csv")["is_outlier"][100:141].any()


def test_by_uses_a_shared_date_and_apply_agrees():
    table = sales()
    table["week"] = pd.Timestamp("2024-01-05") + pd.to_timedelta(7 * table["week"], "D")
    table.loc[1230, "sales"] /= 2
    table.rename(columns={"week": "date"}).to_csv("sales.csv", index=False)
    facts = run("detect", "sales.csv", "--by", "Store", "-o", "a.csv", "--save", "model", "--json")
    assert (facts["by"], facts["top"][0]["row"]) == (["store", "date"], 1231)
    assert facts["outliers"] < 12
    run("apply", "model", "sales.csv", "-o", "b.csv")
    pd.testing.assert_frame_equal(read("a.csv"), read("b.csv"))


def test_the_summary_and_the_page_give_findings_and_causes_and_number_rows_alike():
    table = patients()
    table.loc[:159, "weight"] *= 1000
    table.loc[500:504, "pressure"] = 400, 390, 380, 370, 360
    table.to_csv("patients.csv", index=False)
    summary = run("detect", "patients.csv", "--report", "page.html")
    page = Path("page.html").read_text()
    assert summary.count("in 8.0% of the rows") == page.count("in 8.0% of the rows") == 1
    assert "wrong pressure (5 rows)" in summary
    assert "Wrong pressure: 5 rows" in page
    assert "patients.csv" in page.partition("<figure>")[0].partition("<body>")[2]
    assert re.search(r"<td>(\d+)", page)[1] == re.search(r"Row (\d+)", summary)[1]


def test_normal_learns_from_good_rows_and_apply_agrees():
    readings(1).drop(index=7).iloc[:, ::-1].to_csv("good.csv", index=False)
    readings().assign(note="x").to_csv("today.csv", index=False)
    arguments = "--normal", "good.csv", "--ignore", "note", "-o", "a.csv", "--save", "model"
    summary = run("detect", "today.csv", *arguments)
    assert "599 good rows in good.csv" in summary
    assert "extrapolate" not in summary
    out = read("a.csv")
    assert out["p_value"].argmin() == 7
    assert 1 <= out["is_outlier"].sum() < 20
    run("apply", "model", "today.csv", "-o", "b.csv")
    pd.testing.assert_frame_equal(out, read("b.csv"))
    readings(1)[8:60].to_csv("few.csv", index=False)
    assert "extrapolate" in run("detect", "today.csv", "--normal", "few.csv")


def test_the_good_rows_are_never_overwritten():
    readings(1).to_csv("good.csv", index=False)
    with pytest.raises(InputError, match=r"good\.csv"):
        api.detect("today.csv", normal="good.csv", output="good.csv")


@pytest.mark.parametrize("words", [("Yes", "NO"), (1, 0), ("TRUE", "false"), (True, False)])
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
@pytest.mark.parametrize("normal", [[], ["--normal", "good.csv"]])
def test_the_output_can_be_marked_in_a_spreadsheet_and_run_again(words, ending, normal):
    readings(1).drop(index=7).to_csv("good.csv", index=False)
    first = run("detect", "today.csv", "-o", "out.csv", "--json", *normal)
    sheet = read("out.csv").assign(checked=None)
    sheet.loc[[20, 7], "checked"] = words
    if ending == "csv":
        sheet.to_csv("marked.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    else:
        sheet = sheet.rename(columns={"outlier_score": "Outlier score", "p_value": "P value"})
        sheet.to_excel("marked.xlsx", index=False)
    arguments = "--labels", "checked", "-o", "again.parquet", "--save", "model", "--json", *normal
    facts = run("detect", f"marked.{ending}", *arguments)
    assert facts["columns"] == first["columns"]
    assert (facts["labels"]["outliers"], facts["labels"]["normal"]) == (1, 1)
    assert len(set(facts["labels"]["next"]) - {8, 21}) == 5
    run("apply", "model", "today.csv", "-o", "later.csv")
    flags = read("later.csv")["is_outlier"]
    assert (flags[20], flags[7]) == (1, 0)
    assert flags.sum() == facts["outliers"]


def test_a_column_of_answers_may_be_empty_but_not_unclear():
    readings().assign(checked="").to_csv("today.csv", index=False)
    assert "no answers yet" in run("detect", "today.csv", "--labels", "checked")
    readings().assign(checked=["", "maybe"] + [""] * 598).to_csv("today.csv", index=False)
    with pytest.raises(InputError, match='line 3, column "checked": "maybe"'):
        api.detect("today.csv", labels="checked")
