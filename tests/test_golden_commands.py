"""A model that a released command saved gives `apply` the answers that it gave then."""

import json
import shutil

import pytest

from outskirts import load, save
from tests.golden.commands import FOLDER, LATER, applied, assert_same_answers, run

MODELS = sorted(FOLDER.glob("format*/commands/*.model"))
golden = pytest.mark.parametrize("path", MODELS, ids=lambda p: f"{p.parts[-3]}-{p.stem}")


@golden
def test_apply_answers_as_it_did(path):
    assert_same_answers(applied(path), json.loads(path.with_suffix(".json").read_text()))


@golden
def test_a_loaded_model_saves_and_applies_again(path, tmp_path):
    save(load(path), tmp_path / "model")
    assert applied(tmp_path / "model") == applied(path)


@pytest.mark.parametrize(
    "path", [p for p in MODELS if p.stem.startswith("base")], ids=lambda p: p.stem
)
def test_an_old_base_takes_more_rows(path, tmp_path):
    old = shutil.copy(path, tmp_path / "old")  # An update leaves a lock file beside its model.
    facts = run("base", LATER, "--update", old, "--save", tmp_path / "model")
    inside = applied(tmp_path / "model")["inside"]
    assert inside.count("0") <= facts["outliers"] < 10
    assert load(tmp_path / "model").n_samples_seen_ > load(path).n_samples_seen_
