"""`outskirts apply`."""

from pathlib import Path
from typing import Annotated

import typer

from outskirts.cli.command import ModelFile, command
from outskirts.cli.commands.detect import Events
from outskirts.cli.commands.images import Backbone, Device, Heatmaps


@command
def apply(
    model: ModelFile,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table, or a folder of images.")],
    *,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 1 if a column has changed.")
    ] = False,
    max_outliers: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Exit with status 1 if more rows are flagged."),
    ] = None,
    events: Events = None,
    heatmaps: Heatmaps = None,
    backbone: Backbone = None,
    device: Device = None,
) -> None:
    """Run a saved model on new rows, or on a folder of images."""
