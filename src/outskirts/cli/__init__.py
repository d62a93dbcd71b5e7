"""The command line. Each module in `commands` declares the options of one call of `api`."""

import gc
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from outskirts import __version__
from outskirts._core.errors import InputError
from outskirts.cli import commands
from outskirts.cli.display import print_error
from outskirts.cli.signals import interrupted, unwind_on_signals


def _print_version(asked: bool) -> None:
    if asked:
        print(f"outskirts {__version__}")
        raise typer.Exit


def _root_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find what is rare in data."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root_options)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command()(getattr(import_module(f"{commands.__name__}.{module.name}"), module.name))
    return app


def main() -> None:
    gc.disable()  # A command makes few cycles, and collecting during imports costs a tenth of it.
    unwind_on_signals()
    try:
        status = build_app()(sys.argv[1:] or ["--help"], "outskirts", standalone_mode=False)
    except typer.TyperException as error:
        print_error(InputError(getattr(error, "format_message", error.__str__)()))
        status = 2
    except Exception as error:
        if not interrupted():
            print_error(error)
        status = interrupted() or 2
    gc.freeze()  # Nor is there any need to collect at exit.
    sys.exit(status)
