"""Decide how each of a table's columns is read: afresh, or as a model's training table was."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from outskirts._core.errors import InputError
from outskirts._core.sampling import spread_sample
from outskirts.predictors import ColumnSpec
from outskirts.preprocessing.cells import fold, read_number
from outskirts.preprocessing.survey import Sample, decimal_mark, marks_in, survey
from outskirts.tables._cells import SURVEYED_CHARACTERS, Rows, Stretch
from outskirts.tables._missing_codes import find_missing_codes
from outskirts.tables._roles import are_times, choose_role

if TYPE_CHECKING:
    from outskirts.tables._table import Table

_SURVEYED_CELLS = 100_000
_LEAST_SURVEYED_ROWS = 200
_REGIONS = frozenset(["EU", "EMEA", "APAC", "LATAM", "ASIA", "SA", "AS", "AF", "OC"])


def infer_specs(table: "Table") -> list[ColumnSpec]:
    """Give every column's role and spelling, from a sample of the rows and the user's options."""
    options, cells = table.options, table.cells
    samples = _surveyed(table, range(len(table.names)))
    shown = marks_in(samples)
    specs, values = [], []
    for j, (name, sample) in enumerate(zip(table.names, samples, strict=True)):
        mark = options.decimal or decimal_mark(sample, shown, cells.stretches[0].separator)
        numbers = sample.numbers(mark) if sample.numeric else np.empty(0)
        # pandas and R write their index as a first column with no name, which pandas calls this.
        called = "Unnamed: 0" if not (j or cells.header[0]) and any(cells.header) else name
        role = choose_role(called, cells.kind(j), sample, numbers, len(table))
        specs.append(ColumnSpec(name, role, mark, sample.unit, numeric=sample.numeric))
        values.append(numbers if role == "number" else np.empty(0))
    codes = [_given_codes(table)] * len(specs) if options.missing else find_missing_codes(values)
    specs = [replace(spec, missing_codes=found) for spec, found in zip(specs, codes, strict=True)]
    # Where NA marks a missing number, as R writes it, it marks a missing category too.
    if "na" not in table.missing_words and not any(s.has_na and s.numeric for s in samples):
        for j, sample in enumerate(samples):
            if sample.has_na and specs[j].role == "category" and _are_places(sample.cells):
                specs[j] = replace(specs[j], levels=("NA",))
    for j in table.positions(options.numeric):
        specs[j] = replace(specs[j], role="number")
    for j in table.positions(options.categorical):
        specs[j] = replace(specs[j], role="category")
    return specs


def match_specs(
    table: "Table", trained: Sequence[ColumnSpec], positions: list[int]
) -> list[ColumnSpec]:
    """Keep each trained column's role, levels and codes, and take its marks from this table."""
    options, specs, separator = table.options, list(trained), table.cells.stretches[0].separator
    numbers = [i for i, spec in enumerate(trained) if spec.role == "number"]
    samples = _surveyed(table, [positions[i] for i in numbers])
    shown = marks_in(samples)
    for i, sample in zip(numbers, samples, strict=True):
        spec = specs[i]
        # An estimator that was fitted on a frame takes a column of dates for missing numbers.
        if sample.mostly_words and len(table) > 2 and (spec.numeric or not are_times(sample.cells)):
            name = table.names[positions[i]]
            raise InputError(f'{table.name}: column "{name}" holds text; the model needs numbers.')
        mark = options.decimal or decimal_mark(sample, shown, separator, spec.decimal)
        mark, unit = spec.decimal if mark == "?" else mark, spec.unit or sample.unit
        codes = _given_codes(table) if options.missing else spec.missing_codes
        if (mark, unit, codes) != (spec.decimal, spec.unit, spec.missing_codes):
            specs[i] = replace(spec, decimal=mark, unit=unit, missing_codes=codes)
    return specs


def marks_by_row(stretches: Sequence[Stretch], position: int, usual: str) -> list[tuple[int, str]]:
    """Give the rows at which a column's decimal mark changes, each with the mark up to there.

    A file is judged by its own cells, or if they show nothing, by the files with its separator.
    """
    alike: dict[str, set[str]] = {}
    for stretch in stretches:
        alike.setdefault(stretch.separator, set()).update(stretch.shown)
    runs: list[tuple[int, str]] = []
    for end, separator, samples, shown in stretches:
        mark = usual
        if position in samples:
            others = shown if shown & {".", ","} else alike[separator]
            mark = decimal_mark(samples[position], others, separator)
        runs[len(runs) - bool(runs and runs[-1][1] == mark) :] = [(end, mark)]
    return runs


def _are_places(cells: list[str]) -> bool:
    """Tell whether NA would be North America or Namibia among these levels."""
    levels = set(cells)
    countries = len(levels) > 2 and all(len(text) == 2 and text.isupper() for text in levels)
    return countries or not _REGIONS.isdisjoint(levels)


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
    texts = dict(zip(worded, cells.texts(worded, rows, SURVEYED_CHARACTERS), strict=True))

    def sample(j: int) -> Sample:
        words = texts[j][np.isinf(stored[j])] if kinds[j] == "mixed" else texts.get(j, ())
        words = [word for word in words if word]
        if table.missing_words:
            words = [word for word in words if fold(word) not in table.missing_words]
        return survey(words, stored[j][np.isfinite(stored[j])]) if j in stored else survey(words)

    return [sample(j) for j in positions]
