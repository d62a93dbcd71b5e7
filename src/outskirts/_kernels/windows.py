"""Describe the windows and cycles of a series. NaN is a missing reading."""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.kernel import kernel

N_FEATURES = 5


@kernel
def describe_windows(series: Floats, starts: Indices, width: int, features: Floats) -> None:
    """Give each window's mean, maximum, minimum, standard deviation and mean absolute step.

    `series` has a row for each column, and `features` five columns for each. A window that lacks
    half of its readings gets NaN.
    """
    for j in range(len(series)):
        for i in range(len(starts)):
            count, first, last = 0, 0.0, 0.0
            total, squares, steps, high, low = 0.0, 0.0, 0.0, -np.inf, np.inf
            for value in series[j, starts[i] : starts[i] + width]:
                if value == value:
                    if count == 0:
                        first = last = value
                    count += 1
                    total += value - first
                    squares += (value - first) ** 2
                    steps += abs(value - last)
                    high, low, last = max(high, value), min(low, value), value
            k = N_FEATURES * j
            if 2 * count <= width:
                features[i, k : k + N_FEATURES] = np.nan
                continue
            features[i, k] = first + total / count
            features[i, k + 1], features[i, k + 2] = high, low
            features[i, k + 3] = np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
            features[i, k + 4] = steps / max(count - 1, 1)


@kernel
def median_of_other_cycles(grid: Floats, reach: int, medians: Floats, nearest: Floats) -> None:
    """Give each cell the median of its column in the `2 * reach` nearest other rows.

    One or two others are too few to outvote a fault, which would leave an echo. In `nearest` the
    cell itself then votes too, and so does 0 if that makes three.
    """
    cycles, phases = grid.shape
    ordered, carried = np.empty((2 * reach + 1, phases)), np.empty(phases)
    for cycle in range(cycles):
        first, filled = max(0, min(cycle - reach, cycles - 2 * reach - 1)), 0
        for other in range(first, min(cycles, first + 2 * reach + 1)):
            if other == cycle:
                continue
            # An insertion sort of every phase at once, with no branch. Missing cells sort last.
            for phase in range(phases):
                value = grid[other, phase]
                carried[phase] = value if value == value else np.inf
            for place in range(filled):
                row = ordered[place]
                for phase in range(phases):
                    a, b = row[phase], carried[phase]
                    row[phase], carried[phase] = (a if a < b else b), (b if a < b else a)
            for phase in range(phases):
                ordered[filled, phase] = carried[phase]
            filled += 1
        for phase in range(phases):
            size, low, high = filled, np.nan, np.nan
            while size and ordered[size - 1, phase] == np.inf:
                size -= 1
            if size:
                low, high = ordered[(size - 1) // 2, phase], ordered[size // 2, phase]
            own, medians[cycle, phase] = grid[cycle, phase], (low + high) / 2
            if size == 1:
                low, high = min(low, 0.0), max(high, 0.0)
            few = 0 < size < 3 and own == own
            nearest[cycle, phase] = min(max(own, low), high) if few else medians[cycle, phase]
