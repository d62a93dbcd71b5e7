"""How a classifier's answers compare with the true labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score

from outskirts._core.arrays import Floats, Indices
from outskirts.api._result import Detail, Excerpt
from outskirts.imbalance import counts_by_threshold

_TABLED_CLASSES, _LONGEST_NAME = 10, 20
_RESAMPLES, _MOST_UNITS, _SCORE_STEPS = 400, 500, 256
_TITLES = {
    "auc": "AUC",
    "average_precision": "average precision",
    "recall": "recall",
    "precision": "precision",
    "balanced_accuracy": "balanced accuracy",
}


@dataclass(frozen=True)
class Evaluation:
    """Answers for rows that the model had not seen. Classes are positions in `classes`."""

    classes: list[str]
    rare: int
    labels: Indices
    weights: Floats
    probabilities: Floats
    predicted: Indices
    groups: Indices | None = None  # Rows that are not independent of each other.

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
            "recall_in_top_tenth": self.caught(0.1),
        }

    @cached_property
    def intervals(self) -> dict[str, list[float]]:
        """Give each figure that the rows can show a 95% interval, by resampling whole groups."""
        found = {}
        for name, values in self._resampled().items():
            figure, values = self.facts[name], values[np.isfinite(values)]
            if np.isfinite(figure) and len(values):
                low, high = np.quantile(values, [0.025, 0.975])
                found[name] = [float(min(low, figure)), float(max(high, figure))]
        return found

    @property
    def headline(self) -> dict[str, Any]:
        return {name: self.facts[name] for name in _TITLES} | {"intervals": self.intervals}

    def caught(self, share: float) -> float:
        """Give the share of the rare rows that are in this share of all rows, likeliest first."""
        truth, scores = self.labels == self.rare, self.probabilities[:, self.rare]
        _, found, false = counts_by_threshold(truth, scores, self.weights)
        reviewed = np.r_[0, found + false]
        caught = np.interp(share * reviewed[-1], reviewed, np.r_[0, found])
        return float(caught / (found[-1] or np.nan))

    def ranking(self) -> str:
        return f"{self._stated('auc')} and {self._stated('average_precision')}"

    def _stated(self, name: str) -> str:
        low, high = self.intervals.get(name, (0.0, 1.0))
        return f"{_TITLES[name]} {self.facts[name]:.3f} ({low:.2f} to {high:.2f})"

    def _resampled(self) -> dict[str, Floats]:
        """Bootstrap the figures. Groups are pooled and scores binned, to keep long tables quick."""
        rng, truth = np.random.default_rng(0), self.labels == self.rare
        groups = np.arange(len(truth)) if self.groups is None else self.groups
        distinct, places = np.unique(groups, return_inverse=True)
        count = min(len(distinct), _MOST_UNITS)
        units = rng.permutation(len(distinct))[places] % count
        draws = rng.multinomial(count, np.full(count, 1 / count), _RESAMPLES).astype(np.float64)

        def totals(kinds: Indices, width: int, counted: Any) -> Floats:
            cells = np.bincount(units * width + kinds, self.weights * counted, count * width)
            return draws @ cells.reshape(count, width)

        scores, steps = -self.probabilities[:, self.rare], np.linspace(0, 1, _SCORE_STEPS)
        edges = np.unique(np.quantile(scores[truth | ~truth.any()], steps, method="lower"))
        bins = np.searchsorted(edges, scores) + np.searchsorted(edges, scores, side="right")
        rare, other = (totals(bins, 2 * len(edges) + 1, side) for side in (truth, ~truth))
        found, false, width = rare.cumsum(axis=1), other.cumsum(axis=1), len(self.classes)
        hits = totals(self.labels, width, self.labels == self.predicted)
        sizes, alarms = totals(self.labels, width, 1), totals(self.predicted, width, 1)
        with np.errstate(invalid="ignore", divide="ignore"):
            recalls = hits / sizes
            return {
                "auc": (other * (found - rare / 2)).sum(axis=1) / found[:, -1] / false[:, -1],
                "average_precision": np.nansum(rare * found / (found + false), 1) / found[:, -1],
                "recall": recalls[:, self.rare],
                "precision": hits[:, self.rare] / alarms[:, self.rare],
                "balanced_accuracy": recalls[:, np.unique(self.labels)].mean(axis=1),
            }

    def sentence(self, target: str) -> str:
        table, k = self.confusion, self.rare
        alarms = table[:, k].sum() - table[k, k]
        return (
            f'{table[k, k]:,} of the {table[k].sum():,} rows where {target} is "{self.classes[k]}"'
            f", with {alarms:,} false alarm{'s' * int(alarms != 1)}"
        )

    def details(self) -> list[Detail]:
        line = ", ".join(self._stated(name) for name in _TITLES if np.isfinite(self.facts[name]))
        details: list[Detail] = [f"{line[0].upper()}{line[1:]}. Brackets hold 95% intervals."]
        if np.isfinite(self.facts["auc"]):
            details.append(
                f"Review the top 10% of rows, and you catch {self.caught(0.1):.0%} of those that "
                f'are "{self.classes[self.rare]}".'
            )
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
