"""The labelled rows that `classify`, `select` and `study` learn from."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts.api._result import counted, listed
from outskirts.api._table_run import TableRun
from outskirts.imbalance import Leak, class_quotas, find_leaks
from outskirts.predictors import ColumnSpec
from outskirts.preprocessing import as_text
from outskirts.preprocessing.frame import Column, Frame

_MOST_CLASSES, _MOST_NUMBERED_CLASSES = 100, 30
_FITTED_CELLS, _MOST_FITTED_ROWS, _FEWEST_FITTED_ROWS = 20_000_000, 200_000, 2_000
_NAMED_LEAKS = 8


@dataclass(frozen=True)
class Target:
    """A column of labels, which is read in pieces so that any length fits in memory."""

    job: TableRun
    spec: ColumnSpec

    @classmethod
    def find(cls, job: TableRun, name: str, levels: Sequence[str] = ()) -> Self:
        (spec,) = job.table.find([name])
        codes = spec.missing_codes if job.options.read.missing else ()
        numbered = spec.numeric and spec.role != "category"
        spec = replace(spec, role="number" if numbered else "category")
        return cls(job, replace(spec, missing_codes=codes, levels=tuple(levels) or spec.levels))

    def count(self, most: int = _MOST_CLASSES, among: Collection[str] = ()) -> Counter[str]:
        """Count the rows of each label, or of those `among` some. Stop at over `most` labels."""
        counts = Counter[str]()
        for _, texts, places in self._chunks():
            sizes = np.bincount(places[places >= 0], minlength=len(texts))
            pairs = zip(texts, sizes.tolist(), strict=True)
            counts += Counter({text: size for text, size in pairs if not among or text in among})
            if len(counts) > max(most, len(among)):
                break
        return counts

    def sample(self, counts: dict[str, int], most_rows: int) -> "Labelled":
        """Draw rows from the whole file, thinning the largest classes first."""
        classes, sizes = list(counts), np.array(list(counts.values()))
        quotas = class_quotas(sizes, most_rows)
        wanted = [spread_sample(*q, self.job.options.seed) for q in zip(sizes, quotas, strict=True)]
        passed, found = [0] * len(classes), []
        for start, texts, places in self._chunks():
            for k in (k for k, name in enumerate(classes) if name in texts):
                rows = start + np.flatnonzero(places == texts.index(classes[k]))
                first, stop = np.searchsorted(wanted[k], [passed[k], passed[k] + len(rows)])
                taken = rows[wanted[k][first:stop] - passed[k]]
                found.append(np.column_stack([taken, np.full(len(taken), k)]))
                passed[k] += len(rows)
        pairs = np.concatenate(found)
        rows, labels = np.ascontiguousarray(pairs[np.argsort(pairs[:, 0])].T)
        frame = self.job.table.frame(self.job.specs, rows)
        return Labelled(self.spec.name, classes, sizes, rows, labels, frame)

    def _chunks(self) -> Iterator[tuple[int, list[str], Indices]]:
        """Give each piece's first row, its labels, and each row's place among them, or -1."""
        for start, frame in self.job.table.chunks([self.spec]):
            yield start, *_distinct(frame.data[0])


@dataclass(frozen=True)
class Labelled:
    """Some of a file's rows. `labels` are positions in `classes`, whose full `sizes` are known."""

    target: str
    classes: list[str]
    sizes: Indices
    rows: Indices
    labels: Indices
    frame: Frame

    @property
    def weights(self) -> Floats:
        """Give the number of the file's rows that each of these stands for."""
        return self.sizes[self.labels] / np.bincount(self.labels)[self.labels]

    @property
    def names(self) -> np.ndarray:
        return np.array(self.classes)[self.labels]

    @property
    def rarest(self) -> int:
        return rarest(self.sizes)


@dataclass(frozen=True)
class TrainingSet:
    """What a job learns from, and what the user should know about how it was chosen."""

    data: Labelled
    leaks: list[Leak]
    remarks: list[str]

    @property
    def facts(self) -> dict[str, object]:
        return {
            "target": self.data.target,
            "classes": dict(zip(self.data.classes, self.data.sizes.tolist(), strict=True)),
            "fitted_rows": len(self.data.rows),
            "leaks": {leak.column: leak.reason for leak in self.leaks},
        }


def prepare(
    job: TableRun,
    name: str,
    *,
    keep_leaks: bool,
    trusted: Collection[str] = (),
    effort: float = 1.0,
) -> TrainingSet:
    """Read the labels, draw the rows, and set aside the columns that restate the label.

    A slow method passes an `effort` above 1, and gets that many times fewer rows at most.
    """
    target = Target.find(job, name)
    counts, remarks = _classes(target)
    most_rows = min(_FITTED_CELLS // len(job.specs), _MOST_FITTED_ROWS) / effort
    data = target.sample(counts, max(int(most_rows), _FEWEST_FITTED_ROWS))
    if len(data.rows) < data.sizes.sum():
        kept = np.count_nonzero(data.labels == data.rarest)
        remarks.append(
            f"Learnt from a sample of {len(data.rows):,} rows, which holds {kept:,} of the "
            f'{data.sizes[data.rarest]:,} in class "{data.classes[data.rarest]}".'
        )
    leaks = find_leaks(data.frame, data.labels, data.weights)
    aside = [leak.column for leak in leaks if leak.restates and leak.column not in trusted]
    if keep_leaks or job.options.columns or len(aside) == len(job.specs):
        aside = []
    job.skipped |= dict.fromkeys(aside, "leaks the label")
    data = replace(data, frame=Frame(tuple(c for c in data.frame.data if c.name not in aside)))
    job.settle_columns(data.frame)
    return TrainingSet(data, leaks, _leak_remarks(leaks, aside, data.target) + remarks)


def rarest(sizes: Indices | Floats) -> int:
    """Give the smallest class, or of equals the last, as 1 is the usual positive beside 0."""
    return len(sizes) - 1 - int(np.argmin(sizes[::-1]))


def _classes(target: Target) -> tuple[dict[str, int], list[str]]:
    table, numbered = target.job.table, target.spec.role == "number"
    place = f'{table.name}: column "{target.spec.name}"'
    most = _MOST_NUMBERED_CLASSES if numbered else _MOST_CLASSES
    counts = target.count(most)
    if len(counts) > min(most, max(2, counts.total() / 2)):
        found = f"over {most}" if len(counts) > most else len(counts)
        raise InputError(
            f"{place} has {found} different values, so it is not a class label. Choose a column "
            "of a few classes, or make one, such as high and low."
        )
    lone = [name for name, size in counts.items() if size == 1]
    names = sorted(counts.keys() - lone, key=float if numbered else str)
    if len(names) < 2:
        found = listed(f'"{name}" ({counted(size, "row")})' for name, size in counts.items())
        raise InputError(
            f"{place} needs two classes of at least 2 rows each. It has {found or 'no labels'}."
        )
    remarks = []
    if blank := len(table) - counts.total():
        remarks.append(f"Not learnt from: {counted(blank, 'row')} with no label.")
    if lone:
        remarks.append(f"Not learnt from, as each has only one row: class {listed(lone)}.")
    return {name: counts[name] for name in names}, remarks


def _distinct(column: Column) -> tuple[list[str], Indices]:
    if column.levels is not None:
        return list(column.levels), np.nan_to_num(column.values, nan=-1).astype(np.int64)
    values = np.unique(column.values[~np.isnan(column.values)])
    places = np.where(np.isnan(column.values), -1, np.searchsorted(values, column.values))
    return list(map(as_text, values)), places


def _leak_remarks(leaks: list[Leak], aside: list[str], target: str) -> list[str]:
    remarks = []
    if aside:
        remarks.append(
            f"Set aside as leaks: {listed(aside)}. The rare rows of {target} can be read from "
            f"{'them' if aside[1:] else 'it'}, as if filled in afterwards. --keep-leaks uses "
            "such columns anyway."
        )
    kept = [leak for leak in leaks if leak.column not in aside]
    if kept:
        names = listed((leak.column for leak in kept), _NAMED_LEAKS)
        remarks.append(
            f"Used, but may leak the label: {names} ({f'{kept[0].column}: ' * (len(kept) > 1)}"
            f"{kept[0].reason}). Leave out with --ignore any that is known only after the outcome."
        )
    return remarks
