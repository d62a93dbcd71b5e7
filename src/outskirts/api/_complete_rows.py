"""A table's rows without a missing value. A base point is a real row, so none is filled in."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from outskirts._core.arrays import Indices, Mask
from outskirts._core.errors import InputError
from outskirts.api._table_run import TableRun
from outskirts.preprocessing.frame import Frame


@dataclass
class CompleteRows:
    job: TableRun
    n_set_aside: int = 0
    gaps: Any = 0  # The number of missing cells in each column.

    def chunks(self) -> Iterator[tuple[Frame, Indices]]:
        """Give the complete rows of each chunk, with their positions in the table."""
        for start, chunk in self.job.chunks("Reading rows"):
            frame, is_complete = complete(chunk)
            if len(frame) < len(chunk):
                self.n_set_aside += len(chunk) - len(frame)
                self.gaps += np.array([np.isnan(column.values).sum() for column in chunk.data])
            if len(frame):
                yield frame, start + np.flatnonzero(is_complete)
        if self.n_set_aside == len(table := self.job.table):
            raise InputError(f"Every row of {table.name} has a missing value. {self.advice()}")

    def advice(self) -> str:
        worst = int(np.argmax(self.gaps))
        return (
            f'"{self.job.names[worst]}" lacks {self.gaps[worst]:,}; --ignore leaves a column out.'
        )


def complete(frame: Frame) -> tuple[Frame, Mask]:
    is_complete = np.logical_and.reduce([~np.isnan(column.values) for column in frame.data])
    return frame if is_complete.all() else frame.take(is_complete), is_complete
