"""Generated series, clean or with planted faults, and the protocol for labelled real ones."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Maker = Callable[[np.random.Generator, NDArray], NDArray]
DAY = 48  # Rows are half an hour apart.


def _wave(t: NDArray, period: float = DAY) -> NDArray:
    return np.sin(2 * np.pi * t / period)


def _on_off(rng: np.random.Generator, t: NDArray) -> NDArray:
    on = np.searchsorted(np.cumsum(rng.integers(30, 200, len(t))), t) % 2
    return on * (50 + rng.normal(0, 1, len(t))) + rng.normal(0, 0.2, len(t))


def _related(rng: np.random.Generator, t: NDArray) -> NDArray:
    drivers = np.array(
        [_wave(t), _wave(t, 131), np.convolve(rng.normal(size=len(t)), [0.2] * 20, "same")]
    )
    weights = rng.normal(0, 4, (rng.integers(5, 21), 3))
    return (weights @ drivers).T + rng.normal(50, 1, (len(t), len(weights)))


CLEAN: dict[str, Maker] = {
    "trend": lambda rng, t: (
        100 + rng.uniform(5, 80) * (t / len(t)) ** rng.integers(1, 3) + rng.normal(size=len(t))
    ),
    "seasons": lambda rng, t: (
        100 + 10 * _wave(t) - 6 * (t // DAY % 7 > 4) + rng.normal(size=len(t))
    ),
    "random walk": lambda rng, t: np.cumsum(rng.normal(size=len(t))),
    "counts": lambda rng, t: rng.poisson(10 ** rng.uniform(-1, 1.5) * (1 + 0.5 * _wave(t))),
    "skewed noise": lambda rng, t: [
        rng.lognormal(0, rng.uniform(0.3, 1), len(t)),
        rng.exponential(1, len(t)),
    ][rng.integers(2)],
    "on/off machine": _on_off,
    "related columns": _related,
}
FAULTS = ("spike", "level shift", "stuck", "gap", "unusual shape", "broken relation")


def clean(name: str, seed: int, size: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    t = np.arange(size or int(rng.choice([1000, 3000, 10_000])))
    frame = pd.DataFrame(CLEAN[name](rng, t).astype(float)).add_prefix("x")
    return frame.assign(time=pd.date_range("2024-01-01", periods=len(t), freq="30min"))


def planted(kind: str, seed: int, times: int = 1) -> tuple[pd.DataFrame, list[tuple]]:
    """Give a series whose noise is 1, with a fault planted some times, and each one's span."""
    rng = np.random.default_rng(seed)
    names = ["seasons", "trend", "related columns"]
    name = names[{"broken relation": 2, "unusual shape": 0}.get(kind, seed % 3)]
    frame = clean(name, seed, 4000)
    x, spans, sign = frame["x0"].to_numpy().copy(), [], rng.choice([-1, 1])
    size = sign * max(10, 4 * np.std(x) * (name == "related columns"))
    for place in range(times):
        start = (place + 1) * len(x) // (times + 1) + rng.integers(-300, 300)
        rows = slice(start, start + (1 if kind == "spike" else 40))
        if kind == "spike":
            x[rows] += size
        elif kind == "level shift":
            x[start : rows.stop if times > 1 or seed % 2 else None] += size
        elif kind == "stuck":
            x[rows] = x[start]
        elif kind == "unusual shape":
            x[rows] += 6 * _wave(np.arange(40), 7)
        elif kind == "broken relation":
            x[rows] = 100 - x[rows]
        spans.append((frame["time"][start], frame["time"][rows.stop]))
    frame["x0"] = x
    for start, stop in spans if kind == "gap" else ():
        frame = frame[~frame["time"].between(start, stop)]
    return frame, spans


def count_alarms(flags: NDArray, labels: NDArray) -> tuple[int, int, int]:
    """Count the events, those with a flag within 2 rows, and the alarms that touch none."""
    edges = np.flatnonzero(np.diff(np.r_[0, labels, 0])).reshape(-1, 2)
    hit = sum(flags[max(0, start - 2) : stop + 2].any() for start, stop in edges)
    near = np.convolve(labels, np.ones(5), "same") > 0
    rows = np.flatnonzero(flags)
    alarms = np.split(rows, np.flatnonzero(np.diff(rows) >= 10) + 1) if len(rows) else []
    return len(edges), int(hit), sum(not near[run[0] : run[-1] + 1].any() for run in alarms)
