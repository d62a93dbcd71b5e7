"""Fit the blend of the members' scores, and the decision that costs least."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from outskirts._core.arrays import Floats, Indices
from outskirts.predictors import Blend

_PULL_TO_MIX, _PULL_TO_SLOPE, _USUAL_SLOPE, _LEAST_SLOPE = 1.5, 0.1, 2.0, 0.02
_LEAST_SHARE = 0.1  # A member that would have less of the blend is not worth scoring.
_SOFTNESS, _PULL_TO_BAYES = 0.5, 1.0


def fit_blend(scores: Floats, labels: Indices, weights: Floats, mix: Floats) -> Blend:
    """Fit to out-of-bag `scores`, by member, row and class.

    A few positives say little about which member is best, so the slopes are pulled toward
    the proportions in `mix`. The first member is always kept.
    """
    classes = scores.shape[2]
    totals = np.bincount(labels, weights, classes)
    evenly = weights / totals[labels] / np.count_nonzero(totals)
    centred = scores - scores.mean(axis=2, keepdims=True)
    centres = evenly @ centred
    spreads = np.sqrt(2 * (evenly @ (centred - centres[:, None]) ** 2).sum(axis=1))
    varies = spreads > 1e-6
    spreads = np.where(varies, spreads, np.inf)
    standard = (centred - centres[:, None]) / spreads[:, None, None]
    # Evidence is counted in rows of the smallest class, whatever they weigh.
    sizes = np.bincount(labels, minlength=classes)
    smallest = np.where(sizes > 0, totals, np.inf).argmin()
    problem = standard, labels, weights * sizes[smallest] / totals[smallest], mix
    kept = varies | (np.arange(len(mix)) == 0)
    slopes, offsets = _fit_softmax(*problem, kept)
    minor = (slopes < _LEAST_SHARE * slopes.sum()) & (slopes > 0)
    if minor[1:].any():
        kept[1:] &= slopes[1:] >= _LEAST_SHARE * slopes.sum()
        slopes, offsets = _fit_softmax(*problem, kept)
    shares = slopes * varies if (slopes * varies).any() else slopes
    return Blend(slopes / spreads, offsets - slopes / spreads @ centres, shares / shares.sum())


def _fit_softmax(
    scores: Floats, labels: Indices, weights: Floats, mix: Floats, kept: np.ndarray
) -> tuple[Floats, Floats]:
    members, size, classes = scores.shape
    by_class = np.ascontiguousarray(scores.transpose(0, 2, 1)).reshape(members, -1)
    truth = weights * (labels == np.arange(classes)[:, None])
    usual = mix / np.linalg.norm(mix)
    pull = _PULL_TO_MIX * (np.eye(members) - np.outer(usual, usual))
    pull += _PULL_TO_SLOPE * np.eye(members)
    start = np.concatenate([_USUAL_SLOPE * usual * kept, np.log(truth.sum(axis=1) + 1e-3)])
    scale = weights.sum() - truth.sum(axis=1).max() + 1

    def loss(values: Floats) -> tuple[float, Floats]:
        slopes, offsets = values[:members], values[members:]
        logs = log_softmax((slopes @ by_class).reshape(classes, size) + offsets[:, None], axis=0)
        errors, away = np.exp(logs) * weights - truth, slopes - _USUAL_SLOPE * usual
        gradient = np.concatenate([by_class @ errors.ravel() + pull @ away, errors.sum(axis=1)])
        return (away @ pull @ away / 2 - np.vdot(truth, logs)) / scale, gradient / scale

    limits: list[tuple[float | None, ...]]
    limits = [(_LEAST_SLOPE, None), *((0, None if k else 0) for k in kept[1:])]
    limits += [(None, None)] * classes
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=limits, tol=1e-7).x
    return found[:members], found[members:]


def decision_weights(
    probabilities: Floats, labels: Indices, weights: Floats, costs: Floats
) -> Floats:
    """Give the factors by which probabilities are multiplied before the largest is taken.

    With exact probabilities those are the costs. Each is then moved to where the out-of-bag rows
    cost least, with every row's loss smoothed so that no single row decides.
    """
    logs = np.log(np.maximum(probabilities, 1e-300))
    factors, stakes = np.log(costs), weights * costs[labels]
    moves = np.linspace(-3, 3, 61)
    sizes = np.bincount(labels, minlength=len(costs))
    for k in np.argsort(-sizes, kind="stable")[1:]:
        own = labels == k
        rivals = np.delete(logs + factors, k, axis=1).max(axis=1)
        at_stake = np.where(
            own, stakes, -stakes * (rivals == (logs + factors)[range(len(own)), labels])
        )
        margins = logs[:, k] + factors[k] - rivals
        saved = expit((margins + moves[:, None]) / _SOFTNESS) @ at_stake
        one_row = stakes[own].mean() if own.any() else np.inf
        factors[k] += moves[np.argmax(saved / one_row - _PULL_TO_BAYES * moves**2)]
    return np.exp(factors - factors.max())
