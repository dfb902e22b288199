"""The command line: options, progress and exit codes. The work is done by the packages below."""

from m2m.cli.app import main

__all__ = ["main"]
