"""The columns that tell each cluster from the others."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts.preprocessing import as_text
from outskirts.preprocessing.frame import Column, Frame

_BINS, _CANDIDATES = 20, 30
_LEAST_DIFFERENCE = 0.3  # From all other rows. A weaker column is named only if it is needed.
_APART = 0.6  # Two clusters that differ this much in a column are told apart by it.


@dataclass(frozen=True)
class Trait:
    """A cluster's median and the whole table's, or with `level`, their shares of that level."""

    column: str
    level: str | None
    inside: float
    overall: float
    contrast: float  # Cliff's delta against the other rows, or for a level the gap in its share.
    kind: Literal["high", "low", "middling", "spread", "share"]
    usual: tuple[float, float] | None = None  # Where the middle 80% of the cluster lies.

    def __str__(self) -> str:
        if self.usual is None:
            return f"{self.column} {self.level} ({self.inside:.0%}; overall {self.overall:.0%})"
        if self.kind in ("high", "low"):
            inside, overall = _rounded(self.inside, self.overall)
            return f"{self.kind} {self.column} ({inside}; overall {overall})"
        span = " to ".join(dict.fromkeys(_rounded(*self.usual)))
        words = "widely spread" if self.kind == "spread" else "middling"
        return f"{words} {self.column} (mostly {span})"


def cluster_traits(frame: Frame, labels: Indices, most: int = 3) -> dict[int, list[Trait]]:
    """Give each cluster the columns that tell it from the most other rows, the strongest first."""
    count = labels.max() + 1
    if count < 2:
        return {label: [] for label in range(count)}
    columns = list(map(_as_switch, frame.data))
    tallies = [_tally(column, labels, count) for column in columns]
    sizes, traits = np.bincount(labels + 1, minlength=count + 1)[1:], {}
    overall = np.array(
        [_differences(c, t, t.sum(axis=0) - t) for c, t in zip(columns, tallies, strict=True)]
    )
    for label in np.flatnonzero(sizes).tolist():
        ranked = np.argsort(-overall[:, label], kind="stable")[:_CANDIDATES].tolist()
        apart = {j: _differences(columns[j], tallies[j][label], tallies[j]) for j in ranked}
        alike = sizes * (np.arange(count) != label)
        chosen: list[int] = []
        while apart and len(chosen) < most:
            gains = {j: alike @ np.maximum(own - _APART / 2, 0) for j, own in apart.items()}
            best = max(gains, key=gains.__getitem__)  # Of equals, the first in `ranked`.
            is_needed = alike @ (apart[best] >= _APART) or not chosen
            if not is_needed and overall[best, label] < _LEAST_DIFFERENCE:
                break
            alike = alike * (apart.pop(best) < _APART)
            chosen += [best] * bool(tallies[best][label].any())
        traits[label] = [_describe(columns[j], labels == label) for j in chosen]
    return traits


def _as_switch(column: Column) -> Column:
    """Take a column of two numbers for a category, since its median says little."""
    values = column.values
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if column.levels is not None or not low < high or ((values > low) & (values < high)).any():
        return column
    return Column(column.name, (values - low) / (high - low), (as_text(low), as_text(high)))


def _tally(column: Column, labels: Indices, count: int) -> Indices:
    """Count each cluster's rows by level, or by quantile bin."""
    known = ~np.isnan(column.values) & (labels >= 0)
    values, width = column.values[known], len(column.levels or ()) or _BINS
    if column.levels is None and len(values):
        edges = np.sort(values)[np.arange(1, _BINS) * len(values) // _BINS]
        bins = np.searchsorted(edges, values)
    else:
        bins = values.astype(np.int64)
    return np.bincount(labels[known] * width + bins, minlength=count * width).reshape(count, -1)


def _differences(column: Column, first: Indices, second: Indices) -> Floats:
    """Give the largest gap in the share of one level, or of one stretch of values (Kuiper's)."""
    a, b = (
        counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1) for counts in (first, second)
    )
    gaps = (a - b) * (first.any(axis=-1, keepdims=True) & second.any(axis=-1, keepdims=True))
    return gaps.max(axis=-1) if column.levels else np.ptp(gaps.cumsum(axis=-1), axis=-1)


def _describe(column: Column, is_member: np.ndarray) -> Trait:
    known = ~np.isnan(column.values)
    values, own, others = (column.values[known & rows] for rows in (known, is_member, ~is_member))
    if column.levels:
        inside, outside, overall = (
            np.bincount(codes.astype(np.int64), minlength=len(column.levels)) / max(len(codes), 1)
            for codes in (own, others, values)
        )
        best = int((inside - outside).argmax())
        share, usual, rest = (float(shares[best]) for shares in (inside, overall, outside))
        return Trait(column.name, column.levels[best], share, usual, share - rest, "share")
    others.sort()
    below = np.searchsorted(others, own).sum() + np.searchsorted(others, own, side="right").sum()
    delta = float(below / max(len(own) * len(others), 1) - 1)
    (low, middle, high), (first, usual, last) = (
        np.quantile(v, [0.1, 0.5, 0.9]).tolist() for v in (own, values)
    )
    kind: Literal["high", "low", "middling", "spread"] = (
        "middling" if high - low < last - first else "spread"
    )
    if abs(delta) >= _LEAST_DIFFERENCE and (middle - usual) * delta > 0:
        kind = "high" if delta > 0 else "low"
    return Trait(column.name, None, middle, usual, delta, kind, (low, high))


def _rounded(first: float, second: float) -> tuple[str, str]:
    """Write two numbers with four digits, or as many more as tell them apart."""
    digits = next((d for d in range(4, 16) if f"{first:.{d}g}" != f"{second:.{d}g}"), 4)
    a, b = (f"{float(f'{value:.{digits}g}'):,.15g}" for value in (first, second))
    return a, b
