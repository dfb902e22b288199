"""The command line as the pages show it, and as it is."""

import re
import shlex

import typer

from m2m.cli.app import build_app


def _leaves(group, prefix=""):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "list_commands"):
            yield from _leaves(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


COMMANDS = dict(_leaves(typer.main.get_command(build_app())))


def options_of(command):
    names = (name for option in command.params for name in (*option.opts, *option.secondary_opts))
    return {name for name in names if name.startswith("-")} | {"--help"}


def commands_in(script):
    """The words of each command in a shell script, without prompts, variables, comments and redirections."""
    for line in script.replace("\\\n", " ").splitlines():
        line = re.sub(r"\s\d?>+\s*\S+", "", re.sub(r"(^|\s)#.*", "", line))
        for command in re.split(r"\s(?:\|\|?|&&)\s|;\s", line):
            words = shlex.split(command)
            while words and re.fullmatch(r"\$|\w+=.*", words[0]):
                del words[0]
            if words:
                yield [re.sub(r"^\.venv/bin/", "", words[0]), *words[1:]]


def split(words):
    """The name of the command that these words after `m2m` call, and its arguments. The name is None for no command."""
    length = next((length for length in (2, 1) if " ".join(words[:length]) in COMMANDS), 0)
    return " ".join(words[:length]) or None, words[length:]
