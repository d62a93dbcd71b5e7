"""Measure `Detector`: python -m benchmarks.outliers DATA_FOLDER [PART ...]

The parts are accuracy, clean, planted and speed. By default all run.
"""

from functools import partial
from pathlib import Path

import numpy as np
from pyod.models.copod import COPOD
from pyod.models.hbos import HBOS
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.preprocessing import scale

from benchmarks.harness import best_time, publish, run_parts
from benchmarks.outliers_problems import CLEAN, PLANTED
from outskirts import Detector

PAGE = "benchmarks/outliers.md"
SEEDS = range(3)
PEERS = {"IForest": partial(IForest, random_state=0), "COPOD": COPOD, "HBOS": HBOS, "KNN": KNN}


def ours(table: np.ndarray, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    model = Detector(random_state=seed)
    flags = model.fit_predict(table) < 0
    return model.outlier_scores_, flags


def theirs(table: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    model = PEERS[name]().fit(np.nan_to_num(scale(table)))
    return model.decision_scores_, model.labels_


def judge(truth: np.ndarray, scores: np.ndarray, flags: np.ndarray) -> list[float]:
    ranking = roc_auc_score(truth, scores), average_precision_score(truth, scores)
    return [*ranking, f1_score(truth, flags), flags.mean()]


def load_set(path: Path) -> tuple[np.ndarray, np.ndarray]:
    with np.load(path) as data:
        table, truth = data["X"].astype(np.float64), data["y"]
    rows = np.sort(np.random.default_rng(0).choice(len(table), min(len(table), 10_000), False))
    return table[rows], truth[rows]


def accuracy(folder: Path) -> None:
    sets = [load_set(path) for path in sorted((folder / "outliers").glob("*.npz"))]
    runs = {f"`Detector`, seed {seed}": partial(ours, seed=seed) for seed in SEEDS}
    runs |= {f"PyOD {name}": partial(theirs, name=name) for name in PEERS}
    lines = []
    for name, run in runs.items():
        *means, flagged = np.mean([judge(truth, *run(table)) for table, truth in sets], axis=0)
        lines.append([name, *(f"{mean:.3f}" for mean in means), f"{flagged:.1%}"])
    publish(PAGE, "accuracy", ["Detector", "AUC", "Average precision", "F1", "Flagged"], lines)


def clean(folder: Path) -> None:
    shapes = [(500, 2), (500, 10), (5000, 1), (5000, 3), (5000, 30)]
    lines = []
    for name, make in CLEAN.items():
        cells = []
        for rows, columns in shapes:
            tables = [make(np.random.default_rng(seed), rows + 2000, columns) for seed in SEEDS]
            flags = np.array([Detector().fit(t[:rows]).predict(t) < 0 for t in tables])
            cells.append(f"{100 * flags[:, :rows].mean():.1f} / {100 * flags[:, rows:].mean():.1f}")
        lines.append([name, *cells])
    publish(PAGE, "clean", ["Table", *(f"{r:,} x {c}" for r, c in shapes)], lines)


def planted(folder: Path) -> None:
    lines = []
    for name, plant in PLANTED.items():
        results = []
        for seed in range(100, 105):
            table, cells = plant(np.random.default_rng(seed))
            truth, model = cells.any(axis=1), Detector()
            flags = model.fit_predict(table) < 0
            blamed = model.explain(table[truth]).argmax(axis=1)
            scores = model.outlier_scores_, theirs(table, "IForest")[0], theirs(table, "KNN")[0]
            precisions = [average_precision_score(truth, score) for score in scores]
            results.append([*precisions, flags[truth].mean(), cells[truth, blamed].mean()])
        means = np.mean(results, axis=0)
        lines.append([name, *(f"{x:.2f}" for x in means[:3]), *(f"{x:.0%}" for x in means[3:])])
    header = ["Planted", "`Detector`", "PyOD IForest", "PyOD KNN", "Flagged", "Right column first"]
    publish(PAGE, "planted", header, lines)


def speed(folder: Path) -> None:
    table = np.random.default_rng(0).normal(size=(1_000_000, 10))
    model, peer = Detector().fit(table[:5000]), IForest(n_jobs=-1, random_state=0)
    model.reasons(table[:9])
    tasks = {
        "fit and score 10,000 x 10": (table[:10_000], model.fit, peer.fit),
        "fit and score 100,000 x 10": (table[:100_000], model.fit, peer.fit),
        "fit and score 1,000,000 x 10": (table, model.fit, peer.fit),
        "score one row": (table[:1], model.decision_function, peer.decision_function),
    }
    lines = []
    for name, (rows, *calls) in tasks.items():
        times = [1000 * best_time(partial(call, rows), 5) for call in calls]
        cells = [f"{time:,.{2 * (time < 10)}f}" for time in times]
        lines.append([name, *cells, f"{times[1] / times[0]:.1f}x"])
    reasons = 1000 * best_time(partial(model.reasons, table[:1000]))
    lines.append(["reasons for 1,000 rows", f"{reasons:.0f}", "", ""])
    publish(PAGE, "speed", ["Task", "`Detector`", "PyOD IForest", "Lead"], lines)


if __name__ == "__main__":
    run_parts(accuracy, clean, planted, speed)
