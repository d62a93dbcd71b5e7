"""`detect --labels`: what people said of some rows, perhaps in an earlier run's output."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from outskirts._core.arrays import Indices, Mask
from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts.api._result import counted, listed
from outskirts.api._table_run import TableRun
from outskirts.outliers import Detector
from outskirts.tables import Added, Table

_WORDS = dict.fromkeys(["yes", "y", "true", "1"], 1.0) | dict.fromkeys(
    ["no", "n", "false", "0"], 0.0
)
_ADDED = re.compile(r"(outlierscore|isoutlier|outlierreason|outlierkind|pvalue)\d*")
_COMPARED_ROWS, _SUGGESTED_ROWS, _SEARCHED_ROWS = 100_000, 5, 20_000


def added_earlier(table: Table) -> list[str]:
    """Name the columns that `detect` added, if this table was once its output."""
    found = {name: _ADDED.fullmatch(re.sub(r"[\W_]", "", name.casefold())) for name in table.names}
    stems = {match[1] for match in found.values() if match}
    is_output = bool(stems & {"outlierscore", "outlierreason"})
    return [name for name, match in found.items() if match and is_output]


@dataclass(frozen=True)
class Answers:
    column: str
    rows: Indices
    is_outlier: Mask

    @classmethod
    def read(cls, table: Table, name: str) -> Self:
        (spec,) = table.find([name])
        rows, said = [], []
        for start, frame in table.chunks([replace(spec, role="category", missing_codes=())]):
            column = frame.data[0]
            known = np.flatnonzero(column.values == column.values)
            codes, texts = column.values[known].astype(np.int64), column.levels or ()
            meanings = np.array([_meaning(text) for text in texts])[codes]
            if len(wrong := np.flatnonzero(meanings != meanings)):
                (place,) = table.name_places([start + known[wrong[0]]])
                raise InputError(
                    f'{table.name}, {place}, column "{spec.name}": "{texts[codes[wrong[0]]]}" is '
                    "no answer. Use yes or no, 1 or 0, true or false, or leave the cell empty."
                )
            rows.append(start + known)
            said.append(meanings == 1)
        return cls(spec.name, np.concatenate(rows), np.concatenate(said))

    def teach(self, model: Detector, job: TableRun) -> dict[str, Any]:
        """Give the model these answers, and count the other rows whose flags they change."""
        facts = {"column": self.column, "outliers": int(self.is_outlier.sum())}
        facts |= {"normal": int((~self.is_outlier).sum()), "newly_flagged": 0, "cleared": 0}
        if len(self.rows):
            rows = spread_sample(len(job.table), _COMPARED_ROWS, 0)
            frame, others = job.table.frame(job.specs, rows), ~np.isin(rows, self.rows)
            before = model.predict(frame)
            model.add_labels(job.table.frame(job.specs, self.rows), self.is_outlier)
            changes, scale = (model.predict(frame) - before)[others], len(job.table) / len(rows)
            facts["newly_flagged"] = round((changes < 0).sum() * scale)
            facts["cleared"] = round((changes > 0).sum() * scale)
        return facts

    def worth_asking(self, added: Added) -> list[int]:
        """Give the highest rows that have no answer, numbered from 1."""
        rows = added.top("outlier_score", min(len(self.rows) + _SUGGESTED_ROWS, _SEARCHED_ROWS))[0]
        return (rows[~np.isin(rows, self.rows)][:_SUGGESTED_ROWS] + 1).tolist()


def describe_answers(facts: dict[str, Any], size: int) -> list[str]:
    total, about = facts["outliers"] + facts["normal"], "about " * (size > _COMPARED_ROWS)
    lines = [
        f"Learnt from {counted(total, 'answer')} in {facts['column']} ({facts['outliers']:,} yes, "
        f"{facts['normal']:,} no). Of the other rows, that flagged {about}"
        f"{facts['newly_flagged']:,} more and cleared {about}{facts['cleared']:,}."
        if total
        else f"{facts['column']} holds no answers yet."
    ]
    rows = listed(map(str, facts["next"]))
    return lines + [f"Most worth answering next: row{'s' * (', ' in rows)} {rows}."] * bool(rows)


def _meaning(text: str) -> float:
    return _WORDS.get(re.sub(r"[.,]0*$", "", text.strip().casefold()), np.nan)
