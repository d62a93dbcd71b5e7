"""Find columns that give the label away, such as those filled in after the outcome was known."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts.preprocessing.frame import Column, Frame

_PURE, _LEAST_ROWS, _CHANCE = 0.98, 5, 1e-3
_SPELT_OUT, _MOST_PARTS, _NOTABLE = 0.9, 12, 0.2
_STRAY_SHARE = 0.002


@dataclass(frozen=True)
class Leak:
    """A column that looks too good to be true.

    Attributes
    ----------
    column : str
        Its name.
    reason : str
        What is suspect about it, in words.
    restates : bool
        Whether it spells the label out, alone or with a few others.

    Examples
    --------
    >>> from outskirts.imbalance import Leak
    >>> Leak("refund", "one threshold on it separates the classes", restates=False).column
    'refund'
    """

    column: str
    reason: str
    restates: bool


def find_leaks(frame: Frame, labels: Indices, weights: Floats) -> list[Leak]:
    """Name the columns that look too good to be true.

    A mark is a value that all but never occurs in the commonest class. A strong honest signal
    can be one. But when a few marks cover nearly every rare row, they restate the label.

    Parameters
    ----------
    frame : Frame
        The columns to judge.
    labels : ndarray of int of shape (n_rows,)
        Each row's class, counted from 0.
    weights : ndarray of shape (n_rows,)
        How many rows each one stands for.

    Returns
    -------
    list of Leak
        The suspect columns.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts.imbalance import find_leaks
    >>> from outskirts.preprocessing.frame import Column, Frame
    >>> labels = np.array([0] * 90 + [1] * 10)
    >>> frame = Frame((Column("refund", 25.0 * labels, None),))
    >>> [leak.column for leak in find_leaks(frame, labels, np.ones(100))]
    ['refund']
    """
    rare = labels != np.bincount(labels, weights).argmax()
    rare_share = weights[rare].sum() / weights.sum()
    # Enough rows that chance would not make such a mark in any of the columns.
    least = max(_LEAST_ROWS, np.log(_CHANCE / len(frame.data)) / np.log(min(rare_share, 0.9)))
    marks, leaks = {}, []
    for column in frame.data:
        marked = _marked(column, rare, weights)
        if marked.sum() >= least and weights[marked & rare].sum() >= _PURE * weights[marked].sum():
            marks[column.name] = marked[rare]
        elif rare.sum() >= least and _separates(column, rare):
            leaks.append(Leak(column.name, "one threshold on it separates the classes", False))
    largest = sorted(marks.values(), key=np.count_nonzero, reverse=True)[:_MOST_PARTS]
    restates = bool(marks) and np.any(largest, axis=0).mean() >= _SPELT_OUT
    for name, covered in marks.items():
        if restates or covered.mean() >= _NOTABLE:
            reason = f"it marks {covered.mean():.0%} of the rare rows and almost no others"
            leaks.append(Leak(name, reason, bool(restates)))
    if restates and len(marks) > 1:
        for name in _flags_beside(frame, set(marks), rare, weights):
            leaks.append(Leak(name, "it is one of a run of flags that restate the label", True))
    return leaks


def _flags_beside(frame: Frame, marks: set[str], rare: Mask, weights: Floats) -> Iterator[str]:
    """Give the neighbours of `marks` that look like one more outcome: too rare to predict much."""
    names = frame.columns
    for j, column in enumerate(frame.data):
        if column.name not in marks and marks.intersection(names[max(0, j - 1) : j + 2]):
            values, places = np.unique(column.values, return_inverse=True)
            seldom = np.bincount(places, weights).min() < _NOTABLE * weights[rare].sum()
            if len(values) == 2 and seldom:
                yield column.name


def _marked(column: Column, rare: Mask, weights: Floats) -> Mask:
    values = np.nan_to_num(column.values, nan=-1 if column.levels else np.inf)
    if column.levels is None:
        common = values[~rare]
        return values != np.partition(common, len(common) // 2)[len(common) // 2]
    codes = values.astype(np.int64) + 1
    pure = np.bincount(codes, weights * rare) >= _PURE * np.bincount(codes, weights)
    if np.bincount(codes[~rare]).max() < _LEAST_ROWS:
        return np.zeros(len(codes), bool)  # Levels that seldom repeat are pure by chance.
    return (pure & (np.bincount(codes) > 1))[codes]


def _separates(column: Column, rare: Mask) -> bool:
    if column.levels is not None or np.isnan(column.values).mean() > 0.5:
        return False
    for signed in (column.values, -column.values):
        own, others = (v[~np.isnan(v)] for v in (signed[rare], signed[~rare]))
        enough = min(len(own), len(others)) >= _LEAST_ROWS
        if enough and (others >= own.min()).sum() <= _STRAY_SHARE * len(own):
            return True
    return False
