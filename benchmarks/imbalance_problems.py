"""Tables with a rare class: real ones, real ones with most labels removed, and made-up ones."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification


def read(path: Path):
    with np.load(path) as arrays:
        return arrays["X"].astype(np.float64), arrays["y"].astype(np.int64)


def real_sets(data: Path) -> dict:
    return {path.stem: read(path) for path in sorted((data / "imbalanced").glob("*.npz"))}


def twelve_sets(data: Path) -> dict:
    names = ("35_SpamBase", "41_Waveform", "7_Cardiotocography")
    more = {name.split("_")[1].lower(): read(data / "outliers" / f"{name}.npz") for name in names}
    return real_sets(data) | more


def wide_sets(data: Path, seed: int = 7) -> dict:
    """Give wide tables with 12 to 50 positives."""
    rng, real = np.random.default_rng(seed), real_sets(data)

    def thinned(X, y, positives, negatives):
        sides = (np.flatnonzero(y == 1), positives), (np.flatnonzero(y == 0), negatives)
        rows = np.sort(np.concatenate([rng.permutation(side)[:size] for side, size in sides]))
        return X[rows].astype(np.float64), y[rows].astype(np.int64)

    def pictures(name, kind, step):
        with np.load(data / "images" / f"{name}.npz") as arrays:
            X, y = arrays["x_train"][:, ::step, ::step], arrays["y_train"] == kind
        return thinned(X.reshape(len(X), -1), y, 30, 500)

    def correlated(rows, columns):
        shared = rng.normal(size=(rows, 15)) @ rng.normal(size=(15, columns))
        return 0.2 * shared + rng.normal(size=(rows, columns))

    few, many, rule = correlated(300, 2000), correlated(150, 3000), correlated(600, 500)
    few[:25, :10] += 1.2
    many[:20, :150] += rng.normal(size=150) / 2
    risk = rule[:, :2].min(axis=1) + abs(rule[:, 2]) / 2 + rng.normal(size=600) / 5
    return {
        "ads, thinned": thinned(*real["ads"], 25, 500),
        "isolet, thinned": thinned(*real["isolet"], 15, 400),
        "tox171, thinned": thinned(*real["tox171"], 12, 132),
        "MNIST threes": pictures("mnist", 3, 1),
        "CIFAR-10 cars": pictures("cifar10", 1, 2),
        "ten clear columns": (few, (np.arange(300) < 25) * 1),
        "many faint columns": (np.exp(many), (np.arange(150) < 20) * 1),
        "a rule on three columns": (rule, (risk > np.quantile(risk, 0.94)) * 1),
        "eight clumps": make_classification(
            700, 300, n_informative=5, n_redundant=15, n_clusters_per_class=4, weights=[0.94],
            random_state=seed,
        ),
    }  # fmt: skip


def timing_table(rows: int, columns: int):
    return make_classification(
        rows, columns, n_informative=15, n_redundant=15, weights=[0.95], random_state=0
    )


def planted(rows: int, columns: int, seed: int):
    """Give a table, half of it discrete, and the five continuous and five discrete signals."""
    rng = np.random.default_rng(seed)
    X, y, half = rng.normal(size=(rows, columns)), np.arange(rows) % 10 == 0, columns // 2
    X[:, half:] = rng.integers(4, size=(rows, columns - half))
    X[y, :5] += 1
    X[:, -5:] = np.where(rng.random((rows, 5)) < 0.5 * y[:, None], 3, X[:, -5:])
    return X, y * 1, np.r_[:5, columns - 5 : columns]


def category_table(rows: int, seed: int = 0):
    """Give six categories of 3 to 3,000 levels and four numbers, whose effects add up."""
    rng, columns, risk = np.random.default_rng(seed), {}, np.full(rows, -3.5)
    for levels, strength in (3, 0.4), (12, 0.5), (40, 0.6), (150, 0.6), (800, 0.7), (3000, 0.0):
        shares = 1 / np.arange(3, levels + 3)
        codes = rng.choice(levels, rows, p=shares / shares.sum())
        columns[f"of{levels}"] = pd.Categorical.from_codes(codes, [f"v{k}" for k in range(levels)])
        risk += rng.normal(0, strength, levels)[codes]
    a, b, c, d = rng.normal(size=(4, rows))
    risk += a / 2 + np.sin(2 * b) / 2 + c * (columns["of3"].codes == 0)
    table = pd.DataFrame(columns | {"a": a, "b": b, "c": c, "d": d})
    return table, (rng.logistic(size=rows) < risk) * 1


def tall_sets(data: Path) -> dict:
    """Give the outlier sets with their labels, AI4I, and tables of categories."""
    sets = {path.stem: read(path) for path in sorted((data / "outliers").glob("*.npz"))}
    machines = pd.read_csv(data / "tables" / "ai4i2020.csv", dtype={"Type": "category"})
    readings = machines.iloc[:, 2:8].set_axis(list("abcdef"), axis=1)
    sets["ai4i2020"] = readings, machines.iloc[:, 8].to_numpy()
    return sets | {f"categories, {rows:,}": category_table(rows) for rows in (10_000, 50_000)}
