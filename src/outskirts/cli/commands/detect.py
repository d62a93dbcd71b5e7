"""`outskirts detect`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from outskirts.cli.command import TableFile, command

Method = Literal["ensemble", "forest", "knn", "lof", "reverse"]


@command
def detect(
    file: TableFile,
    *,
    normal: Annotated[
        Path | None, Option(metavar="GOOD", help="Learn from this file of known-good rows alone.")
    ] = None,
    labels: Annotated[
        str | None, Option(metavar="COLUMN", help="Learn from answers: yes, no, or an empty cell.")
    ] = None,
    look_for: Annotated[
        Literal["both", "errors", "rare"],
        Option(help="Values that contradict their row, rows unlike most others, or both."),
    ] = "both",
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Judge each row against its own store, customer or machine."),
    ] = None,
    method: Annotated[Method, Option(help="How rows are scored.")] = "ensemble",
    contamination: Annotated[
        float | None, Option(metavar="SHARE", help="Flag this share of the rows, such as 0.02.")
    ] = None,
    false_alarm_rate: Annotated[
        float | None, Option(metavar="SHARE", help="Allow this share of normal rows to be flagged.")
    ] = None,
    top: Annotated[int, Option(metavar="N", min=0, help="How many flagged rows to print.")] = 10,
) -> None:
    """Flag the rows that do not belong, and say why."""
