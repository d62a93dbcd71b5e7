"""Categories as codes of one byte: by frequency, or for many levels, by the labels."""

import numpy as np

from outskirts._core.arrays import Bytes, Floats, Indices, Mask
from outskirts.imbalance._sampling import stratified_folds
from outskirts.preprocessing import Encoding

OTHER_LEVEL = 255
_LEAST_LEVEL_ROWS, _MOST_LEVELS = 2, 64
_FOLDS, _CODES_PER_LOG_ODDS = 10, 24


def level_codes(encoding: Encoding, matrix: Floats) -> dict[int, Bytes]:
    """Give categories the codes that trees use: 0 if missing, then 1 for the commonest level."""
    counts = encoding.level_counts
    return {j: _rank_levels(matrix[:, j], counts[j]) for j in np.flatnonzero(counts).tolist()}


def recode(matrix: Floats, codes: dict[int, Bytes]) -> Floats:
    matrix = matrix.copy() if codes else matrix
    for column, table in codes.items():
        matrix[:, column] = table[_places(matrix[:, column], len(table))]
    return matrix


def code_categories(
    encoding: Encoding, matrix: Floats, labels: Indices, groups: Indices | None
) -> tuple[dict[int, Bytes], Floats, Mask]:
    """Give the codes for new rows, the coded training rows, and the columns that stay unordered."""
    codes, counts = level_codes(encoding, matrix), encoding.level_counts
    coded, has_many = recode(matrix, codes), counts > _MOST_LEVELS
    if has_many.any():
        folds = stratified_folds(labels, _FOLDS, np.random.default_rng(0), groups)
        for j in np.flatnonzero(has_many).tolist():
            codes[j], coded[:, j] = _target_codes(matrix[:, j], counts[j], labels, folds)
    return codes, coded, encoding.is_category & ~has_many


def _target_codes(
    values: Floats, levels: int, labels: Indices, folds: Indices
) -> tuple[Bytes, Bytes]:
    """Code each level by its log odds of the class that the column tells best.

    Also give each row's code as learnt from the other folds, which cannot give its label away.
    """
    places = _places(values, levels + 2)
    tallies = np.zeros((_FOLDS, levels + 2, labels.max() + 1))
    np.add.at(tallies, (folds, places, labels), 1)
    counts, sizes = tallies.sum(axis=0), tallies.sum(axis=(0, 2))
    shares = counts.sum(axis=0) / len(labels)
    # The levels' variance beyond chance says how far to trust each (empirical Bayes).
    chi_squares = (np.square(counts - np.outer(sizes, shares)) / sizes.clip(1)[:, None]).sum(axis=0)
    excess = (chi_squares / (shares * (1 - shares)) - np.count_nonzero(sizes)) / len(labels)
    best = int(excess.argmax()) if len(shares) > 2 else 1
    prior = np.clip(1 / max(excess[best], 1e-9), 2, 200)

    def coded(own: Floats) -> Bytes:
        hits, total = own[..., best], own.sum(axis=-1)
        odds = (hits / shares[best] + prior) / ((total - hits) / (1 - shares[best]) + prior)
        return np.clip(np.rint(128 + _CODES_PER_LOG_ODDS * np.log(odds)), 1, 255).astype(np.uint8)

    return coded(counts), coded(counts - tallies)[folds, places]


def _places(values: Floats, size: int) -> Indices:
    """A missing cell takes the last place in a table of codes."""
    return np.where(np.isnan(values), size - 1, values).astype(np.int64)


def _rank_levels(values: Floats, levels: int) -> Bytes:
    """Give a code for each level, for an unseen one, and for a missing cell."""
    counts = np.bincount(values[~np.isnan(values)].astype(np.int64), minlength=levels + 1)
    ranks = np.argsort(np.argsort(-counts, kind="stable")) + 1
    codes = np.where(counts < _LEAST_LEVEL_ROWS, OTHER_LEVEL, np.minimum(ranks, OTHER_LEVEL))
    return np.append(codes, 0).astype(np.uint8)
