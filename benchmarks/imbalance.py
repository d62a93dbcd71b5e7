"""Rare classes beside scikit-learn, imbalanced-learn and LightGBM.

Run `python -m benchmarks.imbalance DATA_FOLDER [PART...]`. The peers' cross-validated figures
are kept in the temporary folder, so that a second run repeats only ours.
"""

import csv
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from imblearn.ensemble import BalancedRandomForestClassifier
from joblib import Memory
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split

from benchmarks import imbalance_problems as problems
from benchmarks.harness import best_time, publish, run_parts
from outskirts import BRFVS, EFSBS, PREE, CostSensitiveForest

PAGE = "benchmarks/rare-classes.md"
OURS = "CostSensitiveForest"
SEEDS = (0, 1, 2)

remembered = Memory(Path(tempfile.gettempdir()) / "outskirts-benchmarks", verbose=0).cache


def lightgbm(seed):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(random_state=seed, n_jobs=1, verbose=-1)


PEERS = {
    "scikit-learn's forest": lambda seed: RandomForestClassifier(oob_score=True, random_state=seed),
    # Its weighted draws leave few positives out of bag, so its threshold needs inner folds.
    "scikit-learn's, class-weighted": lambda seed: RandomForestClassifier(
        class_weight="balanced", random_state=seed
    ),
    "imbalanced-learn's forest": lambda seed: BalancedRandomForestClassifier(random_state=seed),
    "LightGBM": lightgbm,
}


def folds(X, y):
    return StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)


def balanced(truth, flagged):
    return (flagged[truth == 1].mean() + 1 - flagged[truth == 0].mean()) / 2


def figures(truth, scores, *flags):
    ranking = roc_auc_score(truth, scores), average_precision_score(truth, scores)
    return [*ranking, *(balanced(truth, flagged) for flagged in flags)]


def tuned_threshold(model, X, y):
    """Give the cut with the best balanced accuracy on training rows that were held out."""
    if hasattr(model, "oob_decision_function_"):
        scores = model.oob_decision_function_[:, 1]
    else:
        scores = cross_val_predict(model, X, y, cv=3, method="predict_proba")[:, 1]
    false, found, cuts = roc_curve(y, scores, drop_intermediate=False)
    best = 1 + np.argmax((found - false)[1:])
    return cuts[best : best + 2].mean()


@remembered
def peer_figures(name, X, y, seed):
    found = []
    for train, test in folds(X, y):
        model = PEERS[name](seed).fit(X[train], y[train])
        scores = model.predict_proba(X[test])[:, 1]
        cuts = 0.5, tuned_threshold(model, X[train], y[train])
        found.append(figures(y[test], scores, *(scores > cut for cut in cuts)))
    return np.mean(found, axis=0)


def our_figures(X, y, seeds=SEEDS, **settings):
    found = []
    for seed in seeds:
        for train, test in folds(X, y):
            model = CostSensitiveForest(random_state=seed, **settings).fit(X[train], y[train])
            probabilities = model.predict_proba(X[test])
            found.append(figures(y[test], probabilities[:, 1], *[model.decide(probabilities)] * 2))
    return np.mean(found, axis=0)


def compare(sets: dict, block: str) -> None:
    found = {
        OURS: [our_figures(X, y) for X, y in sets.values()],
        "the same, `blend=False`": [our_figures(X, y, blend=False) for X, y in sets.values()],
    }
    for name in PEERS:
        found[name] = [peer_figures(name, X, y, SEEDS[0]) for X, y in sets.values()]
    header = ["method", "AUC", "average precision", "balanced accuracy", "with a tuned threshold"]
    means = [[name, *(f"{v:.3f}" for v in np.mean(rows, axis=0))] for name, rows in found.items()]
    publish(PAGE, block, header, means)
    best = np.max([found[name] for name in PEERS], axis=0)
    best[:, 2] = best[:, 2:].max(axis=1)
    rows = [
        [name, f"{len(y):,} x {X.shape[1]:,}", y.sum()]
        + [f"{a:.3f} / {b:.3f}" for a, b in zip(ours[:3], theirs, strict=False)]
        for (name, (X, y)), ours, theirs in zip(sets.items(), found[OURS], best, strict=True)
    ]
    publish(PAGE, f"{block}-sets", ["set", "size", "positives", *header[1:4]], rows)


def accuracy(data: Path) -> None:
    compare(problems.real_sets(data), "accuracy")


def wide(data: Path) -> None:
    compare(problems.wide_sets(data), "wide")


def speed(data: Path) -> None:
    makers = CostSensitiveForest, RandomForestClassifier, BalancedRandomForestClassifier
    rows = []
    for size, columns in (60_000, 80), (2_000, 3_000):
        X, y = problems.timing_table(size + size // 2, columns)
        models = [make(n_jobs=-1, random_state=0) for make in makers]
        fits = [best_time(partial(model.fit, X[:size], y[:size]), enough=3) for model in models]
        predictions = [best_time(partial(m.predict_proba, X[size:]), repeats=7) for m in models]
        for task, (ours, *peers) in {"fit": fits, "predict": predictions}.items():
            compared = (f"{peer:.3f} ({peer / ours:.1f}x)" for peer in peers)
            rows.append([f"{size:,} x {columns:,}", task, f"{ours:.3f}", *compared])
    publish(PAGE, "speed", ["table", "task", "ours", "scikit-learn", "imbalanced-learn"], rows)


def _boosters(X) -> dict:
    from catboost import CatBoostClassifier
    from lightgbm import LGBMClassifier

    levels = list(X.select_dtypes("category")) if hasattr(X, "columns") else None
    return {
        OURS: CostSensitiveForest(),
        "LightGBM": LGBMClassifier(verbose=-1),
        "CatBoost": CatBoostClassifier(cat_features=levels, verbose=0, allow_writing_files=False),
    }


def _split(X, y):
    return train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=0)


def _ranking(name, X, y):
    X, new, y, truth = _split(X, y)
    return figures(truth, _boosters(X)[name].fit(X, y).predict_proba(new)[:, 1])


def tall(data: Path) -> None:
    of_peer = remembered(_ranking)
    found = {
        name: [_ranking(OURS, X, y), *(of_peer(peer, X, y) for peer in ("LightGBM", "CatBoost"))]
        for name, (X, y) in problems.tall_sets(data).items()
    }
    found = {"**mean**": np.mean(list(found.values()), axis=0), **found}
    rows = [[name, *(f"{a:.3f} / {b:.3f}" for a, b in own)] for name, own in found.items()]
    publish(PAGE, "tall", ["set", "ours", "LightGBM", "CatBoost"], rows)


def tall_speed(data: Path) -> None:
    rows = []
    for name, table in {
        "200,000 x 30": problems.timing_table(300_000, 30),
        "200,000 rows of categories": problems.category_table(300_000),
    }.items():
        X, new, y, _ = _split(*table)
        models = [_boosters(X)[own] for own in (OURS, "LightGBM")]
        fits = [best_time(partial(model.fit, X, y)) for model in models]
        predictions = [best_time(partial(model.predict_proba, new)) for model in models]
        for task, (ours, peer) in {"fit": fits, "predict": predictions}.items():
            rows.append([name, task, f"{ours:.3f}", f"{peer:.3f} ({peer / ours:.1f}x)"])
    publish(PAGE, "tall-speed", ["table", "task", "ours", "LightGBM"], rows)


def costs(data: Path) -> None:
    X, y = problems.read(data / "costs" / "pima.npz")
    with (data / "costs" / "pima_costs.csv").open() as file:
        prices = [float(row["cost_cad"]) for row in csv.DictReader(file)]
    rows = []
    for name, settings in {
        "no costs": {},
        "test costs": {"test_costs": prices},
        "a budget of a half": {"test_costs": prices, "budget": sum(prices) / 2},
        "a budget of a quarter": {"test_costs": prices, "budget": sum(prices) / 4},
    }.items():
        fits = (CostSensitiveForest(**settings).fit(X[train], y[train]) for train, _ in folds(X, y))
        spent = np.mean([model.used_columns_ @ prices for model in fits])
        rows.append([name, f"{spent:.2f}", f"{our_figures(X, y, **settings)[0]:.3f}"])
    publish(PAGE, "costs", ["setting", "cost a patient", "AUC"], rows)


def selection(data: Path) -> None:
    def permuted_forest(X, y):
        forest = RandomForestClassifier(class_weight="balanced", n_jobs=-1, random_state=0)
        forest.fit(X[:-300], y[:-300]).set_params(n_jobs=1)
        held_out = X[-300:], y[-300:]
        found = permutation_importance(forest, *held_out, scoring="roc_auc", n_repeats=1, n_jobs=-1)
        return found.importances_mean, None

    def ours(kind, X, y):
        model = kind().fit(X, y)
        return model.feature_importances_, model.get_support()

    methods = {kind.__name__: partial(ours, kind) for kind in (BRFVS, EFSBS, PREE)}
    for method in methods.values():
        method(*problems.planted(100, 20, 0)[:2])  # Load the kernels.
    X, y, signals = problems.planted(1000, 2000, 0)
    rows = []
    for name, method in (
        methods | {"forest and `permutation_importance`": permuted_forest}
    ).items():
        start = time.perf_counter()
        importances, kept = method(X, y)
        seconds = f"{time.perf_counter() - start:.2f}"
        leading = np.isin(signals, np.argsort(-importances)[: len(signals)])
        chosen = "" if kept is None else f"{kept.sum()} ({kept[signals].sum()} planted)"
        rows.append([name, leading[:5].sum(), leading[5:].sum(), chosen, seconds])
    header = ["method", "continuous in the top ten", "discrete in the top ten", "kept", "seconds"]
    publish(PAGE, "selection", header, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(accuracy, wide, tall, speed, tall_speed, costs, selection)
