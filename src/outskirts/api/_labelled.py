"""The labelled rows that `classify`, `select` and `study` learn from."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts.api._entities import Entity, find_entity, named_entity
from outskirts.api._result import counted, listed
from outskirts.api._table_run import TableRun
from outskirts.api._target import Target
from outskirts.imbalance import Leak, find_leaks
from outskirts.preprocessing.cells import is_number, read_number
from outskirts.preprocessing.frame import Frame

NO_COLUMN = "none"  # For --group and --time: look for none.

_MOST_CLASSES, _MOST_NUMBERED_CLASSES = 100, 30
_FITTED_CELLS, _MOST_FITTED_ROWS, _FEWEST_FITTED_ROWS = 20_000_000, 200_000, 2_000
_NAMED_LEAKS = 8


@dataclass(frozen=True)
class Labelled:
    """Some of a file's rows. `labels` are positions in `classes`, whose full `sizes` are known."""

    target: str
    classes: list[str]
    sizes: Indices
    rows: Indices
    labels: Indices
    frame: Frame

    @classmethod
    def sample(cls, job: TableRun, target: Target, counts: dict[str, int], most_rows: int) -> Self:
        """Draw rows of the counted classes from the whole file."""
        rows, labels = target.sample(counts, most_rows, job.options.seed)
        sizes, frame = np.array(list(counts.values())), job.table.frame(job.specs, rows)
        return cls(target.name, list(counts), sizes, rows, labels, frame)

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
    entity: Entity | None
    merged: dict[str, str]

    @property
    def groups(self) -> Indices | None:
        """Give each row's entity, if new rows are sure to be about new ones."""
        return self.entity.groups if self.entity and self.entity.certain else None

    @property
    def facts(self) -> dict[str, object]:
        return {
            "target": self.data.target,
            "classes": dict(zip(self.data.classes, self.data.sizes.tolist(), strict=True)),
            "fitted_rows": len(self.data.rows),
            "leaks": {leak.column: leak.reason for leak in self.leaks},
            "group": self.entity.name if self.entity and self.entity.certain else None,
            "merged_labels": self.merged,
        }


def reserved(target: str, *others: str | None) -> list[str]:
    """Name the columns that are not features: the target, and any for --group or --time."""
    return [target, *(name for name in others if name and name != NO_COLUMN)]


def prepare(
    job: TableRun,
    name: str,
    *,
    keep_leaks: bool,
    group: str | None,
    trusted: Collection[str] = (),
    effort: float = 1.0,
) -> TrainingSet:
    """Read the labels, draw the rows, and set aside an entity's name and the label's echoes.

    A slow method passes an `effort` above 1, and gets that many times fewer rows at most.
    """
    target = Target.find(job.table, name)
    counts, remarks = _classes(target)
    most_rows = min(_FITTED_CELLS // len(job.specs), _MOST_FITTED_ROWS) / effort
    data = Labelled.sample(job, target, counts, max(int(most_rows), _FEWEST_FITTED_ROWS))
    if len(data.rows) < data.sizes.sum():
        kept = np.count_nonzero(data.labels == data.rarest)
        remarks.append(
            f"Learnt from a sample of {len(data.rows):,} rows, which holds {kept:,} of the "
            f'{data.sizes[data.rarest]:,} in class "{data.classes[data.rarest]}".'
        )
    entity = None
    if not group:
        entity = find_entity(job, data.target, data.rows, data.labels, data.frame)
    elif group != NO_COLUMN:
        entity = named_entity(job, group, data.rows, data.labels)
    if entity and entity.certain:
        data = _set_aside(job, data, [entity.name], "names the groups")
        remarks.append(
            f"The rows of each {entity.name} ({counted(entity.groups.max() + 1, 'group')}) are "
            "held out together, so the results hold for new ones."
            + ("" if group else " If the same ones will come again, pass --group none.")
        )
    leaks = find_leaks(data.frame, data.labels, data.weights)
    aside = [leak.column for leak in leaks if leak.restates and leak.column not in trusted]
    if keep_leaks or job.options.columns or len(aside) == len(data.frame.data):
        aside = []
    data = _set_aside(job, data, aside, "leaks the label")
    job.settle_columns(data.frame)
    remarks = _leak_remarks(leaks, aside, data.target) + remarks
    return TrainingSet(data, leaks, remarks, entity, target.merged)


def rarest(sizes: Indices | Floats) -> int:
    """Give the smallest class, or of equals the last, as 1 is the usual positive beside 0."""
    return len(sizes) - 1 - int(np.argmin(sizes[::-1]))


def _set_aside(job: TableRun, data: Labelled, names: list[str], why: str) -> Labelled:
    job.skipped |= {name: why for name in names if name not in job.skipped}
    return replace(data, frame=Frame(tuple(c for c in data.frame.data if c.name not in names)))


def _classes(target: Target) -> tuple[dict[str, int], list[str]]:
    table, counts = target.table, target.counts
    place, numbered = f'{table.name}: column "{target.name}"', all(map(is_number, counts))
    most = _MOST_NUMBERED_CLASSES if numbered else _MOST_CLASSES
    if len(counts) > min(most, max(2, counts.total() / 2)):
        found = f"over {most}" if len(counts) > most else len(counts)
        raise InputError(
            f"{place} has {found} different values, so it is not a class label. Choose a column "
            "of a few classes, or make one, such as high and low."
        )
    lone = [name for name, size in counts.items() if size == 1]
    names = sorted(counts.keys() - lone)
    if numbered:
        names.sort(key=lambda name: read_number(name, ".") or 0.0)
    if len(names) < 2:
        found = listed(f'"{name}" ({counted(size, "row")})' for name, size in counts.items())
        raise InputError(
            f"{place} needs two classes of at least 2 rows each. It has {found or 'no labels'}."
        )
    remarks = []
    if target.merged:
        pairs = listed(f'"{text}" as "{name}"' for text, name in target.merged.items())
        remarks.append(f"Read as one label: {pairs}.")
    if blank := len(table) - counts.total():
        gaps = listed(f'"{t}"' for t in target.spellings if t and t not in target.classes)
        written = f", counting {gaps} (--missing none makes that a class)" if gaps else ""
        remarks.append(f"Not learnt from: {counted(blank, 'row')} with no label{written}.")
    if lone:
        remarks.append(f"Not learnt from, as each has only one row: class {listed(lone)}.")
    return {name: counts[name] for name in names}, remarks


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
