"""Read what mistakes and tests cost, and choose the columns that a budget buys."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from outskirts._core.arrays import Floats, Mask
from outskirts._core.errors import InputError


def miss_costs(given: Any, classes: np.ndarray, totals: Floats) -> Floats:
    """Give the cost of missing a row of each class. By default all classes weigh alike."""
    if given is None:
        return totals.max() / totals
    if hasattr(given, "items"):
        names = classes.tolist()
        if unknown := [label for label, _ in given.items() if label not in names]:
            raise InputError(f"There is a cost for {unknown[0]!r}, but the classes are {names}.")
        costs = [dict(given.items()).get(name, 1) for name in names]
    else:
        costs = [1 if k == totals.argmax() else given for k in range(len(classes))]
    for cost in costs:
        if not is_amount(cost) or cost == 0:
            raise InputError(f"A misclassification cost must be a number above 0, not {cost!r}.")
    return np.array(costs, dtype=np.float64)


def column_costs(given: Any, names: Sequence[str]) -> Floats:
    """Give each column's cost, from a list or from a mapping in which absent columns are free."""
    if given is None:
        return np.zeros(len(names))
    if hasattr(given, "items"):
        places: dict[Any, int] = {key: j for j, name in enumerate(names) for key in (name, j)}
        costs = [0] * len(names)
        for key, cost in given.items():
            if key not in places:
                raise InputError(f"There is a test cost for {key!r}, but no such column.")
            costs[places[key]] = cost
    elif np.ndim(given) != 1 or len(costs := list(given)) != len(names):
        raise InputError(f"test_costs must hold one cost for each of the {len(names):,} columns.")
    for name, cost in zip(names, costs, strict=True):
        if not is_amount(cost):
            raise InputError(f'The cost of "{name}" must be a number from 0 up, not {cost!r}.')
    return np.array(costs, dtype=np.float64)


def is_amount(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < np.inf


def knapsack(values: Floats, costs: Floats, budget: float) -> Mask:
    """Solve the knapsack. Taking the best value for money first can leave out a vital test."""
    limit, either = LinearConstraint(costs / budget, ub=1), Bounds(0, 1)
    options = {"mip_rel_gap": 1e-3, "node_limit": 200}
    found = milp(
        -values / values.max(), integrality=1, bounds=either, constraints=limit, options=options
    )
    bought = found.x > 0.5
    while not within(costs[bought].sum(), budget):  # The solver allows itself a little over.
        bought[np.where(bought & (costs > 0), values, np.inf).argmin()] = False
    return bought | (costs == 0)


def within(cost: Any, budget: float) -> Any:
    return cost <= budget * (1 + 1e-12)  # 0.1 + 0.2 fits in 0.3.
