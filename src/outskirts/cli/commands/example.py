"""`outskirts example`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from outskirts.cli.command import COLUMN_CHOICE, READING, command
from outskirts.jobs.options import Options
from outskirts.jobs.result import Result


@command(without=("output", "save", "report", "jobs", "scheduler", *COLUMN_CHOICE, *READING))
def run(
    file: Annotated[Path, Argument(metavar="FILE", help="Where to write it.")],
    options: Options,
    rows: Annotated[int, Option(metavar="N", min=1)] = 2000,
) -> Result:
    """Write a small made-up table to try the other commands on."""
    from outskirts.jobs import example

    return example.run(file, rows, options.seed)
