"""Fit the parts of a `Detector`, and put them together."""

from dataclasses import replace

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts.outliers._cells import fit_cell_model
from outskirts.outliers._rare import fit_rare_rows
from outskirts.outliers._sample import Sample
from outskirts.outliers._values import count_values, find_groups
from outskirts.predictors import Attribution, TableScorer, hide_groups

_SAMPLE_CELLS, _SAMPLE_ROWS = 2**17, (2048, 16_384)
_ROWS_PER_GROUP, _MOST_GROUPED_ROWS = 50, 200_000
_STEEPNESS, _RARE_GROWTH, _ERROR_GROWTH = 2.0, 0.25, 1.0
_LOWEST = np.finfo(np.float64).min


def fit_scorer(
    matrix: Floats,
    level_counts: Indices,
    *,
    by: Indices,
    look_for: str,
    method: str,
    seed: int,
    n_jobs: int | None,
) -> TableScorer:
    size = int(np.clip(_SAMPLE_CELLS // matrix.shape[1], *_SAMPLE_ROWS))
    grouped = min(_ROWS_PER_GROUP * level_counts[by].max(initial=0), _MOST_GROUPED_ROWS)
    sample = Sample.draw(matrix, level_counts, by, max(size, grouped, 8192), seed)
    values = count_values(matrix, sample, scored=look_for != "errors")
    groups = find_groups(sample)
    sample = replace(sample, rows=sample.rows.copy())
    hide_groups(groups, sample.rows)
    # A classic detector scores alone, and the predictions of cells only give its reasons.
    errors_count = look_for == "errors" or (look_for == "both" and method == "ensemble")
    return TableScorer(
        sample.layout,
        groups,
        values,
        rare=fit_rare_rows(sample, method, seed, n_jobs) if look_for != "errors" else None,
        cells=fit_cell_model(sample.first(max(size, grouped)), n_jobs)
        if look_for != "rare"
        else None,
        attribution=Attribution(),
        floors=np.where((sample.rows < 0).any(axis=0), _LOWEST, 0),
        steepness=_STEEPNESS,
        tie_break=1e-16,
        rare_growth=_RARE_GROWTH,
        error_growth=_ERROR_GROWTH if errors_count else None,
    )
