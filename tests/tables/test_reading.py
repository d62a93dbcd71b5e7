"""Files as people save them."""

import contextlib
import gzip
import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from outskirts import InputError, read_table
from outskirts.tables import write_rows

CLEAN = "kind,mass,length\n" + "".join(
    f"{'ab'[i % 2]},{1000 + 37 * i % 911},{i * 7 % 23 - 5}.5\n" for i in range(30)
)
HEADER, *LINES = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


def values(table):
    return np.column_stack([column.values for column in table.data])


def roles(table):
    return {spec.name: spec.role for spec in table.specs}


def with_lines(*lines):
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 5),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("\nb,", "\n B.,", 1),
        re.sub(r";1(\d{3})", r";1.\1", CLEAN.replace(",", ";").replace(".", ",")),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        gzip.compress(CLEAN.encode()),
        "Survey of 2026\nMade on: 3 May\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        "```csv\n" + CLEAN + "```\n",
        CLEAN + "\n,,\nTotal,31000,190\n",
        with_lines(HEADER, ",g,mm", *LINES),
        with_lines(HEADER, ",-,-", *LINES),
        with_lines(HEADER, *LINES[:9], ",,", "", HEADER, *LINES[9:]),
        with_lines(*('"' + line.replace(",", '","') + '"' for line in [HEADER, *LINES])),
    ],
    ids=lambda content: repr(content[:24]),
)
def test_a_messy_file_reads_like_a_clean_one(read, content):
    clean, messy = read(CLEAN, "clean.csv"), read(content)
    assert messy.columns == clean.columns == ["kind", "mass", "length"]
    assert_array_equal(values(messy), values(clean))


def test_a_file_without_a_header_loses_no_row(read):
    assert_array_equal(values(read(with_lines(*LINES))), values(read(CLEAN, "clean.csv")))


def test_a_line_break_in_the_first_cell(read):
    table = read(with_lines(HEADER, '"two\r\nlines",5,1.5', *LINES))
    assert table.texts(np.array([0]))[0][0] == "two\r\nlines" and table.places([0, 1])["line"] == [
        2,
        4,
    ]


def test_a_late_fraction_is_not_rounded(read):
    table = read("n,m\n" + "".join(f"{i % 7},1\n" for i in range(30_000)) + "2.5,1\n")
    assert values(table)[-1, 0] == 2.5


@pytest.mark.parametrize("word", ["broken", "inf"])
def test_a_word_among_numbers_is_reported(read, word):
    table = read(with_lines(HEADER, *LINES[:4], f"a,{word},1.5", *LINES[4:]))
    assert np.isnan(values(table)[4, 1]) and roles(table)["mass"] == "number"
    assert f'Line 6, column "mass": "{word}"' in table.notes()[0]


def test_short_rows_are_padded(read):
    table = read(with_lines(HEADER, "a,5", *LINES, "b,6"))
    assert table.shape == (32, 3) and np.isnan(values(table)[[0, -1], 2]).all()


def test_a_long_row_is_refused_by_line(read):
    with pytest.raises(InputError, match="line 4 has 4 cells"):
        read(with_lines(HEADER, *LINES[:2], "a,1,2,3", *LINES))


def test_counters_ids_and_times_are_set_aside(read):
    lines = [
        f"{i},K{i * 31},{i % 28 + 1}/03/2026,{1_780_000_000 + i * i},{i * 7 % 11}"
        for i in range(40)
    ]
    table = read(with_lines(",part,day,timestamp,load", *lines))
    assert list(roles(table).values()) == ["id", "id", "time", "time", "number"]


def test_a_missing_code_is_found_and_can_be_kept(read):
    numbers = np.random.default_rng(0).normal(20, 3, (200, 3)).round(1)
    numbers[::9] = -200
    content = pd.DataFrame(numbers, columns=list("abc")).to_csv(index=False)
    table = read(content)
    assert np.isnan(values(table)[::9]).all() and "-200 was treated as missing" in table.notes()[0]
    assert_array_equal(values(read(content, missing=["none"])), numbers)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ('a,b\n"3,750",x\n"4,100",x\n', {}, 3750),
        ("a;b\n3,750;x\n4,100;x\n", {}, 3.75),
        ("a\tb\n3,750\tx\n4,1\tx\n", {}, 3.75),
        ("a\tb\n3,750\tx\n1,200,000\tx\n", {}, 3750),
        ("a\tb\n3,750\t0.5\n4,100\t0.25\n", {}, 3750),
        ("a;b\n3,750;x\n955;x\n939;x\n972;x\n", {}, 3750),
        ("a\tb\n3,750\tx\n4,100\tx\n", {"decimal": ","}, 3.75),
    ],
)
def test_thousands_or_decimals(read, content, options, expected):
    assert values(read(content, **options))[0, 0] == expected


def test_an_unsettled_mark_gets_a_message(read):
    with pytest.raises(InputError, match=r'line 2, column "a".*3,750.*--decimal'):
        values(read("a\tb\n3,750\tx\n4,100\tx\n"))


def test_each_guess_can_be_overridden(read):
    table = read(CLEAN, categorical=["Mass"], header=1, separator=",", encoding="ascii")
    assert roles(table)["mass"] == "category"
    assert len(read(CLEAN, header=0)) == 31
    assert roles(read("id,x\n1,5\n2,7\n3,6\n", numeric=["id"]))["id"] == "number"


def test_a_sheet_can_be_chosen(tmp_path):
    frame = pd.read_csv(io.StringIO(CLEAN))
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        frame[:3].to_excel(book, sheet_name="Few", index=False)
        frame.to_excel(book, sheet_name="All", index=False, startrow=2, startcol=1)
    assert read_table(tmp_path / "book.xlsx").shape == (30, 3)
    assert len(read_table(tmp_path / "book.xlsx", sheet="few")) == 3
    with pytest.raises(InputError, match="only Few, All"):
        read_table(tmp_path / "book.xlsx", sheet="other")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_folder_or_pattern_of_parts(tmp_path, suffix):
    frame = pd.read_csv(io.StringIO(CLEAN))
    for name, part in (("a", frame[:12]), ("b", frame[12:].iloc[:, ::-1])):
        getattr(part, f"to_{suffix}")(tmp_path / f"{name}.{suffix}", index=False)
    for path in (tmp_path, tmp_path / f"*.{suffix}"):
        assert_array_equal(values(read_table(path))[:, 1:], frame[["mass", "length"]])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_wide_table_keeps_each_cell_in_its_place(tmp_path, suffix):
    numbers = np.random.default_rng(0).normal(size=(2500, 300)).round(4)
    numbers[::7, ::2] = np.nan
    frame = pd.DataFrame(numbers).add_prefix("gene")
    frame.insert(150, "kind", ["a", "b"] * 1250)
    getattr(frame, f"to_{suffix}")(tmp_path / "wide", index=False)
    table, rows = read_table(tmp_path / "wide"), np.arange(0, 2500, 3)
    assert_array_equal(np.delete(values(table), 150, axis=1), numbers)
    assert_array_equal(values(table.frame(table.specs, rows)), values(table)[rows])


def test_standard_input(run_cli):
    assert run_cli("base", "-", stdin=CLEAN)["rows"] == 30


def test_limits_give_a_refusal(read, monkeypatch):
    with pytest.raises(InputError, match="30,000 columns"):
        read(with_lines(*[",".join(["1"] * 30_001)] * 2))
    with pytest.raises(InputError, match="line 2"):
        read("a,b\n1," + "x" * 9_000_000 + "\n")
    monkeypatch.setattr("outskirts.tables._unpack.FREELY_UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks"):
        read(gzip.compress(b"1,1\n" * 2**20))
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 2**22)
    with pytest.raises(InputError, match="unpacks"):
        read(packed.getvalue())


@pytest.mark.parametrize("content", [b"", b"a,b\n", b"PAR1 no", b"PK\x03\x04 no", b"\x1f\x8b no"])
def test_an_unusable_file_is_named(read, content):
    with pytest.raises(InputError, match=r"table\.csv"):
        read(content)


PIECES = [*"01279.,;-+e\"' \t\n\r%$(x#/:²٣\0", "1e999", "nan", "2026-01-02", "9" * 30, "id", "time"]
CELLS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)


@settings(
    max_examples=150,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(st.lists(CELLS, min_size=1, max_size=3), max_size=8), st.sampled_from(",;\t"))
def test_any_text_gives_a_table_or_an_error(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_bytes("\n".join(map(separator.join, rows)).encode())
    with contextlib.suppress(InputError):
        table = read_table(path)
        assert len(values(table)) == len(table.places(range(len(table)))["line"]) == len(table)
        assert not np.isinf(values(table)).any()
        table.notes()
        write_rows(table, path.with_name("written.csv"))
