import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from outskirts.outliers._relations import BLOCK, Filler, Relations
from outskirts.outliers._similar import Ranges, SimilarRows
from outskirts.outliers._space import Space
from tests.reference import outliers as reference


def related(rng, rows, columns):
    return rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(rows, 1))


def unband(band):
    blocks = [band[start : start + BLOCK] for start in range(0, len(band), BLOCK)]
    return block_diag(*(block[:, : len(block)] for block in blocks))


@pytest.mark.parametrize("columns", [1, 7, BLOCK, 2 * BLOCK + 5])
def test_bands_multiply_like_their_matrices(columns):
    rows = related(np.random.default_rng(0), 600, columns)
    relations = Relations.learn(rows)
    centred, precision = rows - rows.mean(axis=0), unband(relations.precision)
    pulls = centred @ precision
    assert_allclose(relations.residuals(rows), pulls / np.diag(precision) ** 0.5, atol=1e-10)
    assert_allclose((relations.whiten(rows) ** 2).sum(axis=1), (pulls * centred).sum(axis=1))


@pytest.mark.parametrize("columns", [2, 9, BLOCK + 9])
def test_filling_matches_the_regression_from_the_nearest_donor(columns):
    rng = np.random.default_rng(0)
    filler = Filler.learn(related(rng, 900, columns))
    rows = related(rng, 40, columns)
    rows[rng.random(rows.shape) < 0.3] = np.nan
    precision = unband(filler.relations.precision)
    wanted = [reference.filled(row, filler.donors.T, precision) for row in rows]
    assert_allclose(filler.fill(rows), wanted, atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_similar_rows_are_the_nearest_by_their_guides(seed):
    rng = np.random.default_rng(seed)
    cells = related(rng, 420, 11)
    is_category = np.arange(11) < 2
    cells[:, :2] = cells[:, :2] > 0
    cells[rng.random(cells.shape) < 0.1] = np.nan
    examples, rows = cells[:400], cells[400:]
    search = SimilarRows(examples, is_category)
    assert search.weights.any()
    for row, lists in zip(rows, search.find(rows), strict=True):
        for j in np.flatnonzero(~np.isnan(row)):
            guidance = search.guides[j], search.weights[j]
            distances = reference.similar(row, j, examples, is_category, *guidance)
            assert_allclose(distances[lists[j]], np.sort(distances)[:32], atol=1e-5)


def test_a_range_of_two_runs_has_a_hole():
    ranges = Ranges.of(np.array([[0, 1, 2, 3, 20, 21, 22, 23.0]]))
    assert [ranges.gap(np.array([x]))[0] for x in (-2, 2, 8, 21, 30, np.nan)] == [2, 0, 5, 0, 7, 0]


def test_features_restore_to_their_own_units():
    matrix = np.random.default_rng(0).lognormal(size=(50, 3)) * [1e-9, 1, 1e9]
    space = Space.learn(matrix, np.zeros(3, bool))
    assert_allclose(space.restore(space.embed(matrix), np.arange(3)), matrix, rtol=1e-12)
