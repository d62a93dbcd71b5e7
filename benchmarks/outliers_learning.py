"""Measure known-good rows and answers: python -m benchmarks.outliers_learning DATA_FOLDER [PART]

The parts are known_good, answers and speed. By default all run.
"""

import copy
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from coniferest.aadforest import AADForest
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import best_time, publish, run_parts
from benchmarks.outliers import PAGE, SEEDS, load_set
from benchmarks.outliers_problems import answer_in_turn
from outskirts import Detector, save


def load_sets(folder: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    sets = (load_set(path, 5000) for path in sorted((folder / "outliers").glob("*.npz")))
    return [(table, truth > 0) for table, truth in sets]


def ranking(truth: np.ndarray, scores: np.ndarray) -> list[float]:
    if not truth.any():  # Every outlier has been found.
        return [1.0, 1.0]
    return [roc_auc_score(truth, scores), average_precision_score(truth, scores)]


def known_good(folder: Path) -> None:
    results = []
    for table, truth in load_sets(folder):
        splits = []
        for seed in range(3 if len(table) > 1000 else 12):  # One flag moves a small set's share.
            normal = np.random.default_rng(seed).permutation(np.flatnonzero(~truth))
            good = np.isin(np.arange(len(table)), normal[: len(normal) // 2])
            model, scaler = (
                Detector(novelty=True, look_for="rare").fit(table[good]),
                StandardScaler().fit(table[good]),
            )
            margins, rest = model.decision_function(table[~good]), truth[~good]
            peer = NearestNeighbors().fit(scaler.transform(table[good]))
            distances = peer.kneighbors(scaler.transform(table[~good]))[0][:, -1]
            alarms = (margins[~rest] < 0).mean()
            splits.append([*ranking(rest, -margins), *ranking(rest, distances), alarms])
        results.append(np.mean(splits, axis=0))
    by_set = np.array(results)
    means = [f"{mean:.3f}" for mean in by_set.mean(axis=0)]
    alarms = f"{by_set[:, -1].mean():.1%}; {by_set[:, -1].max():.1%}"
    lines = [["`novelty=True`", *means[:2], alarms], ["kNN on z-scores", *means[2:4], ""]]
    header = ["Detector", "AUC", "Average precision", "New good rows flagged: mean; worst set"]
    publish(PAGE, "known good", header, lines)


def answers(folder: Path) -> None:
    results = []
    for table, truth in load_sets(folder):
        fitted, unaided, aided = Detector().fit(table), [], []
        for seed in SEEDS:
            given = np.random.default_rng(seed).choice(np.flatnonzero(truth), 5, replace=False)
            rest = ~np.isin(np.arange(len(table)), given)
            model = copy.copy(fitted).add_labels(table[given], [True] * 5)
            unaided.append(ranking(truth[rest], fitted.outlier_scores_[rest]))
            aided.append(ranking(truth[rest], -model.score_samples(table[rest])))
        top = np.isin(np.arange(len(table)), np.argsort(-fitted.outlier_scores_)[:50])
        loops = [[truth[top].sum(), ranking(truth[~top], fitted.outlier_scores_[~top])[1]]]
        for wrong in (0, 0.1):
            seen = answer_in_turn(model := Detector().fit(table), table, truth, 50, wrong)
            loops.append(
                [truth[seen].sum(), ranking(truth[~seen], model.outlier_scores_[~seen])[1]]
            )
        results.append(np.hstack([[np.mean(unaided, 0), np.mean(aided, 0), [np.nan] * 2], loops]))
    names = "none", "all right", "one in ten wrong"
    lines = [
        [name, f"{auc:.3f}; {precision:.3f}" * (auc > 0), f"{found:.1f}; {left:.3f}"]
        for name, (auc, precision, found, left) in zip(
            names, np.mean(results, 0).tolist(), strict=True
        )
    ]
    header = ["Answers", "Five known outliers: AUC; AP", "Found in 50 answers; AP on the rest"]
    publish(PAGE, "answers", header, lines)


def speed(folder: Path) -> None:
    rng = np.random.default_rng(0)
    good, new = rng.normal(size=(20_000, 10)), rng.normal(size=(1_000_000, 10))
    ours = best_time(lambda: Detector(novelty=True).fit(good).score_samples(new))
    peers = {
        "exact kNN": lambda: (
            NearestNeighbors(algorithm="brute", n_jobs=-1).fit(good).kneighbors(new)
        ),
        "isolation forest": lambda: IsolationForest(n_jobs=-1).fit(good).score_samples(new),
    }
    tasks = [
        ("fit 20,000 x 10, score 1,000,000", ours, f"scikit-learn's {name}", best_time(peer))
        for name, peer in peers.items()
    ]
    table, said = new[:10_000], np.arange(50) % 2
    model, peer = Detector().fit(table).add_labels(table[:49], said[:49]), AADForest(n_jobs=-1)
    peer.fit(table)

    def their_update() -> None:
        peer.fit_known(table, table[:50], 1 - 2 * said).score_samples(table)

    update = best_time(partial(model.add_labels, table[49:50], [1]), 10)
    tasks.append(("a 50th answer, and 10,000 scores", update, "AADForest", best_time(their_update)))
    lines = [
        [task, f"{1e3 * a:,.0f}", name, f"{1e3 * b:,.0f}", f"{b / a:.1f}x"]
        for task, a, name, b in tasks
    ]
    lines.append(
        [
            "10,000 answers at once",
            f"{1e3 * best_time(partial(model.add_labels, table, table[:, 0] > 1)):,.0f}",
            "",
            "",
            "",
        ]
    )
    publish(PAGE, "learning speed", ["Task", "`Detector`", "Peer", "Its time", "Lead"], lines)
    with tempfile.TemporaryDirectory() as place:
        wide = rng.normal(size=(20_000, 8)) @ rng.normal(size=(8, 30)) + rng.normal(
            size=(20_000, 30)
        )
        save(Detector(novelty=True).fit(wide), path := Path(place) / "model")
        publish(
            PAGE,
            "model size",
            ["Good rows", "Megabytes"],
            [["20,000 x 30", f"{path.stat().st_size / 1e6:.1f}"]],
        )


if __name__ == "__main__":
    run_parts(known_good, answers, speed)
