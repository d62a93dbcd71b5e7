"""One storable mapping from a table to a matrix of numbers and category codes."""

from typing import Annotated, Any, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.schema import Predictor, Rule, Shape
from outskirts._core.validation import as_points, require_finite, start_card
from outskirts.preprocessing._columns import (
    as_frame,
    default_names,
    holds_only_numbers,
    read_texts,
    survey_of,
)
from outskirts.preprocessing.frame import Column, Frame
from outskirts.preprocessing.typed import as_text


class Encoding(Predictor, eq=True):
    """The training table's column names, and the sorted levels of each category column.

    The matrix has one float64 column per input column. Numbers are unchanged. A category is its
    position in `levels`, or `len(levels)` if training never saw it. A missing cell is NaN.
    """

    names: Annotated[tuple[str, ...], Shape("columns")]
    # None for a column of numbers.
    levels: Annotated[
        tuple[tuple[str, ...] | None, ...], Shape("columns"), Rule(lambda e: () not in e.levels)
    ]

    @classmethod
    def learn(cls, X: Any) -> tuple[Self, Floats]:
        """Give a table's encoding and its matrix, which may be `X` itself: do not write to it."""
        if holds_only_numbers(X):
            points = as_points(X, allow_nan=True)
            return cls(default_names(points.shape[1]), (None,) * points.shape[1]), points
        frame = as_frame(X, read_numbers=True)
        encoding = cls(tuple(frame.columns), tuple(map(_levels_in_use, frame.data)))
        return encoding, encoding.transform(frame)

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def is_category(self) -> Mask:
        return np.array([levels is not None for levels in self.levels])

    @property
    def level_counts(self) -> Indices:
        """Give the number of levels in each column: 0 for numbers."""
        return np.array([len(levels or ()) for levels in self.levels], dtype=np.int64)

    def transform(self, X: Any) -> Floats:
        """Encode a table whose columns are in the training order."""
        if not any(self.levels) and holds_only_numbers(X):
            points = as_points(X, allow_nan=True)
            self._require_width(points.shape[1])
            return points
        frame = as_frame(X)
        self._require_width(frame.shape[1])
        columns = [
            _numbers(column) if levels is None else _codes(column, levels)
            for column, levels in zip(frame.data, self.levels, strict=True)
        ]
        matrix = np.ascontiguousarray(np.array(columns, dtype=np.float64).T)
        return require_finite(matrix, self.names, allow_nan=True)

    def _require_width(self, width: int, owner: str = "the encoding") -> None:
        if width != len(self.names):
            raise InputError(
                f"X has {width} features, but {owner} is expecting {len(self.names)} features as "
                "input."
            )


def validate_table(estimator: Any, X: Any, *, reset: bool = True) -> Floats:
    """Like `validate_points`, for an estimator that takes categories and missing cells.

    With `reset` this sets `encoding_`, `n_features_in_` and `feature_names_in_`. Without, it
    checks the columns against them, with scikit-learn's errors.
    """
    from sklearn.utils.validation import check_is_fitted, validate_data

    if reset:
        encoding, matrix = Encoding.learn(X)
        validate_data(estimator, matrix if isinstance(X, Frame) else X, skip_check_array=True)
        if isinstance(X, Frame):
            estimator.feature_names_in_ = np.array(X.columns, dtype=object)
        estimator.encoding_, estimator.n_features_in_ = encoding, len(encoding.names)
        start_card(estimator, matrix, encoding.levels)
        return matrix
    if not hasattr(estimator, "encoding_"):
        check_is_fitted(estimator, "encoding_")
    named = hasattr(estimator, "feature_names_in_")
    if isinstance(X, Frame):
        if named and tuple(X.columns) != estimator.encoding_.names:
            raise InputError(f"The columns must be {list(estimator.encoding_.names)}, in order.")
    elif named or hasattr(X, "columns"):
        validate_data(estimator, X, reset=False, skip_check_array=True)
    table = as_points(X, allow_nan=True) if holds_only_numbers(X) else as_frame(X)
    estimator.encoding_._require_width(table.shape[1], type(estimator).__name__)
    return estimator.encoding_.transform(table)


def _levels_in_use(column: Column) -> tuple[str, ...] | None:
    if column.levels is None:
        return None
    codes = column.values[~np.isnan(column.values)].astype(np.int64)
    used = np.flatnonzero(np.bincount(codes))
    return tuple(sorted({column.levels[code] for code in used})) or None


def _codes(column: Column, levels: tuple[str, ...]) -> Floats:
    if column.levels is None:  # A batch in which every label happens to look like a number.
        values, positions = np.unique(column.values, return_inverse=True)
        codes = np.where(np.isnan(column.values), np.nan, positions)
        column = Column(column.name, codes, tuple(map(as_text, values)))
    known = {level.removesuffix(".0"): float(code) for code, level in enumerate(levels)}
    known |= {level: float(code) for code, level in enumerate(levels)}
    whole = (known.get(text, known.get(text.removesuffix(".0"))) for text in column.levels or ())
    return column.look_up([len(levels) if code is None else code for code in whole])


def _numbers(column: Column) -> Floats:
    if column.levels is None:
        return column.values
    return read_texts(column, survey_of(column))
