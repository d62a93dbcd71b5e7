"""Rows into fragments, and fragments into a tree of clusters."""

import math
from typing import NamedTuple

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.kernel import kernel

SIZE_POWER = 0.9
PEAK_WEIGHT = 0.3
DIMENSION_POWER = 2.0
TOO_SMALL = 100.0
LEAST_FLOW = 0.02  # Keeps the separation of groups that never touch finite.


class Groups(NamedTuple):
    """Sets of rows. Merging updates the entry of the one that is kept."""

    size: Floats
    flatness: Floats  # The sum, over rows, of 1 / (local dimension).
    peak: Floats  # The highest log density.
    width: Floats  # The most flow across any border inside.


class Borders(NamedTuple):
    """One entry per pair of adjacent groups."""

    first: Indices
    second: Indices
    flow: Floats
    density: Floats  # The sum, over crossing edges, of flow times log density.
    is_open: Mask  # Whether a merge may go through it.


@kernel
def follow_leaders(neighbors: Indices, order: Indices, reach: Indices, fragment: Indices) -> None:
    """Put each row with the nearest earlier one among its `reach` nearest, or start a fragment.

    `fragment` must arrive filled with -1.
    """
    count = 0
    for row in order:
        for rank in range(reach[row]):
            fragment[row] = fragment[neighbors[row, rank]]
            if fragment[row] >= 0:
                break
        if fragment[row] < 0:
            fragment[row] = count
            count += 1


@kernel
def span_components(points: Floats, component: Indices, parent: Indices, gap: Floats) -> None:
    """Prim's spanning tree, in which steps within a component are free.

    `gap` must arrive filled with inf, and leaves as -1.
    """
    newest = 0
    for _ in range(len(points)):
        gap[newest] = -1.0
        nearest, least = 0, np.inf
        for row in range(len(points)):
            if gap[row] > 0:
                square = 0.0
                if component[row] != component[newest]:
                    for column in range(points.shape[1]):
                        square += (points[row, column] - points[newest, column]) ** 2
                if square < gap[row]:
                    gap[row], parent[row] = square, newest
            if 0 <= gap[row] < least:
                nearest, least = row, gap[row]
        newest = nearest


@kernel
def _separation(groups: Groups, a: int, b: int, flow: float, density: float, floor: float) -> float:
    """Score how distinct two groups are, on a log scale.

    They are distinct when the smaller is large and both are wide, beside the flow between them,
    and when their peaks stand above the border. Chance alone thins the flow far more often along
    a curve than in a volume, which the last term allows for. A group of fewer rows than `floor`
    merges before any other.
    """
    size = min(groups.size[a], groups.size[b])
    width = min(groups.width[a], groups.width[b]) + 1
    flatness = (groups.flatness[a] + groups.flatness[b]) / (groups.size[a] + groups.size[b])
    return (
        SIZE_POWER * math.log(size * width)
        - math.log(flow + LEAST_FLOW)
        + PEAK_WEIGHT * (groups.peak[a] + groups.peak[b] - 2 * density / flow)
        - DIMENSION_POWER * math.log(max(flatness, 0.05))
        - TOO_SMALL * (size < floor)
    )


@kernel
def merge_groups(
    groups: Groups,
    borders: Borders,
    floor: float,
    score: Floats,
    slot: Indices,
    pairs: Indices,
    levels: Floats,
) -> None:
    """Merge across the open border of least separation, and rescore, until one group is left.

    Merge i absorbs `pairs[i, 1]` into `pairs[i, 0]` at `levels[i]`. The open borders must connect
    every group. `score` (per border) and `slot` (per group, filled with -1) are scratch.
    """
    first, second, flow, density, is_open = borders
    live = len(flow)
    for e in range(live):
        score[e] = _separation(groups, first[e], second[e], flow[e], density[e], floor)
    for step in range(len(pairs)):
        best, level = 0, np.inf
        for e in range(live):
            if score[e] < level and is_open[e]:
                best, level = e, score[e]
        a, b = min(first[best], second[best]), max(first[best], second[best])
        pairs[step, 0], pairs[step, 1], levels[step] = a, b, level
        groups.size[a] += groups.size[b]
        groups.flatness[a] += groups.flatness[b]
        groups.peak[a] = max(groups.peak[a], groups.peak[b])
        groups.width[a] = max(groups.width[a], groups.width[b], flow[best])
        e = 0
        while e < live:
            from_first = first[e] == a or first[e] == b
            if not (from_first or second[e] == a or second[e] == b):
                e += 1
                continue
            other = second[e] if from_first else first[e]
            if other != a and other != b:
                twin = slot[other]
                if 0 <= twin < e and first[twin] == a and second[twin] == other:
                    flow[twin] += flow[e]
                    density[twin] += density[e]
                    is_open[twin] |= is_open[e]
                    score[twin] = _separation(groups, a, other, flow[twin], density[twin], floor)
                else:
                    first[e], second[e], slot[other] = a, other, e
                    score[e] = _separation(groups, a, other, flow[e], density[e], floor)
                    e += 1
                    continue
            live -= 1  # This border is now inside the group, or part of its twin.
            first[e], second[e], is_open[e] = first[live], second[live], is_open[live]
            flow[e], density[e], score[e] = flow[live], density[live], score[live]


@kernel
def raise_parents(pairs: Indices, levels: Floats, highest: Floats) -> None:
    """Lift each merge to the level of those beneath it. `highest` must arrive filled with -inf."""
    for step in range(len(pairs)):
        a, b = pairs[step, 0], pairs[step, 1]
        levels[step] = highest[a] = max(levels[step], highest[a], highest[b])


@kernel
def cut_tree(pairs: Indices, undone: Mask, label: Indices) -> None:
    """Label the fragments, going from the root down. `label` must arrive filled with 0."""
    count = 0
    for step in range(len(pairs) - 1, -1, -1):
        count += undone[step]
        label[pairs[step, 1]] = count if undone[step] else label[pairs[step, 0]]
