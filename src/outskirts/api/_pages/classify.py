"""The report of `classify`, and of `apply` with its model."""

import numpy as np

from outskirts.api._classify import Labeller
from outskirts.api._evaluation import Evaluation
from outskirts.api._pages._rows import LISTED_ROWS, list_rows
from outskirts.api._table_run import TableRun
from outskirts.report import (
    Listing,
    Plot,
    Section,
    plot_importances,
    plot_precision_recall,
    plot_roc,
    plot_threshold_costs,
)
from outskirts.tables import Added

_THRESHOLDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
_REVIEWED = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)


def sections(
    job: TableRun, added: Added, labeller: Labeller, evaluation: Evaluation | None
) -> list[Section]:
    found = _judged(labeller, evaluation) if evaluation else []
    caption = "How much the trees rely on each."
    if labeller.validation:
        caption = "Each one's share of the evidence for the right class, on held-out rows."
    found.append(Plot("Columns", plot_importances(job.names, labeller.importances), caption))
    if len(labeller.classes) == 2:
        counts = {str(name): count for name, count in added.counts("prediction").items()}
        flagged = counts.get(labeller.rare_name, 0)
        rows, results = added.top("probability", min(flagged, LISTED_ROWS // 5))
        title = f'Rows most likely to be "{labeller.rare_name}"'
        probabilities = [result["probability"] for result in results]
        reasons = [result["prediction_reason"] or "" for result in results]
        found.append(list_rows(job, title, rows, flagged, probability=probabilities, why=reasons))
    return found


def _judged(labeller: Labeller, evaluation: Evaluation) -> list[Section]:
    header = [
        "actual",
        *(f"predicted {name}" for name in evaluation.classes),
        "recall",
        "precision",
    ]
    rows = [
        [name, *counts, *(evaluation.figures(k)[figure] for figure in header[-2:])]
        for k, (name, counts) in enumerate(
            zip(evaluation.classes, evaluation.confusion, strict=True)
        )
    ]
    confusion = Listing("Actual and predicted classes", header, rows)
    truth, weights = evaluation.labels == evaluation.rare, evaluation.weights
    if truth.all() or not truth.any():
        return [confusion]
    probabilities, cost = evaluation.probabilities[:, evaluation.rare], labeller.miss_cost
    curve = truth, probabilities, labeller.threshold
    caption = f'Class "{labeller.rare_name}", on rows that the model had not seen.'
    costs = []
    for threshold in sorted({*_THRESHOLDS, labeller.threshold or _THRESHOLDS[0]}):
        sides = truth & (probabilities > threshold), truth & (probabilities <= threshold)
        hits, misses = (round(weights @ side) for side in sides)
        alarms = round(weights @ (~truth & (probabilities > threshold)))
        precision = hits / (hits + alarms or np.nan)
        costs.append([threshold, hits, misses, alarms, precision, round(cost * misses + alarms)])
    return [
        Plot("Precision and recall", plot_precision_recall(*curve, weights=weights), caption),
        Plot("ROC curve", plot_roc(*curve, weights=weights), "Nearer the top left is better."),
        Plot(
            "What each threshold costs",
            plot_threshold_costs(*curve, miss_cost=cost, weights=weights),
            "--miss-cost sets the price of a miss.",
        ),
        confusion,
        Listing(
            "What a review would catch",
            ["review the top", "catch"],
            [[f"{share:.0%}", f"{evaluation.caught(share):.0%}"] for share in _REVIEWED],
            f'Rows are reviewed from the most likely to be "{labeller.rare_name}" down.',
        ),
        Listing(
            "Other thresholds",
            ["threshold", "found", "missed", "false alarms", "precision", "cost"],
            costs,
            f"A miss costs {cost:,.4g}, and a false alarm 1. In cross-validation each fold chose "
            "its own threshold, so the counts above can differ a little from these.",
        ),
    ]
