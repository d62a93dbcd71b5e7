"""Find rare levels, and groups of numbers that stand apart from their column."""

from dataclasses import replace

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts.outliers._cells import even_scales
from outskirts.outliers._sample import Sample
from outskirts.predictors import ApartGroup, RareValues

POPULATION = 0.07  # A share of the rows that is normal, however far from the rest it lies.
_RARE_SHARE, _NEW_SHARE = 0.003, 0.01  # The most that levels may flag, all columns together.
_GROUP_ROWS, _GROUP_SHARES = 8, (0.02, 0.3)
_GROUP_GAP = 1.5  # In standard deviations of the other values.
_JUST_FLAGGED = 1.05
_CHUNK_ROWS = 65_536


def count_values(matrix: Floats, sample: Sample, *, scored: bool) -> RareValues:
    """Count levels in every row. A column with one or two numbers is taken to have levels too."""
    layout, numbers = sample.layout, sample.rows[:, : sample.layout.n_numbers]
    ends = np.nan_to_num([np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
    few = np.flatnonzero(~((numbers > ends[0]) & (numbers < ends[1])).any(axis=0))
    categories = np.arange(layout.n_numbers, layout.n_judged)
    level_counts = np.append(np.full(len(few), 2), layout.level_counts[categories])
    counts = np.zeros((level_counts + 1).sum(), np.int64)
    parts = np.append(few, categories), level_counts, ends.T[few], counts, np.zeros(len(counts))
    values = RareValues(layout.width, *parts)
    for start in range(0, len(matrix) if len(counts) else 0, _CHUNK_ROWS):
        slots, known = values.slots(layout.arrange(matrix[start : start + _CHUNK_ROWS]))
        counts += np.bincount(slots[known], minlength=len(counts))
    if scored and len(counts):
        values.scores[:] = _score_levels(counts, np.cumsum(level_counts + 1)[:-1], len(matrix))
        # A third number in a column of two is judged by its size, like any other number.
        values.scores[2 : 3 * len(few) : 3] *= ends[0, few] == ends[1, few]
    return values


def _score_levels(counts: Indices, borders: Indices, size: int) -> Floats:
    """Score the levels so rare that all those as rare, in any column, hold very few rows.

    A new level is as rare as its column's levels of one row would be, were there one more of them
    (Good and Turing). So it is no surprise where levels keep coming.
    """
    tails = np.concatenate(
        [
            np.where(mine > 0, _rows_as_rare(mine, mine, mine), (mine == 1).sum() + 1)
            for mine in np.split(counts, borders)
        ]
    )
    # Levels that are nearly as rare count too, since chance decided their order.
    rows = _rows_as_rare(tails, counts, np.where(counts > 0, 2 * tails + 2, tails + 1))
    allowed = np.where(counts > 0, max(1, _RARE_SHARE * size), max(2, _NEW_SHARE * size))
    return np.where(rows <= allowed, _JUST_FLAGGED + 0.3 / (1 + counts), 0)


def _rows_as_rare(rarities: Indices, counts: Indices, limits: Indices) -> Indices:
    order = np.argsort(rarities)
    return np.append(0, counts[order].cumsum())[rarities[order].searchsorted(limits, "right")]


def find_groups(sample: Sample) -> tuple[ApartGroup, ...]:
    """Find each column's widest gap with a sizeable group beyond it, such as another unit's."""
    layout, rows = sample.layout, sample.rows
    cells = even_scales(sample).transform(rows)
    groups: list[ApartGroup] = []
    members: list[Mask] = []
    for j in range(layout.n_numbers):
        if group := _group_of(j, rows[:, j], cells[:, j]):
            held = group.holds(rows)
            again = any((held & other).sum() > (held | other).sum() / 2 for other in members)
            hidden = not _accounted_for(held, np.delete(cells, j, axis=1), layout.n_numbers - 1)
            groups.append(replace(group, hidden=hidden, reported=not again))
            members.append(held)
    return tuple(groups)


def _group_of(column: int, values: Floats, cells: Floats) -> ApartGroup | None:
    values, cells = (np.sort(part[part == part]) for part in (values, cells))
    lowest = _beyond_gap(cells) or _mirrored(values)
    count, values = (lowest, values) if lowest else (_beyond_gap(-cells[::-1]), values[::-1])
    if not count:
        return None
    mine, rest, share = values[:count], values[count:], count / len(values)
    span = np.quantile(mine, [0.005, 0.995], method="nearest")
    # Zero means "none", unless it is scarce and far from the rest with no help from a logarithm.
    if not span.any() and (share >= POPULATION or abs(rest[0]) <= _GROUP_GAP * rest.std()):
        return None
    margin = min(span[1] - span[0], abs(rest[0] - mine[-1])) / 4
    return ApartGroup(
        column,
        span,
        rest=np.quantile(rest, [0.01, 0.99], method="nearest"),
        bounds=span + margin * np.array([-1, 1]),
        share=share,
        hidden=True,
        reported=True,
        score=_JUST_FLAGGED if span.any() and share < POPULATION else None,
    )


def _beyond_gap(ordered: Floats) -> int:
    """Count the lowest values, if a wide gap parts enough of them from the rest."""
    fewest, most = (max(_GROUP_ROWS, int(share * len(ordered))) for share in _GROUP_SHARES)
    if most <= fewest:
        return 0
    step = 1 + len(ordered) // 500  # A few strays may lie in the gap.
    gaps = ordered[fewest - 1 + step : most + step] - ordered[fewest - 1 : most]
    count = fewest + int(gaps.argmax())
    count += int(np.diff(ordered[count - 1 : count + step]).argmax())
    rest, inner = ordered[count:], np.quantile(ordered[:count], [0.1, 0.9])
    low, high = np.quantile(rest, [0.16, 0.84])
    wide = gaps.max() > max(_GROUP_GAP * (high - low) / 2, (inner[1] - inner[0]) / 4)
    # Beside a pile or a few steps, a gap is nothing unusual.
    return count if wide and np.unique(rest, return_counts=True)[1].max() <= len(rest) / 5 else 0


def _mirrored(ordered: Floats) -> int:
    """Count a few negative values that are as large as the others. A natural tail's are small."""
    count = int((ordered < 0).sum())
    if not _GROUP_ROWS <= count < POPULATION * len(ordered):
        return 0
    return count if 0 < np.median(ordered[count:]) < -1.5 * np.median(ordered[:count]) else 0


def _accounted_for(held: Mask, cells: Floats, n_numbers: int) -> bool:
    """Tell whether the group stands out in another column too, as a kind of row would."""
    for j, column in enumerate(cells.T):
        mine, rest = (part[part == part] for part in (column[held], column[~held]))
        if not (len(mine) and len(rest)):
            continue
        if j < n_numbers:
            low, high = np.quantile(rest, [0.1, 0.9])
            typical = max((mine < low).mean(), (mine > high).mean())
        else:
            counts = np.bincount(mine.astype(np.int64))
            typical = counts.max() / len(mine) * ((rest == counts.argmax()).mean() < 0.1)
        if typical > 0.6:
            return True
    return False
