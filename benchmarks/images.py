"""Accuracy of the image detectors, and their ablations: `python -m benchmarks.images DATA`.

Each finished run is kept in the temporary folder, so that the benchmark can resume. Delete
`outskirts-images` there after changing a detector.
"""

import hashlib
import json
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from PIL import Image
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

import outskirts
from benchmarks import images_problems as problems
from benchmarks.harness import publish, run_parts
from outskirts.images._backbone import Backbone

PAGE = "benchmarks/images.md"
KEPT = Path(tempfile.gettempdir()) / "outskirts-images"
METHODS = ("pixel kNN", "MomentumSVDD", "TransformationNet", "ImageDetector")
SETS = {"mnist": "MNIST", "fashion": "Fashion-MNIST", "cifar10": "CIFAR-10"}

# The good images, and the test images of each class, that ImageDetector is given.
BACKBONE_SUBSETS = {"mnist": (64, 20), "fashion": (64, 20), "cifar10": (400, 100)}
ABLATED = {"mnist": (3, 5), "cifar10": (1, 3)}
SHORT = {"steps": 300}
ABLATIONS = [
    ("MomentumSVDD", "default", {}),
    ("MomentumSVDD", "no pretraining", {"pretrain": False}),
    ("MomentumSVDD", "fixed centre", {"momentum": None}),
    ("MomentumSVDD", "pretraining alone", {"steps": 0}),
    ("TransformationNet", "default", {}),
    ("TransformationNet", "300 steps", SHORT),
    ("TransformationNet", "300 steps, width 1", SHORT | {"width": 1}),
    ("TransformationNet", "300 steps, 12 transformations", SHORT | {"transformations": 12}),
]

_features = Backbone.features


def kept_features(backbone: Backbone, pixels: np.ndarray) -> tuple[torch.Tensor, ...]:
    """Ten classes share their test images, which need to pass the backbone only once."""
    path = KEPT / f"{hashlib.sha256(pixels.tobytes()).hexdigest()}.pt"
    if not path.exists():
        torch.save([part.half() for part in _features(backbone, pixels)], path.with_suffix(".new"))
        path.with_suffix(".new").rename(path)
    return tuple(torch.load(path))


def pixel_knn(problem: problems.Problem) -> np.ndarray:
    """Score by the mean distance to the two nearest good images, at 64 pixels or less."""

    def rows(images: np.ndarray) -> np.ndarray:
        side = min(images.shape[1], 64)
        return np.float32([np.ravel(Image.fromarray(i).resize((side, side))) for i in images])

    search = NearestNeighbors(n_neighbors=2).fit(rows(problem.good))
    return search.kneighbors(rows(problem.test))[0].mean(1)


def measured(data: Path, method: str, name: str, label: int = 0, **settings: object) -> dict:
    KEPT.mkdir(exist_ok=True)
    path = KEPT / f"{method} {name} {label} {sorted(settings.items())}.json"
    if not path.exists():
        if name in SETS:
            sizes = BACKBONE_SUBSETS[name] if method == "ImageDetector" else ()
            problem = problems.one_class(data, name, label, *sizes)
        else:
            problem = problems.solar_cells(data) if name == "solar" else problems.drawn_flaws(name)
        path.write_text(json.dumps(_measure(method, problem, settings)))
    return json.loads(path.read_text())


def _measure(method: str, problem: problems.Problem, settings: dict) -> dict:
    if method == "pixel kNN":
        return {"auroc": roc_auc_score(problem.defective, pixel_knn(problem))}
    with mock.patch.object(Backbone, "features", kept_features):
        start = time.process_time()
        model = getattr(outskirts, method)(n_jobs=1, **settings).fit(problem.good)
        seconds = time.process_time() - start
        margins = model.decision_function(problem.test)
    return {
        "auroc": roc_auc_score(problem.defective, -margins),
        "seconds": seconds,
        "good": int((~problem.defective).sum()),
        "false_alarms": int((margins[~problem.defective] < 0).sum()),
        "variance_kept": getattr(model, "variance_kept_", None),
    }


def by_class(data: Path, method: str, name: str) -> list[dict]:
    settings = SHORT if method == "TransformationNet" and name in ("mnist", "fashion") else {}
    labels = range(10 if name in SETS else 1)
    return [measured(data, method, name, label, **settings) for label in labels]


def mean(runs: Sequence[dict], key: str = "auroc", digits: int = 3) -> str:
    return f"{np.mean([run[key] for run in runs]):.{digits}f}"


def accuracy(data: Path) -> None:
    titles = [*SETS.values(), "Solar cells"]
    runs = {m: [by_class(data, m, name) for name in (*SETS, "solar")] for m in METHODS}
    publish(PAGE, "accuracy", ["Method", *titles], [[m, *map(mean, runs[m])] for m in METHODS])

    def alarms(group: list[dict]) -> str:
        flagged, good = (sum(run[key] for run in group) for key in ("false_alarms", "good"))
        return f"{flagged} of {good:,} ({flagged / good:.1%})"

    rows = [[m, *map(alarms, runs[m]), alarms(sum(runs[m], []))] for m in METHODS[1:]]  # noqa: RUF017
    publish(PAGE, "alarms", ["Method", *titles, "All"], rows)


def flaws(data: Path) -> None:
    names = (*problems.TEXTURES, *problems.OBJECTS)
    rows = [[m, *(mean([measured(data, m, n)]) for n in names)] for m in (METHODS[0], METHODS[-1])]
    alarms = [measured(data, "ImageDetector", name)["false_alarms"] for name in names]
    rows.append(["ImageDetector's false alarms, of 20", *alarms])
    publish(PAGE, "flaws", ["Method", *names], rows)


def ablations(data: Path) -> None:
    rows = []
    for method, change, settings in ABLATIONS:
        mnist, cifar = (
            [measured(data, method, name, label, **settings) for label in labels]
            for name, labels in ABLATED.items()
        )
        kept = mean(mnist + cifar, "variance_kept", 2) if method == "MomentumSVDD" else ""
        rows.append(
            [method, change, mean(mnist), mean(cifar), kept, mean(mnist + cifar, "seconds", 0)]
        )
    header = ["Method", "Settings", "MNIST", "CIFAR-10", "Variance kept", "Fit (s)"]
    publish(PAGE, "ablations", header, rows)


if __name__ == "__main__":
    run_parts(accuracy, flaws, ablations)
