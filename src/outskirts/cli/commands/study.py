"""`outskirts study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from outskirts.cli.command import command
from outskirts.cli.commands.classify import Group, KeepLeaks, Target
from outskirts.cli.commands.select import Keep


@command
def study(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="One table for each data set.")],
    *,
    target: Target,
    group: Group = None,
    keep: Keep = None,
    repeats: Annotated[
        int, Option(metavar="N", min=1, help="How often to repeat the cross-validation.")
    ] = 1,
    keep_leaks: KeepLeaks = False,
) -> None:
    """Compare selecting columns before resampling the rows with selecting them after."""
