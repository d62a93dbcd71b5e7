"""`outskirts example`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from outskirts.api.options import Options
from outskirts.api.result import Result
from outskirts.cli.command import COLUMN_CHOICE, READING, command


@command(without=("output", "save", "report", "jobs", "scheduler", *COLUMN_CHOICE, *READING))
def run(
    file: Annotated[Path, Argument(metavar="FILE", help="Where to write it.")],
    options: Options,
    rows: Annotated[int, Option(metavar="N", min=1)] = 2000,
) -> Result:
    """Write a small made-up table to try the other commands on."""
    from outskirts.api import example

    return example.run(file, rows, options.seed)
