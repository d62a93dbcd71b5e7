"""`outskirts cluster`."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from outskirts.api.options import Options
from outskirts.api.result import Result
from outskirts.cli.command import TableFile, command


class Method(StrEnum):
    importance = "importance"
    density = "density"


@command()
def run(
    file: TableFile,
    options: Options,
    method: Annotated[Method, Option(help="How rows are ranked and joined.")] = Method.importance,
    clusters: Annotated[
        int | None, Option(metavar="N", min=1, help="How many to find. By default the data decide.")
    ] = None,
    scale: Annotated[
        bool, Option(help="Give the columns equal spread. Turn this off for coordinates.")
    ] = True,
    noise: Annotated[bool, Option(help="Label scattered rows -1, in no cluster.")] = True,
) -> Result:
    """Group the rows into clusters, and say what sets each apart."""
    from outskirts.api import cluster

    return cluster.run(file, options, method=method, n_clusters=clusters, scale=scale, noise=noise)
