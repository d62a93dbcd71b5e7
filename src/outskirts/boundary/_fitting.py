"""The whole method on plain arrays: fit a base, fold in later rows, or join two bases."""

from dataclasses import replace

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.errors import InputError
from outskirts.boundary._finish import finish
from outskirts.boundary._plan import choose_plan, suited_to, widened
from outskirts.boundary._screen import Judge
from outskirts.boundary._settings import Settings, is_envelope
from outskirts.boundary._state import merge
from outskirts.boundary._survey import Survey
from outskirts.predictors import BoundaryState, Plan, Region, Sketch

_LISTED_OUTLIERS = 65_536


def fit_state(points: Floats, indices: Indices, settings: Settings) -> BoundaryState:
    flagged, surveyed = _flagged(points, settings), settings.surveyed_rows(*points.shape)
    if flagged.all():
        raise InputError("The detector removed every row, so there is nothing to draw.")
    survey = Survey.of(points.take(surveyed[~flagged[surveyed]], 0), settings)
    return finish(survey.draw(points, indices, flagged), settings.n_jobs)


def extend(
    state: BoundaryState, points: Floats, indices: Indices, settings: Settings
) -> BoundaryState:
    """Fold in a chunk. While the window holds every row so far, that is a fresh fit."""
    pool, old, n_jobs = np.concatenate([state.window, points]), len(state.window), settings.n_jobs
    if state.is_whole:
        return fit_state(pool, np.append(state.window_indices, indices), settings)
    sketch = state.drawn
    undecided = np.append(np.isin(state.window_indices, state.outliers), np.ones(len(points), bool))
    sample = pool[settings.surveyed_rows(*pool.shape)]
    judge = Judge.fit(sample, replace(settings, coverage=None), sketch.plan.chart)
    unusual = judge.removes(pool, n_jobs) | _flagged(pool, settings)
    doubted = np.flatnonzero(undecided & (unusual | is_envelope(sketch.plan.coverage)))
    doubted = doubted[sketch.region.excess(pool[doubted], n_jobs, exact=False) > 0]
    if is_envelope(sketch.plan.coverage):
        unusual[doubted] |= _sparsest(pool[doubted], len(pool), sketch.plan, settings)
    removed = np.zeros(len(pool), bool)
    removed[doubted] = unusual[doubted]
    plan = _plan_for(sketch, pool.compress(~unusual, axis=0), settings)

    # A pardoned row joins with the new ones, but is counted and remembered already.
    pardoned = np.flatnonzero(undecided[:old] & ~removed[:old])
    numbers = state.window_indices[pardoned]
    states = [
        replace(
            state,
            n_outliers=state.n_outliers - len(pardoned),
            outliers=np.setdiff1d(state.outliers, numbers)[-_LISTED_OUTLIERS:],
        )
    ]
    if len(pardoned):
        kept = np.ones(len(pardoned), bool)
        again = merge(states, plan, n_jobs, pool[pardoned], numbers, ~kept, kept)
        states = [replace(states[0], sketch=again.sketch)]
    return finish(
        merge(states, plan, n_jobs, points, indices, removed[old:], ~removed[old:]), n_jobs
    )


def join(first: BoundaryState, second: BoundaryState, n_jobs: int | None) -> BoundaryState:
    """Merge two bases that were fitted apart. The second's rows are numbered after the first's."""
    mine, theirs = first.drawn.plan, second.drawn.plan
    if _asked_radius(mine) != _asked_radius(theirs) or mine.coverage != theirs.coverage:
        raise InputError("Two bases can be merged only if their radius and coverage are the same.")
    leads = (bool(mine.core), first.n_rows) >= (bool(theirs.core), second.n_rows)
    plan, minor = (mine, theirs) if leads else (theirs, mine)
    if not plan.core:
        plan = replace(plan, max_points=mine.max_points)
    if np.isfinite(minor.radius):
        plan = widened(plan, minor.radius * float((minor.scale / plan.scale).max()))
    return finish(merge([first, second.renumbered(first.next_row)], plan, n_jobs), n_jobs)


def _flagged(points: Floats, settings: Settings) -> Mask:
    return settings.detector(points) if callable(settings.detector) else np.zeros(len(points), bool)


def _asked_radius(plan: Plan) -> tuple[float | None, bool]:
    return None if plan.automatic else plan.radius * plan.unit, plan.on_globe


def _sparsest(outside: Floats, n_rows: int, plan: Plan, settings: Settings) -> Mask:
    """Mark as many of the rows outside an envelope as it should leave out, which is often all."""
    assert plan.coverage
    expected = (1 - plan.coverage) * n_rows
    if len(outside) <= 1.2 * expected + 3 * expected**0.5:
        return np.ones(len(outside), bool)
    trimming = replace(settings, detector=None, coverage=1 - expected / len(outside))
    sample = outside[settings.surveyed_rows(*outside.shape)]
    return Judge.fit(sample, trimming, plan.chart).removes(outside, settings.n_jobs)


def _plan_for(sketch: Sketch, recent: Floats, settings: Settings) -> Plan:
    plan = sketch.plan
    if not plan.automatic or not len(recent) or not isinstance(sketch.region, Region):
        return plan
    # A column that was constant had no scale of its own, so the plan starts anew.
    low, high = sketch.region.box
    if (plan.flatten(recent)[:, low == high] != low[low == high]).any():
        return choose_plan(recent, settings, plan.chart)
    return suited_to(plan, recent, settings.n_jobs)
