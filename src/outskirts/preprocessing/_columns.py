"""Read an array or a frame of any library as a `Frame`."""

from typing import Any

import numpy as np

from outskirts._core.errors import InputError
from outskirts._core.validation import as_points
from outskirts.preprocessing.frame import Column, Frame
from outskirts.preprocessing.typed import TypedColumn, frame_columns


def as_frame(X: Any) -> Frame:
    """Give any table as columns of numbers and categories. Unnamed columns are x0, x1 and so on.

    Text, booleans and declared categories are categories, and durations are seconds. Dates and
    times read as missing, since every later row would otherwise lie outside the training range.
    """
    if isinstance(X, Frame):
        frame = X
    elif found := frame_columns(X):
        frame = Frame(tuple(map(_column, found[1])))
    elif holds_only_numbers(X):
        points = as_points(X, allow_nan=True)
        frame = Frame(tuple(map(Column, default_names(points.shape[1]), points.T)))
    else:
        cells = np.asarray(X, dtype=object)
        frame = Frame(tuple(map(_column, map(TypedColumn, default_names(cells.shape[1]), cells.T))))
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


def _column(typed: TypedColumn) -> Column:
    if typed.kind == "number":
        return Column(typed.name, typed.numbers)
    if typed.kind == "time":
        return Column(typed.name, np.full(len(typed.cells), np.nan))
    codes, levels = typed.factorize()
    return Column(typed.name, np.where(codes < 0, np.nan, codes), tuple(levels))
