"""Generated tables: clean ones, and ones with outliers planted in known rows and columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator


def _clusters(rng: Generator, rows: int, columns: int) -> np.ndarray:
    labels = rng.integers(4, size=rows)
    spreads, centres = rng.uniform(0.5, 1.5, (4, 1)), rng.uniform(-10, 10, (4, columns))
    return rng.normal(size=(rows, columns)) * spreads[labels] + centres[labels]


def _factors(rng: Generator, rows: int, columns: int) -> np.ndarray:
    """Groups of about four columns that follow one hidden factor each, in different units."""
    hidden = rng.normal(size=(rows, max(1, columns // 4)))
    table = hidden[:, np.arange(columns) % hidden.shape[1]] + 0.2 * rng.normal(size=(rows, columns))
    return table * 10 ** rng.uniform(-2, 3, columns)


def _holed(rng: Generator, rows: int, columns: int) -> np.ndarray:
    return np.where(rng.random((rows, columns)) < 0.15, np.nan, _factors(rng, rows, columns))


CLEAN: dict[str, Callable[[Generator, int, int], np.ndarray]] = {
    "Gaussian": lambda rng, *shape: rng.normal(size=shape),
    "correlated": _factors,
    "uniform": lambda rng, *shape: rng.random(shape),
    "lognormal": lambda rng, *shape: rng.lognormal(size=shape),
    "exponential": lambda rng, *shape: rng.exponential(size=shape),
    "counts": lambda rng, *shape: rng.poisson(3, shape).astype(float),
    "half zeros": lambda rng, *shape: np.maximum(rng.normal(size=shape), 0),
    "four clusters": _clusters,
    "a distant tenth": lambda rng, rows, columns: (
        rng.normal(size=(rows, columns)) + 15 * (np.arange(rows) % 10 == 0)[:, None]
    ),
    "15% missing": _holed,
}


def _zero_heavy(rng: Generator, rows: int) -> np.ndarray:
    return rng.lognormal(size=(rows, 5)) * (rng.random((rows, 5)) < 0.05)


HARD_CLEAN: dict[str, Callable[[Generator, int], np.ndarray]] = {
    "Gaussian": lambda rng, rows: rng.normal(size=(rows, 10)),
    "heavy tails (t, 3)": lambda rng, rows: rng.standard_t(3, (rows, 5)),
    "lognormal": lambda rng, rows: rng.lognormal(size=(rows, 5)),
    "95% zeros": _zero_heavy,
    "counts": lambda rng, rows: rng.poisson([0.2, 1, 3, 10, 50], (rows, 5)).astype(float),
    "sparse switches": lambda rng, rows: 1.0 * (rng.random((rows, 100)) < 0.03),
    "many categories": lambda rng, rows: rng.choice([*"abcdefghijklmno"], (rows, 10)),
}


class Planted(NamedTuple):
    table: np.ndarray
    cells: np.ndarray  # True where a value was planted.


def _cells(rng: Generator, table: np.ndarray, each: int = 1) -> np.ndarray:
    """Choose `each` cells in every hundredth row."""
    cells = np.zeros(table.shape, bool)
    for row in range(0, len(table), 100):
        cells[row, rng.choice(table.shape[1], each, replace=False)] = True
    return cells


def _pushed(rng: Generator, table: np.ndarray, cells: np.ndarray, size: float) -> Planted:
    signs = rng.choice([-1, 1], table.shape)
    far = np.nanmean(table, axis=0) + size * signs * np.nanstd(table, axis=0)
    return Planted(np.where(cells, far, table), cells)


def far_cell(kind: str, columns: int, each: int = 1) -> Callable[[Generator], Planted]:
    def plant(rng: Generator) -> Planted:
        table = CLEAN[kind](rng, 2000, columns)
        return _pushed(rng, table, _cells(rng, table, each), 6)

    return plant


def beside_a_tight_cluster(rng: Generator) -> Planted:
    table = rng.normal(size=(2000, 3)) * np.where(np.arange(2000) % 2, 3, 0.1)[:, None]
    table[1::2] += 15
    cells = _cells(rng, table)
    return Planted(
        table + cells * rng.choice([-1, 1], table.shape) * rng.uniform(1, 2, table.shape), cells
    )


def clustered(rng: Generator) -> Planted:
    table = rng.normal(size=(2000, 8))
    cells = np.zeros(table.shape, bool)
    cells[::33, :3] = True
    return Planted(np.where(cells, 5 + 0.2 * table, table), cells)


def broken_correlation(rng: Generator) -> Planted:
    """One cell is moved 2 standard deviations towards and past its mean, so it stays ordinary."""
    table = _factors(rng, 2000, 12)
    cells = _cells(rng, table)
    return Planted(table - cells * 2 * np.sign(table) * table.std(axis=0), cells)


def broken_curve(rng: Generator) -> Planted:
    x = rng.uniform(-3, 3, 2000)
    table = np.c_[x, np.sin(2 * x), np.exp(x / 3)] + 0.03 * rng.normal(size=(2000, 3))
    cells = np.zeros(table.shape, bool)
    cells[::100, 1] = True
    return Planted(table - cells * np.sign(table), cells)


def among_irrelevant_columns(rng: Generator) -> Planted:
    table, cells = broken_correlation(rng)
    noise = rng.normal(size=(2000, 40))
    return Planted(np.hstack([table, noise]), np.hstack([cells, np.zeros(noise.shape, bool)]))


PLANTED: dict[str, Callable[[Generator], Planted]] = {
    "one far cell of 10": far_cell("Gaussian", 10),
    "one far cell of 50": far_cell("Gaussian", 50),
    "two far cells, correlated": far_cell("correlated", 8, 2),
    "a far cell, clusters": far_cell("four clusters", 6),
    "a far cell, skewed": far_cell("exponential", 6),
    "a far cell, 15% missing": far_cell("15% missing", 8),
    "beside a tight cluster": beside_a_tight_cluster,
    "a small cluster": clustered,
    "broken correlation": broken_correlation,
    "broken curve": broken_curve,
    "40 irrelevant columns": among_irrelevant_columns,
}


def spoil(table: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Spoil one number in 1% of the rows, and name each row's spoilt column or else give "".

    In turn, a value is made ten times too large or small, three times, or that of a row half the
    column's ranks away. It must move by a quarter of the interquartile range.
    """
    rng, true = np.random.default_rng(seed), table.sample(min(len(table), 6000), random_state=0)
    amounts = [name for name in true.select_dtypes("number") if true[name].nunique() > 20]
    true = true.astype(dict.fromkeys(amounts, float)).reset_index(drop=True)
    spoilt, columns = true.copy(), np.full(len(true), "", object)
    while (done := (columns != "").sum()) < max(10, len(true) // 100):
        row, name = rng.integers(len(true)), amounts[rng.integers(len(amounts))]
        value, ordered = true[name][row], np.sort(true[name].dropna())
        far = ordered[(ordered.searchsorted(value) + len(ordered) // 2) % len(ordered)]
        wrong = far if done % 3 == 2 else value * (10, 3)[done % 3] ** rng.choice([-1.0, 1.0])
        if not columns[row] and abs(wrong - value) > np.ptp(np.quantile(ordered, [0.25, 0.75])) / 4:
            spoilt.loc[row, name], columns[row] = wrong, name
    return spoilt, columns


def range_coverage(model: Any, sound: pd.DataFrame) -> list[float]:
    """Give the share of true values that stated ranges hold, for low, middling and high ranges.

    Each amount in turn is made wild, so that the reason states its range. Low and high are the
    outer twentieths of a column's ranges.
    """
    held: list[list[bool]] = [[], [], []]
    for name in (name for name in sound.select_dtypes("number") if sound[name].nunique() > 20):
        causes = model.causes(sound.assign(**{name: 1e3 * sound[name].abs().max()}))
        stated = [
            (*first.expected, true)
            for (first, *_), true in zip(causes, sound[name], strict=True)
            if first.column == name and first.expected and true == true
        ]
        low, high, true = np.reshape(stated, (-1, 3)).T
        thirds = np.digitize(np.argsort(np.argsort(low + high)) / max(len(low), 1), [0.05, 0.95])
        for part, found in enumerate(held):
            found.extend(((low <= true) & (true <= high))[thirds == part])
    return [float(np.mean(found)) for found in held]


def answer_in_turn(
    model: Any, table: np.ndarray, truth: np.ndarray, count: int, wrong: float = 0.0
) -> np.ndarray:
    """Answer for the highest row that has no answer, `count` times, and mark those rows."""
    rng, seen = np.random.default_rng(table.shape), np.zeros(len(table), bool)
    for _ in range(count):
        row = np.where(seen, -np.inf, model.outlier_scores_).argmax()
        seen[row] = True
        model.add_labels(table[[row]], [bool(truth[row]) != (rng.random() < wrong)])
    return seen
