"""Learn the shape of rows that are known to be good."""

from dataclasses import replace

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.calibration import DEFAULT_RATE, alarm_threshold
from outskirts._kernels.boxes import Nodes, grow_trees
from outskirts.outliers._rare import fit_folds, join_folds
from outskirts.outliers._sample import Sample
from outskirts.outliers._space import fit_space
from outskirts.predictors import BoxDistance, BoxTrees, RareRows

_TREES, _ROWS, _MOST_DEPTH = 48, 4096, 40  # For each fold.
_LEAF_ROWS, _MOST_LEAVES = 4, 512
_GROVE_FEATURES = 64  # A box costs memory for each feature, so wider tables are cut into groves.
_NEIGHBORS, _SLACK = 5, 0.05
_KNEE = 4.0  # Good rows hold no wild values, so their tails need little compression.
_WEIGHTS = np.array([1, 1, 0.5, 0.5])  # Of the measures of `BoxDistance`.


def fit_known_good(sample: Sample, seed: int, n_jobs: int | None) -> RareRows:
    """Scale the joined measures so that about `DEFAULT_RATE` of good rows pass 1."""
    space = fit_space(sample, _KNEE, standardised=True)
    members, measures, points = fit_folds(
        space, sample, lambda points, rows: _fit_boxes(points[:_ROWS], seed), n_jobs
    )
    weights = _WEIGHTS / np.maximum(measures.std(axis=1), 1e-6)
    scores = weights @ (measures - np.median(measures, axis=1)[:, None])
    weights /= max(alarm_threshold(scores, DEFAULT_RATE), 1e-3)
    return replace(join_folds(space, members, measures, points, weights), growth=None)


def _fit_boxes(points: Floats, seed: int) -> BoxDistance:
    narrow, (size, width) = points.astype(np.float32), points.shape
    rng, n_groves = np.random.default_rng([seed, size]), -(-width // _GROVE_FEATURES)
    groves = []
    for features in np.array_split(rng.permutation(width), n_groves):
        roots = np.empty(max(2, _TREES // n_groves), np.int64)
        room = 2 * size * len(roots)
        nodes = Nodes._make(np.zeros(room, kind) for kind in (np.int32, np.float32, np.int32))
        limits = max(_LEAF_ROWS, size // _MOST_LEAVES), _MOST_DEPTH
        used = grow_trees(narrow.T[features], *limits, int(rng.integers(2**62)), nodes, roots)
        groves.append(
            BoxTrees(
                features,
                roots,
                nodes.column[:used].copy(),
                nodes.cut[:used].copy(),
                nodes.right[:used].copy(),
            )
        )
    return BoxDistance(narrow, tuple(groves), min(_NEIGHBORS, size), _SLACK)
