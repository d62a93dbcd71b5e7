"""Draw a base in pieces, on one machine or many, by rules that one sample has settled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.sampling import some_rows
from outskirts.boundary._local import draw_core, matters
from outskirts.boundary._maps import choose_chart
from outskirts.boundary._plan import choose_plan, rank_of
from outskirts.boundary._screen import Judge
from outskirts.boundary._settings import MOST_SHAPE_COLUMNS, Settings, is_envelope
from outskirts.boundary._state import merge
from outskirts.predictors import BoundaryState, Plan

_PLANNED_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Survey:
    judge: Judge
    plan: Plan
    n_jobs: int | None

    @classmethod
    def of(cls, sample: Floats, settings: Settings) -> Self:
        """Fit the detector and the plan to the rows that `settings.surveyed_rows` names."""
        chart, n_jobs = choose_chart(sample, settings), settings.n_jobs
        judge = Judge.fit(sample, settings, chart)
        sample = some_rows(sample, _PLANNED_ROWS, settings.seed)
        removed = judge.removes(sample, n_jobs)
        plan = choose_plan(kept := sample[~removed], settings, chart)
        compresses = plan.automatic and plan.coverage and not isinstance(plan.max_points, int)
        if (
            compresses
            and np.isinf(plan.radius)
            and (rank := rank_of(plan, kept)) > MOST_SHAPE_COLUMNS
        ):
            left_out = sample[removed & is_envelope(plan.coverage)]
            core = draw_core(kept, left_out, plan, settings.seed, n_jobs)
            plan = replace(plan, core=core, rank=rank)
        return cls(judge, plan, n_jobs)

    def draw(self, points: Floats, indices: Indices, flagged: Mask | None = None) -> BoundaryState:
        """Draw one piece, whose rows have these numbers. `flagged` rows go whatever they are."""
        core, drawn = self.plan.core, np.ones(len(points), bool)
        if core:  # Most rows are inside, and need neither a verdict nor remembering.
            excess = core.excess(points, self.n_jobs, exact=False)
            removed, drawn = excess > 0, matters(core, excess)
            if not is_envelope(self.plan.coverage):
                removed[removed] = self.judge.removes(points[removed], self.n_jobs)
        else:
            removed = self.judge.removes(points, self.n_jobs)
        if flagged is not None:
            removed |= flagged
        return merge([], self.plan, self.n_jobs, points, indices, removed, drawn & ~removed)

    def merge(self, states: Sequence[BoundaryState]) -> BoundaryState:
        return merge(states, self.plan, self.n_jobs)
