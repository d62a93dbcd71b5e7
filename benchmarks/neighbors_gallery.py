"""Draw and tabulate docs/neighbourhoods.md: python -m benchmarks.neighbors_gallery"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection
from scipy.sparse.csgraph import connected_components
from scipy.stats import skew, spearmanr

from benchmarks.harness import DOCS, publish
from outskirts import KNN, LOF, ReverseKNN
from outskirts.neighbors import mutual, natural, reverse, shared

PAGE = "neighbourhoods.md"
K = 6
LOCAL, GLOBAL = -2, -1


def two_clusters(size: int) -> np.ndarray:
    """A tight and a loose cluster, then a local outlier beside the first, then a global one."""
    tight, loose = np.random.default_rng(0).normal(size=(2, size, 2))
    return np.vstack([0.12 * tight, loose + np.array([5, 2]), [[0.9, -0.4], [0, 6]]])


def save(figure: plt.Figure, name: str) -> None:
    figure.savefig(DOCS / "images" / name, dpi=75, pil_kwargs={"optimize": True})


def draw_graphs() -> None:
    points = two_clusters(50)
    backwards = reverse(points, K)
    graphs = {
        "k nearest": backwards.T.tocsr(),
        "reverse": backwards,
        "mutual": mutual(points, K),
        "shared": shared(points, K),
        "natural": natural(points),
    }
    figure, axes = plt.subplots(1, 5, figsize=(13, 2.8), layout="constrained")
    lines = []
    for axis, (name, graph) in zip(axes, graphs.items(), strict=True):
        rows, members = graph.nonzero()
        outlying = rows >= len(points) - 2
        for chosen, colour in ((~outlying, "0.7"), (outlying, "C3")):
            ends = np.stack([points[rows[chosen]], points[members[chosen]]], axis=1)
            axis.add_collection(LineCollection(ends, colors=colour, linewidths=0.7))
        axis.scatter(*points.T, s=[5] * 100 + [25] * 2, c=["C0"] * 100 + ["C3"] * 2, zorder=2)
        axis.set(title=name, xticks=[], yticks=[], aspect="equal")
        sizes = np.diff(graph.indptr)
        pieces = connected_components(graph, directed=False)[0]
        lines.append([name, f"{sizes.min()} to {sizes.max()}", sizes[LOCAL], sizes[GLOBAL], pieces])
    save(figure, "neighbourhoods.png")
    header = ["Neighbourhood", "Members", "Of the local outlier", "Of the global one", "Pieces"]
    publish(PAGE, "graphs", header, lines)


def draw_counts() -> None:
    figure, axis = plt.subplots(figsize=(7, 3), layout="constrained")
    lines = []
    for columns in (2, 8, 32):
        points = np.random.default_rng(0).normal(size=(5000, columns))
        counts = ReverseKNN(20).fit(points).reverse_counts_
        axis.stairs(np.bincount(counts, minlength=60)[:60] / 50, label=f"{columns} columns")
        cells = f"{np.median(counts):.0f}", counts.max(), f"{(counts == 0).mean():.1%}"
        lines.append([columns, *cells, f"{skew(counts):.1f}"])
    axis.set(xlabel="reverse count at k = 20", ylabel="% of rows")
    axis.legend()
    save(figure, "reverse-counts.png")
    publish(PAGE, "counts", ["Columns", "Median", "Largest", "Rows with none", "Skewness"], lines)


def tabulate_stability() -> None:
    points, lines = two_clusters(200), []
    for k in (5, 10, 20, 40, 80):
        counts = [ReverseKNN(n).fit(points).reverse_counts_ for n in (k, 2 * k)]
        cells = [f"{spearmanr(*counts).statistic:.2f}"]
        for kind in (ReverseKNN, KNN, LOF):
            scores = kind(k).fit(points).outlier_scores_
            cells.append(", ".join(str((scores >= scores[i]).sum()) for i in (GLOBAL, LOCAL)))
        lines.append([k, *cells])
    publish(PAGE, "stability", ["k", "Agreement with 2k", "`ReverseKNN`", "`KNN`", "`LOF`"], lines)


if __name__ == "__main__":
    draw_graphs()
    draw_counts()
    tabulate_stability()
