"""An ensemble of classification trees."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from outskirts._core.arrays import Bytes, Floats, Floats32, Indices, Indices32
from outskirts._core.schema import ANY_FLOAT, Predictor, Range, Rule, Shape
from outskirts._kernels.votes import FIRST_SUBSET, add_path_changes, add_shares, node_shares


def _every_path_ends(trees: "DecisionTrees") -> bool:
    """Tell whether each link names something that exists, and no row could circle for ever."""
    splits, rules, children = len(trees.links), trees.links[:, 1], trees.links[:, 2:]
    nodes = np.concatenate([trees.roots, children.ravel()])
    return bool(
        ((nodes >= -len(trees.shares)) & (nodes < splits)).all()
        and ((children < 0) | (children > np.arange(splits)[:, None])).all()
        and ((rules >= 0) & (rules < FIRST_SUBSET + len(trees.subsets))).all()
        and (trees.columns >= 0).all()
    )


class DecisionTrees(Predictor):
    """One tree or many, with class shares in the leaves. `_kernels.votes` describes the arrays.

    The owner must check that `columns` are within its table.
    """

    roots: Annotated[Indices32, Shape("trees")]
    links: Annotated[Indices32, Shape("splits?", 4), Rule(_every_path_ends)]
    cuts: Annotated[Floats, Shape("splits?"), ANY_FLOAT]
    subsets: Annotated[Bytes, Shape("subsets?", 32)]
    shares: Annotated[Floats32, Shape("leaves", "classes"), Range(least=0)]
    weights: Annotated[Floats32, Shape("leaves"), Range(least=0)]  # Of the training rows in each.

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        roots, links = [], []
        splits = leaves = subsets = 0
        for part in parts:
            moved = part.links.copy()
            moved[:, 2:] += np.where(moved[:, 2:] < 0, -leaves, splits)
            moved[:, 1] += subsets * (moved[:, 1] >= FIRST_SUBSET)
            links.append(moved)
            roots.append(part.roots + np.where(part.roots < 0, -leaves, splits))
            splits, leaves = splits + len(moved), leaves + len(part.shares)
            subsets += len(part.subsets)
        rest = zip(*((p.cuts, p.subsets, p.shares, p.weights) for p in parts), strict=True)
        return cls(
            np.concatenate(roots, dtype=np.int32), np.concatenate(links), *map(np.concatenate, rest)
        )

    @property
    def columns(self) -> Indices32:
        """Give the column of each split."""
        return self.links[:, 0]

    @property
    def n_classes(self) -> int:
        return self.shares.shape[1]

    def vote(self, matrix: Floats, rows: Indices) -> Floats:
        """Give the trees' mean class shares for some rows of a matrix."""
        totals = np.zeros((self.n_classes, len(rows)))
        add_shares(
            matrix, rows, self.roots, self.links, self.cuts, self.subsets, self.shares, totals
        )
        return totals.T / len(self.roots)

    def explain(self, matrix: Floats, rows: Indices) -> tuple[Floats, Floats]:
        """Split `scores_of` the votes into a baseline, and parts by row, column and class."""
        values, changes = self._node_shares, np.zeros((len(rows), matrix.shape[1], self.n_classes))
        splits = self.links, self.cuts, self.subsets
        add_path_changes(matrix, rows, self.roots, *splits, values, changes)
        baseline = self.scores_of(values[self.roots].mean(axis=0))
        # A difference of roots is the difference of their squares over their sum.
        sums = len(self.roots) * (baseline + self.scores_of(self.vote(matrix, rows)))
        return baseline, changes / np.where(sums > 0, sums, np.inf)[:, None]

    @cached_property
    def _node_shares(self) -> Floats:
        return node_shares(self.links, self.shares, self.weights)

    @staticmethod
    def scores_of(votes: Floats) -> Floats:
        """Stretch small votes, where a small change in them means most."""
        return np.sqrt(votes)
