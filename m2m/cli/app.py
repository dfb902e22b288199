"""The entry point, and the one place where errors become messages and exit codes."""

import atexit
import gc
import importlib
import pkgutil
import sys
import traceback
from typing import Annotated, NoReturn

import typer

from m2m import __version__
from m2m.cli import commands
from m2m.git.repo import forget_inherited_repository
from m2m.util.errors import Exit, M2MError, RunError


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"m2m {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Say which of your lines an upgrade breaks, and keep a project working against a fast-moving upstream."""


def build_app(wanted: str = "") -> typer.Typer:
    """The Typer application. Given the name of a command, it loads only that one, which is quicker."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(epilog="New here? Run `m2m deps` in your project, or `m2m demo`.")(_root)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        importlib.import_module(f"{commands.__name__}.{name}").register(app)
    return app


def main() -> None:
    # An analysis leaves millions of objects behind, and collecting them on the way out takes half a second.
    atexit.register(gc.freeze)
    forget_inherited_repository()
    try:
        build_app(*sys.argv[1:2])(prog_name="m2m")
    except M2MError as error:
        _fail(error)
    except OSError as error:
        _fail(_explained(error))
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)
    except Exception:
        # Python would exit 1, which scripts read as "done, with breaks".
        traceback.print_exc()
        _fail(RunError("m2m failed in a way that it did not expect.", "Please report it, with the text above."))


def _explained(error: OSError) -> RunError:
    reason = error.strerror or str(error)
    cause = f"{error.filename}: {reason}." if error.filename else f"{reason}."
    return RunError(cause, "Fix that and run m2m again.")


def _fail(error: M2MError) -> NoReturn:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(error.exit_code)
