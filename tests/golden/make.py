"""Add the missing golden model files, each with what it answered when it was saved.

Run `python -m tests.golden.make`. A file that a release wrote is never changed or removed.
"""

import json
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator

import outskirts
from outskirts.persist import FORMAT_VERSION

FOLDER = Path(__file__).parent

# By file name: the class before any dash, its settings, and the columns that it gets.
SETTINGS = {
    "BackgroundBase-flat": ({"radius": 1.0}, [0, 1, 1]),
    "BackgroundBase-shape": ({}, [0, 1]),
    "BackgroundBase-carved": ({"radius": 2.0}, [0, 1, 2, 3]),
    "CostSensitiveForest": ({"n_estimators": 10}, [0, 1, 2, 3]),
    "IEFS": ({"n_estimators": 5}, [0, 1, 2, 3]),
    "IsolationForest": ({"n_estimators": 10}, [0, 1, 2, 3]),
}


def table_estimators():
    """Give the public estimators that work on tables. Image models have tests of their own."""
    stub = Path(outskirts.__file__).with_suffix(".pyi").read_text().splitlines()
    names = [line.split()[-1] for line in stub if "import" in line and ".images" not in line]
    exported = {name: getattr(outskirts, name) for name in names}
    return [n for n, x in exported.items() if isinstance(x, type) and issubclass(x, BaseEstimator)]


def rows(name, size, step):
    """Two groups of rows, from arithmetic that no library's random numbers can change."""
    labels = (np.arange(size) % 3 == 0).astype(int)
    points = np.outer(np.arange(size) * step, [0.7549, 0.5698, 0.8192, 0.6710]) % 1 * 3
    return (points + 5 * labels[:, None])[:, SETTINGS.get(name, ({}, slice(None)))[1]], labels


def fitted(name):
    model = getattr(outskirts, name.partition("-")[0])(**SETTINGS.get(name, ({},))[0])
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    return model.fit(*rows(name, 90, 1))


def answers(model, name):
    queries = rows(name, 12, 1.37)[0] * np.linspace(0.8, 1.5, 12)[:, None]
    methods = ("predict", "score_samples", "predict_proba", "transform")
    return {m: getattr(model, m)(queries).tolist() for m in methods if hasattr(model, m)}


if __name__ == "__main__":
    for name in {*table_estimators(), *SETTINGS}:
        path = FOLDER / f"format{FORMAT_VERSION}" / f"{name}.model"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            outskirts.save(model := fitted(name), path)
            path.with_suffix(".json").write_text(json.dumps(answers(model, name)) + "\n")
