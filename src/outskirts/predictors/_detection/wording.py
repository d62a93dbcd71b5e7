"""Put faults into words, in the table's own names and units."""

import math
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from outskirts._core.arrays import Floats
from outskirts.predictors._detection.layout import Layout
from outskirts.preprocessing import Encoding, as_frame, as_text

Kind = Literal["error", "rare", "marked"]


class Fault(NamedTuple):
    """What is wrong with one cell. Columns are in the layout's order."""

    kind: Kind
    column: int
    weight: float
    expected: tuple[float, float] | None = None  # A range, or the likeliest level twice.
    related: tuple[int, ...] = ()
    seen: tuple[int, int] | None = None  # How many training rows have this value, and of how many.
    share: float | None = None  # Of the rows, if the cell is in a group that stands apart.


class Cause(NamedTuple):
    """One reason why a row stands out.

    Attributes
    ----------
    kind : {"error", "rare", "marked"}
        Whether a value contradicts the rest of its row, is merely unusual, or stands out only
        through the answers that `add_labels` gave.
    column : str or None
        The column at fault, or None if only the row as a whole is unusual.
    related : tuple of str
        The columns that the expected value rests on, with the strongest first.
    expected : tuple of float or None
        The range in which a number was expected.
    text : str
        All of that in words.

    Examples
    --------
    >>> from outskirts import Detector
    >>> (cause,), = Detector().fit([[x] for x in range(100)]).causes([[900]])
    >>> cause.kind, cause.column
    ('error', 'x0')
    """

    kind: Kind
    column: str | None
    related: tuple[str, ...]
    expected: tuple[float, float] | None
    text: str


class Wording:
    def __init__(
        self, X: Any, matrix: Floats, encoding: Encoding, layout: Layout, floors: Floats
    ) -> None:
        self._X, self._matrix, self._floors = X, matrix, floors
        self._columns, self._n_numbers = layout.columns.tolist(), layout.n_numbers
        self._names = [encoding.names[j] for j in self._columns]
        self._levels = [encoding.levels[j] for j in self._columns]

    def of(self, row: int, fault: Fault) -> Cause:
        j, expected = fault.column, None
        value, levels = float(self._matrix[row, self._columns[j]]), self._levels[j]
        if levels:
            shown = f'"{levels[int(value)] if value < len(levels) else self._new_level(row, j)}"'
        else:
            shown = f"{value + 0.0:.15g}"
        related = tuple(self._names[k] for k in fault.related)
        peers = "similar rows" if related else "most rows"
        if fault.seen:
            count, total = fault.seen
            text = f", as in only {count:,} of {total:,} rows" if count else ", which is new"
        elif fault.expected and levels:
            code = fault.expected[0]
            text = f'; {peers} have "{levels[int(code)]}"' if code == code else ""
        else:
            assert fault.expected
            low, high = (max(end, self._floors[j]) for end in fault.expected)
            shown, span = round_apart(value, low, high)
            expected, text = (float(low), float(high)), f"; {peers} have {span}"
            if fault.share is not None:
                text = f", in a group of {fault.share:.1%} of the rows; the rest have {span}"
        text += f" (going by {_listed(related)})" if related else ""
        return Cause(
            fault.kind, self._names[j], related, expected, f"{self._names[j]} is {shown}{text}"
        )

    def of_whole(self, row: int, weights: Floats) -> Cause:
        values = self._matrix[row, self._columns]
        cells = [
            f"{self._names[j]} ({values[j] + 0.0:.7g})"
            for j in np.argsort(-weights, kind="stable")[:2]
            if j < self._n_numbers and not np.isnan(values[j])
        ]
        text = "No one value stands out" + (f"; least usual: {_listed(cells)}" if cells else "")
        return Cause("rare", None, (), None, text)

    def _new_level(self, row: int, j: int) -> str:
        column = self._table[self._columns[j]]
        cell = column.values[row]
        return column.levels[int(cell)] if column.levels else as_text(cell)

    @cached_property
    def _table(self) -> Any:
        return as_frame(self._X).data


def round_apart(value: float, low: float, high: float) -> tuple[str, str]:
    """Word a value and a range. The range is rounded outwards, and kept apart from the value."""
    gap = min(abs(value - low), abs(value - high))
    sizes = high - low or 1e-3 * abs(high), 5 * gap, 10 * abs(low) * (low > 0)
    unit = min((size for size in sizes if 1e-300 < size < math.inf), default=1)
    places = 1 - math.floor(math.log10(unit))
    half = 0.49 * 10.0**-places * (high > low)
    span = " to ".join(dict.fromkeys([_round(low - half, places), _round(high + half, places)]))
    as_typed = float(f"{value:.10g}") == value
    return _round(value, 330 if as_typed else places + 1), span


def _round(value: float, places: int) -> str:
    return f"{round(float(value), places) + 0.0:.15g}" if abs(value) < 1e300 else f"{value:.3g}"


def _listed(names: Any) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
