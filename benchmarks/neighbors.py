"""Time `knn` and `LOF` beside their peers: python -m benchmarks.neighbors"""

from functools import partial

import numpy as np
from numpy.testing import assert_allclose
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

from benchmarks.harness import best_time, publish
from outskirts import LOF
from outskirts.neighbors import knn

PAGE = "benchmarks/outliers.md"
K = 15
SEARCHES = {
    "pykdtree": lambda X: KDTree(X).query(X, K + 1)[0][:, 1:],
    "SciPy": lambda X: cKDTree(X).query(X, K + 1, workers=-1)[0][:, 1:],
    "scikit-learn": lambda X: NearestNeighbors(n_neighbors=K, n_jobs=-1).fit(X).kneighbors()[0],
}
# A peer's tree is left out where it would take minutes.
CASES = [
    (300_000, 3, SEARCHES),
    (50_000, 8, SEARCHES),
    (20_000, 16, SEARCHES),
    (20_000, 128, ["scikit-learn"]),
]


def gaussian(rows: int, columns: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(rows, columns))


def time_search() -> None:
    lines = []
    for rows, columns, peers in CASES:
        points = gaussian(rows, columns)
        few = points[:2000]
        for name in peers:
            assert_allclose(knn(few, K)[0], SEARCHES[name](few))
        ours = best_time(partial(knn, points, K))
        theirs = {name: best_time(partial(SEARCHES[name], points), enough=1.5) for name in peers}
        cells = [f"{theirs[name]:.2f}" if name in theirs else "" for name in SEARCHES]
        lines.append(
            [f"{rows:,} x {columns}", f"{ours:.2f}", *cells, f"{min(theirs.values()) / ours:.1f}x"]
        )
    publish(PAGE, "search", ["Table", "`knn`", *SEARCHES, "Lead over the fastest"], lines)


def time_lof() -> None:
    points, ours, theirs = gaussian(200_000, 8), LOF(), LocalOutlierFactor(n_jobs=-1)
    ours.fit(points[:100])
    times = [best_time(partial(model.fit, points)) for model in (ours, theirs)]
    gap = abs(ours.negative_outlier_factor_ - theirs.negative_outlier_factor_).max()
    line = [
        "200,000 x 8",
        *(f"{t:.2f}" for t in times),
        f"{times[1] / times[0]:.1f}x",
        f"{gap:.0e}",
    ]
    publish(
        PAGE, "lof", ["Table", "`LOF`", "scikit-learn", "Lead", "Largest gap in scores"], [line]
    )


if __name__ == "__main__":
    time_search()
    time_lof()
