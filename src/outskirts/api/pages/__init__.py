"""What each job shows in its report. Plots are slow to load, so these load only on request."""

from importlib import import_module
from typing import Any

from outskirts._core import progress
from outskirts.api.options import Options
from outskirts.api.result import Result


def reported(result: Result, options: Options, page: str, *facts: Any) -> Result:
    """Write the report, if one was asked for, with the `sections(*facts)` of the module `page`."""
    if options.report:
        from outskirts.report import write_page

        progress.step(f"Writing {options.report.name}")
        sections = import_module(f"{__name__}.{page}").sections(*facts)
        # Indented lines are a terminal's stand-in for the tables on the page.
        details = [line for line in result.details if not line.startswith(" ")]
        write_page(options.report, result.finding, details, sections, result.reading)
    return result
