"""`outskirts images`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from outskirts.cli.command import command

Heatmaps = Annotated[
    Path | None, Option(metavar="FOLDER", help="Write where each image is unusual, as PNG files.")
]
Backbone = Annotated[
    str | None,
    Option(metavar="NAME", help="For images, the pretrained network: a name or a folder."),
]
Device = Annotated[
    str | None, Option(metavar="NAME", help="For images: auto, cpu, cuda and so on.")
]


Method = Literal["pretrained", "svdd", "transform"]


Preset = Literal["cpu", "full"]


@command
def images(
    folder: Annotated[
        Path,
        Argument(metavar="GOOD_FOLDER", help="Good images, or a folder with train/good and test."),
    ],
    *,
    test: Annotated[
        Path | None, Option(metavar="FOLDER", help="The images to score, or one image.")
    ] = None,
    method: Annotated[Method, Option(help="How images are scored.")] = "pretrained",
    heatmaps: Heatmaps = None,
    false_alarm_rate: Annotated[
        float, Option(metavar="SHARE", help="Allow this share of good images to be flagged.")
    ] = 0.01,
    image_size: Annotated[
        int | None, Option(metavar="PIXELS", help="The side to which images are resized.")
    ] = None,
    backbone: Backbone = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="Training steps, for svdd and transform.")
    ] = None,
    preset: Annotated[Preset | None, Option(help="For transform; full needs a GPU.")] = None,
    device: Device = None,
) -> None:
    """Find defective images, given a folder of good ones."""
