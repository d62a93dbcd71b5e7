"""`outskirts apply`."""

from pathlib import Path
from typing import Annotated

import typer

from outskirts.cli.command import command
from outskirts.cli.commands.images import Backbone, Device, Heatmaps


@command
def apply(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that --save wrote.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table, or a folder of images.")],
    *,
    heatmaps: Heatmaps = None,
    backbone: Backbone = None,
    device: Device = None,
) -> None:
    """Run a saved model on new rows, or on a folder of images."""
