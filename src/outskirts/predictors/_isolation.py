"""A grown isolation forest."""

from typing import Annotated

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices, Indices32, Mask
from outskirts._core.schema import Predictor, Range, Rule, Shape
from outskirts._core.threads import map_ranges
from outskirts._kernels.isolation import BLOCK, Trees, sweep_depths, walk_depths

_SWEEP_LEAVES = 256  # The sweep holds a leaf's number in one byte.
_SWEEP_ROWS = 48  # Fewer rows are quicker to walk than a whole block is to sweep.


def _trees_fit(forest: "IsolationTrees") -> bool:
    """The trees must cover the leaves in turn, and each split must name a leaf of its own tree."""
    starts, leaves = forest.starts, np.diff(forest.starts)
    covered = len(leaves) and starts[0] == 0 and starts[-1] == len(forest.depth)
    return bool(covered and leaves.min() > 0 and (forest.middle < leaves.repeat(leaves)).all())


class IsolationTrees(Predictor):
    """Trees end to end (see `_kernels.isolation`), with the scaling that their cuts assume."""

    centre: Annotated[Floats, Shape("columns")]
    gain: Annotated[Floats, Shape("columns")]
    constant: Annotated[Indices, Shape("constants?"), Range(least=0, below="columns")]
    starts: Annotated[Indices, Shape("ends"), Range(least=0, most="leaves"), Rule(_trees_fit)]
    column: Annotated[Indices32, Shape("leaves"), Range(least=0, below="columns")]
    cut: Annotated[Floats32, Shape("leaves")]
    missing_right: Annotated[Mask, Shape("leaves")]
    first: Annotated[Indices32, Shape("leaves")]
    middle: Annotated[Indices32, Shape("leaves"), Range(least=0)]
    depth: Annotated[Floats32, Shape("leaves"), Range(least=0)]  # 1 is the usual depth.

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def width(self) -> int:
        return len(self.centre)

    @property
    def trees(self) -> Trees:
        return Trees(self.column, self.cut, self.missing_right, self.first, self.middle, self.depth)

    def score(self, points: Floats, n_jobs: int | None = None) -> Floats:
        """Give each row's anomaly score in (0, 1]: about 0.5 is ordinary, and near 1 isolated."""
        trees = self.trees
        sweep = len(points) >= _SWEEP_ROWS and np.diff(self.starts).max() <= _SWEEP_LEAVES
        add_depths = sweep_depths if sweep else walk_depths
        scores = np.zeros(len(points))

        def score_range(start: int, stop: int) -> None:
            rows, out = points[start:stop], scores[start:stop]
            add_depths(rows, self.centre, self.gain, trees, self.starts, out)
            np.exp2(out / -len(self), out=out)
            if len(self.constant):  # These held one value in training, so any change is new.
                out[(abs(rows[:, self.constant] - self.centre[self.constant]) > 0).any(axis=1)] = 1

        map_ranges(score_range, len(points), n_jobs, grain=BLOCK)
        return scores
