"""The checker of what a model holds."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pytest

from outskirts import InputError
from outskirts._core.arrays import Floats, Indices
from outskirts._core.schema import ANY_FLOAT, Has, Predictor, Range, Rule, Shape, Size, check


class Part(Predictor):
    width: int


class Whole(Predictor):
    width: Annotated[int, Size("columns")]
    rows: Annotated[Floats, Shape("rows?", "columns")]
    used: Annotated[Indices, Shape("used"), Range(least=0, below="columns")]
    reach: Annotated[float | None, ANY_FLOAT, Rule(lambda whole: whole.reach != 7)]
    parts: tuple[Annotated[Part, Has(width="columns")], ...]


SOUND = Whole(2, np.zeros((3, 2)), np.array([0, 1]), np.inf, (Part(2),))


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({}, None),
        ({"rows": np.zeros((0, 2)), "reach": None, "parts": ()}, None),
        ({"width": True}, "width has the wrong type"),
        ({"width": 3}, "rows has the wrong size"),
        ({"rows": np.zeros((3, 2), np.float32)}, "rows has the wrong type"),
        ({"rows": np.zeros(2)}, "rows has the wrong shape"),
        ({"rows": np.full((1, 2), np.nan)}, "rows is not finite"),
        ({"used": np.array([2])}, "used is out of range"),
        ({"used": np.array([-1])}, "used is out of range"),
        ({"used": np.empty(0, np.int64)}, "used is empty"),
        ({"reach": 7.0}, "reach does not agree"),
        ({"parts": (Part(3),)}, "parts has the wrong size"),
        ({"parts": [Part(2)]}, "parts has the wrong type"),
    ],
)
def test_each_declaration_is_checked(change, fault):
    if fault is None:
        assert check(replace(SOUND, **change)) is None
    else:
        with pytest.raises(InputError, match=fault):
            check(replace(SOUND, **change))
