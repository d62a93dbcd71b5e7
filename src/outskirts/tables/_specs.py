"""Decide how each of a table's columns is read: afresh, or as a model's training table was."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts.predictors import ColumnSpec
from outskirts.preprocessing.cells import fold, read_number
from outskirts.preprocessing.survey import Sample, decimal_mark, survey
from outskirts.tables._cells import Rows
from outskirts.tables._missing_codes import find_missing_codes
from outskirts.tables._roles import choose_role

if TYPE_CHECKING:
    from outskirts.tables._table import Table

_SURVEYED_CELLS = 100_000
_LEAST_SURVEYED_ROWS = 200


def infer_specs(table: "Table") -> list[ColumnSpec]:
    """Give every column's role and spelling, from a sample of the rows and the user's options."""
    options, cells = table.options, table.cells
    samples = _surveyed(table, range(len(table.names)))
    shown = {mark for sample in samples for mark in sample.marks}
    specs, values = [], []
    for j, (name, sample) in enumerate(zip(table.names, samples, strict=True)):
        mark = options.decimal or decimal_mark(sample, shown, cells.separator)
        numbers = sample.numbers(mark) if sample.numeric else np.empty(0)
        role = choose_role(name, cells.kind(j), sample, numbers, len(table))
        specs.append(ColumnSpec(name, role, mark, sample.unit, numeric=sample.numeric))
        values.append(numbers if role == "number" else np.empty(0))
    codes = [_given_codes(table)] * len(specs) if options.missing else find_missing_codes(values)
    specs = [replace(spec, missing_codes=found) for spec, found in zip(specs, codes, strict=True)]
    for j in table.positions(options.numeric):
        specs[j] = replace(specs[j], role="number")
    for j in table.positions(options.categorical):
        specs[j] = replace(specs[j], role="category")
    return specs


def match_specs(
    table: "Table", trained: Sequence[ColumnSpec], positions: list[int]
) -> list[ColumnSpec]:
    """Keep each trained column's role, levels and codes, and take its marks from this table."""
    options, specs = table.options, list(trained)
    numbers = [i for i, spec in enumerate(trained) if spec.role == "number"]
    samples = _surveyed(table, [positions[i] for i in numbers])
    shown = {mark for sample in samples for mark in sample.marks}
    for i, sample in zip(numbers, samples, strict=True):
        spec = specs[i]
        if sample.cells and not sample.numeric and len(table) > 2:
            name = table.names[positions[i]]
            raise InputError(f'{table.name}: column "{name}" holds text; the model needs numbers.')
        mark = options.decimal or decimal_mark(sample, shown, table.cells.separator, spec.decimal)
        mark, unit = spec.decimal if mark == "?" else mark, spec.unit or sample.unit
        codes = _given_codes(table) if options.missing else spec.missing_codes
        if (mark, unit, codes) != (spec.decimal, spec.unit, spec.missing_codes):
            specs[i] = replace(spec, decimal=mark, unit=unit, missing_codes=codes)
    return specs


def _given_codes(table: "Table") -> tuple[float, ...]:
    numbers = (read_number(word, table.options.decimal or ".") for word in table.options.missing)
    return tuple(number for number in numbers if number is not None)


def _surveyed(table: "Table", positions: Sequence[int]) -> list[Sample]:
    size = max(_LEAST_SURVEYED_ROWS, _SURVEYED_CELLS // len(table.names))
    if len(table) <= size:
        return _samples(table, positions, slice(0, len(table)))
    samples = _samples(table, positions, spread_sample(len(table), size, seed=0))
    for i, (j, sample) in enumerate(zip(positions, samples, strict=True)):
        sparse = len(sample.cells) + len(sample.stored) < _LEAST_SURVEYED_ROWS / 10
        if sparse and table.cells.kind(j) not in ("time", "nested"):
            (samples[i],) = _samples(table, [j], table.cells.filled_rows(j, size))
    return samples


def _samples(table: "Table", positions: Sequence[int], rows: Rows) -> list[Sample]:
    """Survey columns. A stored number is taken as it is, and never passes through text."""
    cells = table.cells
    kinds = {j: cells.kind(j) for j in positions}
    typed = [j for j in kinds if kinds[j] in ("number", "mixed")]
    worded = [j for j in kinds if kinds[j] in ("text", "mixed", "category")]
    stored = dict(zip(typed, cells.numbers([(j, "") for j in typed], rows), strict=True))
    texts = dict(zip(worded, cells.texts(worded, rows), strict=True))

    def sample(j: int) -> Sample:
        words = texts[j][np.isinf(stored[j])] if kinds[j] == "mixed" else texts.get(j, ())
        words = [word for word in words if word]
        if table.missing_words:
            words = [word for word in words if fold(word) not in table.missing_words]
        return survey(words, stored[j][np.isfinite(stored[j])]) if j in stored else survey(words)

    return [sample(j) for j in positions]
