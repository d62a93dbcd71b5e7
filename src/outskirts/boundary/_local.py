"""A base that compresses many columns: few rows, whose local hulls follow the data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outskirts._core import progress
from outskirts._core.arrays import Floats, Indices, Mask
from outskirts._core.calibration import alarm_threshold
from outskirts._core.sampling import some_rows
from outskirts.boundary._groups import split_groups
from outskirts.boundary._settings import is_envelope
from outskirts.neighbors import NeighborIndex
from outskirts.predictors import (
    BoundaryState,
    Chart,
    Embedding,
    LocalHulls,
    Metric,
    Plan,
    RegionUnion,
    Sketch,
)
from outskirts.preprocessing.repeats import distinct_rows

_KNEE = 4.0
_METRIC_ROWS, _METRIC_NEIGHBOURS, _MOST_WHITENED_COLUMNS, _RIDGE = 1500, 2, 256, 0.1
_ROWS_PER_ROOT, _POWER = 4, 4
_NEIGHBOURS, _PULL, _STEPS, _REACH = 12, 0.2, 60, 1.25
_BALL = 0.25  # Of the margin. A stray is inside, but vouches for little else.
_FEWEST_GATHERED = 256


def fit_metric(points: Floats, chart: Chart | None, labels: Indices | None = None) -> Metric:
    """Compress far values, and make the steps between neighbouring rows alike in every direction.

    A step across a tight relation then counts for much. With `labels`, neighbours share one.
    """
    flat = chart.flatten(points) if chart else points
    embedding = Embedding.robust(flat, knee=_KNEE).standardised(flat)
    features = embedding.transform(flat)
    groups = split_groups(features, 32) if labels is None else labels
    if groups.any():  # Or the gap between two groups would shrink the column that shows it.
        means = np.array([features[groups == g].mean(axis=0) for g in range(groups.max() + 1)])
        within = np.clip((features - means[groups]).std(axis=0), 0.1, 1)
        embedding, features = replace(embedding, gain=embedding.gain / within), features / within
    rows = some_rows(distinct_rows(points), _METRIC_ROWS)
    steps = [_steps(features[rows[groups[rows] == group]]) for group in np.unique(groups[rows])]
    width, stacked = points.shape[1], np.vstack(steps)
    if width > _MOST_WHITENED_COLUMNS or not stacked.any():
        return Metric(embedding, None, chart)
    variances, axes = np.linalg.eigh(stacked.T @ stacked)
    # Few rows for their width show relations that are chance, and new rows would break them.
    variances = variances / variances.mean() + _RIDGE + 6 * width / len(rows)
    return Metric(embedding, axes / np.sqrt(variances) @ axes.T, chart)


def grow_hulls(
    points: Floats, metric: Metric, seed: int, n_jobs: int | None
) -> tuple[LocalHulls, Indices, Floats]:
    """Choose a base, in rounds that favour the rows farthest from it so far.

    Give its hulls with no margin, its rows, and each row's distance from hulls that leave it out.
    """
    placed, rng, pool = metric.place(points), np.random.default_rng(seed), distinct_rows(points)
    size = min(len(pool), int(_ROWS_PER_ROOT * len(points) ** 0.5))
    pool = some_rows(pool, 8 * size, seed)
    chosen = rng.choice(pool, min(size, max(size // 8, _NEIGHBOURS + 1)), replace=False)
    while len(chosen) < size:
        progress.step(f"Choosing base points: {len(chosen):,}")
        pool = np.setdiff1d(pool, chosen)
        distances = _hulls(metric, points[chosen]).distance(placed[pool], n_jobs)
        # The largest of these keys are a draw in proportion to a power of the distance.
        keys = distances / rng.exponential(size=len(pool)) ** (1 / _POWER)
        count = min(size - len(chosen), 1 + len(chosen) // 3)
        chosen = np.append(chosen, pool[np.argsort(-keys, kind="stable")[:count]])
    hulls = _hulls(metric, points[chosen := np.sort(chosen)])
    distances = hulls.distance(placed, n_jobs)
    if len(chosen) > 1:
        distances[chosen] = hulls.distance(placed[chosen], n_jobs, own=True)
    return hulls, chosen, distances


def draw_core(
    points: Floats, left_out: Floats, plan: Plan, seed: int, n_jobs: int | None
) -> LocalHulls:
    """Draw hulls with a margin that holds the plan's share of these rows and those left out."""
    assert plan.coverage
    # Many columns add up the little by which a row's own part in the metric brings it nearer.
    is_wide = points.shape[1] > len(points) >= 2 * _NEIGHBOURS
    learnt, judged = np.s_[::2, 1::2] if is_wide else np.s_[:, :]
    hulls, _, distances = grow_hulls(points, fit_metric(points[learnt], plan.chart), seed, n_jobs)
    distances = np.append(distances[judged], hulls.excess(left_out, n_jobs))
    return replace(hulls, margin=alarm_threshold(distances, 1 - plan.coverage))


def matters(core: LocalHulls, excess: Floats) -> Mask:
    """Mark the rows that are beyond the core's margin, or are its own points."""
    return (excess > 0) | (excess == -core.margin)


def draw_local(
    plan: Plan, points: Floats, indices: Indices, earlier: Sequence[Sketch], n_jobs: int | None
) -> Sketch:
    """Add to the earlier parts a ball around each row that they leave out: a *stray*."""
    assert plan.core
    parts = {plan.core.points.tobytes(): plan.core}
    for sketch in earlier:
        for part in _fixed_parts(sketch):
            parts.setdefault(getattr(part, "points", sketch.points).tobytes(), part)
    excess = plan.core.excess(points, n_jobs, exact=False)
    stray, wanted = excess > 0, matters(plan.core, excess)
    for part in list(parts.values())[1:]:
        held = np.flatnonzero(stray)[part.excess(points[stray], n_jobs, exact=False) <= 0]
        stray[held] = wanted[held] = False
    rows = [(s.points[s.is_base], s.indices[s.is_base], _strays(s)[s.is_base]) for s in earlier]
    rows.append((points[wanted], indices[wanted], stray[wanted]))
    points, indices, stray = map(np.concatenate, zip(*rows, strict=True))
    order = np.argsort(indices, kind="stable")
    order = order[distinct_rows(points[order])]
    rank = max([plan.rank, *(sketch.region.dimension for sketch in earlier)])
    return _sketch(plan, list(parts.values()), rank, points[order], indices[order], stray[order])


def settle_strays(state: BoundaryState, n_jobs: int | None) -> BoundaryState:
    """Give strays hulls of their own, once they are many or more than the coverage allows.

    Any that an envelope is then left with are removed.
    """
    sketch, coverage = state.drawn, state.drawn.plan.coverage
    assert coverage
    allowed, envelope = (1 - coverage) * state.n_rows, is_envelope(coverage)
    # An envelope's strays have lost their sparsest already, which took about half its allowance.
    while (stray := _strays(sketch)).sum() > min(
        max(_FEWEST_GATHERED, (~stray).sum()), 2 * allowed + 20
    ):
        sketch = _gathered(
            sketch, (1 - coverage) * stray.sum() / 2 if envelope else allowed, n_jobs
        )
        if envelope:
            break
    if not envelope or not (stray := _strays(sketch)).any():
        return replace(state, sketch=sketch)
    rest = sketch.points[~stray], sketch.indices[~stray], stray[~stray]
    return replace(
        state,
        sketch=_sketch(sketch.plan, list(_fixed_parts(sketch)), sketch.region.dimension, *rest),
        outliers=np.union1d(state.outliers, sketch.indices[stray]),
        n_outliers=state.n_outliers + int(stray.sum()),
    )


def _gathered(sketch: Sketch, allowed: float, n_jobs: int | None) -> Sketch:
    stray, parts = _strays(sketch), _fixed_parts(sketch)
    rows = np.flatnonzero(stray)
    points, probes = sketch.points[rows], some_rows(sketch.points[rows], 64)
    near = min(
        (p for p in parts if isinstance(p, LocalHulls)),
        key=lambda p: np.median(p.excess(probes, 1)),
    )
    is_new = len(rows) > 2 * allowed  # A new place has its own shape and spacing.
    metric = fit_metric(points, sketch.plan.chart) if is_new else near.metric
    hulls, chosen, distances = grow_hulls(points, metric, 0, n_jobs)
    margin = alarm_threshold(distances, allowed / len(rows)) if is_new else near.margin
    stray[rows] = distances > margin
    stray[rows[chosen]] = False
    kept = stray | ~_strays(sketch)
    kept[rows[chosen]] = True
    rest = sketch.points[kept], sketch.indices[kept], stray[kept]
    return _sketch(
        sketch.plan, [*parts, replace(hulls, margin=margin)], sketch.region.dimension, *rest
    )


def _steps(features: Floats) -> Floats:
    if len(features) < 2:
        return features[:0]
    nearest = NeighborIndex(features).neighbors(min(_METRIC_NEIGHBOURS, len(features) - 1), 1)[1]
    return (features[:, None] - features[nearest]).reshape(-1, features.shape[1])


def _hulls(metric: Metric, points: Floats) -> LocalHulls:
    reaches = np.zeros(len(points))
    if count := min(_NEIGHBOURS, len(points) - 1):
        reaches = _REACH * NeighborIndex(metric.place(points)).neighbors(count, 1)[0][:, -1]
    return LocalHulls(metric, points, reaches, 0.0, _NEIGHBOURS, _PULL, _STEPS)


def _strays(sketch: Sketch) -> Mask:
    return (sketch.group < 0) & isinstance(sketch.region, RegionUnion)


def _fixed_parts(sketch: Sketch) -> tuple:
    if not isinstance(sketch.region, RegionUnion):
        return (sketch.region,)
    return sketch.region.parts[: -1 if _strays(sketch).any() else None]


def _sketch(
    plan: Plan, parts: list, rank: int, points: Floats, indices: Indices, stray: Mask
) -> Sketch:
    if stray.any() and plan.core:
        balls = replace(plan.core, points=points[stray], reaches=np.zeros(stray.sum()))
        parts = [*parts, replace(balls, margin=_BALL * balls.margin, n_neighbors=1, steps=0)]
    none = np.zeros(len(points), bool)
    return Sketch(
        plan,
        RegionUnion(tuple(parts), rank),
        points,
        indices,
        is_base=~none,
        repeated=none,
        group=-stray.astype(np.int64),
        slack=np.zeros(len(points)),
        tolerance=np.inf,  # Hulls in compressed units bound nothing in the data's.
        exact=False,
        lossless=False,
        whole=False,
    )
