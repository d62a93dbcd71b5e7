"""`outskirts cluster`."""

from typing import Annotated, Literal

from typer import Option

from outskirts.cli.command import TableFile, command

Method = Literal["importance", "density"]


@command
def cluster(
    file: TableFile,
    *,
    method: Annotated[Method, Option(help="How rows are ranked and joined.")] = "importance",
    clusters: Annotated[
        int | None, Option(metavar="N", min=1, help="How many to find. By default the data decide.")
    ] = None,
    scale: Annotated[
        bool, Option(help="Give the columns equal spread. Turn this off for coordinates.")
    ] = True,
    noise: Annotated[bool, Option(help="Label scattered rows -1, in no cluster.")] = True,
) -> None:
    """Group the rows into clusters, and say what sets each apart."""
