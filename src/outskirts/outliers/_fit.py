"""Fit the parts of a `Detector`, and put them together."""

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.sampling import spread_sample
from outskirts.outliers._cells import fit_cell_model
from outskirts.outliers._novelty import fit_known_good
from outskirts.outliers._rare import fit_rare_rows
from outskirts.outliers._sample import Sample
from outskirts.outliers._values import count_values, find_groups
from outskirts.predictors import Attribution, TableScorer, hide_groups

_SAMPLE_CELLS, _SAMPLE_ROWS = 2**17, (2048, 16_384)
_ROWS_PER_GROUP, _MOST_GROUPED_ROWS = 50, 200_000
_EXAMPLE_CELLS, _EXAMPLES = 2**15, (128, 1024)
_STEEPNESS, _ERROR_GROWTH, _TIE_BREAK = 2.0, 1.0, 1e-16
_LOWEST = np.finfo(np.float64).min


def fit_scorer(
    matrix: Floats,
    level_counts: Indices,
    *,
    by: Indices,
    look_for: str,
    method: str,
    novelty: bool,
    seed: int,
    n_jobs: int | None,
) -> TableScorer:
    size = int(np.clip(_SAMPLE_CELLS // matrix.shape[1], *_SAMPLE_ROWS))
    grouped = min(_ROWS_PER_GROUP * level_counts[by].max(initial=0), _MOST_GROUPED_ROWS)
    sample = Sample.draw(matrix, level_counts, by, max(size, grouped, 8192), seed)
    values = count_values(matrix, sample, scored=look_for != "errors")
    groups = () if novelty else find_groups(sample)
    hide_groups(groups, sample.rows)
    rare = cells = None
    if novelty:
        rare = fit_known_good(sample, seed, n_jobs)
    elif look_for != "errors":
        rare = fit_rare_rows(sample, method, seed, n_jobs)
    if look_for != "rare":
        cells = fit_cell_model(sample.first(max(size, grouped)), n_jobs)
    # Boxes and classic detectors score alone, and the predictions of cells only give their reasons.
    errors_count = cells and method == "ensemble" and not novelty
    n_examples = int(np.clip(_EXAMPLE_CELLS // matrix.shape[1], *_EXAMPLES))
    examples = np.random.default_rng(seed).permutation(spread_sample(len(matrix), n_examples, seed))
    return TableScorer(
        sample.layout,
        groups,
        values,
        rare,
        cells,
        Attribution(),
        floors=np.where((sample.rows < 0).any(axis=0), _LOWEST, 0),
        steepness=_STEEPNESS,
        tie_break=_TIE_BREAK,
        error_growth=_ERROR_GROWTH if errors_count else None,
        examples=matrix[np.resize(examples, max(2, len(examples)))],
    )
