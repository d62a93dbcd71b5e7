"""Draw the gallery in docs/clusters.md. Usage: python -m benchmarks.cluster_gallery"""

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from benchmarks.cluster import WITH_COUNT, WITHOUT_COUNT, agreement
from benchmarks.cluster_problems import problem
from benchmarks.harness import DOCS

SHOWN = {
    "clusters-gallery": [("touching", 1), ("shapes", 1), ("spirals", 0), ("nested", 0)],
    "clusters-failures": [("spirals", 11), ("necks", 2), ("touching", 5)],
}
COLOURS = np.array([c for i, c in enumerate(plt.get_cmap("tab20").colors) if i not in (14, 15)])
COLOURS = np.r_[COLOURS[::2], COLOURS[1::2]]


def draw(name: str, problems: list[tuple[str, int]]) -> None:
    size = 10, 2 * len(problems)
    figure, grid = plt.subplots(len(problems), 5, figsize=size, dpi=100, layout="constrained")
    for row, (family, seed) in zip(grid, problems, strict=True):
        X, truth = problem(family, seed)
        found = {method: make().fit_predict(X) for method, make in WITHOUT_COUNT.items()}
        found["k-means + count"] = WITH_COUNT["k-means + count"](truth.max()).fit_predict(X)
        panels = {f"{k}: {agreement(truth, labels):.2f}": labels for k, labels in found.items()}
        for axes, (title, labels) in zip(row, {"Truth": truth - 1, **panels}.items(), strict=True):
            colours = np.where(labels[:, None] < 0, 0.6, COLOURS[labels % len(COLOURS)])
            axes.scatter(*X.T[:2], c=colours, s=4, linewidths=0)
            axes.set_title(title, fontsize=10)
            axes.set_aspect("equal", adjustable="datalim")
            axes.set_axis_off()
    figure.canvas.draw()
    image = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
    (DOCS / "images").mkdir(exist_ok=True)
    image.quantize(96, Image.Quantize.FASTOCTREE).save(DOCS / f"images/{name}.png", optimize=True)


if __name__ == "__main__":
    for name, problems in SHOWN.items():
        draw(name, problems)
