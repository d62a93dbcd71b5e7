"""`outskirts detect`."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from outskirts.api.options import Options
from outskirts.api.result import Result
from outskirts.cli.command import TableFile, command


class Method(StrEnum):
    ensemble = "ensemble"
    forest = "forest"
    knn = "knn"
    lof = "lof"
    reverse = "reverse"


@command()
def run(
    file: TableFile,
    options: Options,
    method: Annotated[Method, Option(help="How rows are scored.")] = Method.ensemble,
    contamination: Annotated[
        float | None, Option(metavar="SHARE", help="Flag this share of the rows, such as 0.02.")
    ] = None,
    false_alarm_rate: Annotated[
        float | None, Option(metavar="SHARE", help="Allow this share of normal rows to be flagged.")
    ] = None,
    top: Annotated[int, Option(metavar="N", min=0, help="How many flagged rows to print.")] = 10,
) -> Result:
    """Flag the rows that do not belong, and say why."""
    from outskirts.api import detect

    shares = {"contamination": contamination, "false_alarm_rate": false_alarm_rate}
    return detect.run(file, options, method=method.value, top=top, **shares)
