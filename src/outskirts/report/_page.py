"""A result as one HTML file that needs no network."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from numbers import Integral, Real
from typing import Any, TypeAlias

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from outskirts.report._style import as_svg

_LONGEST_TEXT = 400
_LISTING_CHARACTERS = 300_000  # Escaping can make text five times as long.


@dataclass(frozen=True)
class Plot:
    title: str
    figure: Figure
    caption: str = ""
    wide: bool = False  # Whether it takes the whole width of the page.

    @property
    def address(self) -> str:
        """Give the figure as an image's address, where no text in it can act as markup."""
        return (
            "data:image/svg+xml;base64," + base64.b64encode(as_svg(self.figure).encode()).decode()
        )


@dataclass(frozen=True)
class Listing:
    """A table that the reader can sort. A cell is a number or a text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""

    def shown_rows(self) -> list[list[str]]:
        shown, room = [], _LISTING_CHARACTERS
        for row in self.rows:
            cells = list(map(_as_text, row))
            if (room := room - sum(len(cell) + 4 for cell in cells)) < 0:
                break
            shown.append(cells)
        return shown


Section: TypeAlias = Plot | Listing


def render_page(
    finding: str,
    details: Sequence[str],
    sections: Sequence[Section],
    notes: Sequence[str],
) -> str:
    """Lay out the finding, the plots and tables, and the `notes` on how the input was read."""
    folder = files("outskirts.report")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["cut"] = _as_text
    script = (folder / "sort.js").read_text("utf-8")
    return environment.from_string((folder / "page.html").read_text("utf-8")).render(
        finding=finding,
        details=details,
        plots=[section for section in sections if isinstance(section, Plot)],
        listings=[section for section in sections if isinstance(section, Listing) and section.rows],
        notes=notes,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _as_text(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(f'{value:.4g}'):.15g}"
    text = str(value)
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
