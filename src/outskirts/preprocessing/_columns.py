"""Read an array or a frame of any library as a `Frame`."""

from functools import partial
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts._core.validation import as_points
from outskirts.preprocessing.cells import are_padded, is_missing, read_number
from outskirts.preprocessing.frame import Column, Frame
from outskirts.preprocessing.survey import FEW_LEVELS, Sample, decimal_mark, survey
from outskirts.preprocessing.typed import TypedColumn, frame_columns

_SURVEYED_ROWS = 1000


def as_frame(X: Any, *, read_numbers: bool = False) -> Frame:
    """Give any table as columns of numbers and categories. Unnamed columns are x0, x1 and so on.

    Text, booleans and declared categories are categories, and durations are seconds. Dates and
    times read as missing, since every later row would otherwise lie outside the training range.
    With `read_numbers`, a column of text that a command would read as numbers is read so.
    """
    column = partial(_column, read_numbers=read_numbers)
    if isinstance(X, Frame):
        frame = X
    elif found := frame_columns(X):
        frame = Frame(tuple(map(column, found[1])))
    elif holds_only_numbers(X):
        points = as_points(X, allow_nan=True)
        frame = Frame(tuple(map(Column, default_names(points.shape[1]), points.T)))
    else:
        cells = (
            np.ma.filled(X.astype(object), np.nan)
            if np.ma.isMaskedArray(X)
            else np.asarray(X, dtype=object)
        )
        frame = Frame(tuple(map(column, map(TypedColumn, default_names(cells.shape[1]), cells.T))))
    if not len(frame):
        raise InputError("The table is empty; at least one row and one column are needed.")
    return frame


def holds_only_numbers(X: Any) -> bool:
    """Tell whether `X` is for `as_points` to read, or to refuse for its shape."""
    if hasattr(X, "columns"):
        return False
    cells = np.asarray(X)
    return cells.dtype.kind not in "OUS" or cells.ndim != 2 or not cells.size


def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(count))


def survey_of(column: Column) -> Sample:
    """Look at the text in some of a column's rows."""
    codes = column.values[~np.isnan(column.values)].astype(np.int64)
    texts = column.levels or ()
    return survey(
        [texts[code] for code in codes[spread_sample(len(codes), _SURVEYED_ROWS, 0)] if texts[code]]
    )


def read_texts(column: Column, sample: Sample) -> Floats:
    """Read a column's text as numbers. A stray word among many is a missing cell."""
    mark = decimal_mark(sample, set(), ",")
    numbers = [read_number(text, mark, sample.unit) for text in column.levels or ()]
    for code, text in enumerate(column.levels or ()):
        is_word = (
            not sample.numeric
            and numbers[code] is None
            and not is_missing(text, among_numbers=True)
        )
        if is_word and len(rows := np.flatnonzero(column.values == code)):
            raise InputError(
                f'Row {rows[0]}, column "{column.name}" holds {text!r}, but the column held '
                "numbers in training."
            )
    return column.look_up([np.nan if number is None else number for number in numbers])


def _column(typed: TypedColumn, read_numbers: bool) -> Column:
    if typed.kind == "number":
        return Column(typed.name, typed.numbers)
    if typed.kind == "time":
        return Column(typed.name, np.full(len(typed.cells), np.nan))
    codes, levels = typed.factorize()
    column = Column(typed.name, np.where(codes < 0, np.nan, codes), tuple(levels))
    if read_numbers and typed.kind in ("text", "mixed"):
        sample = survey_of(column)
        # A few whole numbers are labels, unless a mark for a missing cell is why they are text.
        few = not sample.marks and len(levels) <= FEW_LEVELS
        labels = few and not any(is_missing(text, among_numbers=True) for text in levels)
        if sample.numeric and not labels and not are_padded(sample.cells):
            return Column(typed.name, read_texts(column, sample))
    return column
