"""`outskirts detect`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from outskirts.cli.command import TableFile, command

Method = Literal["ensemble", "forest", "knn", "lof", "reverse"]
Events = Annotated[
    Path | None, Option(metavar="FILE", help="Write a row for each incident of a series.")
]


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
    time: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Find incidents over this time, allowing for seasons."),
    ] = None,
    in_order: Annotated[
        bool, Option("--in-order", help="Find incidents in rows that are in order, with no time.")
    ] = False,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, Option(help="How to read dates such as 03/04/21.")
    ] = None,
    direction: Annotated[
        Literal["both", "up", "down"], Option(help="Which side of a series raises an alert.")
    ] = "both",
    events: Events = None,
    update: Annotated[
        Path | None, Option(metavar="MODEL", help="Continue this series model, and save it again.")
    ] = None,
    top: Annotated[int, Option(metavar="N", min=0, help="How many flagged rows to print.")] = 10,
) -> None:
    """Flag the rows that do not belong, and say why."""
