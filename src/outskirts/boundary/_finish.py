"""The last steps of a fit: the margin, and a base with no more rows than its outline needs."""

from dataclasses import replace

import numpy as np

from outskirts._core import progress
from outskirts._core.arrays import Floats, Mask
from outskirts._core.calibration import alarm_threshold
from outskirts._core.threads import map_threads
from outskirts.boundary._local import settle_strays
from outskirts.boundary._settings import FULL_COVERAGE, is_envelope
from outskirts.boundary._simplify import on_straight_edges, simplified
from outskirts.boundary._sketch import draw_sketch
from outskirts.predictors import AlphaShape, BoundaryState, Region, Sketch
from outskirts.preprocessing.grid import curve_order

_FOLDS, _CALIBRATED_ROWS = 4, 100_000
_LEAST_MARGIN = 0.02  # In radii. It gives thin parts an area.
_SPARE = 1.02  # An exported arc is drawn with chords, which must still hold the farthest row.


def finish(state: BoundaryState, n_jobs: int | None) -> BoundaryState:
    sketch = state.drawn
    if not isinstance(region := sketch.region, Region):
        return settle_strays(state, n_jobs)
    plan, margin = sketch.plan, 0.0
    if plan.coverage:
        progress.step("Setting the margin")
        margin = _calibrated_margin(state, plan.coverage, n_jobs)
    if isinstance(region.shape, AlphaShape):
        if plan.coverage and np.isfinite(plan.radius):
            margin = max(margin, _LEAST_MARGIN * plan.radius)
        margin = max(margin, _SPARE * float(sketch.slack.max()))
        if plan.automatic and region.dimension > 1:
            straight = on_straight_edges(region.shape, _coordinates(sketch, region))
            sketch = replace(sketch, is_base=sketch.is_base & ~straight)
        cap = plan.max_points
        if region.dimension == 2 and isinstance(cap, int) and sketch.is_base.sum() > cap:
            outline, base, tolerance = simplified(
                region.shape, _coordinates(sketch, region), sketch.is_base, cap
            )
            sketch = replace(
                sketch, is_base=base, tolerance=tolerance + sketch.tolerance, exact=False
            )
            region, margin = replace(region, shape=outline), margin + _SPARE * tolerance
    return replace(state, sketch=replace(sketch, region=replace(region, margin=margin)))


def _coordinates(sketch: Sketch, region: Region) -> Floats:
    return region.space.place(sketch.plan.flatten(sketch.points))[0]


def _calibrated_margin(state: BoundaryState, coverage: float, n_jobs: int | None) -> float:
    """Give the conformal quantile of each row's distance from a shape drawn without it.

    Only a base point's is above 0, so a base that is a small enough share needs no margin.
    """
    sketch, kept = state.drawn, state.n_rows - state.n_outliers
    lone = sketch.is_base & ~sketch.repeated
    sparse = state.window[np.isin(state.window_indices, state.outliers) & is_envelope(coverage)]
    n_sparse = state.n_outliers if len(sparse) else 0
    size = kept + n_sparse
    rate = 1 - coverage
    if n_sparse > 1.5 * rate * size:  # So many were anomalies that no margin should reach for them.
        rate = (n_sparse + (1 - FULL_COVERAGE) * kept) / size
    if lone.sum() + n_sparse + 1 <= rate * (size + 1) or not lone.any() or len(lone) < 2:
        return 0.0
    shrink = min(1, _CALIBRATED_ROWS / size)
    distances = [
        _resampled(_left_out_distances(sketch, lone, n_jobs), shrink * lone.sum()),
        _resampled(sketch.region.excess(sparse, n_jobs), shrink * n_sparse),
        np.zeros(round(shrink * (kept - lone.sum()))),
    ]
    return alarm_threshold(np.concatenate(distances), rate)


def _left_out_distances(sketch: Sketch, wanted: Mask, n_jobs: int | None) -> Floats:
    """Leave out every fourth along a curve, so that a row's neighbours on the edge stay."""
    rows = np.flatnonzero(wanted)
    rows = rows[curve_order(sketch.plan.flatten(sketch.points[rows])[:, :3])]

    def measure(fold: int) -> Floats:
        stays = np.ones(len(wanted), bool)
        stays[rows[fold::_FOLDS]] = False
        rest = sketch.points[stays], sketch.indices[stays]
        return draw_sketch(sketch.plan, *rest, [], 1).region.excess(sketch.points[~stays], 1)

    return np.concatenate(map_threads(measure, range(min(_FOLDS, len(rows))), n_jobs))


def _resampled(values: Floats, count: float) -> Floats:
    """Give `count` values with the same quantiles."""
    places = (np.arange(round(count)) + 0.5) * len(values) / max(round(count), 1)
    return np.sort(values)[places.astype(np.int64)]
