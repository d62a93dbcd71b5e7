import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from outskirts._kernels import linkage
from outskirts._kernels.tangents import find_tangents
from outskirts.cluster import _mixture
from outskirts.cluster._graph import Graph
from outskirts.cluster._hierarchy import Hierarchy
from outskirts.cluster._ranking import by_importance
from tests.reference import cluster as reference

pytestmark = pytest.mark.kernels


@pytest.fixture(params=range(8))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def graph(rng):
    return Graph.build(rng.normal(size=(rng.integers(20, 300), rng.integers(1, 5))), 1)


def test_rows_follow_their_nearest_leader(rng, graph):
    n_rows = len(graph.points)
    order, reach = rng.permutation(n_rows), rng.integers(0, graph.k + 1, n_rows)
    fragment = np.full(n_rows, -1)
    linkage.follow_leaders(graph.neighbors, order, reach, fragment)
    assert_array_equal(fragment, reference.follow_leaders(graph.neighbors, order, reach))


def test_importance_is_where_the_walk_settles(graph):
    expected = reference.stationary_visits(graph.neighbors, graph.steps, 0.1)
    assert np.abs(by_importance(graph).priority - expected).mean() < 1e-3


def test_components_are_joined_by_the_shortest_links(rng):
    points, part = rng.normal(size=(40, 3)), rng.integers(0, 9, 40)
    parent = np.zeros(40, np.int64)
    linkage.span_components(points, part, parent, np.full(40, np.inf))
    costs = 1 + cdist(points, points) * (part[:, None] != part)
    assert_allclose(costs[np.arange(1, 40), parent[1:]].sum(), minimum_spanning_tree(costs).sum())


def test_merging_matches_rescoring_from_scratch(rng):
    count = 18
    first, second = np.triu_indices(count, 1)
    kept = (second == first + 1) | (rng.random(len(first)) < 0.2)
    first, second = first[kept], second[kept]
    flow, density = rng.uniform(0.1, 5, (2, len(first)))
    is_open = (second == first + 1) | (rng.random(len(first)) < 0.5)
    borders = linkage.Borders(first, second, flow, density, is_open)
    groups = linkage.Groups(*rng.uniform(1, 20, (4, count)))
    floor = rng.choice([0.0, 8.0])
    expected = reference.merge_groups(groups, borders, floor, linkage._separation)
    pairs, levels = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    scratch = np.empty(len(flow)), np.full(count, -1)
    linkage.merge_groups(groups, borders, floor, *scratch, pairs, levels)
    assert_allclose(np.c_[pairs, levels], expected)


def test_each_further_cut_splits_one_cluster(graph):
    hierarchy = Hierarchy.build(graph, by_importance(graph), 6)
    for count in range(1, 6):
        coarse, fine = hierarchy.cut(count), hierarchy.cut(count + 1)
        assert len(set(coarse)) == count
        assert len(set(zip(coarse, fine, strict=True))) == len(set(fine)) == count + 1


def test_mixture_step_matches_scipy(rng):
    columns = rng.integers(1, 6)
    labels = np.arange(150) % 3
    points = rng.normal(size=(150, columns)) + 2 * labels[:, None]
    start = _mixture.Mixture.from_labels(points, labels)
    step = _mixture.Mixture.fit(start.rows, start.moments, start.tails, rounds=1)
    sizes, means, roots = _mixture._shapes(start.moments)
    shapes = roots @ roots.transpose(0, 2, 1)
    freedom = _mixture._power_and_freedom(columns, start.tails)[1]
    blobs = reference.blob_densities(points, sizes, means, shapes, freedom)
    volume = np.prod(_mixture._MARGIN * np.ptp(points, axis=0))
    total = blobs.sum(axis=0) + max(150 - sizes.sum(), 1) / volume
    assert_allclose(step.likelihood, np.log(total).sum(), atol=1e-4)
    assert_array_equal(step.owners[0], blobs.argmax(axis=0))
    assert_allclose(step.sizes, (blobs / total).sum(axis=1), atol=0.1)


def test_tangents_match_a_plain_vote(graph):
    points, neighbors, tangents = graph.points, graph.neighbors, np.zeros_like(graph.points)
    find_tangents(points, neighbors, graph.steps, np.empty((graph.k, points.shape[1])), tangents)
    expected = list(map(reference.tangent, points, points[neighbors], graph.steps))
    assert_allclose(tangents, expected, atol=1e-12)
