"""`outskirts base`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from outskirts._core.errors import InputError
from outskirts.api.options import Options
from outskirts.api.result import Result
from outskirts.cli.command import TableFile, command


@command()
def run(
    file: TableFile,
    options: Options,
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
) -> Result:
    """Compress a table to the rows on the boundary of its normal rows."""
    from outskirts.api import base

    options = replace(options, shape=shape)
    if update:
        choices = max_points, keep_outliers, options.columns, options.ignore, options.scheduler
        if radius != "auto" or any(choices):
            raise InputError("--update uses the model's own columns and settings, and runs here.")
        return base.update(update, file, options)
    try:
        size = radius.lower() if radius.lower() == "auto" else float(radius)
    except ValueError:
        raise InputError(f'--radius must be a number, inf or auto, not "{radius}".') from None
    cap = max_points or "auto"
    return base.run(file, options, radius=size, max_points=cap, keep_outliers=keep_outliers)
