"""Find numbers, such as -200 or 9999, that stand for "not measured"."""

import re
from collections.abc import Sequence

import numpy as np

from outskirts._core.arrays import Floats

_NINES = re.compile(r"-9{2,}(\.9*)?|9{3,}(\.9*)?")
_LEAST_CELLS = 5
_LEAST_SHARE = 0.02  # Rarer values are left as they are, for a detector to flag.
_LEAST_OTHER_VALUES = 5


def find_missing_codes(columns: Sequence[Floats]) -> list[tuple[float, ...]]:
    """Give each column's codes.

    A code is a column's extreme value, far from the rest, and repeated. It is either a run of
    nines, or a negative whole number that plays this part in several columns. Once found, it is a
    code in just those columns whose other values stay clear of it.
    """
    counted = [np.unique(values[np.isfinite(values)], return_counts=True) for values in columns]
    candidates: dict[float, list[tuple[int, float]]] = {}
    for distinct, counts in counted:
        for end in (0, -1) if len(distinct) > _LEAST_OTHER_VALUES else ():
            if _is_far(code := float(distinct[end]), distinct):
                candidates.setdefault(code, []).append((counts[end], counts[end] / counts.sum()))

    def is_code(code: float, cells: Sequence[int], shares: Sequence[float]) -> bool:
        if sum(cells) < _LEAST_CELLS or sum(shares) < _LEAST_SHARE:
            return False
        if _NINES.fullmatch(f"{code:.10g}"):
            return True
        if code >= 0 or not code.is_integer() or sum(count > 1 for count in cells) < 2:
            return False
        # Among hundreds of columns, an ordinary value is the far one of a few by chance.
        holders = [distinct for distinct, _ in counted if code in distinct]
        return sum(_is_clear(code, distinct) for distinct in holders) > len(holders) / 2

    codes = [code for code, found in candidates.items() if is_code(code, *zip(*found, strict=True))]
    return [tuple(code for code in codes if _is_clear(code, distinct)) for distinct, _ in counted]


def _is_far(code: float, distinct: Floats) -> bool:
    """Tell whether an extreme lies beyond a gap as wide as the nearest fifth of the others."""
    others = distinct[distinct != code] / 2  # Halves cannot overflow.
    if code > 0:
        # A large value needs more, since tails are long: a gap as wide as all the rest. And 999
        # is only one more price among 49, 79 and 299.
        prices = np.mean(np.floor(2 * others) % 10 == 9) > 0.5
        return code / 2 - others[-1] > others[-1] - others[0] and not prices
    return others[0] - code / 2 > others[min(max(len(others) // 5, 3), len(others) - 1)] - others[0]


def _is_clear(code: float, distinct: Floats) -> bool:
    others = distinct[distinct != code]
    if not len(others):
        return len(distinct) > 0
    if code > 0:  # It is an ordinary value of any column that may yet grow that large.
        return code in distinct and _is_far(code, distinct)
    return (others[0] >= 0 and code < -1) or _is_far(code, distinct)
