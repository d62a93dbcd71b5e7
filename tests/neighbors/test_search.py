import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from outskirts import InputError
from outskirts.neighbors import NeighborIndex, References, knn
from tests.reference.neighbors import nearest

pytestmark = pytest.mark.kernels

CLOUDS = {
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "shifted": lambda rng, shape: rng.normal(size=shape) + 1e9,
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-9,
    "lattice": lambda rng, shape: rng.integers(3, size=shape).astype(float),
    "equal": lambda rng, shape: np.ones(shape),
    "heavy": lambda rng, shape: rng.standard_cauchy(size=shape) ** 3,
    "far apart": lambda rng, shape: (
        rng.normal(size=shape) + 1e7 * rng.integers(2, size=(shape[0], 1))
    ),
}


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize(
    ("rows", "columns", "k"),
    [(2, 1, 1), (64, 2, 63), (65, 3, 16), (700, 1, 5), (900, 8, 15), (450, 3, 130), (1100, 70, 9)],
)
def test_search_matches_the_full_table(rows, columns, k, cloud, metric):
    rng = np.random.default_rng(rows)
    points, queries = CLOUDS[cloud](rng, (rows, columns)), CLOUDS[cloud](rng, (150, columns))
    for found, wanted in [
        (knn(points, k, metric), nearest(points, k, metric)),
        (
            NeighborIndex.build(points, metric).query(queries, k),
            nearest(points, k, metric, queries),
        ),
    ]:
        assert_array_equal(found[1], wanted[1])
        assert_allclose(found[0], wanted[0], rtol=1e-13)


@pytest.mark.parametrize("columns", [4, 80])
def test_cosine_matches_the_full_table(columns):
    points = np.random.default_rng(0).normal(size=(1100, columns))
    found, wanted = knn(points, 7, "cosine"), nearest(points, 7, "cosine")
    assert_array_equal(found[1], wanted[1])
    assert_allclose(found[0], wanted[0], atol=1e-14)


def test_a_zero_row_is_at_cosine_distance_one():
    assert_allclose(knn([[0, 0], [1, 0], [3, 4]], 2, "cosine")[0][0], 1)


@pytest.mark.parametrize("columns", [3, 70])
@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_extreme_magnitudes_keep_their_neighbours(scale, columns):
    points = np.random.default_rng(0).normal(size=(1100, columns))
    found, wanted = knn(points * scale, 4), knn(points, 4)
    assert_array_equal(found[1], wanted[1])
    assert_array_equal(found[0], wanted[0] * scale)


def test_many_equal_rows_take_the_first_ones():
    distances, indices = knn(np.zeros((300_000, 2)), 3)  # Comparing all pairs would take minutes.
    assert not distances.any()
    assert (indices[3:] == [0, 1, 2]).all()


def test_threads_do_not_change_the_result():
    points = np.random.default_rng(0).integers(30, size=(40_000, 3))
    assert_array_equal(knn(points, 5, n_jobs=1)[1], knn(points, 5, n_jobs=3)[1])


def test_an_index_keeps_its_own_copy_and_takes_no_queries():
    points = np.arange(6.0).reshape(3, 2)
    index = NeighborIndex.build(points)
    points[:] = 0
    assert_allclose(index.neighbors(1)[0], 8**0.5)
    assert index.query(np.empty((0, 2)), 2)[1].shape == (0, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: knn(np.eye(3), 3), "at most 2"),
        (lambda: knn(np.eye(3), 0), "at least 1"),
        (lambda: knn(np.eye(3), 1, "chebyshev"), "metric must be"),
        (lambda: knn([[0, 1], [np.inf, 2]], 1), "Row 1, column 0"),
        (lambda: NeighborIndex.build(np.eye(3)).query(np.eye(2), 1), "2 columns"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_search_does_not_load_scikit_learn():
    program = (
        "import sys, numpy; from outskirts.neighbors import knn; knn(numpy.eye(3), 1);"
        "assert not {'sklearn', 'scipy.sparse'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("most", [1, 3, 200])
@pytest.mark.parametrize(
    ("rows", "columns", "k"), [(2, 1, 1), (65, 3, 15), (1000, 9, 10), (200, 2, 70)]
)
def test_references_match_the_full_table(rows, columns, k, most, metric):
    rng = np.random.default_rng(rows)  # Small whole numbers have exact distances in float32.
    points, queries = (rng.integers(most, size=(n, columns)).astype(float) for n in (rows, 99))
    references = References(points, metric == "manhattan")
    for found, wanted in zip(
        references.nearest(queries, k), nearest(points, k, metric, queries), strict=True
    ):
        assert_array_equal(found.T, wanted)
    assert_array_equal(
        references.nearest(points, k, others=True)[0].T, nearest(points, k, metric)[0]
    )
