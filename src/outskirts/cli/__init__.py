"""The command line. Each module in `commands` parses its options and calls one job."""

import pkgutil
from importlib import import_module

import typer

from outskirts.cli import commands


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Find what is rare in data.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(import_module(f"{commands.__name__}.{module.name}").run)
    return app


def main() -> None:
    import gc

    gc.disable()  # A command makes few cycles, and collecting during imports costs a tenth of it.
    try:
        build_app()(prog_name="outskirts")
    finally:
        gc.freeze()  # Nor is there any need to collect at exit.
