"""Exact Euclidean search of wide tables, where a tree rules out too little.

Matrix products in float32 give a floor under every distance. The rows with the lowest floors are
measured exactly. If the k-th of them is nearer than every floor left out, the answer is proved;
the few queries for which it is not go to the tree. Both ways give the same bits.
"""

import numpy as np

from outskirts._core.arrays import Floats, Floats32, Indices
from outskirts._core.threads import map_ranges, serial_blas
from outskirts._kernels.kdtree import NO_ROW
from outskirts._kernels.lanes import LIST_STEP
from outskirts._kernels.products import measure, shortlist
from outskirts.neighbors._tree import KDTree

_LEAST_COLUMNS = 28
_LEAST_QUERIES = 128
_SPARE = 8  # Rows listed beyond k, which leave room for the proof.
_TILE = 512
_FARTHEST = 1e15  # In units of the data's own extent. Beyond it, float32 products could overflow.
_VERY_WIDE = 512


def suits_products(tree: KDTree, queries: Floats, k: int) -> bool:
    wide = queries.shape[1] >= _LEAST_COLUMNS
    # Among hundreds of columns a tree prunes nothing, so even a short table gains.
    lists = 1 if queries.shape[1] >= _VERY_WIDE else 16
    is_long = len(tree.order) >= lists * (k + 1 + _SPARE + LIST_STEP)
    return wide and len(queries) >= _LEAST_QUERIES and is_long


def search_by_products(
    points: Floats, tree: KDTree, queries: Floats, k: int, skip_self: bool, n_jobs: int | None
) -> tuple[Floats, Indices]:
    """Give what `tree.search` gives."""
    wanted = k + skip_self
    length = wanted + _SPARE + -(wanted + _SPARE) % LIST_STEP
    centre = np.median(points[:: 1 + len(points) // 256], axis=0)
    extent = float(np.maximum(tree.upper[0] - centre, centre - tree.lower[0]).max()) or 1.0
    # Rounding moves a product by less than this share of the two squared lengths.
    error = 2 * (points.shape[1] + 8) * float(np.finfo(np.float32).eps)

    def rough(rows: Floats) -> tuple[Floats32, Floats]:
        scaled = np.ones((len(rows), rows.shape[1] + 1), np.float32)
        with np.errstate(over="ignore"):
            scaled[:, :-1] = np.clip((rows - centre) / extent, -_FARTHEST, _FARTHEST)
        lengths = np.einsum("ij,ij->i", scaled[:, :-1], scaled[:, :-1], dtype=np.float64)
        return scaled, lengths * (1 - error) - 1e-30

    tiles = []
    for start in range(0, len(points), _TILE):
        tile, lengths = rough(points[start : start + _TILE])
        tile *= -2
        tile[:, -1] = lengths
        tiles.append(tile.T)
    distances = np.full((len(queries), wanted + -wanted % LIST_STEP), np.inf)
    indices = np.full(distances.shape, NO_ROW)
    proved = np.empty(len(queries), bool)

    def answer(first: int, stop: int) -> None:
        for start in range(first, stop, _TILE):
            mine = slice(start, min(start + _TILE, stop))
            scaled, lengths = rough(queries[mine])
            floors = np.full((len(scaled), length), np.inf)
            listed = np.zeros(floors.shape, np.int64)
            for number, tile in enumerate(tiles):
                shortlist(scaled @ tile, number * _TILE, floors, listed)
            measure(queries[mine], points, listed, distances[mine], indices[mine])
            proved[mine] = distances[mine, wanted - 1] / extent / extent < floors[:, -1] + lengths

    with serial_blas():
        map_ranges(answer, len(queries), n_jobs, grain=_TILE // 2)
    distances, indices = distances[:, :wanted], indices[:, :wanted]
    if len(rest := np.flatnonzero(~proved)):
        distances[rest], indices[rest] = tree.search(queries[rest], wanted, False, False, n_jobs)
    kept = np.ones(indices.shape, bool)
    if skip_self:
        kept = indices != np.arange(len(indices))[:, None]
        kept[:, -1] &= ~kept[:, :-1].all(axis=1)
    return distances[kept].reshape(-1, k), indices[kept].reshape(-1, k)
