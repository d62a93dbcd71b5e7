"""Put rows of any width on a page."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.sampling import spread_sample
from outskirts.report._style import short


def named_columns(X: Any) -> tuple[Floats, list[str]]:
    points = np.asarray(X, dtype=np.float64)
    names = getattr(X, "columns", [f"column {j}" for j in range(points.shape[1])])
    return points, [short(name) for name in names]


def thinned(marked: Mask, most: int) -> Indices:
    """Give up to `most` of the marked rows. More would only blacken the plot."""
    rows = np.flatnonzero(marked)
    return rows[spread_sample(len(rows), most, 0)]


@dataclass(frozen=True)
class MainAxes:
    """The two directions in which the standardised columns vary most."""

    centre: Floats
    weights: Floats
    labels: list[str]

    @classmethod
    def fit(cls, points: Floats, names: list[str], groups: Indices | None = None) -> Self:
        """With `groups`, differences between them count for more than those within."""
        rows = spread_sample(len(points), 2000, 0)
        sample = np.ma.masked_invalid(points[rows])
        centre, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
        spread = np.where(spread > 0, spread, 1)
        standard = ((sample - centre) / spread).filled(0)
        if groups is not None:
            for members in (groups[rows] == label for label in np.unique(groups[rows])):
                standard[members] += 9 * standard[members].mean(axis=0)
        axes = np.linalg.svd(np.pad(standard, ((0, 1), (0, 0))), full_matrices=False)[2][:2]
        leading = [names[j] for j in abs(axes).argmax(axis=1)]
        labels = [f"main axis {i} (led by {name})" for i, name in enumerate(leading, 1)]
        return cls(centre, (axes / spread).T, labels)

    def __call__(self, points: Floats) -> Floats:
        return np.nan_to_num(points - self.centre) @ self.weights
