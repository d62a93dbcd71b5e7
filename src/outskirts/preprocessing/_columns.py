"""Read NumPy, pandas and Polars tables as a `Frame`, importing neither pandas nor Polars."""

from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.errors import InputError
from outskirts._core.validation import as_points
from outskirts.preprocessing.frame import Column, Frame


def as_frame(X: Any) -> Frame:
    """Give any table as columns of numbers and categories. Unnamed columns are x0, x1 and so on.

    Text, booleans and declared categories are categories, and durations are seconds. Dates and
    times read as missing, since every later row would otherwise lie outside the training range.
    """
    if isinstance(X, Frame):
        frame = X
    elif hasattr(X, "iloc") and hasattr(X, "columns"):
        frame = Frame(tuple(_from_pandas(str(name), series) for name, series in X.items()))
    elif hasattr(X, "get_columns"):
        frame = Frame(tuple(map(_from_polars, X.get_columns())))
    elif holds_only_numbers(X):
        points = as_points(X, allow_nan=True)
        frame = Frame(tuple(map(Column, default_names(points.shape[1]), points.T)))
    else:
        cells = np.asarray(X, dtype=object)
        frame = Frame(tuple(map(_from_objects, default_names(cells.shape[1]), cells.T)))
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


def as_text(value: Any) -> str:
    """Name a level, so that 3 and 3.0 are the same one."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _categories(name: str, codes: Any, values: Sequence[Any]) -> Column:
    """Make a column from positions in `values`, where -1 is a missing cell."""
    positions = np.asarray(codes, dtype=np.float64)
    return Column(name, np.where(positions < 0, np.nan, positions), tuple(map(as_text, values)))


def _missing(count: int) -> Floats:
    return np.full(count, np.nan)


def _from_pandas(name: str, series: Any) -> Column:
    kind = series.dtype.kind
    if kind in "iuf":
        return Column(name, series.to_numpy(dtype=np.float64, na_value=np.nan))
    if kind == "m":
        return _from_pandas(name, series.dt.total_seconds())
    if kind == "M" or series.dtype.name.startswith("period"):
        return Column(name, _missing(len(series)))
    if kind == "c":
        raise InputError(f'Column "{name}" holds complex numbers, which have no order.')
    if series.dtype.name == "object" or series.dtype.name.startswith("decimal"):
        return _from_objects(name, series.to_numpy(dtype=object, na_value=None))
    return _categories(name, *series.factorize())


def _from_polars(series: Any) -> Column:
    kind = series.dtype
    if kind.is_numeric():
        return Column(series.name, series.cast(float).to_numpy())
    if kind.base_type().__name__ == "Duration":
        return Column(series.name, series.dt.total_microseconds().cast(float).to_numpy() / 1e6)
    if kind.is_temporal():
        return Column(series.name, _missing(len(series)))
    if kind.base_type().__name__ not in ("String", "Categorical", "Enum"):
        return _from_objects(series.name, series.to_list())
    texts = series.cast(str)
    levels = texts.drop_nulls().unique().sort().to_list()
    return _categories(series.name, texts.rank("dense").fill_null(0).to_numpy() - 1.0, levels)


def _from_objects(name: str, cells: Any) -> Column:
    kinds = set(map(type, cells)) - {type(None)}
    if all(issubclass(kind, Real | Decimal) and kind is not bool for kind in kinds):
        return Column(name, np.array(cells, dtype=np.float64))
    if all(issubclass(kind, date | time) for kind in kinds):
        return Column(name, _missing(len(cells)))
    seen: dict[str, int] = {}
    codes = [
        -1 if _is_missing(cell) else seen.setdefault(as_text(cell), len(seen)) for cell in cells
    ]
    return _categories(name, codes, list(seen))


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")
