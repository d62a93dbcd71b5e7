"""Test what is claimed for the methods for rare classes, on twelve real sets.

Run `python -m benchmarks.imbalance_claims DATA_FOLDER [PART...]`.
"""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from imblearn.over_sampling import SMOTE
from scipy.stats import wilcoxon
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import publish, run_parts
from benchmarks.imbalance import folds
from benchmarks.imbalance_problems import twelve_sets
from outskirts import BRFVS, EFSBS, IEFS, PREE, CostSensitiveForest, order_study
from outskirts._core.sampling import spread_sample
from outskirts._kernels.trees import Style
from outskirts.imbalance._trees import Training, candidate_count, plain_forest

PAGE = "benchmarks/rare-classes-claims.md"
MOST_ROWS = 1000
SELECTOR_TREES = 30


def sets(data: Path) -> dict:
    whole = twelve_sets(data)
    rows = {name: spread_sample(len(y), MOST_ROWS, 0) for name, (_, y) in whole.items()}
    return {name: (X[rows[name]], y[rows[name]]) for name, (X, y) in whole.items()}


def kept(X) -> int:
    return int(np.clip(X.shape[1] // 4, 2, 50))


def compared(title: str, first, second) -> list[str]:
    gaps = np.subtract(first, second)
    p = wilcoxon(gaps).pvalue
    verdict = "no clear difference" if p >= 0.05 else "holds" if np.median(gaps) > 0 else "reversed"
    means = f"{np.mean(first):.3f}", f"{np.mean(second):.3f}"
    return [title, *means, f"{(gaps > 0).sum()} of {len(gaps)}", f"{p:.3f}", verdict]


def publish_pairs(block: str, rows) -> None:
    publish(PAGE, block, ["claim", "first", "second", "first is higher on", "p", "verdict"], rows)


def by_pairing(rows) -> dict:
    """Give each selector and sampler's AUCs: selecting first, then sampling first."""
    found = defaultdict(list)
    for row in rows:
        found[row["selector"], row["sampler"]].append((row["select_first"], row["sample_first"]))
    return {pairing: np.transpose(aucs) for pairing, aucs in found.items()}


def order(data: Path) -> None:
    found = by_pairing(order_study(sets(data)).rows)
    publish_pairs("order", [compared(f"{a}, {b}sampling", *aucs) for (a, b), aucs in found.items()])


def selectors(data: Path) -> None:
    rows = []
    for X, y in sets(data).values():
        tried = {"1": 1, "the square root": "sqrt", "a quarter": 0.25, "all": "all"}
        chosen = {
            f"BRFVS with {name}": BRFVS(kept(X), n_estimators=SELECTOR_TREES, max_features=setting)
            for name, setting in tried.items()
        } | {"EFSBS": EFSBS(kept(X)), "PREE": PREE(kept(X), n_estimators=5)}
        rows += order_study(X, y, selectors=chosen, samplers=["under"], folds=3).rows
        full = {"BRFVS with all": chosen["BRFVS with all"]}
        rows += order_study(X, y, selectors=full, samplers=["over"], folds=3).rows
    found = by_pairing(rows)
    lead = found["BRFVS with all", "under"][0]
    rivals = [name for name in chosen if name != "BRFVS with all"]
    table = [compared(f"all columns beat {r}", lead, found[r, "under"][0]) for r in rivals]
    table += [
        compared(f"BRFVS is better before {way}sampling", *found["BRFVS with all", way])
        for way in ("over", "under")
    ]
    publish_pairs("selectors", table)


def forest(X, y, test, weights=None):
    """Use the same tree kernel as the rest, so that times compare methods and not code."""
    X, test = np.ascontiguousarray(X), np.ascontiguousarray(test)
    weights = np.ones(len(y)) if weights is None else weights
    table = Training.bin(X, y, weights, np.zeros(X.shape[1], bool), None)
    style = Style(candidate_count("sqrt", X.shape[1]), 2, 8, False, 128, 0.0)
    scores = plain_forest(table, 100, style, 0, None).vote(test, np.arange(len(test)))[:, 1]
    return scores, scores > 0.5


def preprocessed(X, y, test):
    columns = BRFVS(kept(X), n_estimators=SELECTOR_TREES).fit(X, y).get_support()
    filler = SimpleImputer(keep_empty_features=True).fit(X[:, columns])
    sampler = SMOTE(k_neighbors=min(5, y.sum() - 1), random_state=0)
    balanced = sampler.fit_resample(filler.transform(X[:, columns]), y)
    return forest(*balanced, filler.transform(test[:, columns]))


def using(model):
    return lambda X, y, test: (model.fit(X, y).predict_proba(test)[:, 1], model.predict(test))


def classifiers(data: Path) -> None:
    methods = {
        "CSRF": using(CostSensitiveForest(blend=False)),
        "a plain forest": forest,
        "a cost-weighted forest": lambda X, y, test: forest(
            X, y, test, np.where(y, (1 - y.mean()) / y.mean(), 1)
        ),
        "preprocessing": preprocessed,
        "IEFS": using(IEFS()),
        "a tree": using(DecisionTreeClassifier(criterion="entropy", random_state=0)),
    }

    def measure(method, X, y, train, test):
        start = time.process_time()
        scores, flagged = method(X[train], y[train], X[test])
        seconds = time.process_time() - start
        return roc_auc_score(y[test], scores), flagged[y[test] == 1].mean(), seconds

    tables, found = sets(data).values(), {}
    for name, method in methods.items():
        method(np.eye(20), np.arange(20) % 2, np.eye(20))  # Load the kernels.
        means = [np.mean([measure(method, *t, *f) for f in folds(*t)], axis=0) for t in tables]
        found[name] = dict(zip(("AUC", "recall", "seconds"), np.transpose(means), strict=True))

    def above(first, second, figure):
        title = f"{figure}: {first} above {second}"
        return compared(title, found[first][figure], found[second][figure])

    rivals = "a plain forest", "a cost-weighted forest", "preprocessing"
    table = [above("CSRF", rival, figure) for figure in ("AUC", "recall") for rival in rivals]
    publish_pairs("forest", [*table, above("CSRF", "preprocessing", "seconds")])
    pairs = ("CSRF", "IEFS"), ("IEFS", "a tree"), ("IEFS", "a plain forest")
    publish_pairs("iefs", [above(*pair, figure) for figure in ("AUC", "recall") for pair in pairs])


if __name__ == "__main__":
    run_parts(order, selectors, classifiers)
