"""Learn from answers: kernel logistic regression, with the detector's own score as the prior."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import expit, ndtr, ndtri

from outskirts._core.arrays import Floats, Mask
from outskirts._core.threads import serial_blas
from outskirts.predictors import AnsweredScorer, Embedding, Likeness, Seen, TableScorer

_PRIOR_SLOPE, _PRIOR_LOG_ODDS = 0.5, -2.0
_BACKGROUND_ROWS, _BACKGROUND_WEIGHT = 128, 0.02  # Unanswered rows, taken to be probably normal.
_MOST_ANSWERS = 384  # Of each kind, in the regression.
_CLIP, _KNOTS = 6.0, 33
_NEWTON_STEPS, _LEAST_CURVATURE, _LONGEST_STEP = 12, 0.02, 2.0
_MARGIN, _ALIKE = 0.05, 0.5
_FLAGGED_LOG_ODDS = 0.5
_WORST_ROWS, _MOST_REJECTED = 5, 1


def learn_answers(
    scorer: TableScorer | AnsweredScorer,
    rows: Floats,
    is_outlier: Mask,
    cut: float,
    n_jobs: int | None,
) -> AnsweredScorer:
    """Add these answers to any earlier ones, which they overrule.

    The cut stays, and scores shrink so that only a likely outlier rises above it.
    """
    if isinstance(scorer, AnsweredScorer):
        base, likeness, cut = scorer.base, scorer.likeness, scorer.base_cut
        rows, is_outlier = np.vstack([scorer.rows, rows]), np.append(scorer.is_outlier, is_outlier)
    else:
        base, likeness = scorer, _fit_likeness(scorer, n_jobs)
    layout, background = base.layout, base.examples[:_BACKGROUND_ROWS]
    keys, latest = np.unique(layout.keys(layout.arrange(rows))[::-1], return_index=True)
    rows, is_outlier = rows[::-1][latest], is_outlier[::-1][latest]
    # Keys are hashes, so the first of each kind are a random sample.
    used = np.concatenate([np.flatnonzero(is_outlier == kind)[:_MOST_ANSWERS] for kind in (0, 1)])
    seen = likeness.see(np.vstack([background, rows[used]]), base, n_jobs)
    kind_weights = np.maximum(np.bincount(is_outlier, minlength=2) / _MOST_ANSWERS, 1)
    unanswered = ~np.isin(seen.keys[: len(background)], keys)
    weights = np.append(_BACKGROUND_WEIGHT * unanswered + 1e-9, kind_weights[1 * is_outlier[used]])
    targets = np.append(np.zeros(len(background)), is_outlier[used])
    linear = likeness.linear_features(seen)
    prior = _PRIOR_SLOPE * seen.ranks[0].clip(-_CLIP, _CLIP) + _PRIOR_LOG_ODDS
    with serial_blas():
        kernel = linear.T @ linear + likeness.local(seen.points, seen.points)
        duals = _newton(kernel, prior, targets, weights) / _PRIOR_SLOPE
    slopes = linear @ duals
    usual = np.median((kernel @ duals)[: len(background)])
    slopes[0] -= usual  # A typical row stays where it was.
    likely = float(
        likeness.score_of(np.array((_FLAGGED_LOG_ODDS - _PRIOR_LOG_ODDS) / _PRIOR_SLOPE - usual))
    )
    is_normal = np.append(np.zeros(len(background), bool), ~is_outlier[used])
    return AnsweredScorer(
        base,
        likeness,
        rows,
        keys,
        is_outlier,
        centres=seen.points,
        weights=duals.astype(np.float32),
        is_normal=is_normal,
        slopes=slopes,
        base_cut=cut,
        cut=cut,
        margin=_MARGIN,
        gain=cut / likely if 0 < cut < likely and is_outlier.any() else 1.0,
        firm=cut,
        alike=_ALIKE,
    )


def doubted(scorer: AnsweredScorer, training: Seen, scores: Floats) -> AnsweredScorer:
    """Let go of the detector's own flags if several of its very worst rows were called normal.

    As large a share of flags remains as the answers about flagged rows bear out.
    """
    said, ranks = scorer.answers_of(training.keys), training.ranks[0]
    worst = np.argpartition(-ranks, min(_WORST_ROWS, len(ranks) - 1))[:_WORST_ROWS]
    if (said[worst] < 0).sum() <= _MOST_REJECTED:
        return scorer
    flagged = said[ranks > scorer.likeness.rank_of(scorer.base_cut)]
    borne_out = ((flagged > 0).sum() + 2) / ((flagged != 0).sum() + 2)
    cut = np.quantile(scores, 1 - borne_out * len(flagged) / len(scores))
    gain = max(scorer.gain, scorer.cut / cut) if cut > 0 else scorer.gain
    return replace(scorer, firm=None, gain=float(min(gain, 1 / _MARGIN)))


def _fit_likeness(base: TableScorer, n_jobs: int | None) -> Likeness:
    rows, members = base.layout.arrange(base.examples), base.measure(base.examples, n_jobs)
    embedding = Embedding.robust(rows, base.layout.level_counts, knee=2.0).standardised(rows)
    points = np.nan_to_num(embedding.transform(rows[:_BACKGROUND_ROWS])).clip(-_CLIP, _CLIP)
    reach = -ndtri(1 / max(len(rows), 4))
    ranks = np.linspace(-reach, reach, _KNOTS)
    knots = np.quantile(members, ndtr(ranks), axis=1).T
    spans = np.maximum(knots[:, -1] - knots[:, 0], 1e-6)
    knots = knots + 1e-6 * spans[:, None] * ranks  # Ties would leave no way back to a score.
    unit = float(pdist(points, "cityblock").mean()) or 1.0
    return Likeness(
        embedding,
        _CLIP,
        knots,
        ranks,
        slopes=2 * reach / spans,
        unit=unit,
        linear_weights=np.array([1, 2 / len(members), 4 / embedding.n_features]),
        local_weights=np.array([8, 8, 16 / embedding.n_features], np.float32),
    )


def _newton(kernel: Floats, prior: Floats, targets: Floats, weights: Floats) -> Floats:
    """Give the dual weights of the most probable log-odds, `prior + kernel @ duals`."""
    duals, lifts = np.zeros((2, len(prior)))
    for _ in range(_NEWTON_STEPS):
        chances = expit(prior + lifts)
        curvature = np.maximum(chances * (1 - chances), _LEAST_CURVATURE)
        goal = lifts + (targets - chances) / curvature
        step = np.linalg.solve(kernel + np.diag(1 / (weights * curvature)), goal) - duals
        longest = abs(moves := kernel @ step).max()
        share = min(1, _LONGEST_STEP / max(longest, 1e-12))
        duals, lifts = duals + share * step, lifts + share * moves
        if longest < 0.05:
            break
    return duals
