"""The look that all plots share. Figures are made without pyplot, so none needs a screen."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

ORDINARY, ACCENT, ALARM = "#9aa5b1", "#1763a6", "#c8372d"

Drawn: TypeAlias = Any  # The caller's axes, or without them a new figure.

_STYLE: Any = {
    "text.parse_math": False,  # A dollar sign in a column's name is only text.
    "svg.fonttype": "none",  # The browser draws the letters, so every script is shown.
    "svg.hashsalt": "outskirts",
    "font.size": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 7),
    "legend.frameon": False,
}
_LONGEST_LABEL = 32


class _Figure(Figure):
    def _repr_svg_(self) -> str:
        """Show itself in a notebook, whether or not pyplot is in use."""
        return as_svg(self)


@contextmanager
def drawing(
    ax: Axes | None, width: float = 5.4, height: float = 4.2
) -> Iterator[tuple[Drawn, Axes]]:
    """Draw inside this block. One panel to a figure lets a narrow page stack them."""
    with matplotlib.rc_context(_STYLE):
        if ax is not None:
            yield ax, ax
        else:
            figure = _Figure((width, height), layout="constrained")
            yield figure, figure.add_subplot()


def legend_above(axes: Axes) -> None:
    axes.legend(
        loc="lower left", bbox_to_anchor=(-0.02, 1), ncols=3, columnspacing=1, handletextpad=0.3
    )


def short(label: object) -> str:
    """Fit a user's text on an axis. Control characters are not allowed in SVG."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def as_svg(figure: Figure) -> str:
    text = io.StringIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(text, format="svg", dpi=130, metadata={"Date": None})
    return text.getvalue()
