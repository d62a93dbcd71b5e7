"""Say in words which columns led to a prediction."""

import numpy as np

from outskirts._core.arrays import Floats
from outskirts.preprocessing import Encoding

_MOST_NAMED, _LEAST_SHARE = 3, 0.25  # A further column is named if it adds this much of the first.


def in_words(encoding: Encoding, matrix: Floats, contributions: Floats) -> list[str]:
    """Name each row's largest contributions, with the cells that made them."""
    leading = np.argsort(-contributions, axis=1, kind="stable")[:, :_MOST_NAMED]
    reasons = []
    for cells, parts, columns in zip(matrix, contributions, leading.tolist(), strict=True):
        least = max(_LEAST_SHARE * parts[columns[0]], 1e-9)
        named = [
            f"{encoding.names[j]} is {_cell(cells[j], encoding.levels[j])} ({parts[j]:+.2g})"
            for j in columns
            if parts[j] >= least
        ]
        reasons.append("; ".join(named) or "no column stands out")
    return reasons


def _cell(value: float, levels: tuple[str, ...] | None) -> str:
    if np.isnan(value):
        return "missing"
    if levels is None:
        return f"{value:.8g}"
    return levels[int(value)] if value < len(levels) else "a value not seen in training"
