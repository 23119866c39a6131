"""The `prosregnet` program."""

import atexit
import gc
import io
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from prosregnet.cli import commands
from prosregnet.cli.console import EXIT_BAD_INPUT, warn
from prosregnet.errors import InputError
from prosregnet.version import __version__


def build_app() -> typer.Typer:
    # Typer's own tracebacks can print local variables, and with them patient data.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback(invoke_without_command=True)
    def options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
        """Prostate image registration. For research only: not a medical device."""
        if version:
            print(__version__)
            raise typer.Exit

    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").add_to(app)
    return app


def main() -> None:
    # Imports make many lasting objects, and searching them for garbage takes much of a short command's time.
    gc.set_threshold(100_000, 50, 100)
    atexit.register(gc.freeze)
    # Unwinding, unlike the default action, removes a half-written result.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    if isinstance(sys.stdout, io.TextIOWrapper):  # Redirected on Windows, it knows few letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app()(prog_name="prosregnet")
    except InputError as error:
        warn(f"Error: {error}")
        sys.exit(EXIT_BAD_INPUT)
    except OSError as error:  # A full disk, say, or a network drive that went away.
        warn(f"Error: {error}")
        sys.exit(1)
