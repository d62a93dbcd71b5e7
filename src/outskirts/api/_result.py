"""What a job found, for a person and for a program."""

import html
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from outskirts._core import progress
from outskirts._core.files import atomic_path
from outskirts._core.wording import counted as counted
from outskirts._core.wording import listed as listed
from outskirts.api._options import File, Options
from outskirts.api._outputs import check_outputs

if TYPE_CHECKING:
    from outskirts.report import Section
    from outskirts.tables import Output


@dataclass(frozen=True)
class Excerpt:
    """A few rows of a list or a table, for a terminal. The page has a section in their place."""

    lines: Sequence[str]

    @classmethod
    def of(cls, lines: Sequence[str], total: int) -> Self:
        """Show the first lines of `total`, and count the others."""
        rest = total - len(lines)
        return cls([*lines, f"... and {rest:,} more."] if lines and rest > 0 else lines)


Detail: TypeAlias = str | Excerpt
Page: TypeAlias = Callable[[], list["Section"]]


def page(name: str, *findings: Any) -> Page:
    """Put off `_pages.NAME.sections(*findings)` until it is wanted, as plots are slow to load."""
    return lambda: import_module(f"outskirts.api._pages.{name}").sections(*findings)


@dataclass(eq=False, repr=False)
class Result:
    """What a call of `outskirts.api` found.

    Printing it gives the command's summary, and a notebook shows its report.

    Attributes
    ----------
    rows : frame, dict or list of dicts
        What the command's `-o` holds, as the kind of table that came in, under its index. For a
        file it is a pandas frame, or without pandas a dict of columns, and loads on first use.
    summary : dict
        What the command's `--json` prints.
    model : estimator or None
        What the command's `--save` writes, for `apply` or `outskirts.save`.
    finding : str
        The result in one sentence.
    passed : bool
        False if `apply` was given `strict` or `max_outliers`, and the rows failed that gate.

    Examples
    --------
    >>> from outskirts import api
    >>> result = api.detect({"mass": [9.8, 10.1, 10.0, 9.9, 10.2] * 20 + [250.0]})
    >>> result.finding
    'Flagged 1 of 101 rows (1.0%).'
    >>> result.summary["outliers"], result.rows["is_outlier"][-1]
    (1, 1)
    >>> result.write("flagged.csv")
    >>> result.to_html("flagged.html")
    """

    finding: str
    details: Sequence[Detail] = ()
    facts: dict[str, Any] = field(default_factory=dict)  # The summary, in any types.
    account: Sequence[str] = ()  # How the input was read.
    output: "Output | None" = None
    make_model: Callable[[], Any] = lambda: None  # A base needs no scikit-learn until then.
    sections: Page = list
    inputs: Sequence[Path] = ()  # No output may replace these.
    written: Sequence[Path] = ()

    @cached_property
    def rows(self) -> Any:
        return self.output and self.output.load()

    @cached_property
    def summary(self) -> dict[str, Any]:
        return _plain(self.facts)

    @cached_property
    def model(self) -> Any:
        return self.make_model()

    @property
    def passed(self) -> bool:
        return self.facts.get("passed", True)

    def write(self, path: File) -> None:
        """Write the rows as `-o` does, in the format that the name's ending gives."""
        check_outputs(Options(output=Path(path)), self.inputs)
        if self.output:
            self.output.write(Path(path))

    def to_html(self, path: File) -> None:
        """Write the report as `--report` does: one page that works offline."""
        check_outputs(Options(report=Path(path)), self.inputs)
        progress.step(f"Writing {Path(path).name}")
        with atomic_path(Path(path)) as file:
            file.write_bytes(self._page().encode("utf-8", "replace"))

    def deliver(self, options: Options) -> Self:
        """Write the rows, the model and the report, where the options ask for them."""
        if options.output:
            self.write(options.output)
        if options.save:
            from outskirts.persist import save

            save(self.model, options.save)
        if options.report:
            self.to_html(options.report)
        self.written = options.outputs
        return self

    def paragraphs(self) -> list[list[str]]:
        """Give the lines of the printed summary."""
        lines = [self.finding]
        for detail in self.details:
            lines += [detail] if isinstance(detail, str) else [f"  {row}" for row in detail.lines]
        names = ["standard output" if str(path) == "-" else str(path) for path in self.written]
        written = [f"Wrote {', '.join(names)}."] if names else []
        return [paragraph for paragraph in (lines, list(self.account), written) if paragraph]

    def __repr__(self) -> str:
        return "\n\n".join(map("\n".join, self.paragraphs()))

    def _repr_html_(self) -> str:
        """Show the page in a frame, so that its styles stay out of the notebook's."""
        style = "width: 100%; height: 42rem; border: 0"
        source = html.escape(self._page())
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'

    def _page(self) -> str:
        from outskirts.report import render_page

        sentences = [detail for detail in self.details if isinstance(detail, str)]
        return render_page(self.finding, sentences, self.sections(), self.account)


def _plain(value: Any) -> Any:
    """Give a value in JSON's own types, which have no NaN or infinity."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
