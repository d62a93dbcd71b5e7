"""How far a row lies outside the boxes around known-good rows."""

from functools import cached_property
from typing import Annotated, Any

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices, Indices32, aligned
from outskirts._core.schema import Predictor, Range, Rule, Shape
from outskirts._kernels.boxes import Nodes, add_excesses, enclose
from outskirts._kernels.lanes import BOX_LANES
from outskirts.neighbors import References


def _leads_down(trees: "BoxTrees") -> bool:
    """Every path must run forwards, and so end."""
    splits = np.flatnonzero(trees.right)
    return bool((trees.right[splits] > splits + 1).all())


class BoxTrees(Predictor):
    """Random trees on some of the features (see `_kernels.boxes`)."""

    features: Annotated[Indices, Shape("features"), Range(least=0)]
    roots: Annotated[Indices, Shape("trees"), Range(least=0, below="nodes")]
    column: Annotated[Indices32, Shape("nodes"), Range(least=0, below="features")]
    cut: Annotated[Floats32, Shape("nodes")]
    right: Annotated[Indices32, Shape("nodes"), Range(least=0, below="nodes"), Rule(_leads_down)]

    @property
    def nodes(self) -> Nodes:
        return Nodes(self.column, self.cut, self.right)

    def lanes(self, points: Floats | Floats32) -> Floats32:
        width = len(self.features)
        lanes = aligned((len(points), width + -width % BOX_LANES), np.float32(0))
        lanes[:, :width] = points[:, self.features]
        return lanes

    def enclose(self, points: Floats32) -> tuple[Floats32, Floats32]:
        """Give each node's box, in pairs of vectors, and its weight: the root of its row count."""
        lanes, size = self.lanes(points), len(self.cut)
        ends, counts = np.empty((size, 2, lanes.shape[1]), np.float32), np.zeros(size, np.float32)
        ends[:, 0], ends[:, 1] = np.inf, -np.inf
        enclose(lanes, self.nodes, self.roots, ends, counts)
        ends[counts == 0] = 0
        boxes = aligned((size, lanes.shape[1] // BOX_LANES, 2, BOX_LANES), np.float32(0))
        boxes[:] = ends.reshape(size, 2, -1, BOX_LANES).transpose(0, 2, 1, 3)
        return boxes, (np.sqrt(counts) / len(self.roots)).astype(np.float32)


class BoxDistance(Predictor):
    """A file keeps the rows and the splits. The boxes are far larger, and quick to find again."""

    points: Annotated[Floats32, Shape("rows", "features")]
    groves: Annotated[
        tuple[BoxTrees, ...],
        Shape("groves"),
        Rule(lambda b: all(grove.features.max() < b.width for grove in b.groves)),
    ]
    k: Annotated[int, Range(least=1, most="rows")]
    slack: Annotated[float, Range(above=0, most=1e6)]  # Added to a box's width, which may be 0.

    @property
    def width(self) -> int:
        return self.points.shape[1]

    @property
    def n_measures(self) -> int:
        return 4

    def measure(self, points: Floats) -> Floats:
        """Give a point's total excess over the boxes, and three measures from its nearest rows.

        Those are the first distance, the mean distance, and its widest gap from their mean.
        """
        excess = self._excesses(points).sum(axis=1, dtype=np.float64)
        distances, nearest = self._references.nearest(points, self.k)
        gaps = abs(points - sum(self.points.take(rows, axis=0) for rows in nearest) / self.k)
        widest = np.array(gaps.T, order="C").max(axis=0)
        return np.array([excess, distances[0], sum(distances) / self.k, widest])

    def offsets(self, points: Floats) -> Floats:
        return self._excesses(points).astype(np.float64)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    def _excesses(self, points: Floats) -> Floats32:
        excesses, slack = np.zeros(points.shape, np.float32), np.float32(self.slack)
        for grove, boxes in zip(self.groves, self._boxes, strict=True):
            lanes = grove.lanes(points)
            totals = aligned(lanes.shape, np.float32(0))
            add_excesses(lanes, grove.nodes, grove.roots, *boxes, slack, totals)
            excesses[:, grove.features] += totals[:, : len(grove.features)]
        return excesses

    @cached_property
    def _boxes(self) -> list[tuple[Floats32, Floats32]]:
        return [grove.enclose(self.points) for grove in self.groves]

    @cached_property
    def _references(self) -> References:
        return References(self.points.astype(np.float64), manhattan=True)
