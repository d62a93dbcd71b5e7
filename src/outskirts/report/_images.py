"""An image beside its heat map and its nearest good image."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from PIL import Image

from outskirts.report._style import Drawn, drawing

# On the heat map's scale, where a typical good image peaks near 1. These floors leave a good image
# clear, where stretching each map to its own range would always show a hot spot.
_CLEAR, _HOTTEST = 0.95, 1.5
_GAP = 0.04  # Of an image's width.


def plot_finding(finding: Any, *, ax: Axes | None = None) -> Drawn:
    """Show one result of `ImageDetector.inspect`: the image, where it is unusual, and its like.

    Parameters
    ----------
    finding : Finding
        One of the results of `ImageDetector.inspect`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax`.

    Examples
    --------
    >>> import numpy as np
    >>> from outskirts.images import Finding
    >>> finding = Finding(1.5, np.zeros((32, 32, 3), np.uint8))
    >>> from outskirts.report import plot_finding
    >>> figure = plot_finding(finding)
    >>> figure.savefig("plot.png")
    """
    panels = {"image": finding.image}
    if finding.heatmap is not None:
        panels |= {"where it is unusual": _overlaid(finding), "nearest good image": finding.nearest}
    height, width = np.divide(finding.image.shape[:2], max(finding.image.shape[:2]))
    with drawing(ax, height=0.35 + 1.7 * height) as (drawn, axes):
        for position, (title, pixels) in enumerate(panels.items()):
            left = position * (1 + _GAP)
            axes.imshow(pixels, extent=(left, left + width, 0, height))
            axes.annotate(title, (left, height), (0, 4), textcoords="offset points")
        axes.set(xlim=(0, 3 + 2 * _GAP), ylim=(0, height))
        axes.set_axis_off()
    return drawn


def write_heatmap(finding: Any, path: Path) -> None:
    """Write the image, coloured where it is unusual, as a PNG file."""
    Image.fromarray(_overlaid(finding)).save(path, "PNG", compress_level=1)


def _overlaid(finding: Any) -> NDArray[np.uint8]:
    peak = finding.heatmap.max()
    clear, hottest = max(_CLEAR, peak / 2), max(_HOTTEST, peak)
    heat = np.clip((finding.heatmap - clear) / (hottest - clear), 0, 1)
    colours = matplotlib.colormaps["autumn_r"](heat, bytes=True)[..., :3]
    cover = 0.6 * np.minimum(3 * heat, 1)[..., None]
    grey = finding.image.mean(2, keepdims=True)  # The image's own reds would pass for heat.
    return (grey * (1 - cover) + colours * cover).astype(np.uint8)
