"""Compare a new table's profile with that of a model's training table.

A change must be both large enough to matter and too large for chance. Shares are compared by
Fisher's exact test, and numbers by the Kolmogorov-Smirnov distance.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from outskirts._core.arrays import Floats
from outskirts._core.wording import listed
from outskirts.predictors import ColumnSpec, Profile
from outskirts.preprocessing.cells import level_key

_FALSE_ALARM_RATE = 0.005  # Of whole tables. Each column gets an equal part of it.
_LEAST_MISSING_RISE = 0.1
_LEAST_SHIFT = 0.2  # Of a column's rows, which would have to move to undo the change.
_LEAST_FACTOR, _PLAIN_FACTOR = 1.4, 2  # A change of unit is named from one, and counts from two.
_FEWEST_SWITCHED = 3
_NAMED_LEVELS = 4


@dataclass(frozen=True)
class Check:
    """A check that failed."""

    column: str
    kind: str  # "empty", "missing", "constant", "levels", "unit" or "shift"
    problem: str


def compare(then: Profile, now: Profile, specs: Sequence[ColumnSpec]) -> list[Check]:
    """Give each changed column's gravest problem."""
    checks = []
    for j, spec in enumerate(specs):
        column = _Comparison(then, now, j, _FALSE_ALARM_RATE / len(specs))
        if found := next(column.problems(spec), None):
            checks.append(Check(spec.name, *found))
    return checks


class _Comparison:
    def __init__(self, then: Profile, now: Profile, j: int, level: float) -> None:
        self.profiles, self.j, self.level = (then, now), j, level
        self.known = [int(profile.rows - profile.missing[j]) for profile in self.profiles]

    def problems(self, spec: ColumnSpec) -> Iterator[tuple[str, str]]:
        (then, now), j = self.profiles, self.j
        before, after = then.missing[j] / then.rows, now.missing[j] / now.rows
        lost = (after == 1 or after - before >= _LEAST_MISSING_RISE) and self._rose(
            then.missing[j], now.missing[j], [then.rows, now.rows]
        )
        if lost and after == 1:
            yield "empty", f"is empty; in training, {1 - before:.0%} of its cells were filled"
        elif lost:
            yield "missing", f"is missing in {after:.0%} of the rows; in training, {before:.0%}"
        if all(self.known) and j in then.levels and j in now.levels:
            yield from self._level_problems(then.levels[j], now.levels[j], spec.levels)
        elif all(self.known) and j not in then.levels and j not in now.levels:
            yield from self._number_problems()

    def _level_problems(
        self, then: dict[str, int], now: dict[str, int], known: Sequence[str]
    ) -> Iterator[tuple[str, str]]:
        keys = set(map(level_key, (*then, *known)))
        new = sorted((name for name in now if level_key(name) not in keys), key=lambda n: -now[n])
        # Levels that were seen once tell how often unseen ones will come (Good and Turing).
        once, unseen = list(then.values()).count(1), sum(now[name] for name in new)
        gone = sorted(then.keys() - now.keys(), key=lambda name: (-then[name], name))
        gone = [name for name in gone if then[name] * self.known[1] >= 5 * self.known[0]]
        many = unseen / self.known[1] > 2 * once / self.known[0] and self._rose(once, unseen)
        if many or (new and gone and self._swapped(then[gone[0]], now[new[0]], len(then))):
            problem = (
                f"has new levels in {_share(unseen / self.known[1])} of the rows: {_quoted(new)}"
            )
            yield "levels", problem + (f"; no row has {_quoted(gone)} now" if gone else "")
        if len(now) == 1 and self._rose(then.get(only := next(iter(now)), 0), now[only]):
            yield "constant", f'is always "{only}"; in training it varied'
        name = max(sorted({*then, *now}), key=lambda n: self._change(then.get(n, 0), now.get(n, 0)))
        yield from self._share_problems(f'"{name}"', then.get(name, 0), now.get(name, 0), len(then))

    def _number_problems(self) -> Iterator[tuple[str, str]]:
        zeros = [int(profile.zeros[self.j]) for profile in self.profiles]
        then, now = (profile.quantiles[self.j] for profile in self.profiles)
        sizes = [known - zero for known, zero in zip(self.known, zeros, strict=True)]
        if not sizes[1] or (not zeros[1] and now[0] == now[-1]):
            only = now[0] if sizes[1] else 0
            equal = round(np.isclose(then, only, atol=0).mean() * sizes[0]) if only else zeros[0]
            if equal < self.known[0] and self._rose(equal, self.known[1]):
                yield "constant", f"is always {only:.6g}; in training it was not"
        if all(sizes):
            chance = math.sqrt(math.log(2 / self.level) / 2 * (1 / sizes[0] + 1 / sizes[1]))
            chance, least = chance + 1 / len(then), _LEAST_SHIFT + 1 / len(then)
            # Sizes show a change of scale around 0, which signed values half hide.
            distance = max(_distance(then, now), _distance(abs(then), abs(now)))
            # A switch that was 0 or 1 and is now 0 or 10 needs few rows to show it.
            switch = min(sizes) >= _FEWEST_SWITCHED and then[0] == then[-1] and now[0] == now[-1]
            large = distance > least or abs(math.log(_factor(then, now), _PLAIN_FACTOR)) >= 1
            if large and (distance > chance or switch):
                remark = " apart from zeros" * (zeros[0] > sizes[0] / 10)
                yield _describe_shift(then, now, max(least, chance), remark)
        yield from self._share_problems("0", zeros[0], zeros[1])

    def _share_problems(
        self, value: str, then: int, now: int, tests: int = 1
    ) -> Iterator[tuple[str, str]]:
        if self._change(then, now) >= _LEAST_SHIFT and (
            self._rose(then, now, tests=2 * tests)
            or self._rose(self.known[0] - then, self.known[1] - now, tests=2 * tests)
        ):
            before, after = then / self.known[0], now / self.known[1]
            yield "shift", f"is {value} in {after:.0%} of the rows; in training, {before:.0%}"

    def _change(self, then: int, now: int) -> float:
        return abs(then / self.known[0] - now / self.known[1])

    def _rose(self, then: int, now: int, totals: Sequence[int] = (), tests: int = 1) -> bool:
        """Tell whether a count's share of the known cells, or of `totals`, rose beyond chance."""
        return _chance_of_rise(then, now, *(totals or self.known)) < self.level / tests

    def _swapped(self, gone: int, new: int, levels: int) -> bool:
        """Tell whether one of many levels going, and another coming, are together beyond chance."""
        both = _chance_of_rise(0, gone, *self.known[::-1]) * _chance_of_rise(0, new, *self.known)
        return both < self.level / levels**2


def _chance_of_rise(then: int, now: int, earlier: int, later: int) -> float:
    from scipy.stats import hypergeom

    return float(hypergeom.sf(now - 1, earlier + later, then + now, later))


def _factor(then: Floats, now: Floats) -> float:
    """Give how many times larger the values have become, as a trimmed geometric mean."""
    logs = [
        np.sort(np.log(abs(side)))[len(side) // 10 : -(len(side) // 10) or None]
        for side in (then, now)
    ]
    return math.exp(np.clip(logs[1].mean() - logs[0].mean(), -700, 700))


def _distance(then: Floats, now: Floats) -> float:
    """Give the largest gap between two distribution functions, forgiving single precision."""
    then, now = np.sort(then), np.sort(now)
    points = np.concatenate([then, now])
    slack = np.minimum(1e-6 * abs(points), 1e-3 * (then[-1] / 2 - then[0] / 2) or np.inf)
    below = (np.searchsorted(side, points + slack, "right") / len(side) for side in (then, now))
    return float(abs(np.subtract(*below)).max())


def _describe_shift(then: Floats, now: Floats, limit: float, remark: str) -> tuple[str, str]:
    change = _factor(then, now)
    factor = max(change, 1 / change)
    ranges = f"mostly {_span(now)}{remark}; in training, {_span(then)}"
    restored = _distance(then, now / change) < limit
    # Rounded values never quite meet again, but the spread of their logarithms stays.
    spreads = (np.ptp(np.quantile(np.log(abs(side)), [0.1, 0.9])) for side in (then, now))
    if factor >= _LEAST_FACTOR and (restored or abs(np.subtract(*spreads)) < limit):
        power = 10.0 ** round(math.log10(factor))
        rounded = power if abs(factor / power - 1) < 0.15 else float(f"{factor:.2g}")
        times = f"{rounded:,.10g} times {'larger' if change > 1 else 'smaller'}"
        return "unit", f"is about {times}, as after a change of unit: {ranges}"
    return "shift", f"has shifted: {ranges}"


def _span(quantiles: Floats) -> str:
    ends = np.quantile(quantiles, [0.05, 0.95], method="nearest")
    return " to ".join(dict.fromkeys(f"{float(f'{end:.4g}'):,.10g}" for end in ends))


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.005 else "under 1%"


def _quoted(names: list[str]) -> str:
    return listed((f'"{name[:40]}"' for name in names), _NAMED_LEVELS)
