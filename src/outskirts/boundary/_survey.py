"""Draw a base in pieces, on one machine or many, by rules that one sample has settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts.boundary._base import Base, Settings, slide_window
from outskirts.boundary._plan import Plan
from outskirts.boundary._screen import Screen
from outskirts.boundary._sketch import Sketch


@dataclass(frozen=True, eq=False)
class Piece:
    """A stretch of rows, numbered from 0. It has no sketch if all were removed."""

    sketches: tuple[Sketch, ...]
    n_rows: int
    outliers: Indices
    window: Floats
    window_indices: Indices

    def as_base(self) -> Base:
        if not self.sketches:
            raise InputError("Every row was removed, so there is nothing to draw.")
        counts = self.n_rows, len(self.outliers)
        return Base(self.sketches[0], *counts, self.outliers, self.window, self.window_indices)


@dataclass(frozen=True, eq=False)
class Survey:
    screen: Screen | None
    plan: Plan
    n_jobs: int | None

    @classmethod
    def of(cls, sample: Floats, settings: Settings) -> Self:
        """Fit the detector, scale and radius to the rows that `settings.surveyed_rows` names."""
        if callable(settings.detector):
            raise InputError('A base that is drawn in pieces needs detector="auto" or None.')
        screen = Screen.fit(sample, settings.seed, settings.n_jobs) if settings.detector else None
        kept = sample[~screen.removes(sample, settings.n_jobs)] if screen else sample
        return cls(screen, settings.plan(kept), settings.n_jobs)

    def fold(self, pieces: Sequence[Piece], points: Floats | None = None) -> Piece:
        """Join consecutive pieces, and the rows that follow them."""
        points = np.empty((0, len(self.plan.scale))) if points is None else points
        *starts, first = np.cumsum([0, *(piece.n_rows for piece in pieces)]).tolist()
        placed = list(zip(starts, pieces, strict=True))
        removed = np.zeros(len(points), bool)
        if self.screen and len(points):
            removed = self.screen.removes(points, self.n_jobs)
        kept = np.flatnonzero(~removed)
        sketches = [s.renumbered(start) for start, piece in placed for s in piece.sketches]
        if len(kept) or len(sketches) > 1:
            rows = points.take(kept, 0)
            sketches = [Sketch.draw(self.plan, rows, first + kept, sketches, self.n_jobs)]
        outliers = [start + piece.outliers for start, piece in placed]
        window = np.vstack([points[:0], *(piece.window for piece in pieces)])
        indices = np.hstack([kept[:0], *(start + p.window_indices for start, p in placed)])
        return Piece(
            tuple(sketches),
            first + len(points),
            np.hstack([*outliers, first + np.flatnonzero(removed)]),
            *slide_window(window, indices, points, first),
        )
