"""`outskirts example`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from outskirts.cli.command import command


@command
def example(
    file: Annotated[Path, Argument(metavar="FILE", help="Where to write it.")],
    *,
    rows: Annotated[int, Option(metavar="N", min=1)] = 2000,
) -> None:
    """Write a small made-up table to try the other commands on."""
