"""Measure `Detector`: python -m benchmarks.outliers DATA_FOLDER [PART ...]

The parts are errors, accuracy, ablation, clean, planted and speed. By default all run.
"""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from pyod.models.copod import COPOD
from pyod.models.hbos import HBOS
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import scale

from benchmarks.harness import best_time, publish, run_parts
from benchmarks.outliers_problems import CLEAN, HARD_CLEAN, PLANTED, range_coverage, spoil
from outskirts import Detector, read_table
from outskirts.outliers import _cells, _rare

PAGE = "benchmarks/outliers.md"
SEEDS = range(3)
PEERS = {"IForest": partial(IForest, random_state=0), "COPOD": COPOD, "HBOS": HBOS, "KNN": KNN}


OTHER_TABLES = {  # With how many of the last columns record an outcome.
    "tables/AirQualityUCI.csv": 0,
    "tables/ai4i2020.csv": 6,
    "tables/penguins.csv": 0,
    "cases/turbine.csv": 0,
    "cases/voices.csv": 0,
    "cluster_tables/credit.a.parquet": 1,
    "cluster_tables/segment.parquet": 1,
}

Spoilt = tuple[pd.DataFrame, np.ndarray]


def ours(table: Any, seed: int = 0, look_for: str = "both") -> tuple[np.ndarray, np.ndarray]:
    model = Detector(look_for=look_for, random_state=seed)
    flags = model.fit_predict(table) < 0
    return model.outlier_scores_, flags


def theirs(table: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    model = PEERS[name]().fit(np.nan_to_num(scale(table)))
    return model.decision_scores_, model.labels_


def judge(truth: np.ndarray, scores: np.ndarray, flags: np.ndarray) -> list[float]:
    ranking = roc_auc_score(truth, scores), average_precision_score(truth, scores)
    return [*ranking, f1_score(truth, flags), flags.mean()]


def load_set(path: Path, most: int = 10_000) -> tuple[np.ndarray, np.ndarray]:
    with np.load(path) as data:
        table, truth = data["X"].astype(np.float64), data["y"]
    rows = np.sort(np.random.default_rng(0).choice(len(table), min(len(table), most), False))
    return table[rows], truth[rows]


def accuracy(folder: Path) -> None:
    sets = [load_set(path) for path in sorted((folder / "outliers").glob("*.npz"))]
    runs = {f"`Detector`, seed {seed}": partial(ours, seed=seed) for seed in SEEDS}
    runs |= {f'`look_for="rare"`, seed {s}': partial(ours, seed=s, look_for="rare") for s in SEEDS}
    runs |= {f"PyOD {name}": partial(theirs, name=name) for name in PEERS}
    lines = []
    for name, run in runs.items():
        *means, flagged = np.mean([judge(truth, *run(table)) for table, truth in sets], axis=0)
        lines.append([name, *(f"{mean:.3f}" for mean in means), f"{flagged:.1%}"])
    publish(PAGE, "accuracy", ["Detector", "AUC", "Average precision", "F1", "Flagged"], lines)


def everyday_tables(folder: Path) -> list[Spoilt]:
    paths = sorted(set((folder / "everyday").glob("*.csv")) - {folder / "everyday/peers.csv"})
    return [
        (
            table.drop(columns=["spoilt_column", "true_value"]),
            table["spoilt_column"].fillna("").to_numpy(object),
        )
        for table in map(pd.read_csv, paths)
    ]


def other_tables(folder: Path) -> list[Spoilt]:
    tables = []
    for name, outcomes in OTHER_TABLES.items():
        table = read_table(folder / name)
        tables.append(table.to_pandas()[table.columns[: -outcomes or None]])
    return [spoil(table, seed) for table in tables for seed in SEEDS]


def judge_errors(table: pd.DataFrame, columns: np.ndarray) -> list[float]:
    model, truth = Detector(), columns != ""
    flags = model.fit_predict(table) < 0
    named = [causes[0].column for causes in model.causes(table[truth])]
    low, middle, high = range_coverage(model, table[~truth & ~flags][:1500])
    precision = average_precision_score(truth, model.outlier_scores_)
    right = np.mean(columns[truth] == named)
    return [precision, flags[~truth].mean(), flags[truth].mean(), right, low, middle, high]


def logged_lof(table: pd.DataFrame) -> np.ndarray:
    numbers = np.arcsinh(table.select_dtypes("number"))
    return -LocalOutlierFactor().fit(np.nan_to_num(scale(numbers))).negative_outlier_factor_


def errors(folder: Path) -> None:
    lines = []
    for name, tables in ("everyday", everyday_tables(folder)), ("others", other_tables(folder)):
        precision, *shares = np.mean([judge_errors(*spoilt) for spoilt in tables], axis=0)
        peer = np.mean([average_precision_score(c != "", logged_lof(t)) for t, c in tables])
        held = " / ".join(f"{share:.0%}" for share in shares[3:])
        lines.append(
            [name, f"{precision:.3f}", f"{peer:.3f}", *(f"{x:.1%}" for x in shares[:3]), held]
        )
    header = ["Tables", "`Detector`", "LOF", "Sound rows flagged", "Errors flagged"]
    publish(PAGE, "errors", [*header, "Right column first", "Ranges that hold"], lines)


def without_measure(place: int) -> AbstractContextManager:
    join = _rare.join_folds

    def joined(*parts: Any) -> Any:
        return join(*parts[:-1], parts[-1] * 1.5 * (np.arange(len(parts[-1])) != place))

    return patch.object(_rare, "join_folds", joined)


def without_trees(name: str) -> AbstractContextManager:
    return patch.object(_cells, name, getattr(_cells, name)._replace(trees=0))


def ablation(folder: Path) -> None:
    no_inputs = np.empty(0, np.int64)
    changes = {
        "nothing": nullcontext(),
        "the logarithm": patch.object(_cells, "_logarithmic_from", lambda values: None),
        "the linear trend": patch.object(_cells._Training, "linear_inputs", lambda *_: no_inputs),
        "trees for the value": without_trees("_MEANS"),
        "trees for the spread": without_trees("_SPREADS"),
        "trees for categories": without_trees("_LEVELS"),
        "a pile's own tail": patch.object(_cells, "_PILE_SHARE", 1),
        "the second cell": patch.object(_cells, "_SECOND_WEIGHT", 0),
        "distance from the core": without_measure(0),
        "the neighbours' distance": without_measure(1),
        "the lean": without_measure(2),
        "sparseness": patch.object(_rare, "_SPARSE_MARGIN", 100),
    }
    sets = [load_set(path) for path in sorted((folder / "outliers").glob("*.npz"))]
    planted = [plant(np.random.default_rng(100)) for plant in PLANTED.values()]
    kinds = [
        *([(t, c != "") for t, c in make(folder)] for make in (everyday_tables, other_tables)),
        [(table, cells.any(axis=1)) for table, cells in planted],
    ]
    lines = []
    for name, change in changes.items():
        with change:
            means = [np.mean([judge(y, *ours(t))[1] for t, y in kind]) for kind in kinds]
            rare = np.mean([judge(y, *ours(t, look_for="rare"))[:2] for t, y in sets], axis=0)
        lines.append([name, *(f"{mean:.3f}" for mean in (*means, *rare))])
    header = ["Left out", "Everyday", "Others", "Planted", "ADBench AUC", "ADBench AP"]
    publish(PAGE, "ablation", header, lines)


def clean(folder: Path) -> None:
    sizes, lines = (200, 1000, 5000), []
    for name, make in HARD_CLEAN.items():
        cells = []
        for rows in sizes:
            shares = []
            for seed in range(10):
                table = make(np.random.default_rng(seed), rows + 3000)
                model = Detector(false_alarm_rate=0.01).fit(table[:rows])
                scores = -model.score_samples(table[rows:])
                shares.append([(scores > 1).mean(), (scores > -model.offset_).mean()])
            cells.append("{:.1f} / {:.1f}".format(*100 * np.mean(shares, axis=0)))
        lines.append([name, *cells])
    publish(PAGE, "clean", ["Table", *(f"{rows:,} rows" for rows in sizes)], lines)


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
    table = CLEAN["correlated"](np.random.default_rng(0), 1_000_000, 10)
    model, peer = Detector().fit(table[:5000]), IForest(n_jobs=-1, random_state=0)
    model.reasons(table[:9])
    tasks = {
        "fit and score 10,000 x 10": (table[:10_000], model.fit, peer.fit),
        "fit and score 100,000 x 10": (table[:100_000], model.fit, peer.fit),
        "fit and score 1,000,000 x 10": (table, model.fit, peer.fit),
        'the same, `look_for="rare"`': (table, Detector(look_for="rare").fit, peer.fit),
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
    run_parts(errors, accuracy, ablation, clean, planted, speed)
