"""Written rows keep their values, text stays text, and a failure loses nothing."""

import csv
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

NAME = "x\"); DROP TABLE cells; --'"


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "code": [f"{i:03}" for i in range(40)],
            "=note": ["=1+1", "@home", "-3", 'a,"b"'] * 10,
            NAME: [i * 7 % 13 + 0.25 for i in range(40)],
        }
    )


def read_csv(path):
    with Path(path).open(newline="") as file:
        return list(csv.reader(file))


def test_a_csv_keeps_every_cell(run_cli, frame):
    frame.to_csv("in.csv", index=False)
    run_cli("detect", "in.csv", "-o", "out.csv")
    assert [row[:3] for row in read_csv("out.csv")] == read_csv("in.csv")


def test_a_csv_starts_no_formula_that_its_input_did_not_hold(run_cli, frame):
    frame.loc[7, "=note"] = "=2+2"
    frame.to_parquet("in.parquet")
    run_cli("detect", "in.parquet", "-o", "out.csv", "--contamination", 0.2)
    cells = [cell for row in read_csv("out.csv") for cell in row]
    assert "'=1+1" in cells and "-3" in cells
    assert not any(cell.startswith(("=", "@")) for cell in cells)


def test_a_workbook_holds_text_as_text(run_cli, frame):
    frame.to_csv("in.csv", index=False)
    run_cli("detect", "in.csv", "-o", "out.xlsx")
    header, first, *_ = openpyxl.load_workbook("out.xlsx").active.rows
    assert [cell.data_type for cell in (header[1], *first[:3])] == ["s", "s", "s", "n"]
    assert [cell.value for cell in first[:3]] == ["000", "=1+1", 0.25]


def test_parquet_keeps_codes_and_numbers(run_cli, frame):
    frame.to_csv("it's [1].csv", index=False)
    run_cli("detect", "it's [1].csv", "-o", "it's.parquet")
    assert pd.read_parquet("it's.parquet").iloc[:, :3].values.tolist() == frame.values.tolist()


@pytest.mark.parametrize("option", ["-o", "--save", "--report"])
def test_no_output_replaces_an_input(run_cli, frame, option):
    frame.to_csv("in.csv", index=False)
    Path("link.csv").symlink_to("in.csv")
    assert "it is an input" in run_cli("detect", "in.csv", option, "link.csv", fails=True)


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, OSError])
def test_an_interrupted_write_leaves_the_earlier_output(tmp_path, interruption):
    from outskirts._core.files import atomic_path

    (tmp_path / "out").write_text("earlier")
    with pytest.raises(interruption), atomic_path(tmp_path / "out") as file:
        file.write_text("half")
        raise interruption
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_failed_run_leaves_the_earlier_output(run_cli, frame):
    frame.assign(long="x" * 40_000).to_csv("in.csv", index=False)
    Path("out.xlsx").write_text("earlier")
    assert "too long" in run_cli("detect", "in.csv", "-o", "out.xlsx", fails=True)
    assert Path("out.xlsx").read_text() == "earlier"
