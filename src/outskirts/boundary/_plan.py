"""Choose the scale, radius and cap with which a base is drawn."""

import math
from dataclasses import replace
from numbers import Real

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.errors import InputError
from outskirts._core.sampling import some_rows
from outskirts._core.validation import require_count
from outskirts.boundary._maps import kilometres
from outskirts.boundary._settings import MOST_SHAPE_COLUMNS, Settings, is_auto
from outskirts.boundary._space import FLAT, fit_space
from outskirts.neighbors import NeighborIndex
from outskirts.predictors import Chart, Plan, Space
from outskirts.preprocessing.repeats import distinct_rows, rounding_steps
from outskirts.preprocessing.scaling import robust_scale

_WIDE_CAP = 2000
_PRINTED_FLAT = 2e-5  # Flat rows are this thick after a trip through float32 or a text file.
_RADIUS_ROWS = 50_000  # More rows would only trace the noise of the edge.
_NEIGHBOURS = 8


def choose_plan(
    points: Floats, settings: Settings, chart: Chart | None = None, scale: Floats | None = None
) -> Plan:
    """Check the settings, and fit the automatic ones to `points`."""
    if not len(points):
        raise InputError("The detector removed every row, so there is nothing to draw.")
    cap, radius = settings.max_points, kilometres(settings.radius) or settings.radius
    if cap is not None and not is_auto(cap):
        cap = require_count('max_points, unless "auto",', cap)
    coverage = settings.coverage and float(settings.coverage)
    plan = Plan(np.ones(points.shape[1]), math.inf, is_auto(radius), cap, coverage, chart)
    flat = plan.flatten(points)
    spreads = robust_scale(flat)[1]
    if plan.automatic and not plan.on_globe:
        plan = replace(plan, scale=spreads if scale is None else scale)
    else:
        varying = np.ptp(some_rows(flat, 1024), axis=0) > 0
        widest = spreads[varying].max() if varying.any() else 1 if plan.on_globe else spreads.max()
        plan = replace(plan, scale=plan.scale * 2.0 ** round(math.log2(widest)))
    if plan.automatic:
        return replace(plan, radius=_suited_radius(plan, points, settings.n_jobs))
    if isinstance(radius, bool) or not isinstance(radius, Real) or not float(radius) > 0:
        raise InputError(
            f'The radius must be "auto", a number above 0 or a length such as 30km, not {radius!r}.'
        )
    return replace(plan, radius=float(radius) / plan.unit)


def plan_space(plan: Plan, flat: Floats) -> Space:
    space = fit_space(flat, plan.scale, _PRINTED_FLAT if plan.automatic else FLAT)
    # Curvature is measured from the centre of the projection.
    return replace(space, centre=np.zeros(2)) if plan.on_globe and space.rank == 2 else space


def base_cap(plan: Plan, rank: int) -> float:
    if isinstance(plan.max_points, str):
        return math.inf if rank <= MOST_SHAPE_COLUMNS else _WIDE_CAP
    return plan.max_points or math.inf


def widened(plan: Plan, radius: float) -> Plan:
    """Double the radius until it is near `radius`. Grids of doubled cells nest exactly."""
    if not plan.automatic or radius <= 1.5 * plan.radius:
        return plan
    doublings = np.ceil(np.log2(radius / (1.5 * plan.radius)))
    return replace(plan, radius=float(plan.radius * 2**doublings))


def suited_to(plan: Plan, points: Floats, n_jobs: int | None) -> Plan:
    """Keep the plan, but for a radius that would break these later rows up."""
    return widened(plan, _suited_radius(plan, points, n_jobs))


def rank_of(plan: Plan, points: Floats) -> int:
    return plan_space(plan, plan.flatten(points)).rank


def _suited_radius(plan: Plan, points: Floats, n_jobs: int | None) -> float:
    """Give a radius that spans the usual gaps between rows, the sparsest, and any rounding."""
    for rows in some_rows(points, 16), points:  # A few rows usually show a high rank.
        if (space := plan_space(plan, plan.flatten(rows))).rank > MOST_SHAPE_COLUMNS:
            return math.inf
    sample = some_rows(points, _RADIUS_ROWS if space.rank < 3 else _RADIUS_ROWS // 2)
    sample = sample[distinct_rows(sample)]
    if len(sample) <= _NEIGHBOURS:
        return math.inf
    steps = rounding_steps(some_rows(sample, 8192)) / plan.scale
    if plan.chart and plan.on_globe:
        coordinates = plan.chart.directions(sample) * plan.chart.radius / plan.unit
        steps = np.radians(steps) * plan.chart.radius
    else:
        coordinates = space.place(plan.flatten(sample))[0]
    probes = some_rows(coordinates, 4096)
    gaps = NeighborIndex(coordinates).query(probes, _NEIGHBOURS + 1, n_jobs)[0][:, -1]
    usual, sparse = np.quantile(gaps, [0.5, 0.995])
    radius = max((6.0, 3.0, 2.0)[space.rank - 1] * usual, 1.25 * sparse)
    # A large ball gives a tidy edge, but among few rows it would also fill real hollows.
    radius *= np.clip((np.log10(len(sample)) - 0.6) / 3, 0.6, 1)
    return float(max(radius, 0.75 * np.linalg.norm(steps)))
