"""The command line. Each module in `commands` parses its options and calls one job."""

import gc
import pkgutil
import signal
import sys
from importlib import import_module

import typer

from outskirts.cli import commands
from outskirts.cli.display import print_error


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Find what is rare in data.",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(import_module(f"{commands.__name__}.{module.name}").run)
    return app


def main() -> None:
    gc.disable()  # A command makes few cycles, and collecting during imports costs a tenth of it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # Unwind, so temporary files go.
    try:
        status = build_app()(sys.argv[1:] or ["--help"], "outskirts", standalone_mode=False)
    except typer.TyperException as error:
        print_error(ValueError(getattr(error, "format_message", error.__str__)()))
        status = 2
    except Exception as error:
        # DuckDB wraps a signal that arrives during a query.
        stopped = isinstance(error.__cause__ or error.__context__, KeyboardInterrupt | SystemExit)
        if not stopped:
            print_error(ValueError(f"unexpected {type(error).__name__}: {error}"))
        status = 130 if stopped else 2
    gc.freeze()  # Nor is there any need to collect at exit.
    sys.exit(status)
