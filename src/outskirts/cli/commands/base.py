"""`outskirts base`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from outskirts.cli.command import TableFile, command


@command
def base(
    file: TableFile,
    *,
    radius: Annotated[
        str, Option(metavar="R", help="The ball's radius in the data's units; inf for the hull.")
    ] = "auto",
    max_points: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Cap the base.  [default: 2,000 above three columns]"),
    ] = None,
    keep_outliers: Annotated[
        bool, Option("--keep-outliers", help="Remove no row before drawing the base.")
    ] = False,
    shape: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the region: .geojson (2 columns), .obj or .ply (3)."),
    ] = None,
    update: Annotated[
        Path | None,
        Option(metavar="MODEL", help="Add the rows to this saved base, in place unless --save."),
    ] = None,
) -> None:
    """Compress a table to the rows on the boundary of its normal rows."""
