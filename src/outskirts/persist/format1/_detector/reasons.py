"""Put blame into words, in the table's own names and units."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts.persist.format1._detector.blame import MOST_REASONS, Blame, Blamer
from outskirts.persist.format1._detector.similar import Ranges
from outskirts.preprocessing import Encoding, as_frame, as_text

_SHOWN_LEVELS = 3


def write_reasons(X: Any, matrix: Floats, blame: Blame, blamer: Blamer) -> list[str]:
    """Give each row's reasons as one text. `X` supplies the levels that training never saw."""
    encoding = blamer.encoding
    table = as_frame(X).data if any(encoding.levels) else ()
    rows, turns = np.nonzero(blame.columns >= 0)
    columns = blame.columns[rows, turns]
    theirs = blamer.examples[blame.similar[rows, turns], columns[:, None]]
    odd_alone = blamer.excess(matrix) > 0
    # A cell whose best guide has been blamed already is left to be compared with all rows.
    earlier = np.where(np.arange(MOST_REASONS) < turns[:, None], blame.columns[rows], -1)
    best_guides = np.where(blamer.search.weights[:, 0] > 0, blamer.search.guides[:, 0], -2)
    alone = odd_alone[rows, columns] & (earlier == best_guides[columns, None]).any(axis=1)
    ranges, phrases = _ranges(blamer, columns, theirs, blame.expected[rows, turns], alone)
    rare = np.zeros(matrix.shape, bool)
    rare[:, blamer.rarity.columns] = blamer.rarity.score_cells(matrix) > 0
    guides = [_name_guides(blamer, j) for j in range(matrix.shape[1])]
    reasons: list[list[str]] = [[] for _ in matrix]
    for i, (row, j) in enumerate(zip(rows.tolist(), columns.tolist(), strict=True)):
        value, levels = float(matrix[row, j]), encoding.levels[j]
        basis = "" if odd_alone[row, j] or rare[row, j] else guides[j]
        if levels is None:
            shown, usual = _numbers(value, ranges[i].tolist())
            text = f"{shown}; {phrases[i]} {usual}{basis}"
        elif value == len(levels):
            cell, names = table[j].values[row], table[j].levels
            text = f'"{names[int(cell)] if names else as_text(cell)}", which is new'
        elif rare[row, j]:
            counts = blamer.rarity.level_counts(j)
            share = f"{counts[int(value)]:,} of {counts.sum():,} rows"
            text = f'"{levels[int(value)]}", as in only {share}'
        else:
            text = f'"{levels[int(value)]}"; similar rows have {_levels(theirs[i], levels)}{basis}'
        reasons[row].append(f"{encoding.names[j]} is {text}")
    return [
        ". ".join(texts) or _no_reason(encoding, row, shares)
        for texts, row, shares in zip(reasons, matrix, blame.shares, strict=True)
    ]


def _no_reason(encoding: Encoding, row: Floats, shares: Floats) -> str:
    order = np.argsort(-shares, kind="stable")[:2]
    cells = [
        f"{encoding.names[j]} ({row[j] + 0.0:.7g})"
        for j in order
        if not (encoding.levels[j] or np.isnan(row[j]))
    ]
    return "No one value stands out" + (f"; least central: {' and '.join(cells)}" if cells else "")


def _ranges(
    blamer: Blamer, columns: Indices, theirs: Floats, expected: Floats, alone: Mask
) -> tuple[Floats, list[str]]:
    """Give each reason's range in its column's units, and the words for where it came from."""
    expected[alone] = blamer.usual[[0, 1, 1, 1]].T[columns[alone]]
    ranges, derived = Ranges.of(theirs).stacked(), ~np.isnan(expected[:, 0])
    features = np.searchsorted(blamer.space.numbers, columns[derived])
    ranges[derived] = blamer.space.restore(expected[derived], features[:, None])
    phrases = np.where(derived, "similar rows would have", "similar rows have")
    return ranges, np.where(alone, "most rows have", phrases).tolist()


def _name_guides(blamer: Blamer, column: int) -> str:
    guides, weights = blamer.search.guides[column, :2], blamer.search.weights[column, :2]
    names = [blamer.encoding.names[j] for j in guides[weights > weights[0] / 2]]
    return f" (going by {' and '.join(names)})" if names else ""


def _numbers(value: float, edges: Sequence[float]) -> tuple[str, str]:
    """Round a range to two digits of its width, and keep the value apart from it."""
    low, hole_start, hole_end, high = edges
    in_hole = hole_start < value < hole_end
    runs = [(low, hole_start), (hole_end, high)] if in_hole else [(low, high)]
    gap = min(abs(value - edge) for run in runs for edge in run)
    widths = [end - start or 1e-3 * abs(end) for start, end in runs]
    unit = min((x for x in (*widths, 5 * gap) if 0 < x < math.inf), default=1)
    places = 1 - math.floor(math.log10(unit))
    texts = [" to ".join(dict.fromkeys(_round(edge, places) for edge in run)) for run in runs]
    as_typed = float(f"{value:.7g}") == value
    return _round(value, 330 if as_typed else places + 1), " or ".join(texts)


def _round(value: float, places: int) -> str:
    return f"{round(value, places) + 0.0:.15g}"


def _levels(codes: Floats, levels: Sequence[str]) -> str:
    common = Counter(codes.tolist()).most_common()
    text = " or ".join(f'"{levels[int(code)]}"' for code, _ in common[:_SHOWN_LEVELS])
    return text + (", among others" if common[_SHOWN_LEVELS:] else "")
