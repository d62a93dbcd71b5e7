"""What a table needs from the place that holds its cells: a database for files, or memory."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from outskirts._core.arrays import Indices
from outskirts.preprocessing.typed import Kind

Rows: TypeAlias = Indices | slice  # A sorted list, or a range.
Request: TypeAlias = tuple[int, str]  # A column's position, and its decimal mark.


class Cells(Protocol):
    header: Sequence[str]
    n_rows: int
    description: str
    separator: str  # Empty unless the cells came from delimited text.

    def kind(self, position: int) -> Kind: ...

    def texts(self, positions: Sequence[int], rows: Rows) -> list[NDArray]:
        """Give cells as text, which is empty for a missing one."""

    def numbers(self, requests: Sequence[Request], rows: Rows) -> list[NDArray]:
        """Give cells as numbers, with inf for each one whose text needs a closer look.

        With an empty mark, that is every cell but the stored numbers.
        """

    def odd_texts(self, requests: Sequence[Request], rows: Rows) -> list[NDArray]:
        """Give at least the texts of the cells that `numbers` gave as inf."""

    def filled_rows(self, position: int, most: int) -> Indices:
        """Give the first rows in which a column holds something."""

    def places(self, rows: Sequence[int] | Indices) -> dict[str, list[Any]]:
        """Say where rows are: their "line" or "row", counted from 1, after any "file"."""

    def notes(self) -> list[str]:
        """Say what was left out."""
