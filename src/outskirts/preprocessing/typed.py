"""The columns of a frame, a dict or records, with the types that their owner gave them."""

import math
import sys
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cache, cached_property
from numbers import Complex, Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError

# A duration is a number of seconds. "mixed" holds both stored numbers and text, "category" was
# declared as one or is true and false, and "nested" is lists, bytes and the like.
Kind: TypeAlias = Literal["number", "text", "mixed", "category", "time", "nested"]


def as_text(value: Any) -> str:
    """Name a level, so that 3 and 3.0 are the same one."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


class TypedColumn:
    """A sequence of Python values."""

    def __init__(self, name: str, cells: Any) -> None:
        self.name, self.cells = name, cells

    @cached_property
    def objects(self) -> list[Any]:
        """Give the cells, with None for each missing one."""
        return [None if _is_missing(cell) else cell for cell in self.cells]

    @cached_property
    def kind(self) -> Kind:
        kinds = set(map(_kind_of, set(map(type, self.objects)) - {type(None)}))
        if "complex" in kinds:
            raise InputError(f'Column "{self.name}" holds complex numbers, which have no order.')
        if len(kinds) > 1:
            return "nested" if "nested" in kinds else "mixed" if "number" in kinds else "text"
        return kinds.pop() if kinds else "number"

    @cached_property
    def numbers(self) -> Floats:
        """Give the stored numbers: NaN for a missing cell, and inf for any other."""
        return np.array(list(map(_as_number, self.objects)), dtype=np.float64)

    @cached_property
    def texts(self) -> NDArray[np.object_]:
        """Give the cells as text, which is empty for a missing one."""
        return np.array(["" if cell is None else as_text(cell) for cell in self.objects], object)

    def factorize(self) -> tuple[Indices, list[str]]:
        """Give each cell's position among the distinct texts, or -1, and those texts."""
        seen: dict[str, int] = {}
        codes = [-1 if c is None else seen.setdefault(as_text(c), len(seen)) for c in self.objects]
        return np.array(codes, dtype=np.int64), list(seen)


class _FrameColumn(TypedColumn):
    """A narwhals series, whose type spares a look at each cell."""

    def __init__(self, name: str, cells: Any, kind: Kind) -> None:
        super().__init__(name, cells)
        self.kind = kind

    @cached_property
    def objects(self) -> list[Any]:
        return [None if _is_missing(cell) else cell for cell in self.cells.to_list()]

    @cached_property
    def numbers(self) -> Floats:
        import narwhals as nw

        if self.kind != "number":
            return np.where(self.cells.is_null().to_numpy(), np.nan, np.inf)
        if self.cells.dtype == nw.Duration:
            return self.cells.to_numpy() / np.timedelta64(1, "s")
        if hasattr(native := self.cells.to_native(), "iloc"):  # Many times quicker than a cast.
            return native.to_numpy(dtype=np.float64, na_value=np.nan)
        return self.cells.cast(nw.Float64).to_numpy()

    def factorize(self) -> tuple[Indices, list[str]]:
        import narwhals as nw

        if hasattr(native := self.cells.to_native(), "factorize"):  # narwhals has none.
            codes, values = native.factorize()
            return codes, list(map(as_text, values))
        if self.cells.dtype not in (nw.String, nw.Categorical, nw.Enum):
            return super().factorize()
        texts = self.cells.cast(nw.String)
        codes = texts.rank("dense").cast(nw.Int64).fill_null(0).to_numpy() - 1
        return codes, texts.drop_nulls().unique().sort().to_list()


def frame_columns(data: Any) -> tuple[Any, list[TypedColumn]] | None:
    """Give a pandas, Polars or Arrow frame as narwhals has it, and its columns; or None."""
    if not hasattr(data, "columns"):
        return None
    import narwhals as nw

    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError("The frame has two columns with the same name.") from error
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    if not isinstance(frame, nw.DataFrame):
        return None

    def column(series: Any) -> TypedColumn:
        name, dtype = str(series.name), series.dtype
        if dtype.is_numeric() or dtype == nw.Duration:
            return _FrameColumn(name, series, "number")
        if dtype.is_temporal():
            return _FrameColumn(name, series, "time")
        if dtype in (nw.Categorical, nw.Enum, nw.Boolean):
            return _FrameColumn(name, series, "category")
        if dtype.is_nested():
            return _FrameColumn(name, series, "nested")
        # narwhals calls a pandas column of objects text if its first cells are.
        if dtype == nw.String and str(getattr(series.to_native(), "dtype", "")) != "object":
            return _FrameColumn(name, series, "text")
        return TypedColumn(name, series.to_list())

    return frame, list(map(column, frame.iter_columns()))


def is_column(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def record_columns(records: Sequence[Mapping[Any, Any]]) -> list[TypedColumn]:
    """Give a column for each key of any record."""
    keys = dict.fromkeys(key for record in records for key in record)
    return [TypedColumn(str(key), [record.get(key) for record in records]) for key in keys]


@cache
def _kind_of(kind: type) -> Any:
    if issubclass(kind, bool | np.bool_):
        return "category"
    if issubclass(kind, Real | Decimal | timedelta | np.timedelta64):
        return "number"
    if issubclass(kind, date | time | np.datetime64) or kind.__name__ == "Period":
        return "time"
    if issubclass(kind, list | tuple | dict | set | bytes | np.ndarray):
        return "nested"
    return "complex" if issubclass(kind, Complex) else "text"


def _as_number(cell: Any) -> float:
    if cell is None:
        return math.nan
    if _kind_of(type(cell)) != "number":  # type: ignore[arg-type]
        return math.inf
    if isinstance(cell, timedelta | np.timedelta64):
        return cell / np.timedelta64(1, "s")
    return math.inf if abs(cell) > sys.float_info.max else float(cell)


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating | Decimal | np.datetime64 | np.timedelta64):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant")
