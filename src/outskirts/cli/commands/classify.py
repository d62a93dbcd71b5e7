"""`outskirts classify`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from outskirts.cli.command import TableFile, command

Target = Annotated[str, Option(metavar="COLUMN", help="The column that holds the classes.")]
Group = Annotated[
    str | None,
    Option(metavar="COLUMN", help='Hold out together the rows of each patient, say; or "none".'),
]
KeepLeaks = Annotated[
    bool, Option("--keep-leaks", help="Use even the columns that restate the label.")
]


Method = Literal["forest", "iefs"]


@command
def classify(
    file: TableFile,
    *,
    target: Target,
    group: Group = None,
    time: Annotated[
        str | None,
        Option(metavar="COLUMN", help='Also test on the latest rows by this column; or "none".'),
    ] = None,
    method: Annotated[Method, Option(help="The classifier.")] = "forest",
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
) -> None:
    """Learn to find a rare class, and say how well that works."""
