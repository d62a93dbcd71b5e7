"""The isolation forest itself, on validated arrays."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices, Indices32, Mask
from outskirts._core.stored import require, require_array
from outskirts._core.threads import map_ranges, map_threads
from outskirts._kernels.isolation import BLOCK, Trees, grow_tree, sweep_depths, walk_depths

_TREE_TYPES = (np.int32, np.float32, np.bool_, np.int32, np.int32, np.float32)
_SCALE_ROWS = 256
_SWEEP_LEAVES = 256  # The sweep holds a leaf's number in one byte.
_SWEEP_ROWS = 48  # Fewer rows are quicker to walk than a whole block is to sweep.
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


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees end to end (see `_kernels.isolation`), with the scaling that their cuts assume."""

    centre: Floats
    gain: Floats
    constant: Indices  # Columns that held one value in training.
    starts: Indices
    column: Indices32
    cut: Floats32
    missing_right: Mask
    first: Indices32
    middle: Indices32
    depth: Floats32  # In units of the usual depth in a tree of this size.

    @classmethod
    def grow(cls, points: Floats, *, n_jobs: int | None = None, **choices: Any) -> Self:
        """Grow trees on `points`, which may hold NaN. `choices` are those of `Recipe.draw`."""
        recipe = Recipe.draw(len(points), points.shape[1], **choices)
        return cls.follow(recipe, points, points, n_jobs)

    @classmethod
    def follow(
        cls,
        recipe: Recipe,
        points: Floats,
        extremes: Floats,
        n_jobs: int | None = None,
        onto: Self | None = None,
    ) -> Self:
        """Grow a recipe's trees `onto` a forest. `extremes` include each column's ends."""
        tree_rows = len(recipe.trees[0][0])
        if onto is None:
            centre, gain = _scaling(points[recipe.scale_rows], extremes)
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

        threads = n_jobs if tree_rows >= _THREADED_TREE_ROWS else 1
        trees = map_threads(grow_one, recipe.trees, threads)
        starts = np.cumsum([0] + [len(tree[0]) for tree in trees])
        constant = _constant_columns(extremes, centre)
        parts = map(np.concatenate, zip(*trees, strict=True))
        forest = cls(centre, gain, constant, starts, *parts)
        return forest if onto is None else onto.followed_by(forest)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def score(self, points: Floats, n_jobs: int | None = None) -> Floats:
        """Give each row's anomaly score in (0, 1]: about 0.5 is ordinary, and near 1 isolated."""
        trees = self._trees
        sweep = len(points) >= _SWEEP_ROWS and np.diff(self.starts).max() <= _SWEEP_LEAVES
        add_depths = sweep_depths if sweep else walk_depths
        scores = np.zeros(len(points))

        def score_range(start: int, stop: int) -> None:
            rows, out = points[start:stop], scores[start:stop]
            add_depths(rows, self.centre, self.gain, trees, self.starts, out)
            np.exp2(out / -len(self), out=out)
            if len(self.constant):  # No tree splits on these, yet any change there is new.
                out[(abs(rows[:, self.constant] - self.centre[self.constant]) > 0).any(axis=1)] = 1

        map_ranges(score_range, len(points), n_jobs, grain=BLOCK)
        return scores

    def check_stored(self) -> None:
        width = len(self.centre)
        require_array(self.centre, np.float64, (width,), finite=True)
        require_array(self.gain, np.float64, (width,), finite=True)
        require_array(self.constant, np.int64, (None,), within=range(width))
        require_array(self.starts, np.int64, (None,), within=range(2**40))
        leaves = np.diff(self.starts)
        require(len(leaves) and self.starts[0] == 0 and leaves.min() > 0, "the list of trees")
        for part, kind in zip(self._trees, _TREE_TYPES, strict=True):
            require_array(part, kind, (self.starts[-1],), finite=True)
        require_array(self.column, np.int32, (None,), within=range(width))
        require(((self.middle >= 0) & (self.middle < leaves.repeat(leaves))).all(), "a leaf number")

    @property
    def _trees(self) -> Trees:
        return Trees(self.column, self.cut, self.missing_right, self.first, self.middle, self.depth)

    def followed_by(self, other: Self) -> Self:
        parts = map(np.concatenate, zip(self._trees, other._trees, strict=True))
        return replace(
            self,
            constant=np.intersect1d(self.constant, other.constant),
            starts=np.concatenate([self.starts, self.starts[-1] + other.starts[1:]]),
            **dict(zip(Trees._fields, parts, strict=True)),  # type: ignore[arg-type]
        )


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
