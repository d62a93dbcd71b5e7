"""Draw a base, with just enough other rows that more can be folded in."""

from collections.abc import Sequence

import numpy as np

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices, Mask
from outskirts.boundary._drawing import (
    Drawing,
    draw_alpha_shape,
    draw_carved_hull,
    draw_hulls,
    draw_narrow_hull,
    fill_up,
)
from outskirts.boundary._hull import greedy_vertices
from outskirts.boundary._plan import base_cap, plan_space
from outskirts.boundary._settings import MOST_SHAPE_COLUMNS
from outskirts.predictors import AlphaShape, Plan, Region, Sketch, Space
from outskirts.preprocessing.grid import cell_leaders
from outskirts.preprocessing.repeats import distinct_rows, first_copy
from outskirts.preprocessing.scaling import bounds

_MOST_FLAT_ROWS = 65_536
_COUNTED = (
    200  # Repeats only narrow the margin, and a base this much smaller than its rows has none.
)


def draw_sketch(
    plan: Plan,
    points: Floats,
    indices: Indices,
    earlier: Sequence[Sketch] = (),
    n_jobs: int | None = None,
) -> Sketch:
    """Draw the base of new rows, numbered by `indices`, together with earlier sketches."""
    progress.step("Rolling the ball")
    group, slack = np.broadcast_to(np.int64(-1), len(points)), np.zeros(len(points))
    if earlier:
        points, indices, group, slack = _pooled(plan, earlier, points, indices)
    space = plan_space(plan, flat := plan.flatten(points))
    coordinates = space.place(flat, n_jobs)[0]
    drawing = _draw(plan, space, flat, coordinates, group, slack, n_jobs)
    base, tolerance = drawing.base, drawing.tolerance
    if len(base) > (cap := base_cap(plan, space.rank)) and space.rank != 2:  # `finish` caps those.
        chosen, tolerance = greedy_vertices(coordinates[base], slack[base], int(cap), n_jobs)
        base = fill_up(base[chosen], base, int(cap))

    rows, whole = drawing.remembered, all(sketch.whole for sketch in earlier)
    narrow = space.rank <= MOST_SHAPE_COLUMNS
    if whole and np.isfinite(plan.radius) and (space.axes is not None or not narrow):
        distinct = distinct_rows(points)
        # One later row off the plane would make every flat row a base point.
        if narrow and len(distinct) <= _MOST_FLAT_ROWS:
            rows = distinct
        whole = len(rows) == len(distinct)
    else:
        whole = whole and len(rows) == len(points)
    intact = all(_suffices_for(sketch, plan, space) for sketch in earlier)
    boxes = [s.region.box for s in earlier if isinstance(s.region, Region) and not plan.on_globe]
    box = np.vstack([*bounds(flat), *map(plan.flatten, boxes)])
    return Sketch(
        plan,
        Region(space, drawing.shape, np.array(bounds(box)), chart=plan.chart),
        points[rows],
        indices[rows],
        is_base=np.isin(rows, base),
        repeated=_repeated(points, indices, earlier)[rows]
        if plan.coverage and len(points) < _COUNTED * len(base)
        else np.zeros(len(rows), bool),
        group=np.full(len(rows), drawing.group),
        slack=np.full(len(rows), drawing.slack),
        tolerance=float(tolerance),
        exact=bool(intact and drawing.proved and len(base) == len(drawing.base)),
        lossless=intact and not np.any(drawing.slack),
        whole=whole,
    )


def _repeated(points: Floats, indices: Indices, earlier: Sequence[Sketch]) -> Mask:
    known = np.concatenate([indices[:0], *(sketch.indices[sketch.repeated] for sketch in earlier)])
    return (np.bincount(first_copy(points), minlength=len(points)) > 1) | np.isin(indices, known)


def _suffices_for(sketch: Sketch, plan: Plan, space: Space) -> bool:
    if sketch.whole or np.isinf(plan.radius):
        return sketch.lossless
    old_cells, new_cells = sketch.plan.scale * sketch.plan.radius, plan.scale * plan.radius
    doublings = np.log2(new_cells / old_cells)
    nested = (doublings == round(doublings[0])).all() and doublings[0] >= 0
    same_chart = np.array_equal(plan.flatten(sketch.points), sketch.plan.flatten(sketch.points))
    return bool(sketch.lossless and nested and space.rank == sketch.region.dimension and same_chart)


def _pooled(
    plan: Plan, earlier: Sequence[Sketch], points: Floats, indices: Indices
) -> tuple[Floats, Indices, Indices, Floats]:
    """Join remembered and new rows in stream order, so that of equal rows the first is chosen."""
    groups, slacks, first_group = [], [], 0
    for sketch in earlier:
        groups.append(np.where(sketch.group < 0, -1, sketch.group + first_group))
        slacks.append(sketch.slack * (sketch.plan.scale / plan.scale).max())
        first_group += sketch.group.max() + 1
    pooled = (
        np.concatenate([*(sketch.points for sketch in earlier), points]),
        np.concatenate([*(sketch.indices for sketch in earlier), indices]),
        np.concatenate([*groups, np.full(len(points), -1)]),
        np.concatenate([*slacks, np.zeros(len(points))]),
    )
    if (np.diff(pooled[1]) > 0).all():
        return pooled
    order = np.argsort(pooled[1], kind="stable")
    return pooled[0][order], pooled[1][order], pooled[2][order], pooled[3][order]


def _draw(
    plan: Plan,
    space: Space,
    flat: Floats,
    coordinates: Floats,
    group: Indices,
    slack: Floats,
    n_jobs: int | None,
) -> Drawing:
    cap, narrow = base_cap(plan, space.rank), space.rank <= MOST_SHAPE_COLUMNS
    sphere = (
        plan.chart.radius / plan.unit
        if plan.chart and plan.on_globe and space.rank == 2
        else np.inf
    )
    if narrow and np.isfinite(plan.radius):
        # These cells are fixed in the data's own units, so every chunk and model shares them.
        sides = plan.scale * plan.radius * 0.495 / np.sqrt(len(plan.scale))
        leaders = np.zeros(len(flat), bool)
        leaders[cell_leaders(flat, sides, n_jobs)] = True
        ball = AlphaShape(coordinates, plan.radius, True, sphere)
        return draw_alpha_shape(ball, leaders, slack, plan.automatic, n_jobs)
    if narrow:
        return draw_narrow_hull(coordinates, sphere, n_jobs)
    if plan.automatic or np.isinf(plan.radius):
        return draw_hulls(coordinates, group, slack, cap, plan.automatic, n_jobs)
    return draw_carved_hull(coordinates, slack, plan.radius, cap, n_jobs)
