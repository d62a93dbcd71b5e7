"""The one merge: of states, of new rows, or of both."""

from collections.abc import Sequence

import numpy as np

from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.sampling import spread_sample
from outskirts.boundary._local import draw_local
from outskirts.boundary._sketch import draw_sketch
from outskirts.predictors import BoundaryState, Plan

_WINDOW_ROWS, _WINDOW_CELLS, _LEAST_WINDOW_ROWS = 8192, 2**17, 1024


def merge(
    states: Sequence[BoundaryState],
    plan: Plan,
    n_jobs: int | None,
    points: Floats | None = None,
    indices: Indices | None = None,
    removed: Mask | None = None,
    drawn: Mask | None = None,
) -> BoundaryState:
    """Join states, and the rows that follow them. Rows neither removed nor drawn are inside."""
    if points is None or indices is None or removed is None or drawn is None:
        points, indices = np.empty((0, plan.width)), np.empty(0, np.int64)
        removed = drawn = np.empty(0, bool)
    most = window_rows(points)
    sampled = spread_sample(len(points), most, 0)
    window = np.vstack([*(state.window for state in states), points[sampled]])
    recent = np.concatenate([*(state.window_indices for state in states), indices[sampled]])

    rows = [(points, indices) if drawn.all() else (points.compress(drawn, axis=0), indices[drawn])]
    rows += [state.kept_window() for state in states if state.is_whole]
    sketches = [state.sketch for state in states if state.sketch and not state.is_whole]
    joining, numbers = rows[0]
    if len(rows) > 1:
        joining, numbers = map(np.concatenate, zip(*rows[1:], rows[0], strict=True))
    draw = draw_local if plan.core else draw_sketch
    sketch = draw(plan, joining, numbers, sketches, n_jobs) if sketches or len(numbers) else None
    return BoundaryState(
        sketch,
        n_rows=len(points) + sum(state.n_rows for state in states),
        next_row=int(max([indices.max(initial=-1) + 1, *(state.next_row for state in states)])),
        n_outliers=int(removed.sum()) + sum(state.n_outliers for state in states),
        outliers=np.concatenate([*(state.outliers for state in states), indices[removed]]),
        window=window[-most:].copy(),  # A view would hold the older rows too.
        window_indices=recent[-most:].copy(),
    )


def window_rows(points: Floats) -> int:
    return max(_LEAST_WINDOW_ROWS, min(_WINDOW_ROWS, _WINDOW_CELLS // points.shape[1]))
