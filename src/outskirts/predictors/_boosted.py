"""Gradient-boosted trees, and the binning that they read rows through."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from outskirts._core.arrays import Bytes, Floats, Floats32, Indices, Indices32, Mask
from outskirts._core.schema import ANY_FLOAT, Predictor, Range, Rule, Shape, Size
from outskirts._kernels.bins import EDGES, assign_bins, find_edges
from outskirts._kernels.boosting import Boosting, Steps, add_leaves, boost
from outskirts._kernels.trees import FIRST_SUBSET


class Bins(Predictor):
    """Cuts columns of numbers into codes: 0 for a missing cell, and from 1 up with the value."""

    edges: Annotated[
        Floats, Shape("columns?", "edges"), ANY_FLOAT, Rule(lambda b: b.edges.shape[1] <= EDGES)
    ]

    @classmethod
    def fit(cls, columns: Floats, most_edges: int = EDGES) -> Self:
        """Cut at about equal shares of the rows. `columns` has one row for each column."""
        found = np.empty((len(columns), 256))
        find_edges(np.sort(columns), np.arange(1, EDGES + 1) / (EDGES + 1), found)
        edges = np.full((len(columns), most_edges), np.inf)
        for mine, cuts in zip(edges, found, strict=True):
            if count := np.isfinite(cuts).sum():
                kept = np.linspace(0, count - 1, min(count, most_edges)).round().astype(int)
                mine[: len(kept)] = cuts[kept]
        return cls(edges)

    @property
    def width(self) -> int:
        return len(self.edges)

    def transform(self, columns: Floats) -> Bytes:
        codes = np.empty(columns.shape, np.uint8)
        assign_bins(columns, self._padded, codes)
        return codes

    @cached_property
    def _padded(self) -> Floats:
        return np.pad(self.edges, ((0, 0), (0, 256 - self.edges.shape[1])), constant_values=np.inf)


def _steps_fit(trees: "BoostedTrees") -> bool:
    starts, sizes = trees.starts, np.diff(trees.starts)
    covered = len(sizes) == len(trees.outputs) and starts[0] == 0 and starts[-1] == len(trees.value)
    return bool(
        covered
        and ((sizes > 0) & (sizes <= 256)).all()
        and (trees.rule < FIRST_SUBSET + len(trees.subsets)).all()
    )


class BoostedTrees(Predictor):
    """Sums of trees (see `_kernels.boosting`), one sum for each output, on one table of codes."""

    width: Annotated[int, Size("columns?")]
    n_outputs: Annotated[int, Size("outputs?")]
    outputs: Annotated[Indices, Shape("trees?"), Range(least=0, below="outputs")]
    starts: Annotated[Indices, Shape("ends"), Range(least=0, most="steps"), Rule(_steps_fit)]
    column: Annotated[Indices32, Shape("steps?"), Range(least=0, below="columns")]
    source: Annotated[Bytes, Shape("steps?")]
    last: Annotated[Bytes, Shape("steps?")]
    rule: Annotated[Indices32, Shape("steps?"), Range(least=0)]
    value: Annotated[Floats32, Shape("steps?")]
    subsets: Annotated[Bytes, Shape("subsets?", 32)]

    @classmethod
    def fit(
        cls,
        codes: Bytes,
        is_category: Mask,
        inputs: Indices,
        rows: Indices,
        target: Floats,
        offset: Floats | float,
        style: Boosting,
    ) -> tuple[Self, Floats]:
        """Boost one output from `offset`, on these rows and inputs. Give each input's gain too.

        `codes` has one row for each column. `target` and `offset` are for `rows` alone.
        """
        room = style.trees * style.leaves if len(inputs) and len(rows) else 0
        steps, ends = _empty_steps(room), np.zeros(style.trees + 1, np.int64)
        gains, trees, subsets = np.zeros(len(inputs)), 0, 0
        if room:
            cells = codes[inputs].take(rows, axis=1)
            starts = 3 * np.append(0, np.cumsum(cells.max(axis=1).astype(np.int64) + 1))
            places = 3 * cells.T.astype(np.int32, order="C") + starts[:-1].astype(np.int32)
            problem = places, starts, is_category[inputs], target, offset + np.zeros(len(rows))
            trees, subsets = boost(*problem, style, steps, ends[1:], gains)
        kept: list[Any] = [part[: ends[trees]].copy() for part in steps[:-1]]
        kept = [inputs[kept[0]].astype(np.int32), *kept[1:], steps.subsets[:subsets].copy()]
        return cls(len(codes), 1, np.zeros(trees, np.int64), ends[: trees + 1], *kept), gains

    @classmethod
    def stack(cls, models: Sequence[Self], width: int) -> Self:
        """Join models of one output each, so that one pass gives all the outputs."""
        parts, sizes, subsets = [_empty_steps(0)], [np.zeros(1, np.int64)], 0
        for model in models:
            rule = np.where(model.rule < FIRST_SUBSET, model.rule, model.rule + subsets)
            parts.append(model.steps._replace(rule=rule))
            sizes.append(np.diff(model.starts))
            subsets += len(model.subsets)
        outputs = np.arange(len(models)).repeat([len(size) for size in sizes[1:]])
        steps = map(np.concatenate, zip(*parts, strict=True))
        return cls(width, len(models), outputs, np.concatenate(sizes).cumsum(), *steps)

    def within(self, columns: Indices) -> Self:
        """Give the same trees for a wider table, in which their own columns are these."""
        column = columns[self.column].astype(np.int32)
        return replace(self, width=int(columns.max()) + 1, column=column)

    def add_to(self, scores: Floats, codes: Bytes) -> Floats:
        """Add the sums to `scores`, which has one row for each output, in place."""
        if len(codes) != self.width or scores.shape != (self.n_outputs, codes.shape[1]):
            raise ValueError("The codes or the scores have the wrong shape for these trees.")
        add_leaves(codes, self.steps, self.starts, self.outputs, scores)
        return scores

    @property
    def steps(self) -> Steps:
        return Steps(self.column, self.source, self.last, self.rule, self.value, self.subsets)


def _empty_steps(size: int) -> Steps:
    kinds = np.int32, np.uint8, np.uint8, np.int32, np.float32
    return Steps._make([*(np.zeros(size, kind) for kind in kinds), np.zeros((size, 32), np.uint8)])
