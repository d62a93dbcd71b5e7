"""`outskirts apply`."""

from pathlib import Path
from typing import Annotated

import typer

from outskirts.api.options import Options
from outskirts.api.result import Result
from outskirts.cli.command import COLUMN_CHOICE, command
from outskirts.cli.commands.images import Backbone, Device, Heatmaps


@command(without=("save", "seed", "numeric", "categorical", *COLUMN_CHOICE))
def run(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that --save wrote.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table, or a folder of images.")],
    options: Options,
    heatmaps: Heatmaps = None,
    backbone: Backbone = None,
    device: Device = None,
) -> Result:
    """Run a saved model on new rows, or on a folder of images."""
    from outskirts.api import apply

    return apply.run(model, file, options, heatmaps=heatmaps, backbone=backbone, device=device)
