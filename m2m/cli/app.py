"""The entry point, and the one place where errors become messages and exit codes."""

import atexit
import errno
import gc
import importlib
import pkgutil
import sys
from typing import Annotated, NoReturn

import typer

from m2m import __version__
from m2m.cli import commands
from m2m.errors import Exit, M2MError, RunError
from m2m.git.repo import forget_inherited_repository


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"m2m {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Keep a downstream project working against a fast-moving upstream."""


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    # An analysis leaves millions of objects behind, and collecting them on the way out takes half a second.
    atexit.register(gc.freeze)
    forget_inherited_repository()
    try:
        build_app()(prog_name="m2m")
    except M2MError as error:
        _fail(error)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "Free some space, or set M2M_CACHE_DIR to a larger disk." if full else "Mend that and run m2m again."
        _fail(RunError(str(error), remedy))
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)


def _fail(error: M2MError) -> NoReturn:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(error.exit_code)
