"""A Dask array or frame as a list of lazy blocks of rows."""

from dataclasses import dataclass
from typing import Any, Self

import dask
import dask.array
import numpy as np

from outskirts._core.arrays import Indices
from outskirts._core.errors import InputError


def _whole_rows(X: Any) -> Any:
    """Check that `X` is a Dask table, and give it with no block that splits a row."""
    if not dask.is_dask_collection(X) or getattr(X, "ndim", 0) != 2:
        raise InputError(
            f"A two-dimensional Dask array or frame is needed, not {type(X).__name__}."
        )
    return X.rechunk({1: -1}) if isinstance(X, dask.array.Array) else X


@dataclass(frozen=True)
class Blocks:
    parts: list[Any]
    starts: Indices  # Each block's first row, and then the number of rows.
    width: int

    @classmethod
    def of(cls, X: Any) -> Self:
        X = _whole_rows(X)
        parts = np.ravel(X.to_delayed()).tolist() if hasattr(X, "chunks") else X.to_delayed()
        sizes = X.chunks[0] if hasattr(X, "chunks") else [np.nan]
        if np.isnan(sizes).any():
            sizes = dask.compute(*map(dask.delayed(len), parts))
        if not any(sizes):
            raise InputError("The table has no rows.")
        filled = [part for part, size in zip(parts, sizes, strict=True) if size]
        return cls(filled, np.cumsum([0, *filter(None, sizes)]), X.shape[1])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def take(self, rows: Indices) -> Any:
        """Give these sorted rows as one lazy array or frame."""
        by_block = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        pieces = zip(self.parts, by_block, self.starts, strict=False)
        taken = [dask.delayed(_take)(part, own - start) for part, own, start in pieces if len(own)]
        return dask.delayed(_join)(*taken)


def _take(block: Any, rows: Indices) -> Any:
    return block.take(rows, axis=0)


def _join(*blocks: Any) -> Any:
    if isinstance(blocks[0], np.ndarray):
        return np.concatenate(blocks)
    import pandas

    return pandas.concat(blocks)
