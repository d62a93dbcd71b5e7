"""How well the base's region holds new rows, on real tables and on generated ones."""

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

from benchmarks.boundary import PAGE, outlier_sets
from benchmarks.harness import publish, run_parts
from outskirts import BackgroundBase

CLOUDS = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "rounded": lambda rng, shape: rng.normal(0, 3, shape).round(),
    "two groups": lambda rng, shape: (
        rng.normal(size=shape) + 8 * rng.integers(2, size=(shape[0], 1))
    ),
}


def _base(train):
    model = BackgroundBase().fit(train)
    return len(model.base_indices_), model.contains, lambda x: -model.score_samples(x)


def _svm(train):
    scale = StandardScaler().fit(train).transform
    model = OneClassSVM(nu=0.05).fit(scale(train))
    distance = lambda x: -model.decision_function(scale(x))  # noqa: E731
    return len(model.support_), lambda x: distance(x) <= 0, distance


def _knn(train):
    scale = StandardScaler().fit(train).transform
    model = NearestNeighbors(n_neighbors=5).fit(scale(train))
    cut = np.quantile(model.kneighbors()[0][:, -1], 0.99)
    distance = lambda x: model.kneighbors(scale(x))[0][:, -1]  # noqa: E731
    return len(train), lambda x: distance(x) <= cut, distance


def judged(method, data, seeds=range(3)):
    """Fit on half of the normal rows, and test on the other half and every anomaly."""
    for name, points, odd in outlier_sets(data):
        if not 4 <= points.shape[1] <= 200:
            continue
        figures = []
        for seed in seeds:
            rows = np.random.default_rng(seed).permutation(len(points))[:8000]
            anomalies = points[rows[odd[rows]]]
            train, new = np.array_split(points[rows[~odd[rows]]], 2)
            size, contains, distance = method(train)
            truth = np.arange(len(new) + len(anomalies)) >= len(new)
            auc = roc_auc_score(truth, distance(np.vstack([new, anomalies])))
            figures.append(
                [size / len(train), contains(new).mean(), 1 - contains(anomalies).mean(), auc]
            )
        yield name, np.mean(figures, axis=0)


def real_tables(data):
    rows = []
    for name, method in ("Base", _base), ("One-class SVM", _svm), ("kNN on every row", _knn):
        figures = np.array([found for _, found in judged(method, data)])
        kept, inside, outside, auc = figures.mean(axis=0)
        rows.append(
            [name, *(f"{v:.3f}" for v in (kept, inside, figures[:, 1].min(), outside, auc))]
        )
    header = ["Method", "Rows kept", "New rows inside", "Worst set", "Anomalies outside", "AUC"]
    publish(PAGE, "real tables", header, rows)


def coverage(data):
    rows, sizes = [], (150, 1000, 20_000)
    for wanted in 0.99, 0.9:
        for width in 1, 2, 3, 8:
            cells = []
            for size in sizes:
                shares = []
                for draw in CLOUDS.values():
                    runs = []
                    for rng in map(np.random.default_rng, range(max(1, 1500 // size))):
                        model = BackgroundBase(coverage=wanted).fit(draw(rng, (size, width)))
                        runs.append(model.contains(draw(rng, (4000, width))).mean())
                    shares.append(np.mean(runs))
                cells.append(f"{min(shares):.3f} to {max(shares):.3f}")
            rows.append([wanted, width, *cells])
    publish(PAGE, "coverage", ["Coverage", "Columns", *(f"{n:,} rows" for n in sizes)], rows)


if __name__ == "__main__":
    run_parts(real_tables, coverage)
