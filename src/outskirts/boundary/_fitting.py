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
    judge = Judge.fit(pool[settings.surveyed_rows(*pool.shape)], settings, sketch.plan.chart)
    unusual = judge.removes(pool, n_jobs) | _flagged(pool, settings)
    plan = _plan_for(sketch, pool.compress(~unusual, axis=0), settings)
    if _as_expected(sketch, points, n_jobs):
        unusual[:] = True  # Then the envelope stands, and whatever is outside it goes.
    undecided = np.append(np.isin(state.window_indices, state.outliers), np.ones(len(points), bool))
    removed = unusual & undecided
    removed[removed] = sketch.region.excess(pool[removed], n_jobs, exact=False) > 0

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


def _as_expected(sketch: Sketch, points: Floats, n_jobs: int | None) -> bool:
    """Tell whether an envelope leaves out no more of these rows than chance allows."""
    if not is_envelope(coverage := sketch.plan.coverage) or not coverage:
        return False
    expected = (1 - coverage) * len(points)
    outside = (sketch.region.excess(points, n_jobs, exact=False) > 0).sum()
    return bool(outside <= 1.2 * expected + 3 * expected**0.5)


def _plan_for(sketch: Sketch, recent: Floats, settings: Settings) -> Plan:
    plan = sketch.plan
    if not plan.automatic or not len(recent) or not isinstance(sketch.region, Region):
        return plan
    # A column that was constant had no scale of its own, so the plan starts anew.
    low, high = sketch.region.box
    if (plan.flatten(recent)[:, low == high] != low[low == high]).any():
        return choose_plan(recent, settings, plan.chart)
    return suited_to(plan, recent, settings.n_jobs)
