"""A detector's scores, moved by what people said of some rows."""

from itertools import chain
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from outskirts._core.arrays import Floats, Floats32, Indices, Mask
from outskirts._core.schema import ANY_FLOAT, Has, Predictor, Range, Rule, Shape
from outskirts._core.threads import map_ranges
from outskirts._kernels.likeness import add_likeness
from outskirts.predictors._detection.scorer import TableScorer
from outskirts.predictors._detection.wording import Cause
from outskirts.predictors._embedding import Embedding
from outskirts.predictors._row_scorer import RowScorer
from outskirts.preprocessing import Encoding

_BLOCK = 512


class Seen(NamedTuple):
    """Rows as the kernel sees them, stored by column."""

    ranks: Floats  # The detector's score and its members', as normal quantiles.
    points: Floats32
    keys: Indices  # Equal for equal rows.

    def take(self, rows: Indices | slice) -> "Seen":
        return Seen(
            self.ranks[:, rows], np.ascontiguousarray(self.points[:, rows]), self.keys[rows]
        )


class Likeness(Predictor):
    """A kernel on rows: linear in their scores and features, and local in the features."""

    embedding: Annotated[Embedding, Has(n_features="features")]
    clip: Annotated[float, Range(above=0, most=40)]
    # Each member's quantiles, which continue in a straight line beyond the last.
    knots: Annotated[Floats, Shape("members", "knots"), Rule(lambda k: k.knots.shape[1] > 1)]
    ranks: Annotated[Floats, Shape("knots")]
    slopes: Annotated[Floats, Shape("members"), Range(above=0)]
    unit: Annotated[float, Range(above=1e-30, below=1e30)]  # The usual distance between rows.
    linear_weights: Annotated[Floats, Shape(3)]  # Of a constant, the scores and the features.
    local_weights: Annotated[Floats32, Shape(3)]  # See `add_likeness`.

    @property
    def n_columns(self) -> int:
        return self.embedding.n_columns

    @property
    def n_features(self) -> int:
        return self.embedding.n_features

    @property
    def n_members(self) -> int:
        return len(self.knots)

    def see(self, matrix: Floats, base: TableScorer, n_jobs: int | None) -> Seen:
        members = zip(base.measure(matrix, n_jobs), self.knots, self.slopes, strict=True)
        ranks = np.array([_extended(x, knots, self.ranks, slope) for x, knots, slope in members])
        ranks[1:] = ranks[1:].clip(-self.clip, self.clip)
        rows = base.layout.arrange(matrix)
        points = np.nan_to_num(self.embedding.transform(rows)).clip(-self.clip, self.clip)
        return Seen(ranks, np.array(points.T, np.float32, order="C"), base.layout.keys(rows))

    def rank_of(self, score: float) -> float:
        return float(_extended(np.array(score), self.knots[0], self.ranks, self.slopes[0]))

    def score_of(self, ranks: Floats) -> Floats:
        return _extended(ranks, self.ranks, self.knots[0], 1 / self.slopes[0])

    def linear_features(self, seen: Seen) -> Floats:
        """Give the features whose inner product is the kernel's linear part."""
        parts = np.ones((1, len(seen.keys))), seen.ranks.clip(-self.clip, self.clip), seen.points
        scales = np.sqrt(self.linear_weights)
        return np.vstack([part * scale for part, scale in zip(parts, scales, strict=True)])

    def local(self, centres: Floats32, points: Floats32) -> Floats32:
        out = np.zeros((centres.shape[1], points.shape[1]), np.float32)
        growths = np.exp(points), np.exp(-points)
        add_likeness(points, *growths, centres, np.float32(self.unit), self.local_weights, out)
        return out


def _extended(values: Floats, knots: Floats, levels: Floats, slope: float) -> Floats:
    beyond = values - np.clip(values, knots[0], knots[-1])
    return np.interp(values, knots, levels) + slope * beyond


def _parts_agree(scorer: "AnsweredScorer") -> bool:
    likeness, base = scorer.likeness, scorer.base
    return (
        likeness.n_columns == base.layout.width
        and likeness.n_members == base.n_members
        and len(scorer.slopes) == 1 + likeness.n_members + likeness.n_features
        and scorer.rows.shape[1] == base.layout.n_columns
        and base.holds_codes(scorer.rows)
    )


class AnsweredScorer(RowScorer):
    """Kernel logistic regression moves each row's rank. An answered row is on its answer's side."""

    base: TableScorer
    likeness: Annotated[Likeness, Has(n_features="features"), Rule(_parts_agree)]
    rows: Annotated[Floats, Shape("answers", "columns"), ANY_FLOAT]
    keys: Annotated[Indices, Shape("answers")]  # Sorted.
    is_outlier: Annotated[Mask, Shape("answers")]
    centres: Annotated[Floats32, Shape("features", "centres")]
    weights: Annotated[Floats32, Shape("centres")]
    is_normal: Annotated[Mask, Shape("centres")]
    slopes: Annotated[Floats, Shape("slopes")]
    base_cut: float
    cut: float
    margin: Annotated[float, Range(above=0)]  # The least distance of an answered row from the cut.
    gain: Annotated[float, Range(above=0)]  # It brings the regression's own cut to `cut`.
    # A row that the detector scores above this stays flagged, unless it is like a normal answer:
    firm: float | None
    alike: float  # nearer to it than this share of its distance from the centre.

    has_causes = True

    def reads(self, encoding: Encoding) -> bool:
        return self.base.reads(encoding)

    def score(self, matrix: Floats, n_jobs: int | None) -> Floats:
        scores = np.empty(len(matrix))
        step = max(_BLOCK, 2**22 // self.likeness.n_features)
        for start in range(0, len(matrix), step):
            seen = self.likeness.see(matrix[start : start + step], self.base, n_jobs)
            scores[start : start + step] = self.pinned(self.moved(seen, n_jobs), seen)
        return scores

    def moved(self, seen: Seen, n_jobs: int | None) -> Floats:
        """Give the scores that the regression alone leads to."""

        def lifts(first: int, stop: int) -> list[Floats]:
            blocks = (
                slice(start, min(start + _BLOCK, stop)) for start in range(first, stop, _BLOCK)
            )
            return [self._lift(seen.take(block)) for block in blocks]

        found = map_ranges(lifts, len(seen.keys), n_jobs, grain=4 * _BLOCK)
        return self.likeness.score_of(seen.ranks[0] + np.concatenate(list(chain(*found))))

    def pinned(self, scores: Floats, seen: Seen) -> Floats:
        """Keep answered rows on their side of the cut, and flags that no answer speaks against."""
        scores = scores * self.gain
        if self.firm is not None:
            excess = seen.ranks[0] - self.likeness.rank_of(self.firm)
            sunk = np.flatnonzero((excess > 0) & (scores <= self.cut))
            for rows in np.split(sunk, range(_BLOCK, len(sunk), _BLOCK)):
                kept = rows[~self._like_normal(seen.points[:, rows].T)]
                scores[kept] = self.cut + self.margin * np.tanh(1e-3 + excess[kept] / 10)
        said = self.answers_of(seen.keys)
        scores = np.where(said > 0, np.maximum(scores, self.cut + self.margin), scores)
        return np.where(said < 0, np.minimum(scores, self.cut - self.margin), scores)

    def answers_of(self, keys: Indices) -> Indices:
        """Give 1 for a row that was called an outlier, -1 for a normal one, and otherwise 0."""
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        return (self.keys[places] == keys) * (2 * self.is_outlier[places] - 1)

    def explain(self, matrix: Floats, encoding: Encoding, n_jobs: int | None) -> Floats:
        return self.base.explain(matrix, encoding, n_jobs)

    def causes(
        self, X: Any, matrix: Floats, encoding: Encoding, n_jobs: int | None
    ) -> list[list[Cause]]:
        causes, layout = self.base.causes(X, matrix, encoding, n_jobs), self.base.layout
        lifted = self.base.score(matrix, n_jobs) <= self.base_cut
        lifted &= self.score(matrix, n_jobs) > self.cut
        said = self.answers_of(layout.keys(layout.arrange(matrix)))
        for row in np.flatnonzero(lifted):
            text = "Marked as an outlier" if said[row] else "Like the rows marked as outliers"
            others = [cause for cause in causes[row] if cause.column is not None]
            causes[row] = [Cause("marked", None, (), None, text), *others[:2]]
        return causes

    def _like_normal(self, points: Floats32) -> Mask:
        normal = self.centres.T[self.is_normal]
        reach = self.alike * np.linalg.norm(normal, axis=1)
        return np.asarray((cdist(points, normal) < reach).any(axis=1))

    def _lift(self, seen: Seen) -> Floats:
        linear = self.likeness.linear_features(seen) * self.slopes[:, None]
        local = self.likeness.local(self.centres, seen.points) * self.weights[:, None]
        return _column_sums(linear) + _column_sums(local.astype(np.float64))


def _column_sums(terms: Floats) -> Floats:
    """Add in order. NumPy would add a lone column in pairs, and give it other last digits."""
    return terms.sum(axis=0) if terms.shape[1] > 1 else terms.cumsum(axis=0)[-1]
