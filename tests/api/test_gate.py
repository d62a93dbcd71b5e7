"""`apply` names the columns that changed since training, and only those."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from outskirts import BackgroundBase, CostSensitiveForest, Detector, api, load, save
from outskirts.cli import build_app
from tests.golden.commands import FOLDER, LATER


def orders(seed, size=400):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "price": rng.lognormal(3, 0.6, size).round(2),
            "weight": rng.normal(20, 3, size).round(1),
            "tip": rng.exponential(3, size).round(2) * (rng.random(size) < 0.2),
            "region": rng.choice(["north", "south", "west"], size),
            "late": rng.choice(["no", "yes"], size, p=[0.85, 0.15]),
        }
    )


def problems(model, frame):
    return {c["column"]: c["kind"] for c in api.apply(model, frame).summary["checks"]}


@pytest.fixture(scope="module")
def model():
    return api.detect(orders(0), ignore="late", method="forest", contamination=0.02).model


@pytest.mark.parametrize(
    ("name", "change", "kind", "words"),
    [
        ("price", lambda c: None, "empty", "is empty"),
        ("region", lambda c: "", "empty", "is empty"),
        ("price", lambda c: c.mask(c.index % 3 == 0), "missing", "34%"),
        ("weight", lambda c: 20.0, "constant", "always 20"),
        ("tip", lambda c: 0, "constant", "always 0"),
        ("region", lambda c: "west", "constant", '"west"'),
        ("region", lambda c: c.replace("north", "N"), "levels", '"N"; no row has "north"'),
        ("weight", lambda c: c * 1000, "unit", "1,000 times larger"),
        ("weight", lambda c: c / 2.2, "unit", "2.2 times smaller"),
        ("tip", lambda c: c * 100, "unit", "times larger"),
        ("weight", lambda c: c + 4, "shift", "has shifted"),
        ("region", lambda c: c.mask(c.index % 2 == 0, "west"), "shift", '"west"'),
    ],
)
def test_a_change_is_named(model, name, change, kind, words):
    later = orders(1)
    result = api.apply(model, later.assign(**{name: change(later[name])}), strict=True)
    (check,) = result.summary["checks"]
    assert (check["column"], check["kind"]) == (name, kind) and words in check["problem"]
    assert not result.passed and check["problem"] in str(result)


def test_rows_from_the_same_source_pass(model):
    assert sum(bool(problems(model, orders(seed, 3 * seed))) for seed in range(1, 201)) <= 2


def test_single_precision_is_no_change():
    frame = pd.DataFrame({"rate": [0.1, 0.7] * 100, "x": np.arange(200) % 17})
    assert problems(Detector(method="forest").fit(frame), frame.astype(np.float32)) == {}


@pytest.mark.parametrize(
    "fit",
    [
        lambda frame: api.base(frame).model,
        lambda frame: api.cluster(frame).model,
        lambda frame: api.classify(frame, target="late", trees=5).model,
        lambda frame: Detector(method="forest").fit(frame),
        lambda frame: BackgroundBase().fit(frame[["price", "weight"]]),
        lambda frame: CostSensitiveForest(5).fit(frame.drop(columns="late"), frame.late),
    ],
)
def test_every_kind_of_model_has_a_profile(fit, tmp_path):
    save(fit(orders(0)), tmp_path / "model")
    assert problems(tmp_path / "model", orders(1)) == {}
    assert problems(tmp_path / "model", orders(1).eval("price = price * 100")) == {"price": "unit"}


def test_an_updated_base_has_the_profile_of_all_its_rows():
    first, second = orders(0), orders(1, 1200).eval("weight = weight + 8")
    model = api.base(second, update=api.base(first, columns="price,weight").model).model
    assert problems(model, pd.concat([first, second])) == {}
    assert problems(model, first) == {"weight": "shift"}


def test_a_failed_gate_exits_with_1_and_still_writes(model, tmp_path, monkeypatch):
    def run(*words):
        return CliRunner().invoke(build_app(), ["apply", "model", *words])

    monkeypatch.chdir(tmp_path)
    save(model, "model")
    orders(1).to_csv("same.csv", index=False)
    orders(1).eval("weight = weight * 1000").to_csv("grams.csv", index=False)
    assert run("same.csv", "--strict", "--max-outliers", "0.2").exit_code == 0
    assert run("grams.csv").exit_code == 0
    for gate in ["--strict"], ["--max-outliers", "0"]:
        done = run("grams.csv", *gate, "-o", "out.csv", "--report", "page.html")
        assert done.exit_code == 1 and f"Failed {gate[0]}" in done.stdout
        assert len(pd.read_csv("out.csv")) == 400
        assert "1,000 times larger" in Path("page.html").read_text("utf-8")


def test_a_model_of_format_1_says_that_it_has_no_profile(run_cli):
    path = FOLDER / "format1" / "commands" / "detect-ensemble.model"
    facts = run_cli("apply", path, LATER, "--strict")
    assert facts["checks"] == [] and "no profile" in facts["notes"][-1]
    assert "no profile" in run_cli("describe", path)["notes"][0]


def test_describe_names_the_columns_that_a_model_needs(model, run_cli):
    save(model, "model")
    facts = run_cli("describe", "model")
    assert facts["model"] == "Detector" and facts["columns"] == ["price", "weight", "tip", "region"]
    assert sorted(facts["levels"]["region"]) == ["north", "south", "west"]


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("format*/commands/*.model")), ids=lambda p: p.stem
)
def test_describe_takes_every_saved_model(path):
    assert api.describe(path).summary["columns"] == [spec.name for spec in load(path).card_.columns]
