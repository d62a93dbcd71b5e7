"""The columns that set each cluster apart from the other rows."""

from dataclasses import dataclass

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts.preprocessing.frame import Column, Frame

_LEAST_DELTA = 0.3


@dataclass(frozen=True)
class Trait:
    """A cluster's median and the whole table's, or with `level`, their shares of that level."""

    column: str
    level: str | None
    inside: float
    overall: float
    # Cliff's delta: from 0, no different from the other rows, to 1 or -1, wholly above or below.
    contrast: float

    def __str__(self) -> str:
        if self.level is not None:
            return f"{self.column} {self.level} ({self.inside:.0%}; overall {self.overall:.0%})"
        side = "high" if self.contrast > 0 else "low"
        inside, overall = _rounded(self.inside, self.overall)
        return f"{side} {self.column} ({inside}; overall {overall})"


def cluster_traits(frame: Frame, labels: Indices, most: int = 3) -> dict[int, list[Trait]]:
    """Give each cluster's most telling columns, the strongest first.

    Parameters
    ----------
    frame : Frame
        The table that was clustered.
    labels : ndarray of shape (n_samples,)
        Each row's cluster, or -1 for noise.
    most : int, default=3
        The most columns to give for one cluster.

    Returns
    -------
    dict of int to list of Trait
        By cluster, the columns whose Cliff's delta against the other rows is at least 0.3 in size.
    """
    found: dict[int, list[Trait]] = {int(label): [] for label in np.unique(labels[labels >= 0])}
    for column in frame.data:
        known = ~np.isnan(column.values)
        describe = _number_traits if column.levels is None else _level_traits
        values, groups = column.values[known], labels[known]
        if len(values) and groups.min() < groups.max():
            for label, trait in describe(column, values, groups).items():
                if label >= 0 and abs(trait.contrast) >= _LEAST_DELTA:
                    found[label].append(trait)
    return {k: sorted(traits, key=lambda t: -abs(t.contrast))[:most] for k, traits in found.items()}


def _members(groups: Indices) -> dict[int, Indices]:
    order = np.argsort(groups, kind="stable")
    labels, starts = np.unique(groups[order], return_index=True)
    return dict(zip(labels.tolist(), np.split(order, starts[1:]), strict=True))


def _number_traits(column: Column, values: Floats, groups: Indices) -> dict[int, Trait]:
    """Cliff's delta is how much more often a member lies above another row than below it."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    lead = (2 * counts.cumsum() - counts - len(values))[position]  # Rows below, less rows above.
    overall = float(np.median(values))
    return {
        label: Trait(
            column.name,
            None,
            float(np.median(values[rows])),
            overall,
            float(lead[rows].mean() / (len(values) - len(rows))),
        )
        for label, rows in _members(groups).items()
    }


def _level_traits(column: Column, values: Floats, groups: Indices) -> dict[int, Trait]:
    assert column.levels is not None
    codes = values.astype(np.int64)
    everywhere = np.bincount(codes)
    traits = {}
    for label, rows in _members(groups).items():
        inside = np.bincount(codes[rows], minlength=len(everywhere))
        deltas = inside / len(rows) - (everywhere - inside) / (len(codes) - len(rows))
        best = deltas.argmax()
        shares = inside[best] / len(rows), everywhere[best] / len(codes), deltas[best]
        traits[label] = Trait(column.name, column.levels[best], *map(float, shares))
    return traits


def _rounded(first: float, second: float) -> tuple[str, str]:
    """Write two numbers with four digits, or as many more as tell them apart."""
    digits = next((d for d in range(4, 16) if f"{first:.{d}g}" != f"{second:.{d}g}"), 4)
    a, b = (f"{float(f'{value:.{digits}g}'):,.15g}" for value in (first, second))
    return a, b
