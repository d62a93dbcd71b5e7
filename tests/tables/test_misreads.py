"""Files that a reader could change without saying so. Each is read right, or refused by cause."""

import json
from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from outskirts import InputError, read_table

RNG = np.random.default_rng(0)
A, B = RNG.normal(50, 8, (2, 100)).round(2)
FRAME = pd.DataFrame({"a": A, "b": B})
LINES = FRAME.to_csv(index=False, header=False).splitlines()
TOWNS = [f"Town {i % 9},{line}" for i, line in enumerate(LINES)]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(*lines, encoding="utf-8", **options):
    Path("table.csv").write_bytes("\r\n".join([*lines, ""]).encode(encoding))
    return read_table("table.csv", **options)


def read_frame(frame, **options):
    return read(*frame.to_csv(index=False).splitlines(), **options)


def column(table, name):
    (found,) = table.frame(table.find([name])).data
    if found.levels is None:
        return found.values.tolist()
    return [None if np.isnan(code) else found.levels[int(code)] for code in found.values]


def roles(table):
    return {spec.name: spec.role for spec in table.specs}


def notes(table):
    table.data  # noqa: B018
    return " ".join(table.notes())


def save_sheet(rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save("book.xlsx")
    return "book.xlsx"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_accents_and_currency_signs(encoding):
    frame = pd.DataFrame({"año": A, "price": [f"£{b}" for b in B], "fee": [f"{a} €" for a in A]})
    table = read_frame(frame, encoding=encoding)
    assert table.columns == ["año", "price", "fee"] and column(table, "price") == list(B)
    assert ('"año"' in notes(table) and "--encoding" in notes(table)) == (encoding == "cp1252")


@pytest.mark.parametrize("words", [["да", "нет"], ["€", "™"], ["\N{MINUS SIGN}x", "y"]])
def test_utf8_is_never_taken_for_another_encoding(words):
    assert column(read_frame(FRAME.assign(k=words * 50)), "k") == words * 50


def test_another_code_page_needs_its_name():
    frame = FRAME.assign(k=["Москва", "Тверь"] * 50)
    with pytest.raises(InputError, match="--encoding"):
        read_frame(frame, encoding="cp1251")
    Path("table.csv").write_bytes(frame.to_csv(index=False).encode("cp1251"))
    assert column(read_table("table.csv", encoding="cp1251"), "k") == list(frame.k)
    with pytest.raises(InputError, match="line 2 is not utf-8"):
        read_table("table.csv", encoding="utf-8")


def test_a_stored_number_never_passes_through_text():
    numbers = [144, 731, 636, 12.375] * 10
    frame = pd.DataFrame({"v": numbers, "text": ["1,5", "2,25"] * 20})
    frame.to_parquet("table.parquet")
    frame.to_json("table.json", orient="records")
    mixed = [["v", "text"], *frame.values.tolist(), ["3,5", "1,5"]]
    for source in "table.parquet", "table.json", frame, save_sheet(mixed):
        assert column(read_table(source), "v")[:40] == numbers
    assert column(read_table("book.xlsx"), "v")[40] == 3.5


def test_nan_is_a_missing_number():
    pl.DataFrame({"rate": [0.5, float("nan"), 0.25, float("nan")] * 9}).write_parquet("table")
    assert_array_equal(column(read_table("table"), "rate"), [0.5, np.nan, 0.25, np.nan] * 9)


def test_each_part_is_read_by_its_own_marks(run_cli):
    frame = pd.DataFrame(RNG.uniform(1, 9, (90, 2)).round(3), columns=["a", "b"])
    Path("parts").mkdir()
    frame[:30].to_csv("parts/0.csv", index=False, float_format="%.3f")
    frame[30:60].to_csv("parts/1.csv", index=False, float_format="%.3f", sep=";", decimal=",")
    frame[60:].to_parquet("parts/2.parquet", index=False)
    for source, size in ("parts", 90), ("parts/*.csv", 60):
        table, rows = read_table(source), np.arange(0, size, 7)
        assert_array_equal(np.asarray(table), frame[:size])
        assert_array_equal(np.asarray(table.frame(table.specs, rows)), frame.iloc[rows])
    run_cli("detect", "parts/*.csv", "-o", "out.parquet")
    assert_array_equal(pd.read_parquet("out.parquet")[["a", "b"]], frame[:60])


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("odd", [{20: '"loose', 70: 'pipe 3"'}, {5: '"Big" bolt'}, {99: '"open'}])
def test_a_stray_quote_swallows_no_row(separator, odd):
    cells = [odd.get(i, "ok") for i in range(100)]
    lines = [f"{a}{separator}{cell}" for a, cell in zip(A, cells, strict=True)]
    table = read(f"a{separator}note", *lines)
    assert column(table, "note") == cells and f"line {min(odd) + 2}" in notes(table)
    assert column(read_table("table.csv", quote="none"), "note") == cells


def test_a_quote_that_cannot_be_mended_is_refused_by_line():
    with pytest.raises(InputError, match=r"line 3 .*--quote"):
        read("a,b,c", "1,x,2", '2,"y', "3,z,4")


def test_a_real_line_break_in_a_cell_stays():
    assert len(read("a,note", '1,"one', 'two, three"', "2,ok")) == 2


def test_a_header_with_a_line_break():
    table = read('"flow\n(l/s)",head', *LINES[:60])
    assert len(table) == 60 and table.columns == ["flow (l/s)", "head"]
    Path("copy.csv").write_bytes(Path("table.csv").read_bytes())
    assert len(read_table(".")) == 120


@pytest.mark.parametrize("names", ["2019,2023", "2023,2019", "2024-01,2024-02"])
def test_years_and_dates_as_names(names):
    table = read(f"name,{names}", *TOWNS)
    assert len(table) == 100 and table.names == ["name", *names.split(",")]


@pytest.mark.parametrize("last", ["New York,,", "Total,48.5,52", "Average,90,3"])
@pytest.mark.parametrize("first", ["Oslo,pending,pending", "NY,tbd,tbd"])
def test_odd_first_and_last_rows_are_data(first, last):
    assert len(read("town,a,b", first, *TOWNS, last)) == 102


def test_every_line_is_read_or_skipped_for_a_reason(run_cli):
    lines = ["Survey", "", "town,a,b", ",kg,m/s", *TOWNS[:50], "", ",,", "# checked", "town,a,b"]
    lines += [*TOWNS[50:], "Total,5000,5000", "Source: the office"]
    expected = {"above the table": 2, "units": 1, "empty": 2, "comment": 1}
    expected |= {"repeated header": 1, "closing": 2}
    for end in "\n", "\r":  # The second is split in Python.
        Path("table.csv").write_bytes(end.join(lines).encode())
        facts = run_cli("base", "table.csv")
        assert facts["skipped_lines"] == expected
        assert facts["rows"] + 1 + sum(expected.values()) == len(lines)
    assert run_cli("base", "table.csv", "--header", 3, "--footer", 0)["rows"] == 103


def test_a_part_that_is_not_read_is_named():
    Path("a.csv").write_text("\n".join(["a,b", *LINES]))
    Path("b.csv").write_text("a,b\n")
    Path("c.txt").write_text("a,b\n1,2\n")
    assert "b.csv: It holds no data rows" in (said := notes(read_table("."))) and "c.txt" in said


def test_a_saved_index_is_set_aside():
    picked = FRAME[A > 48]
    picked.to_csv("once.csv")
    picked.to_parquet("table.parquet")
    pd.read_csv("once.csv").to_csv("twice.csv")
    for path in "once.csv", "twice.csv", "table.parquet":
        assert read_table(path).columns == ["a", "b"]


def test_partitions_are_columns(run_cli):
    frame = FRAME.assign(site=["x y"] * 50 + ["z"] * 50, year=2024)
    frame.to_parquet("parts", partition_cols=["site", "year"])
    for source in "parts", "parts/*/*/*.parquet":
        assert roles(read_table(source))["year"] == "category"
        assert "site" in run_cli("detect", source, "-o", "out.csv")["columns"]
        assert pd.read_csv("out.csv")[frame.columns].equals(frame)


def test_words_that_look_missing_can_be_levels():
    frame = FRAME.assign(
        zone=["EU", "NA", "APAC", "EU"] * 25, sex=["MALE", "NA", "FEMALE", "?"] * 25
    )
    frame["status"] = ["200"] * 80 + ["404"] * 15 + ["timeout"] * 5
    table = read_frame(frame)
    assert [column(table, name) for name in ("zone", "status")] == [[*frame.zone], [*frame.status]]
    assert column(table, "sex")[:4] == ["MALE", None, "FEMALE", None] and "NA" in notes(table)
    assert column(read_frame(frame, missing=["NA"]), "zone")[1] is None
    assert column(read_frame(frame, missing=["none"]), "sex") == list(frame.sex)


def test_a_workbook_as_people_make_it():
    def arrange(book):
        for start in 2, 32, 62:
            book.active.merge_cells(f"A{start}:A{start + 29}")
        book.create_sheet("Lists").sheet_state = "hidden"
        for i in range(300):
            book["Lists"].append([f"k{i}", i / 7])

    sites = np.repeat(["north", "south", "west"], 30).tolist()
    rows = [
        [s, timedelta(minutes=int(40 * a)), date(2026, 1, 2)]
        for s, a in zip(sites, A, strict=False)
    ]
    table = read_table(save_sheet([["site", "downtime", "day"], *rows], arrange))
    assert roles(table) == {"site": "category", "downtime": "number", "day": "time"}
    assert column(table, "site") == sites
    assert column(table, "downtime") == [row[1].total_seconds() for row in rows]


def test_measurements_are_not_set_aside_for_part_of_a_name():
    frame = pd.DataFrame(
        {
            "key_presses": RNG.integers(250, 350, 200),
            "dose_mg": np.arange(200) * 5,
            "value_at_risk": RNG.integers(4e8, 3e9, 200),
            "time_to_failure": np.sort(RNG.exponential(100, 200)),
            "price": RNG.choice([49, 79, 99, 149, 199, 249, 299, 999], 200),
            "size": ["79.9", "91.6K", "806.4K", "1.2M"] * 50,
            "zip": RNG.choice([10001, 30301, 94105], 200),
            "order_key": RNG.integers(1e6, 2e6, 200),
        }
    )
    table = read_frame(frame)
    assert list(roles(table).values()) == ["number"] * 6 + ["category", "id"]
    assert column(table, "price") == list(frame.price)
    assert column(table, "size")[:4] == [79.9, 91_600, 806_400, 1_200_000]


@pytest.mark.parametrize(
    "levels",
    [
        ["1 vehicle"] * 10 + ["2 vehicles"] * 9 + ["3 to 4"],
        ["1", "2"] * 9 + ["1", "3+"],
        ["12A", "12B"] * 10,
    ],
)
def test_levels_that_start_with_a_number(levels):
    assert column(read_frame(FRAME.assign(k=levels * 5)), "k") == levels * 5


@pytest.mark.parametrize("seed", range(3))
def test_no_missing_code_is_found_by_chance(seed):
    numbers = np.random.default_rng(seed).normal(0, 5, (100, 500)).round()
    assert_array_equal(np.asarray(read_table(pd.DataFrame(numbers).add_prefix("g"))), numbers)


def test_a_code_is_erased_only_where_it_stands_apart():
    frame = FRAME.assign(balance=np.arange(100) * 7 % 100 * 3 - 99.0, depth=A - 146)
    frame.loc[::10, ["a", "b"]] = frame.loc[3, "depth"] = -99
    missing = np.isnan(np.asarray(read_table(frame))).sum(axis=0)
    assert missing.tolist() == [10, 10, 0, 0]


def test_a_new_file_may_spell_levels_as_decimals(run_cli):
    frame = FRAME.assign(grade=np.arange(100) % 5 + 1)
    frame.to_csv("first.csv", index=False)
    frame.astype(float).to_csv("later.csv", index=False)
    run_cli("detect", "first.csv", "--categorical", "grade", "--save", "model")
    for name in "first", "later":
        assert run_cli("apply", "model", f"{name}.csv", "-o", f"{name}.jsonl")["checks"] == []
    scores = (
        pd.read_json(f"{name}.jsonl", lines=True).outlier_score for name in ("first", "later")
    )
    assert_array_equal(*scores)


def test_a_protected_workbook_is_named_as_one():
    Path("book.xlsx").write_bytes(b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"))
    with pytest.raises(InputError, match="password"):
        read_table("book.xlsx")


@pytest.mark.parametrize("form", ["records", "columns", "split", "table", "lines", "lists"])
def test_json_as_programs_write_it(form):
    frame = FRAME.assign(day=["01-02-2020", "2020-03-04"] * 50)
    text = json.dumps(frame.to_dict("list"), indent=1)
    if form != "lists":
        text = frame.to_json(orient=form.replace("lines", "records"), lines=form == "lines")
    Path("table").write_text(text, "utf-16" if form == "records" else "utf-8-sig")
    table = read_table("table")
    assert column(table, "a") == list(A) and column(table, "day") == list(frame.day)


def test_json_fields_may_be_absent_mixed_or_nested():
    records = [{"a": a, "tags": [{"k": 1}]} for a in A] + [{"a": "n/a"}, {"a": "7,5", "new": True}]
    table = read(*map(json.dumps, records))
    assert_array_equal(column(table, "a"), [*A, np.nan, 7.5])
    assert roles(table) == {"a": "number", "tags": "text", "new": "category"}
    with pytest.raises(InputError, match="line 2"):
        read('{"a": 1}', '{"a": }', '{"a": 3}')


def test_arrow_files_and_streams():
    frame = pl.from_pandas(FRAME.assign(at=datetime(2026, 1, 2), k=["x", "y"] * 50))
    frame.write_ipc("file", compression="zstd")
    frame.write_ipc_stream("stream")
    for table in map(read_table, ["file", "stream"]):
        assert table.columns == ["a", "b", "k"] and column(table, "a") == list(A)
