"""The trees that every method here is built from: binned training data, and growth."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from outskirts._core.arrays import Bytes, Floats, Floats32, Indices, Indices32, Mask
from outskirts._core.sampling import spread_sample
from outskirts._core.threads import map_ranges, map_threads
from outskirts._core.validation import require_count, require_share
from outskirts._kernels.bins import EDGES, assign_bins, find_edges
from outskirts._kernels.trees import Style, grow_tree
from outskirts._kernels.votes import permutation_drops
from outskirts.imbalance._sampling import class_quotas, stratified_folds
from outskirts.predictors import DecisionTrees

FOLDS = 5

_SORTED_ROWS, _BINNED_CELLS = 2**16, 2**16
# Bins are finest in the tails, where a rare class is often found.
_QUANTILES = (1 - np.cos(np.pi * np.arange(1, EDGES + 1) / (EDGES + 1))) / 2
_FREE = np.empty(0)


@dataclass(frozen=True)
class Training:
    """Labelled rows, binned once for all the trees that will be grown on them."""

    matrix: Floats
    labels: Indices
    weights: Floats
    is_category: Mask
    codes: Bytes
    edges: Floats
    by_class: tuple[Indices, ...]
    groups: Indices | None = None  # Rows to hold out together. None if each stands alone.

    @classmethod
    def bin(
        cls, matrix: Floats, labels: Indices, weights: Floats, is_category: Mask, n_jobs: int | None
    ) -> Self:
        """Categories must already be codes from 1 to 255."""
        size, width = matrix.shape
        codes, edges = np.empty((width, size), np.uint8), np.full((width, 256), np.inf)
        sorted_rows = spread_sample(size, _SORTED_ROWS, 0) if size > _SORTED_ROWS else slice(None)
        step = max(8, _BINNED_CELLS // size)

        def bin_range(first: int, stop: int) -> None:
            for start in range(first, stop, step):
                some = slice(start, min(start + step, stop))
                columns = np.array(matrix[:, some].T, order="C")
                ordered = np.array(columns[:, sorted_rows], order="C")
                ordered.sort()
                find_edges(ordered, _QUANTILES, edges[some])
                assign_bins(columns, edges[some], codes[some])

        map_ranges(bin_range, width, n_jobs, grain=step)
        codes[is_category] = np.nan_to_num(matrix[:, is_category].T)
        by_class = tuple(np.flatnonzero(labels == k) for k in range(labels.max() + 1))
        return cls(matrix, labels, weights, is_category, codes, edges, by_class)

    @property
    def class_totals(self) -> Floats:
        return np.bincount(self.labels, self.weights).astype(np.float64)

    def sample(self, most: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
        """Give sorted rows, thinning the largest classes first, and the share kept of each."""
        sizes = np.array([len(rows) for rows in self.by_class])
        quotas = class_quotas(sizes, most)
        pairs = zip(self.by_class, quotas, strict=True)
        rows = np.sort(np.concatenate([rng.choice(*pair, replace=False) for pair in pairs]))
        return rows, (quotas / sizes)[self.labels[rows]]

    def folds(self, count: int, rng: np.random.Generator) -> Indices:
        """Give each row a fold, spreading the classes and keeping the groups whole."""
        return stratified_folds(self.labels, count, rng, self.groups)

    def bag(self, weights: Floats) -> "Bag":
        """Prepare to grow trees on the rows whose entry in `weights` is above 0."""
        small = weights.astype(np.float32)
        groups = [rows[small[rows] > 0] for rows in self.by_class]
        bounds = np.cumsum([0, *map(len, groups)])
        return Bag(self, np.concatenate(groups, dtype=np.int32), bounds, small)

    def balanced(self, rows: Indices) -> Floats:
        """Weigh these rows so that each class among them has the same total, and all add to 1."""
        labels, weights = self.labels[rows], self.weights[rows]
        totals = np.bincount(labels, weights)
        return weights / totals[labels] / np.count_nonzero(totals)

    def permutation_drops(
        self, tree: DecisionTrees, rows: Indices, rng: np.random.Generator
    ) -> Floats:
        """Give the fall in one tree's balanced accuracy on `rows` as each column is permuted."""
        drops = np.zeros(self.matrix.shape[1])
        judged = rows, rng.permutation(rows), self.labels, self.balanced(rows)
        splits = tree.links, tree.cuts, tree.subsets
        permutation_drops(self.matrix, *judged, *splits, tree.shares.argmax(axis=1), drops)
        return drops


@dataclass(frozen=True)
class Bag:
    """The weighted rows that a tree learns from."""

    data: Training
    rows: Indices32
    bounds: Indices
    weights: Floats32

    def grow(
        self, pool: Indices, style: Style, seed: int, prices: Floats = _FREE
    ) -> tuple[DecisionTrees, Floats]:
        """Give a tree on the columns in `pool`, and the gain of each of its splits."""
        table = self.data.codes, self.data.edges, self.data.is_category
        links, cuts, subsets, shares, weights, gains = grow_tree(
            *table, self.rows, self.bounds, self.weights, pool, prices, style, seed
        )
        root = np.array([0 if len(links) else -1], np.int32)
        return DecisionTrees(root, links, cuts, subsets, shares, weights), gains


def plain_forest(
    data: Training, count: int, style: Style, seed: int, n_jobs: int | None
) -> DecisionTrees:
    """Grow each tree on a bootstrap sample, with no regard for rare classes."""
    size, width = data.matrix.shape

    def grow(rng: np.random.Generator) -> DecisionTrees:
        bag = data.bag(data.weights * np.bincount(rng.integers(size, size=size), minlength=size))
        return bag.grow(np.arange(width), style, int(rng.integers(2**62)))[0]

    return DecisionTrees.join(map_threads(grow, np.random.default_rng(seed).spawn(count), n_jobs))


def candidate_count(max_features: Any, columns: int) -> int:
    root = columns**0.5
    named = {"auto": min(3 * root, root + 64), "sqrt": root, "all": columns, None: columns}
    if isinstance(max_features, str | None) and max_features in named:
        return max(1, int(named[max_features]))
    if isinstance(max_features, Integral):
        return require_count("max_features", max_features)
    share = require_share('max_features, unless a count, "auto", "sqrt" or "all",', max_features)
    return max(1, int(share * columns))
