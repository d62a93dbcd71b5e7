"""`outskirts base`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from outskirts.cli.command import TableFile, command


@command
def base(
    file: TableFile,
    *,
    coverage: Annotated[
        Any,
        Option(metavar="SHARE", parser=str, help="The share of new normal rows to hold, or none."),
    ] = 0.99,
    radius: Annotated[
        str,
        Option(
            metavar="R", help="The ball's radius: in the data's units, 30km, or inf for the hull."
        ),
    ] = "auto",
    max_points: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Cap the base, and simplify an outline."),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Draw one base for each value of this column.")
    ] = None,
    map: Annotated[
        str, Option(metavar="LAT,LON", help="The columns of latitude and longitude, or none.")
    ] = "auto",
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
