from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator

from outskirts import InputError
from outskirts.preprocessing import Encoding, as_frame, validate_table
from outskirts.preprocessing.frame import Column, Frame

NAN = np.nan
CELLS = {"size": [1.5, None, 3.0], "colour": ["red", "blue", None], "ok": [True, False, True]}
MATRIX = [[1.5, 1, 1], [NAN, 0, 0], [3, NAN, 1]]
TABLES = {
    "pandas": pd.DataFrame,
    "nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "objects": lambda cells: pd.DataFrame(cells, dtype=object),
    "categorical": lambda cells: pd.DataFrame(cells).astype({"colour": "category"}),
    "polars": pl.DataFrame,
    "polars categorical": lambda cells: pl.DataFrame(cells).cast({"colour": pl.Categorical}),
    "frame": lambda cells: as_frame(pd.DataFrame(cells)),
    "rows": lambda cells: list(zip(*cells.values(), strict=True)),
}


class Model(BaseEstimator):
    def fit(self, X):
        validate_table(self, X)
        return self


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table_gives_the_same_matrix(kind):
    encoding, matrix = Encoding.learn(TABLES[kind](CELLS))
    assert encoding.levels == (None, ("blue", "red"), ("False", "True"))
    assert_array_equal(matrix, MATRIX)
    later = {"size": [2.0, 4.0], "colour": ["green", "red"], "ok": [True, True]}
    assert_array_equal(encoding.transform(TABLES[kind](later)), [[2, 2, 1], [4, 1, 1]])


def test_numbers_pass_through_without_a_copy():
    points = np.array([[1.0, NAN]])
    encoding, matrix = Encoding.learn(points)
    assert matrix is points
    assert encoding.names == ("x0", "x1")


def test_unused_levels_are_dropped():
    column = Column("a", np.array([2.0, 0.0]), ("z", "unused", "b"))
    encoding, matrix = Encoding.learn(Frame((column,)))
    assert encoding.levels == (("b", "z"),)
    assert_array_equal(matrix, [[0], [1]])


def test_a_batch_may_type_a_column_differently():
    encoding, _ = Encoding.learn(pd.DataFrame({"grade": ["1", "2", "x"], "size": [1, 2, 3]}))
    later = pd.DataFrame({"grade": [2, NAN, 7], "size": ["4", None, "5.5"]})
    assert_array_equal(encoding.transform(later), [[1, 4], [NAN, NAN], [3, 5.5]])
    with pytest.raises(InputError, match="Row 1, column \"size\" holds 'big'"):
        encoding.transform(pd.DataFrame({"grade": [1, 1], "size": ["4", "big"]}))


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_dates_are_missing_and_durations_are_seconds(table):
    cells = {"day": [date(2020, 1, 1)], "wait": [timedelta(minutes=2)]}
    assert_array_equal(Encoding.learn(table(cells))[1], [[NAN, 120]])


def test_infinity_is_named():
    with pytest.raises(InputError, match='Row 1, column "size"'):
        Encoding.learn(pd.DataFrame({"size": [1, np.inf], "colour": ["a", "b"]}))


@pytest.mark.parametrize("kind", ["pandas", "polars", "frame"])
def test_an_estimator_remembers_its_columns(kind):
    model = Model().fit(TABLES[kind](CELLS))
    assert list(model.feature_names_in_) == list(CELLS)
    assert_array_equal(validate_table(model, pl.DataFrame(CELLS), reset=False), MATRIX)
    with pytest.raises(ValueError, match="order"):
        validate_table(model, TABLES[kind](dict(reversed(CELLS.items()))), reset=False)
