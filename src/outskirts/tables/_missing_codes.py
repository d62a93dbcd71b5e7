"""Find numbers, such as -200 or 9999, that stand for "not measured"."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from outskirts._core.arrays import Floats

_NINES = re.compile(r"-9{2,}(\.9*)?|9{3,}(\.9*)?")
_LEAST_CELLS = 5
_LEAST_SHARE = 0.02  # Rarer values are left as they are, for a detector to flag.
_LEAST_OTHER_VALUES = 5


def find_missing_codes(columns: Sequence[Floats]) -> list[tuple[float, ...]]:
    """Give each column's codes.

    A code is a column's extreme value, set apart from the rest, and repeated. It is either a run
    of nines, or a negative whole number that plays this part in several columns.
    """
    shares: dict[float, dict[int, float]] = defaultdict(dict)
    cells: dict[float, int] = defaultdict(int)
    for position, values in enumerate(columns):
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        if len(distinct) <= _LEAST_OTHER_VALUES:
            continue
        for inward, count in ((distinct / 2, counts[0]), (distinct[::-1] / 2, counts[-1])):
            fifth = inward[1 + max(len(inward) // 5, 3)]
            if abs(inward[1] - inward[0]) > abs(fifth - inward[1]):
                shares[float(2 * inward[0])][position] = count / len(values)
                cells[float(2 * inward[0])] += count

    codes: list[tuple[float, ...]] = [()] * len(columns)
    for code, found in shares.items():
        nines = _NINES.fullmatch(f"{code:.10g}")
        shared = code < 0 and code.is_integer() and len(found) > 1
        common = cells[code] >= _LEAST_CELLS and sum(found.values()) >= _LEAST_SHARE
        if common and (nines or shared):
            for position, values in enumerate(columns):
                # A code that the file uses may turn up later in any column that stays clear of it.
                if position in found or (len(values) and code < 0 and values.min() >= code):
                    codes[position] += (code,)
    return codes
