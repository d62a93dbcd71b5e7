import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from outskirts.neighbors import NeighborIndex, mutual, natural, reverse, shared
from tests.reference.neighbors import nearest

METRICS = ["euclidean", "manhattan", "cosine"]
POINTS = np.random.default_rng(0).normal(size=(300, 3))


def links(k, metric="euclidean"):
    table = np.zeros((len(POINTS),) * 2, int)
    np.put_along_axis(table, nearest(POINTS, k, metric)[1], 1, axis=1)
    return table


@pytest.mark.parametrize("metric", METRICS)
def test_graphs_match_their_definitions(metric):
    table = links(6, metric)
    assert_array_equal(reverse(POINTS, 6, metric).toarray(), table.T)
    assert_array_equal(mutual(POINTS, 6, metric).toarray(), table & table.T)
    assert_array_equal(shared(POINTS, 6, metric).toarray(), (table | table.T) * (table @ table.T))


def test_the_natural_graph_stops_when_no_more_rows_are_reached():
    unlisted = [len(POINTS)]
    while len(unlisted) < 2 or 0 < unlisted[-1] < unlisted[-2]:
        table = links(len(unlisted))
        unlisted.append((table.sum(axis=0) == 0).sum())
    assert_array_equal(natural(POINTS).toarray(), table & table.T)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("rows", [5, 300])
def test_covering_counts_match_the_full_table(metric, rows):
    rng = np.random.default_rng(1)
    queries, radii = rng.normal(size=(200, 3)), rng.uniform(0, 1.5, rows)
    table = cdist(queries, POINTS[:rows], {"manhattan": "cityblock"}.get(metric, metric))
    counts = NeighborIndex.build(POINTS[:rows], metric).count_covering(queries, radii)
    assert_array_equal(counts, (table <= radii).sum(axis=1))


@pytest.mark.parametrize("metric", METRICS)
def test_an_indexed_row_is_not_its_own_neighbour_as_a_query(metric):
    index = NeighborIndex.build(POINTS, metric)
    distances, indices, skipped = index.query_others(POINTS, 4)
    assert_array_equal(distances, index.neighbors(4)[0])
    assert_array_equal(indices, index.neighbors(4)[1])
    assert_array_equal(skipped, np.arange(len(POINTS)))
