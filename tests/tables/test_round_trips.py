"""Random typed tables go through a command, from every format to every other, and lose no cell."""

import csv
import itertools
import json
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from outskirts import load

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
TEXT_FORMS = list(itertools.product(",;\t|", ".,", ENCODINGS))
FORMS = [*TEXT_FORMS, *["parquet", "feather", "xlsx", "json", "jsonl"] * 2]
WORDS = ["Zürich", "São Paulo", "a, b; c|d", 'say "hi"', "it's", "two\nlines", " padded ", "NA"]
CODES = [["1_11", "11_1"], ["1.10", "1.1", "1.2"], ["+15550100", "+4420"], ["007", "012", "345"]]


@pytest.fixture
def store(monkeypatch, seed):
    """Treat every third table as a large one, rather than run each of them twice."""
    if seed % 3 == 0:
        monkeypatch.setattr("outskirts.tables._store._HELD_BYTES", 0)


def random_table(rng, size=40):
    def some(values):
        return [None if rng.random() < 0.1 else value for value in values]

    def pick(values):
        return [values[i] for i in rng.permutation(size) % len(values)]

    days = rng.integers(0, 9000, size).tolist()
    return {
        "größe": rng.normal(size=size).tolist(),
        "mass": some(rng.uniform(1, 999, size).round(3).tolist()),
        "count": some(rng.integers(-50, 5000, size).tolist()),
        "serial": rng.integers(2**53, 2**62, size).tolist(),
        "price": some(Decimal(cents).scaleb(-2) for cents in days),
        "open": some(pick([True, False])),
        "day": some(date(2000, 1, 1) + timedelta(day) for day in days),
        "seen": some(datetime(2000, 1, 1, 1) + timedelta(day, day) for day in days),
        "place": some(pick(WORDS[: rng.integers(2, len(WORDS) + 1)])),
        "code": pick(CODES[rng.integers(len(CODES))]),
    }


def write(table, form):
    """Write a table, and give its cells as that format holds them."""

    def stored(change):
        return {name: [change(cell) for cell in cells] for name, cells in table.items()}

    if form in ("parquet", "feather"):
        writer = pa.parquet.write_table if form == "parquet" else pa.feather.write_feather
        writer(pa.table(table), "table")
        return table
    if form == "xlsx":  # openpyxl writes 16 digits, and a sheet holds no larger whole numbers.
        table = stored(lambda c: str(c) if isinstance(c, int) and c > 1e15 else c)
        table = stored(lambda c: float(f"{c:.15g}") if isinstance(c, float | Decimal) else c)
        book = openpyxl.Workbook()
        for row in [list(table), *zip(*table.values(), strict=True)]:
            book.active.append(row)
        book.save("table")
    elif form in ("json", "jsonl"):
        table = stored(lambda c: float(c) if isinstance(c, Decimal) else c)
        table = stored(lambda c: str(c) if isinstance(c, date) else c)
        rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        text = json.dumps(rows) if form == "json" else "\n".join(map(json.dumps, rows))
        Path("table").write_text(text)
    else:
        separator, mark, encoding = form
        table = stored(lambda c: str(c).replace(".", mark) if isinstance(c, float | Decimal) else c)
        table = stored(lambda c: c if c is None else str(c))
        with Path("table").open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=separator).writerows(
                [table, *zip(*table.values(), strict=True)]
            )
    return table


def read(path):
    if path.suffix == ".parquet":
        return pa.parquet.read_table(path).to_pylist()
    if path.suffix == ".jsonl":
        return list(map(json.loads, path.read_text("utf-8").splitlines()))
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def is_same(found, cell, value, suffix):
    """Compare what came back with the `cell` that was written, which stood for a `value`."""
    if cell is None:
        return found in (None, "")
    if isinstance(cell, str):  # Only a measurement may become a number.
        is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
        return found == cell or (
            is_number and found == (value if isinstance(value, int) else float(value))
        )
    has_no_type = (
        suffix in (".csv", ".tsv")
        or (suffix == ".jsonl" and isinstance(cell, date))
        or (suffix == ".xlsx" and isinstance(cell, int) and cell > 1e15)
    )
    if has_no_type:
        return found == str(cell).lower() or (isinstance(cell, float) and float(found) == cell)
    if suffix == ".xlsx" and type(cell) is date:
        return found == datetime(cell.year, cell.month, cell.day)
    if isinstance(cell, Decimal) and suffix != ".parquet":
        return found == float(cell)
    return found == cell and isinstance(found, bool) == isinstance(cell, bool)


@pytest.mark.parametrize(("seed", "form"), list(enumerate(FORMS)), ids=str)
def test_every_cell_comes_back(run_cli, seed, form):
    values = random_table(np.random.default_rng(seed))
    cells = write(values, form)
    for suffix in ".csv", ".tsv", ".jsonl", ".parquet", ".xlsx":
        options = "--columns", "größe,mass", "--method", "forest", "--save", "model"
        run_cli("detect", "table", *options, "-o", f"out{suffix}")
        rows = read(Path(f"out{suffix}"))
        for name in cells:
            for row, cell, value in zip(rows, cells[name], values[name], strict=True):
                assert is_same(row[name], cell, value, suffix), (suffix, name, row[name], cell)
    masses = [mass for mass in values["mass"] if mass]
    assert load("model").card_.profile.quantiles[1, [0, -1]].tolist() == [min(masses), max(masses)]
