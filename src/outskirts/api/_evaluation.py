"""How a classifier's answers compare with the true labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score

from outskirts._core.arrays import Floats, Indices
from outskirts.api._result import Detail, Excerpt

_TABLED_CLASSES, _LONGEST_NAME = 10, 20


@dataclass(frozen=True)
class Evaluation:
    """Answers for rows that the model had not seen. Classes are positions in `classes`."""

    classes: list[str]
    rare: int
    labels: Indices
    weights: Floats
    probabilities: Floats
    predicted: Indices

    @cached_property
    def confusion(self) -> Indices:
        """Count rows by true class, then by predicted class."""
        every = range(len(self.classes))
        cells = confusion_matrix(
            self.labels, self.predicted, labels=every, sample_weight=self.weights
        )
        return cells.round().astype(np.int64)

    def figures(self, k: int) -> dict[str, float]:
        """Judge one class against the rest. What the rows cannot show is NaN."""
        truth, table = self.labels == k, self.confusion

        def ranking(metric: Any) -> float:
            if truth.all() or not truth.any():
                return np.nan
            return metric(truth, self.probabilities[:, k], sample_weight=self.weights)

        return {
            "auc": ranking(roc_auc_score),
            "average_precision": ranking(average_precision_score),
            "recall": table[k, k] / (table[k].sum() or np.nan),
            "precision": table[k, k] / (table[:, k].sum() or np.nan),
        }

    @cached_property
    def facts(self) -> dict[str, Any]:
        table = self.confusion
        by_class = {name: self.figures(k) for k, name in enumerate(self.classes)}
        return {
            **by_class[self.classes[self.rare]],
            "balanced_accuracy": np.nanmean([figures["recall"] for figures in by_class.values()]),
            "confusion": {
                name: dict(zip(self.classes, row, strict=True))
                for name, row in zip(self.classes, table.tolist(), strict=True)
            },
            "by_class": by_class,
        }

    def sentence(self, target: str) -> str:
        table, k = self.confusion, self.rare
        alarms = table[:, k].sum() - table[k, k]
        return (
            f'{table[k, k]:,} of the {table[k].sum():,} rows where {target} is "{self.classes[k]}"'
            f", with {alarms:,} false alarm{'s' * int(alarms != 1)}"
        )

    def details(self) -> list[Detail]:
        facts = self.facts
        titles = ("AUC", "average precision", "recall", "precision", "balanced accuracy")
        figures = ((title, facts[title.lower().replace(" ", "_")]) for title in titles)
        line = ", ".join(f"{title} {value:.3f}" for title, value in figures if value == value)
        details: list[Detail] = [f"{line[0].upper()}{line[1:]}."]
        if len(self.classes) <= _TABLED_CLASSES:
            names = [name[:_LONGEST_NAME] for name in self.classes]
            rows = [["", *(f"predicted {name}" for name in names)]]
            for name, counts in zip(names, self.confusion, strict=True):
                rows.append([f"actual {name}", *(f"{count:,}" for count in counts)])
            first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
            lines = [
                "  ".join([title.ljust(first), *map(str.rjust, cells, widths)])
                for title, *cells in rows
            ]
            details.append(Excerpt(lines))
        return details
