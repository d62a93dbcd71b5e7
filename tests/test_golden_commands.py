"""A model that a released command saved gives `apply` the answers that it gave then."""

import json

import pytest

from tests.golden.commands import FOLDER, applied, assert_same_answers

MODELS = sorted(FOLDER.glob("format*/commands/*.model"))
golden = pytest.mark.parametrize("path", MODELS, ids=lambda p: f"{p.parts[-3]}-{p.stem}")


@golden
def test_apply_answers_as_it_did(path):
    assert_same_answers(applied(path), json.loads(path.with_suffix(".json").read_text()))
