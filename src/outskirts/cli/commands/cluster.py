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
        str | None,
        Option(metavar="N", help="How many to find, or a range: 3-8. By default the data decide."),
    ] = None,
    min_size: Annotated[
        str | None, Option(metavar="N", help="The fewest rows in a cluster, or a share: 5%.")
    ] = None,
    scale: Annotated[
        bool | None,
        Option(
            help="Give all columns equal spread, or keep their units. By default, as they need."
        ),
    ] = None,
    noise: Annotated[bool, Option(help="Label scattered rows -1, in no cluster.")] = True,
) -> None:
    """Group the rows into clusters, and say what sets each apart."""
