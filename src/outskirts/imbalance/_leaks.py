"""Find columns that give the label away, such as those filled in after the outcome was known."""

from dataclasses import dataclass

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts.preprocessing.frame import Column, Frame

_PURE, _LEAST_ROWS, _CHANCE = 0.98, 5, 1e-3
_SPELT_OUT, _MOST_PARTS, _NOTABLE = 0.9, 12, 0.2
_STRAY_SHARE, _LEAST_FLAGS = 0.002, 3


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
        Whether it is one of a few columns that together spell the label out.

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
    can be one, so a lone mark is only named. But when several together cover nearly every rare
    row, they restate the label. The order of the columns plays no part.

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
    largest = sorted(marks, key=lambda name: (-marks[name].sum(), name))[:_MOST_PARTS]
    restates = _spell_out([marks[name] for name in largest])
    for name, covered in marks.items():
        if restates or covered.mean() >= _NOTABLE:
            reason = f"it marks {covered.mean():.0%} of the rare rows and almost no others"
            leaks.append(Leak(name, reason, restates))
    if restates:
        reason = "it is a flag like those that restate the label, and rarer than any of them"
        leaks += [Leak(name, reason, True) for name in _rarer_flags(frame, set(marks))]
    return leaks


def _spell_out(marks: list[Mask]) -> bool:
    """Tell whether marks, largest first, cover the rare rows as a group, and not by one alone."""
    if len(marks) < 2 or np.any(marks, axis=0).mean() < _SPELT_OUT:
        return False
    return bool(marks[0].mean() < _SPELT_OUT or np.any(marks[1:], axis=0).mean() >= _NOTABLE)


def _rarer_flags(frame: Frame, marks: set[str]) -> list[str]:
    """Where the marks are flags, one for each outcome, give those too rare to show as marks."""
    raised = {}
    for column in frame.data:
        counts = np.unique(column.values, return_counts=True)[1]
        if len(counts) == 2:
            raised[column.name] = counts.min()
    if len(marks) < _LEAST_FLAGS or not marks <= raised.keys():
        return []
    fewest = min(raised[name] for name in marks)
    return [name for name, count in raised.items() if count < fewest]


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
