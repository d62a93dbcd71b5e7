"""`outskirts classify`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from outskirts.api.options import Options
from outskirts.api.result import Result
from outskirts.cli.command import TableFile, command

Target = Annotated[str, Option(metavar="COLUMN", help="The column that holds the classes.")]
KeepLeaks = Annotated[
    bool, Option("--keep-leaks", help="Use even the columns that restate the label.")
]


class Method(StrEnum):
    forest = "forest"
    iefs = "iefs"


@command()
def run(
    file: TableFile,
    options: Options,
    target: Target,
    method: Annotated[Method, Option(help="The classifier.")] = Method.forest,
    trees: Annotated[int | None, Option(metavar="N", min=5, help="How many trees to grow.")] = None,
    miss_cost: Annotated[
        float | None,
        Option(metavar="COST", help="What missing a rare row costs, in false alarms."),
    ] = None,
    test_costs: Annotated[
        Path | None, Option(metavar="FILE", help="A table of column names and what each costs.")
    ] = None,
    budget: Annotated[
        float | None, Option(metavar="COST", help="The most that the columns used may cost.")
    ] = None,
    keep_leaks: KeepLeaks = False,
) -> Result:
    """Learn to find a rare class, and say how well that works."""
    from outskirts.api import classify

    return classify.run(
        file,
        options,
        target=target,
        method=method.value,
        trees=trees,
        miss_cost=miss_cost,
        test_costs=test_costs,
        budget=budget,
        keep_leaks=keep_leaks,
    )
