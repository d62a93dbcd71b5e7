"""Grow an isolation forest on validated arrays."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.threads import map_threads
from outskirts._kernels.isolation import Trees, grow_tree
from outskirts.predictors import IsolationTrees

_TREE_TYPES = (np.int32, np.float32, np.bool_, np.int32, np.int32, np.float32)
_SCALE_ROWS = 256
_THREADED_TREE_ROWS = 2048  # Smaller trees take less time to grow than to hand to a thread.


@dataclass(frozen=True, eq=False)
class Recipe:
    """Every random choice for a forest. It needs only the table's shape, not its rows."""

    scale_rows: Indices
    trees: list[tuple[Indices, Indices, int]]  # Each tree's rows, columns and seed.

    @classmethod
    def draw(
        cls,
        size: int,
        width: int,
        *,
        n_trees: int = 100,
        tree_rows: int = 256,
        tree_columns: int | None = None,
        bootstrap: bool = False,
        seed: int = 0,
        first_tree: int = 0,
    ) -> Self:
        rng, tree_rows = np.random.default_rng([seed, first_tree]), min(tree_rows, size)
        many = size > _SCALE_ROWS
        scale_rows = rng.choice(size, _SCALE_ROWS, replace=False) if many else np.arange(size)

        def tree() -> tuple[Indices, Indices, int]:
            every_row = tree_rows == size and not bootstrap
            rows = np.arange(size) if every_row else rng.choice(size, tree_rows, bootstrap)
            columns = rng.permutation(width)[:tree_columns] if tree_columns else np.arange(width)
            return rows, columns, int(rng.integers(2**62))

        return cls(scale_rows, [tree() for _ in range(n_trees)])

    def split(self, size: int) -> list[Self]:
        starts = range(0, len(self.trees), size)
        return [replace(self, trees=self.trees[start : start + size]) for start in starts]

    def rows(self) -> Indices:
        return np.unique(np.concatenate([self.scale_rows, *(tree[0] for tree in self.trees)]))

    def within(self, rows: Indices) -> Self:
        """Give the same recipe for a table that holds just these sorted rows."""
        trees = [(rows.searchsorted(own), *rest) for own, *rest in self.trees]
        return type(self)(rows.searchsorted(self.scale_rows), trees)  # type: ignore[arg-type]

    def grow(
        self,
        points: Floats,
        extremes: Floats,
        n_jobs: int | None = None,
        onto: IsolationTrees | None = None,
    ) -> IsolationTrees:
        """Grow these trees `onto` a forest. `extremes` include each column's ends."""
        tree_rows = len(self.trees[0][0])
        if onto is None:
            centre, gain = _scaling(points[self.scale_rows], extremes)
        else:
            centre, gain = onto.centre, onto.gain
        unbuilt_depth = _usual_depths(tree_rows)
        levels = (tree_rows - 1).bit_length()

        def grow_one(drawn: tuple[Indices, Indices, int]) -> list[np.ndarray]:
            tree = Trees._make(np.zeros(tree_rows, kind) for kind in _TREE_TYPES)
            scratch = np.empty((levels + 1, 3), np.int64), np.empty(tree_rows, np.float32)
            leaves = grow_tree(points, centre, gain, *drawn, unbuilt_depth, tree, *scratch)
            tree.depth[:] = tree.depth / unbuilt_depth[-1] if tree_rows > 1 else 1
            return [part[:leaves].copy() for part in tree]

        trees = map_threads(grow_one, self.trees, n_jobs if tree_rows >= _THREADED_TREE_ROWS else 1)
        starts = np.cumsum([0] + [len(tree[0]) for tree in trees])
        parts = map(np.concatenate, zip(*trees, strict=True))
        forest = IsolationTrees(centre, gain, _constant_columns(extremes, centre), starts, *parts)
        return forest if onto is None else join_isolation_trees(onto, forest)


def grow_isolation_trees(
    points: Floats, *, n_jobs: int | None = None, **choices: Any
) -> IsolationTrees:
    """Grow trees on `points`, which may hold NaN. `choices` are those of `Recipe.draw`."""
    recipe = Recipe.draw(len(points), points.shape[1], **choices)
    return recipe.grow(points, points, n_jobs)


def join_isolation_trees(first: IsolationTrees, second: IsolationTrees) -> IsolationTrees:
    """Put two forests that share one scaling end to end."""
    starts = np.concatenate([first.starts, first.starts[-1] + second.starts[1:]])
    parts: Any = map(np.concatenate, zip(first.trees, second.trees, strict=True))
    constant = np.intersect1d(first.constant, second.constant)
    return IsolationTrees(first.centre, first.gain, constant, starts, *parts)


def _usual_depths(most_rows: int) -> Floats:
    """Give the mean depth of a full random tree on 0, 1, ... `most_rows` rows."""
    rows = np.arange(3, most_rows + 1)
    larger = 2 * (np.log(rows - 1) + np.euler_gamma) - 2 * (rows - 1) / rows
    return np.concatenate([[0, 0, 1], larger])[: most_rows + 1]


def _scaling(sample: Floats, extremes: Floats) -> tuple[Floats, Floats]:
    """Choose a centre and gain per column, so that float32 keeps the rows' differences."""
    centre = _middle_known(sample)
    unseen = np.isnan(centre)
    centre[unseen] = np.nan_to_num(np.fmax.reduce(extremes[:, unseen]))
    gaps = abs(sample / 2 - centre / 2)
    spread = _middle_known(np.where(gaps > 1e-300, gaps, np.nan))
    return centre, 1 / np.nan_to_num(spread, nan=1)


def _middle_known(sample: Floats) -> Floats:
    """Give each column's middle value, skipping NaN, which sorts last."""
    known = (~np.isnan(sample)).sum(axis=0)
    return np.sort(sample, axis=0)[known // 2, np.arange(sample.shape[1])]


def _constant_columns(points: Floats, centre: Floats) -> Indices:
    columns = np.arange(len(centre))
    start = 0
    while start < len(points) and len(columns):  # Most columns drop out in the first few rows.
        stop = min(2 * start + 64, start + 65_536)
        columns = columns[~(abs(points[start:stop, columns] - centre[columns]) > 0).any(axis=0)]
        start = stop
    return columns[~np.isnan(points[:, columns]).all(axis=0)]
