"""How a classifier's answers compare with the true labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts.imbalance import auc, average_precision

_TABLED_CLASSES, _LONGEST_NAME = 10, 20


@dataclass(frozen=True)
class Verdicts:
    """Answers for rows that the model had not seen. Classes are positions in `classes`."""

    classes: list[str]
    rare: int
    labels: Indices
    weights: Floats
    chances: Floats
    predicted: Indices

    @property
    def confusion(self) -> Indices:
        """Count rows by true class, then by predicted class."""
        size = len(self.classes)
        cells = np.bincount(self.labels * size + self.predicted, self.weights, size * size)
        return cells.reshape(size, size).round().astype(np.int64)

    def figures(self, k: int) -> dict[str, float]:
        """Judge one class against the rest. What the rows cannot show is NaN."""
        ranking = self.labels == k, self.chances[:, k], self.weights
        ranked, table = ranking[0].any() and not ranking[0].all(), self.confusion
        return {
            "auc": auc(*ranking) if ranked else np.nan,
            "average_precision": average_precision(*ranking) if ranked else np.nan,
            "recall": table[k, k] / (table[k].sum() or np.nan),
            "precision": table[k, k] / (table[:, k].sum() or np.nan),
        }

    @property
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

    def lines(self) -> list[str]:
        facts = self.facts
        titles = ("AUC", "average precision", "recall", "precision", "balanced accuracy")
        figures = ((title, facts[title.lower().replace(" ", "_")]) for title in titles)
        line = ", ".join(f"{title} {value:.3f}" for title, value in figures if value == value)
        lines = [f"{line[0].upper()}{line[1:]}."]
        if len(self.classes) <= _TABLED_CLASSES:
            names = [name[:_LONGEST_NAME] for name in self.classes]
            rows = [["", *(f"predicted {name}" for name in names)]]
            for name, counts in zip(names, self.confusion, strict=True):
                rows.append([f"actual {name}", *(f"{count:,}" for count in counts)])
            first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
            lines += [
                "  " + "  ".join([title.ljust(first), *map(str.rjust, cells, widths)])
                for title, *cells in rows
            ]
        return lines
