"""Choose the columns that each column is predicted from, wherever in the table they stand."""

import numpy as np

from outskirts._core.arrays import Bytes, Floats, Indices, Mask

_MOST_INPUTS, _MOST_LINEAR = 16, 10
_SCREENED_ROWS, _SCREENED_LEVELS = 2048, 8


def choose_inputs(numbers: Floats, codes: Bytes, is_category: Mask) -> list[Indices]:
    """Give each column's inputs: all the others, or in a wide table, those that tell of it.

    Forward selection finds the terms of a sum, each of which alone says little. Beside them go the
    columns with the most dependence of any shape.
    """
    width, size = codes.shape[0], min(codes.shape[1], _SCREENED_ROWS)
    if width <= _MOST_INPUTS + 1:
        return [np.delete(np.arange(width), j) for j in range(width)]
    chance = (2 * np.log(width) + 6) / size  # Unrelated columns seldom share more variance.
    straight = _standardised(np.clip(numbers[:, :size], -3, 3))
    correlations = straight @ straight.T
    dependence = _dependence(straight, codes[is_category, :size])
    np.fill_diagonal(dependence, 0)
    inputs = []
    for j, shared in enumerate(dependence):
        chosen = _select_forward(correlations, j, chance) if j < len(numbers) else []
        ranked = np.argsort(-shared, kind="stable")[:_MOST_INPUTS]
        chosen += [k for k in ranked[shared[ranked] > chance] if k not in chosen]
        inputs.append(np.sort(np.array(chosen[:_MOST_INPUTS], np.int64)))
    return inputs


def _standardised(features: Floats) -> Floats:
    features = features - features.mean(axis=1, keepdims=True)
    return features / np.sqrt(np.square(features).sum(axis=1, keepdims=True) + 1e-9)


def _dependence(straight: Floats, levels: Bytes) -> Floats:
    """Give the most variance that any of one column's features shares with any of another's."""
    marks = levels[:, None] == np.arange(1, _SCREENED_LEVELS + 1)[:, None]
    curves = np.stack([straight, np.square(straight)], axis=1)
    parts = (part.reshape(-1, straight.shape[1]) for part in (curves, marks))
    features = _standardised(np.vstack(list(parts))).astype(np.float32)
    starts = np.cumsum([0] + [2] * len(straight) + [_SCREENED_LEVELS] * len(levels))[:-1]
    shared = np.square(features @ features.T)
    return np.maximum.reduceat(np.maximum.reduceat(shared, starts, axis=1), starts)


def _select_forward(correlations: Floats, target: int, chance: float) -> list[int]:
    """Add the column that explains most of what is left, by Gram-Schmidt on the correlations."""
    left, free = correlations[target].copy(), np.ones(len(correlations))
    basis, chosen = np.zeros((0, len(left))), [target]
    while len(chosen) <= _MOST_LINEAR:
        gains = left**2 / (free + 0.01)
        gains[chosen] = 0
        best = int(gains.argmax())
        if gains[best] <= chance * max(free[target], 0.01):
            break
        axis = (correlations[best] - basis[:, best] @ basis) / np.sqrt(max(free[best], 1e-3))
        left, free = left - axis * axis[target], np.maximum(free - axis**2, 0)
        basis, chosen = np.vstack([basis, axis]), [*chosen, best]
    return chosen[1:]
