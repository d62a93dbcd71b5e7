"""Find the column that says whom or what each row is about, such as a patient."""

import re
from dataclasses import dataclass

import numpy as np

from outskirts._core.arrays import Floats, Indices
from outskirts._core.errors import InputError
from outskirts.api._table_run import TableRun
from outskirts.predictors import ColumnSpec
from outskirts.preprocessing.cells import fold, is_missing, level_key
from outskirts.preprocessing.frame import Frame

_LEAST_LEVELS, _LARGEST_SHARE = 20, 0.2
_SAME_LABEL, _ALIKE_CELLS, _TELLING = 0.8, 0.3, 0.05
_ENTITY_NAME = re.compile(
    r"(patient|subject|participant|person|individual|speaker|student|employee|member|customer"
    r"|client|user|account|household|animal|specimen|session) ?(id|no|nr|number|name|code|key)?"
)
_RECURRING_NAME = re.compile(
    r"(.* )?(zip|post|postal|plz|fips|city|town|county|state|province|region|country) ?(code|id)?"
)


@dataclass(frozen=True)
class Entity:
    """A column whose levels each have several rows."""

    name: str
    groups: Indices  # Each row's level. A row without one is a group of its own.
    certain: bool  # Whether new rows will be about new levels, and not about these again.


def named_entity(job: TableRun, name: str, rows: Indices, labels: Indices) -> Entity:
    """Read the column that the user named."""
    (spec,) = job.table.find([name])
    groups = _groups(_levels(job, spec, rows))
    if not spreads_classes(groups, labels):
        raise InputError(
            f'{job.table.name}: a class has rows of only one "{spec.name}", so it cannot be both '
            "learnt and tested. Choose another column for --group."
        )
    return Entity(spec.name, groups, certain=True)


def find_entity(
    job: TableRun, target: str, rows: Indices, labels: Indices, frame: Frame
) -> Entity | None:
    """Give the repeated column that most plainly names an entity, or failing that, that may."""
    used = {column.name: column for column in frame.data}
    rare = (labels != np.bincount(labels).argmax()).astype(np.float64)
    found = []
    for spec in job.table.specs:
        words = " ".join(re.findall(r"[^\W_]+", fold(spec.name)))
        named = _ENTITY_NAME.fullmatch(words) is not None
        possible = named or spec.role in ("category", "id", "text")
        if spec.name == target or not possible or _RECURRING_NAME.fullmatch(words):
            continue
        levels = used[spec.name].values if spec.name in used else _levels(job, spec, rows)
        groups = _groups(levels)
        if not _repeats(groups) or not spreads_classes(groups, labels):
            continue
        agreement = _likeness(rare, groups)
        certain = named or spec.role == "id" or (agreement >= _SAME_LABEL and _alike(frame, groups))
        needed = spec.name in used and (bool(job.options.columns) or len(used) == 1)
        if (certain and not needed) or agreement >= _TELLING:
            found.append((Entity(spec.name, groups, certain and not needed), agreement))
    found.sort(key=lambda pair: (not pair[0].certain, -pair[1], pair[0].name))
    return found[0][0] if found else None


def spreads_classes(groups: Indices, labels: Indices) -> bool:
    """Tell whether every class is in two groups or more, so that it can be learnt and tested."""
    return all(np.ptp(groups[labels == k]) > 0 for k in np.unique(labels))


def _levels(job: TableRun, spec: ColumnSpec, rows: Indices) -> Floats:
    cells = job.table.cells.texts(job.table.positions([spec.name]), rows)[0].tolist()
    keys: dict[str, float] = {}
    codes = {
        cell: keys.setdefault(level_key(cell), len(keys))
        for cell in dict.fromkeys(cells)
        if not is_missing(cell, among_numbers=False)
    }
    return np.array([codes.get(cell, np.nan) for cell in cells], dtype=np.float64)


def _groups(levels: Floats) -> Indices:
    return np.unique(levels, return_inverse=True, equal_nan=False)[1]


def _repeats(groups: Indices) -> bool:
    sizes = np.bincount(groups)
    several = sizes[sizes > 1]
    enough = len(several) >= _LEAST_LEVELS and 2 * several.sum() >= len(groups)
    return bool(enough and sizes.max() <= _LARGEST_SHARE * len(groups))


def _likeness(values: Floats, groups: Indices) -> float:
    """Give the intraclass correlation: 1 if each group has one value, and about 0 by chance."""
    known = ~np.isnan(values)
    values, groups = values[known], groups[known]
    sizes = np.bincount(groups)
    freedom = len(values) - np.count_nonzero(sizes)
    if not freedom or not np.ptp(values):
        return 0.0
    within = values - np.bincount(groups, values)[groups] / sizes[groups]
    return float(1 - (within**2).sum() / freedom / values.var(ddof=1))


def _alike(frame: Frame, groups: Indices) -> bool:
    """Tell whether a group's rows resemble each other, so that a model could recognise it."""
    found = [_likeness(column.values, groups) for column in frame.data if column.levels is None]
    return bool(found) and bool(np.mean(found) >= _ALIKE_CELLS)
