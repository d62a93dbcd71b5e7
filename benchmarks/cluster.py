"""Accuracy and speed of the clusterers beside their peers.

Usage: python -m benchmarks.cluster DATA_FOLDER [real] [generated] [speed] [growth] [command]
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.cluster_problems import FAMILIES, problem
from benchmarks.harness import best_time, peak_megabytes, publish, run_parts
from outskirts import DensityPartition, ImportanceClustering

PAGE = "benchmarks/clusters.md"
OURS = (ImportanceClustering, DensityPartition)
SEEDS = range(1000, 1010)  # No constant was chosen on these.


def _genie(count: int):
    from genieclust import Genie

    # Genie refuses a single column.
    pad = FunctionTransformer(lambda X: X if X.shape[1] > 1 else np.c_[X, 0 * X])
    return make_pipeline(pad, Genie(count))


WITHOUT_COUNT = {
    "Importance": ImportanceClustering,
    "Density": DensityPartition,
    "HDBSCAN": partial(HDBSCAN, copy=True),
}
WITH_COUNT = {
    "Importance + count": ImportanceClustering,
    "Density + count": DensityPartition,
    "Genie + count": _genie,
    "k-means + count": partial(KMeans, n_init=3, random_state=0),
}


def agreement(truth: np.ndarray, labels: np.ndarray) -> float:
    """The adjusted Rand index on rows that are not noise, or if one cluster is right, 1 or 0."""
    if truth.max() == 1:
        return float(labels.max() <= 0)
    return adjusted_rand_score(truth[truth > 0], labels[truth > 0])


def scores(X: np.ndarray, truths: np.ndarray) -> list[float]:
    """Score every method against the reference labelling that suits it best."""
    found = [make().fit_predict(X) for make in WITHOUT_COUNT.values()]
    return [max(agreement(truth, labels) for truth in truths) for labels in found] + [
        max(agreement(truth, make(int(truth.max())).fit_predict(X)) for truth in truths)
        for make in WITH_COUNT.values()
    ]


def _publish_scores(name: str, title: str, table: dict[str, list[float]]) -> None:
    table = {"**mean**": np.mean(list(table.values()), axis=0), **table}
    rows = [[key, *(f"{value:.3f}" for value in values)] for key, values in table.items()]
    publish(PAGE, name, [title, *WITHOUT_COUNT, *WITH_COUNT], rows)


def real(folder: Path) -> None:
    sets = {path.stem: np.load(path) for path in sorted((folder / "clusters").glob("*.npz"))}
    _publish_scores("real", "Set", {k: scores(v["X"], v["labels"]) for k, v in sets.items()})


def generated(folder: Path) -> None:
    table = {}
    for family in FAMILIES:
        problems = (problem(family, seed) for seed in SEEDS)
        table[family] = np.mean([scores(X, truth[None]) for X, truth in problems], axis=0)
    _publish_scores("generated", "Family", table)


def blobs(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    return make_blobs(rows, columns, centers=10, center_box=(-20, 20), random_state=1)


def _timed(make: Callable, X: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    make().fit(X[:3000])
    model = make()
    return best_time(lambda: model.fit(X)), adjusted_rand_score(truth, model.labels_)


def speed(folder: Path) -> None:
    from fast_hdbscan import HDBSCAN as FastHDBSCAN

    rows = []
    for shape in ((500_000, 2), (100_000, 8), (20_000, 2), (20_000, 8), (2000, 2)):
        X, truth = blobs(*shape)
        make_peer = partial(FastHDBSCAN, min_samples=5, min_cluster_size=len(X) // 200)
        peer, peer_ari = _timed(make_peer, X, truth)
        unsampled = partial(ImportanceClustering, max_samples=max(len(X), 100))
        ours = (_timed(make, X, truth) for make in (*OURS, unsampled))
        cells = [f"{seconds:.3f} s, {peer / seconds:.1f}x ({ari:.2f})" for seconds, ari in ours]
        rows.append([f"{shape[0]:,} x {shape[1]}", f"{peer:.3f} s ({peer_ari:.2f})", *cells])
    header = ["Rows x columns", "fast_hdbscan", "Importance", "Density", "Importance, every row"]
    publish(PAGE, "speed", header, rows)


def growth(folder: Path) -> None:
    rows = []
    for size in (5000, 50_000, 500_000, 5_000_000):
        seconds = [_timed(make, *blobs(size, 2))[0] for make in OURS]
        peak = peak_megabytes(
            "import outskirts; from sklearn.datasets import make_blobs\n"
            f"outskirts.ImportanceClustering().fit(make_blobs({size}, random_state=1)[0])"
        )
        rows.append([f"{size:,}", *(f"{s:.2f} s" for s in seconds), f"{peak:.0f} MB"])
    publish(PAGE, "growth", ["Rows (2 columns)", "Importance", "Density", "Peak memory"], rows)


def command(folder: Path) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        line = [sys.executable, "-m", "outskirts", "cluster", "in.csv", "-o", "out.csv"]
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": scratch}
        run = partial(
            subprocess.run, line, cwd=scratch, env=empty_cache, check=True, capture_output=True
        )
        for size, state in ((2000, "first ever, compiling"), (2000, "later"), (500_000, "later")):
            X = blobs(size, 2)[0]
            np.savetxt(Path(scratch, "in.csv"), X, "%.6f", ",", header="x,y", comments="")
            rows.append([f"{size:,}", state, f"{best_time(run, 2 if rows else 1):.1f} s"])
    publish(PAGE, "command", ["Rows (2 columns)", "Run", "CSV in, CSV out"], rows)


if __name__ == "__main__":
    run_parts(real, generated, speed, growth, command)
