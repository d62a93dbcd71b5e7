"""The whole method on plain arrays: remove anomalies, draw the base, and fold in later rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts.boundary._plan import choose_plan, suited_to, widened
from outskirts.boundary._screen import find_anomalies, learnt_rows
from outskirts.boundary._sketch import draw_sketch
from outskirts.predictors import BoundaryState, Plan, Sketch

_WINDOW_ROWS, _WINDOW_CELLS, _LEAST_WINDOW_ROWS = 8192, 2**17, 1024
_LISTED_OUTLIERS = 65_536


@dataclass(frozen=True)
class Settings:
    radius: Any = "auto"
    max_points: Any = "auto"
    detector: Callable[[Floats], Mask] | str | None = "auto"  # A function marks the anomalies.
    seed: int = 0
    n_jobs: int | None = None

    def anomalies(self, points: Floats) -> Mask:
        if self.detector is None:
            return np.zeros(len(points), bool)
        if callable(self.detector):
            return self.detector(points)
        return find_anomalies(points, self.seed, self.n_jobs)

    def plan(self, points: Floats, scale: Floats | None = None) -> Plan:
        if not len(points):
            raise InputError("The detector removed every row, so there is nothing to draw.")
        return choose_plan(points, self.radius, self.max_points, self.n_jobs, scale)

    def surveyed_rows(self, size: int, width: int) -> Indices:
        """Give the rows that settle the detector, the scale and the radius."""
        return spread_sample(size, learnt_rows(width), self.seed)


def fit_state(points: Floats, settings: Settings) -> BoundaryState:
    removed, surveyed = settings.anomalies(points), settings.surveyed_rows(*points.shape)
    plan = settings.plan(points.take(surveyed[~removed[surveyed]], 0))
    return state_of(points, removed, plan, settings.n_jobs)


def state_of(points: Floats, removed: Mask, plan: Plan, n_jobs: int | None) -> BoundaryState:
    """Draw the base of one stretch of rows, numbered from 0."""
    kept, outliers = np.flatnonzero(~removed), np.flatnonzero(removed)
    rows = points.take(kept, 0) if len(outliers) else points
    sketch = draw_sketch(plan, rows, kept, n_jobs=n_jobs) if len(kept) else None
    window = spread_sample(len(points), window_rows(points), 0)
    return BoundaryState(sketch, len(points), len(outliers), outliers, points[window], window)


def merge(states: Sequence[BoundaryState], plan: Plan, n_jobs: int | None) -> BoundaryState:
    """Join consecutive stretches. Each one's rows are numbered after those before it."""
    starts = np.cumsum([0, *(state.n_rows for state in states)]).tolist()
    states = [state.renumbered(start) for state, start in zip(states, starts, strict=False)]
    sketches = list(filter(None, map(_unabridged, states)))
    window = np.vstack([state.window for state in states])
    indices = np.concatenate([state.window_indices for state in states])
    latest = np.arange(len(window))[-window_rows(window) :]
    return BoundaryState(
        draw_sketch(plan, window[:0], indices[:0], sketches, n_jobs) if sketches else None,
        starts[-1],
        sum(state.n_outliers for state in states),
        np.concatenate([state.outliers for state in states]),
        window[latest],
        indices[latest],
    )


def extend(state: BoundaryState, points: Floats, settings: Settings) -> BoundaryState:
    """Fold in a chunk. While the window holds every row so far, that is a fresh fit."""
    assert state.sketch
    pool, old, n_jobs = np.concatenate([state.window, points]), len(state.window), settings.n_jobs
    if old == state.n_rows:
        return fit_state(pool, settings)
    unusual = settings.anomalies(pool)
    plan = _plan_for(state.sketch, pool.compress(~unusual, axis=0), settings)
    undecided = np.append(np.isin(state.window_indices, state.outliers), np.ones(len(points), bool))
    removed = unusual & undecided
    removed[removed] = ~state.sketch.region.contains(pool[removed], n_jobs)
    pardoned = np.flatnonzero(undecided[:old] & ~removed[:old])
    sketch, numbers = state.sketch, state.window_indices[pardoned]
    if len(pardoned):
        sketch = draw_sketch(plan, pool[pardoned], numbers, [sketch], n_jobs)
    earlier = replace(
        state,
        sketch=sketch,
        n_outliers=state.n_outliers - len(pardoned),
        outliers=np.setdiff1d(state.outliers, numbers)[-_LISTED_OUTLIERS:],
    )
    return merge([earlier, state_of(points, removed[old:], plan, n_jobs)], plan, n_jobs)


def join(first: BoundaryState, second: BoundaryState, n_jobs: int | None) -> BoundaryState:
    """Merge two bases that were fitted apart, by the plan of the larger."""
    assert first.sketch and second.sketch
    mine, theirs = first.sketch.plan, second.sketch.plan
    if mine.automatic != theirs.automatic or (
        not mine.automatic and mine.radius * mine.unit != theirs.radius * theirs.unit
    ):
        raise InputError("Two bases can be merged only if their radius setting is the same.")
    plan, minor = (mine, theirs) if first.n_rows >= second.n_rows else (theirs, mine)
    if np.isfinite(minor.radius):
        plan = widened(plan, minor.radius * float((minor.scale / plan.scale).max()))
    return merge([first, second], replace(plan, max_points=mine.max_points), n_jobs)


def window_rows(points: Floats) -> int:
    return max(_LEAST_WINDOW_ROWS, min(_WINDOW_ROWS, _WINDOW_CELLS // points.shape[1]))


def _plan_for(sketch: Sketch, recent: Floats, settings: Settings) -> Plan:
    if not sketch.plan.automatic or not len(recent):
        return sketch.plan
    # A column that was constant had no scale of its own, so the plan starts anew.
    low, high = sketch.region.box
    if (recent[:, low == high] != low[low == high]).any():
        return settings.plan(recent)
    return suited_to(sketch.plan, recent, settings.n_jobs)


def _unabridged(state: BoundaryState) -> Sketch | None:
    """Give the sketch with all its kept rows, if the window still has them."""
    if not state.sketch or len(state.window) < state.n_rows:
        return state.sketch
    kept = ~np.isin(state.window_indices, state.outliers)
    return replace(
        state.sketch,
        points=state.window[kept],
        indices=state.window_indices[kept],
        group=np.full(kept.sum(), -1),
        slack=np.zeros(kept.sum()),
        lossless=True,
        whole=True,
    )
