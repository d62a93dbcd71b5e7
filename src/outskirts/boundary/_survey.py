"""Draw a base in pieces, on one machine or many, by rules that one sample has settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.errors import InputError
from outskirts.boundary._screen import Screen
from outskirts.boundary._state import Settings, merge, state_of
from outskirts.predictors import BoundaryState, Plan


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

    def draw(self, points: Floats) -> BoundaryState:
        removed = np.zeros(len(points), bool)
        if self.screen:
            removed = self.screen.removes(points, self.n_jobs)
        return state_of(points, removed, self.plan, self.n_jobs)

    def merge(self, states: Sequence[BoundaryState]) -> BoundaryState:
        return merge(states, self.plan, self.n_jobs)
