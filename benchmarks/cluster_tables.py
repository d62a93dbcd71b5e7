"""Clustering of real tables, images and tables with no structure, beside peers.

Usage: python -m benchmarks.cluster_tables DATA_FOLDER [tables] [structureless] [noise] [images]
[columns]
"""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from benchmarks.cluster import PAGE, SEEDS
from benchmarks.cluster_problems import FAMILIES, problem
from benchmarks.harness import best_time, publish, run_parts
from outskirts import ImportanceClustering

BACKBONE = "facebook/dinov2-small"


def tables(folder: Path) -> None:
    peers = pd.read_csv(folder / "cluster_tables/peers.csv").set_index(["set", "method"]).ari
    scores = {}
    for path in sorted((folder / "cluster_tables").glob("*.parquet")):
        table = pd.read_parquet(path)
        truth = pd.factorize(table.pop("true_class"))[0]
        free, told = (
            adjusted_rand_score(truth, ImportanceClustering(count).fit_predict(table))
            for count in (None, truth.max() + 1)
        )
        peer = peers[path.stem]
        scores[path.stem] = [free, peer.kmeans_silhouette, told, peer.kmeans_told]
    scores = {"**mean**": np.mean(list(scores.values()), axis=0), **scores}
    rows = [[name, *(f"{value:.3f}" for value in own)] for name, own in scores.items()]
    header = ["Table", "Importance", "k-means by silhouette", "Importance + count"]
    publish(PAGE, "tables", [*header, "k-means + count"], rows)


def _without_structure(kind: str, rows: int, columns: int) -> np.ndarray:
    rng = np.random.default_rng([SEEDS[0], rows, columns])
    if kind == "band":
        return rng.random((rows, 1)) + rng.normal(0, rng.uniform(0.003, 0.03), (rows, columns))
    return getattr(rng, kind)(size=(rows, columns))


def structureless(folder: Path) -> None:
    shapes = list(itertools.product((300, 600, 1500, 5000, 20_000), (1, 2, 3, 5, 10)))
    rows = []
    for kind in ("uniform", "normal", "lognormal", "band"):
        fits = (ImportanceClustering().fit(_without_structure(kind, *shape)) for shape in shapes)
        rows.append([kind, f"{sum(fit.n_clusters_ > 1 for fit in fits)} of {len(shapes)}"])
    publish(PAGE, "structureless", ["Rows", "Tables split"], rows)


def noise(folder: Path) -> None:
    clear, members = [], []
    for X, truth in itertools.starmap(problem, itertools.product(FAMILIES, SEEDS)):
        if (truth == 0).any():
            is_noise, tree = ImportanceClustering().fit_predict(X) < 0, KDTree(X[truth > 0])
            spacing = np.quantile(tree.query(tree.data, 2)[0][:, 1], 0.99)
            clear.extend(is_noise[(truth == 0) & (tree.query(X)[0] > spacing)])
            members.extend(is_noise[truth > 0])
    rows = [["Noise clear of every cluster", np.mean(clear)], ["In a cluster", np.mean(members)]]
    publish(PAGE, "noise", ["Rows", "Labelled -1"], [[name, f"{s:.1%}"] for name, s in rows])


def _embeddings(images: np.ndarray) -> np.ndarray:
    """Describe each image by the default backbone's vector for the whole."""
    import torch
    from PIL import Image
    from transformers import AutoModel

    network = AutoModel.from_pretrained(BACKBONE)
    pixels = np.array([Image.fromarray(i).convert("RGB").resize((112, 112)) for i in images])
    colours = torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255
    with torch.inference_mode():
        parts = [network((batch - 0.45) / 0.225).pooler_output for batch in colours.split(100)]
    return torch.nn.functional.normalize(torch.cat(parts)).numpy()


def images(folder: Path) -> None:
    from evoc import EVoC

    rows = []
    for name in ("mnist", "cifar10"):
        data = np.load(folder / "images" / f"{name}.npz")
        views = {
            "10,000 as pixels": (data["x_train"], data["y_train"]),
            "2,000 as embeddings": (_embeddings(data["x_test"]), data["y_test"]),
        }
        for view, (values, truth) in views.items():
            X, cells = values.reshape(len(truth), -1).astype(np.float32), []
            for model in (ImportanceClustering(), EVoC(random_state=0)):
                score = adjusted_rand_score(truth, model.fit_predict(X))
                cells.append(f"{best_time(lambda m=model, X=X: m.fit(X), 2):.2f} s ({score:.3f})")
            rows.append([f"{name}, {view}", *cells])
    publish(PAGE, "images", ["Images", "Importance", "EVoC"], rows)


def columns(folder: Path) -> None:
    rows = []
    for shape in ((100, 1000), (100, 4000), (100, 10_000), (5000, 100), (5000, 1000)):
        X = make_blobs(*shape, random_state=1)[0]
        seconds = best_time(lambda X=X: ImportanceClustering().fit(X))
        rows.append([f"{shape[0]:,} x {shape[1]:,}", f"{seconds:.2f} s"])
    publish(PAGE, "columns", ["Rows x columns", "Importance"], rows)


if __name__ == "__main__":
    run_parts(tables, structureless, noise, images, columns)
