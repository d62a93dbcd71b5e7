"""`outskirts select`."""

from typing import Annotated, Literal

from typer import Option

from outskirts.cli.command import TableFile, command
from outskirts.cli.commands.classify import Group, KeepLeaks, Target

Keep = Annotated[int | None, Option(metavar="N", min=1, help="How many columns to select.")]


Method = Literal["brfvs", "efsbs", "pree"]


@command
def select(
    file: TableFile,
    *,
    target: Target,
    group: Group = None,
    method: Annotated[Method, Option(help="How columns are ranked.")] = "brfvs",
    keep: Keep = None,
    keep_leaks: KeepLeaks = False,
) -> None:
    """Rank the columns by how much they tell about a rare class."""
