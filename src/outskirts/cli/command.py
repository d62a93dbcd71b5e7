"""What every command shares: its options, and how it reports a result or an error."""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from outskirts import api
from outskirts.api._options import shared_options
from outskirts.cli.display import print_error, print_result, showing_progress
from outskirts.cli.signals import interrupted

TableFile = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="A CSV, XLSX, Parquet, Arrow or JSON file, a folder or pattern of them, or -.",
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that --save wrote.")]


def _shared_options(
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Write the rows: .csv, .tsv, .jsonl, .parquet, .xlsx, or -."),
    ] = None,
    save: Annotated[Path | None, Option(metavar="MODEL", help="Save the model, for apply.")] = None,
    report: Annotated[
        Path | None, Option(metavar="PAGE.html", help="Write a report with plots.")
    ] = None,
    columns: Annotated[
        list[str] | None, Option(metavar="A,B", help="Use only these columns.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Leave these out.")] = None,
    seed: Annotated[int, Option(min=0, help="Seed for every random choice.")] = 0,
    jobs: Annotated[int | None, Option(help="Threads to use.  [default: all cores]")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Pass over the rows on this Dask cluster.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print one JSON object, not a summary.")] = False,
    debug: Annotated[bool, Option("--debug", help="Show the traceback of an error.")] = False,
    sheet: Annotated[str | None, Option(help="The sheet to read, by name or position.")] = None,
    separator: Annotated[str | None, Option(help='The separator; "tab" for a tab.')] = None,
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")] = None,
    encoding: Annotated[str | None, Option(help="The text encoding, such as cp1252.")] = None,
    header: Annotated[
        int | None, Option(metavar="LINE", min=0, help="The header's line; 0 if there is none.")
    ] = None,
    footer: Annotated[
        int | None, Option(metavar="N", min=0, help="How many rows at the end are not data.")
    ] = None,
    quote: Annotated[
        str | None, Option(metavar="MARK", help='The quote around cells, or "none".')
    ] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="CODE", help='A code for missing cells, or "none".')
    ] = None,
    numeric: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Read this column as numbers.")
    ] = None,
    categorical: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Read this column as categories.")
    ] = None,
) -> None:
    """Only this function's signature is used."""


def command(declaration: Callable[..., None]) -> Callable[..., None]:
    """Make the command that calls the function of `api` with the declaration's name.

    The declaration gives the help and the job's own options. Its positional parameters are the
    command's arguments, and its keywords are those of the job.
    """
    job, own = declaration.__name__, inspect.signature(declaration).parameters.values()
    every = inspect.signature(_shared_options).parameters.values()
    shared = [option for option in every if option.name in {*shared_options(job), "json", "debug"}]

    @wraps(declaration)
    def run(json: bool, debug: bool, **keywords: Any) -> None:
        arguments = [keywords.pop(p.name) for p in own if p.kind != p.KEYWORD_ONLY]
        try:
            with showing_progress():
                result = getattr(api, job)(*arguments, **keywords)
        except BrokenPipeError:
            raise  # The reader has had enough, as `head` does. typer ends quietly.
        except Exception as error:
            if interrupted():  # DuckDB turns a signal during a query into an error of its own.
                raise
            print_error(error, debug=debug)
            raise typer.Exit(2) from error
        rows_on_stdout = str(keywords.get("output")) == "-"
        print_result(result, sys.stderr if rows_on_stdout else sys.stdout, as_json=json)
        if not result.passed:
            raise typer.Exit(1)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
