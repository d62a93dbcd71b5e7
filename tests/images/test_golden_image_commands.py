"""An image model that a released command saved gives `apply` the answers that it gave then."""

import json

import pytest

from tests.optional import needs

needs("torch")

from tests.golden.commands import assert_same_answers  # noqa: E402
from tests.images.golden.commands import GOLDEN, answers  # noqa: E402

MODELS = sorted(GOLDEN.glob("format*/commands/*.model"))


@pytest.mark.parametrize("path", MODELS, ids=lambda p: f"{p.parts[-3]}-{p.stem}")
def test_apply_answers_as_it_did(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    # The command chooses bfloat16 or float32 by the processor.
    assert_same_answers(answers(path), expected, rtol=0.05)
