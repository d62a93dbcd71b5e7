"""`outskirts select`."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from outskirts.api.options import Options
from outskirts.api.result import Result
from outskirts.cli.command import TableFile, command
from outskirts.cli.commands.classify import KeepLeaks, Target

Keep = Annotated[int | None, Option(metavar="N", min=1, help="How many columns to select.")]


class Method(StrEnum):
    brfvs = "brfvs"
    efsbs = "efsbs"
    pree = "pree"


@command(without=("save", "scheduler"))
def run(
    file: TableFile,
    options: Options,
    target: Target,
    method: Annotated[Method, Option(help="How columns are ranked.")] = Method.brfvs,
    keep: Keep = None,
    keep_leaks: KeepLeaks = False,
) -> Result:
    """Rank the columns by how much they tell about a rare class."""
    from outskirts.api import select

    return select.run(
        file, options, target=target, method=method.value, keep=keep, keep_leaks=keep_leaks
    )
