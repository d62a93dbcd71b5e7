"""What `base` says about the regions that it drew. It claims only what was proved or calibrated."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from outskirts.api._result import Detail, Excerpt, counted
from outskirts.boundary import is_envelope, is_map, volume
from outskirts.predictors import BoundaryState, Hulls, Region, Sketch

_SHOWN_GROUPS = 10


def summarise(
    states: Mapping[str, BoundaryState], names: Sequence[str], by: str | None
) -> tuple[str, list[Detail], dict[str, Any]]:
    """Give the finding, the lines on the region and the facts."""
    each = {name: _facts(state) for name, state in states.items()}
    size, kept = (sum(facts[key] for facts in each.values()) for key in ("base_points", "kept"))
    sketch = next(iter(states.values())).drawn
    groups = f" in {counted(len(states), 'group')}" if by else ""
    finding = (
        f"{counted(size, 'row')} ({size / kept:.1%}) describe the {kept:,} normal ones{groups}."
    )
    if coverage := sketch.plan.coverage:
        whose = "their own group's region" if by else "their region"
        finding += f" About {100 * coverage:g}% of new normal rows will lie inside {whose}."
    lines: list[Detail] = []
    if chart := sketch.plan.chart:
        pair = f"{names[chart.latitude]} and {names[chart.longitude]}"
        lines.append(f"Took {pair} for places on the globe (--map none undoes that).")
    if not by:
        (facts,) = each.values()
        return finding, lines + _describe(sketch, facts), facts
    listed = [
        f"{name}: {f['base_points']:,} of {counted(f['kept'], 'row')}" for name, f in each.items()
    ]
    lines.append(Excerpt.of(listed[:_SHOWN_GROUPS], len(listed)))
    totals = {"base_points": size, "kept": kept, "coverage": coverage}
    return finding, lines, totals | {"by": by, "groups": each}


def removed_as(sketch: Sketch) -> str:
    return "anomalies or too sparse" if is_envelope(sketch.plan.coverage) else "anomalies"


def _facts(state: BoundaryState) -> dict[str, Any]:
    sketch, plan = state.drawn, state.drawn.plan
    return {
        "base_points": int(sketch.is_base.sum()),
        "kept": state.n_rows - state.n_outliers,
        "coverage": plan.coverage,
        "margin": sketch.region.margin * plan.unit,
        "radius": plan.radius * plan.unit,
        "dimension": sketch.region.dimension,
        "volume": volume(sketch),
        "exact": sketch.exact,
        "tolerance": sketch.data_tolerance,
    }


def _describe(sketch: Sketch, facts: dict[str, Any]) -> list[Detail]:
    plan, region, rank = sketch.plan, sketch.region, facts["dimension"]
    if not isinstance(region, Region):
        return ["Region: all that lies near the convex hull of its nearest base rows."]
    unit = " km" if plan.on_globe else " of each column's spread" if plan.automatic else ""
    lines: list[Detail] = []
    if math.isfinite(plan.radius) and (rank <= 3 or not plan.automatic):
        lines.append(
            f"Radius: {facts['radius']:.3g}{unit}{', chosen automatically' * plan.automatic}."
        )
    else:
        hulls = len(region.shape.hulls) if isinstance(region.shape, Hulls) else 1
        lines.append(
            f"Region: {f'{hulls} separate convex hulls' if hulls > 1 else 'the convex hull'}."
        )
    if region.margin:
        lines.append(f"Margin: {facts['margin']:.3g}{unit}.")
    if rank < sketch.width:
        lines.append(
            f"The rows are flat: they span {rank} of {counted(sketch.width, 'dimension')}."
        )
    if rank <= 3:
        size = f"{float(format(facts['volume'], '.4g')):,.15g}"
        size += " km²" * (rank == 2 and is_map(sketch))
        lines.append(f"{('Length', 'Area', 'Volume')[rank - 1]}: {size}.")
    if sketch.exact:
        return [*lines, "The base is exact."]
    if not sketch.tolerance:
        return [*lines, "The base is not proved complete: some boundary rows may be missing."]
    bound = 1.005 * sketch.tolerance * plan.unit  # Rounding must not lower a bound.
    within = f"{bound:.3g}{unit} of the {'outline' if rank == 2 else 'hull'}"
    return [*lines, f"The base is simplified: every normal row is within {within}."]
