"""Columns as one byte a cell: 0 is a missing cell, and 1 to 255 rise with the value."""

import numpy as np

from outskirts._core.arrays import Bytes, Floats
from outskirts._core.kernel import kernel

EDGES = 254


@kernel
def find_edges(ordered: Floats, quantiles: Floats, edges: Floats) -> None:
    """Cut each sorted column (NaN last) halfway between distinct values; pad with inf.

    A column with few distinct values is cut between them all, and any other at `quantiles`.
    """
    for column in range(len(ordered)):
        values, known = ordered[column], ordered.shape[1]
        while known and np.isnan(values[known - 1]):
            known -= 1
        steps = 0
        for i in range(1, known):
            steps += values[i] > values[i - 1]
        edges[column] = np.inf
        i = made = 0
        for quantile in quantiles:
            target = int(quantile * known) if steps > EDGES else 0
            if target > i + 1 and values[target - 1] > values[i]:
                i = target - 1
                if values[i] == values[target]:  # Stop short of a pile, to cut on both its sides.
                    while values[i] == values[target]:
                        i -= 1
            while i + 1 < known and values[i + 1] == values[i]:
                i += 1
            if i + 1 >= known:
                break
            middle = values[i] / 2 + values[i + 1] / 2
            edges[column, made] = middle if middle < values[i + 1] else values[i]
            made, i = made + 1, i + 1


@kernel
def assign_bins(columns: Floats, edges: Floats, codes: Bytes) -> None:
    """Give each cell 1 plus the number of edges below it. `edges` has 256 entries a column."""
    for column in range(len(columns)):
        values, cuts, out = columns[column], edges[column], codes[column]
        for i in range(len(values)):
            value, below = values[i], np.uint64(0)
            for halving in range(8):
                step = np.uint64(128 >> halving)
                below += step * np.uint64(value > cuts[below + step - np.uint64(1)])
            out[i] = below + np.uint64(value == value)
