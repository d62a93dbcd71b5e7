"""What a table needs from the place that holds its cells: a database for files, or memory."""

from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple, Protocol, TypeAlias

from numpy.typing import NDArray

from outskirts._core.arrays import Indices
from outskirts.preprocessing.survey import Sample
from outskirts.preprocessing.typed import Kind

Rows: TypeAlias = Indices | slice  # A sorted list, or a range.
Request: TypeAlias = tuple[int, str]  # A column's position, and its decimal mark.

SURVEYED_CHARACTERS = 500  # No number or date is longer, so a survey needs no more of a cell.


class Stretch(NamedTuple):
    """The rows of one file."""

    end: int
    separator: str  # Empty unless it is delimited text.
    samples: Mapping[int, Sample] = {}  # Of its columns of text, if it is one of several.
    shown: Set[str] = frozenset()  # The marks in any of those.


class Cells(Protocol):
    header: Sequence[str]
    n_rows: int
    description: str
    stretches: list[Stretch]

    @property
    def skipped_lines(self) -> dict[str, int]:
        """Count the lines that are neither header nor data, by reason."""

    def kind(self, position: int) -> Kind: ...

    def texts(self, positions: Sequence[int], rows: Rows, longest: int = 0) -> list[NDArray]:
        """Give cells as text, which is empty for a missing one, and may be cut at `longest`."""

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
        """Say which guesses left out or changed something."""
