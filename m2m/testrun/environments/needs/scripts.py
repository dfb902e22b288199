"""What the install commands of a project's GitHub workflows and nox sessions ask for. None of them is run."""

import ast
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from m2m.project.lockfiles.requirements_file import RequirementLine
from m2m.semantic.syntax.parse import UnreadableSource, parse_native
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.model import ALL, TEST_NAME, Needs
from m2m.testrun.environments.needs.workflows import jobs_that_test

_INSTALLS = re.compile(r"\b(pip3? install|uv sync|uv run|poetry (?:install|sync)|pdm (?:install|sync))\b([^\n;&|]*)")
_OWN_PATH = re.compile(r"\./?(?:\[(.*)\])?")
_EXTRA_OPTIONS = ("--extra", "--extras", "-E")
_GROUP_OPTIONS = ("--group", "--with", "--only", "--only-group", "-G", "-dG")
_OTHER_OPTIONS = (
    "-c",
    "-i",
    "-f",
    "-p",
    "--python",
    "--constraint",
    "--index-url",
    "--extra-index-url",
    "--resolution",
)
_TOOLS = re.compile(r"(?i)(pip|uv|wheel|build|poetry|pdm|pipenv|hatch|nox|tox.*|codecov|coveralls)")


def workflow_needs(files: ProjectFiles) -> Needs:
    """What the first job that runs the tests installs."""
    scripts = ("\n".join(step.script for step in job) for job in jobs_that_test(files))
    jobs = (sum((_of_command(*each) for each in _INSTALLS.findall(script)), Needs()) for script in scripts)
    return next(filter(None, jobs), Needs())


def workflow_commands(files: ProjectFiles) -> Iterator[str]:
    """The command lines of the steps that start in the project's root, in the jobs that run tests."""
    steps = (step for job in jobs_that_test(files) for step in job if step.in_root)
    return (line.strip() for step in steps for line in step.script.split("\n"))


def nox_needs(files: ProjectFiles) -> Needs:
    """What the session named for tests passes to `install`, as far as it is written out."""
    with suppress(SyntaxError, UnreadableSource):
        for node in parse_native(files.text("noxfile.py")).body:
            if isinstance(node, ast.FunctionDef) and TEST_NAME.fullmatch(node.name):
                return sum((_of_words(words, True) for words in _install_calls(node)), Needs())
    return Needs()


def _install_calls(function: ast.FunctionDef) -> Iterator[list[str]]:
    for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
        if isinstance(call.func, ast.Attribute) and call.func.attr == "install":
            yield [str(each.value) if isinstance(each, ast.Constant) else "$" for each in call.args]


def _of_command(command: str, rest: str) -> Needs:
    try:
        words = shlex.split(re.sub(r"\$\{\{.*?\}\}", "$", rest))
    except ValueError:
        return Needs()
    needs = _of_words(words, command.startswith("pip"))
    # PDM's option takes extras too.
    return needs + Needs(extras=needs.groups) if command.startswith("pdm") else needs


def _of_words(words: list[str], names_packages: bool) -> Needs:
    lines: list[str] = []
    extras: list[str] = []
    groups: list[str] = []
    split = (re.fullmatch(r"(--[\w-]+)=(.*)|(-[rG])(.+)", word) or word for word in words)
    queue = iter(
        [part for each in split for part in ([each] if isinstance(each, str) else filter(None, each.groups()))]
    )
    for word in queue:
        if word in (*_EXTRA_OPTIONS, *_GROUP_OPTIONS):
            names = re.split(r"[\s,]+", next(queue, "").replace(":all", ALL))
            (extras if word in _EXTRA_OPTIONS else groups).extend(names)
        elif word in ("--all-extras", "--all-groups"):
            (extras if word == "--all-extras" else groups).append(ALL)
        elif word in ("-r", "--requirement"):
            lines.append(f"-r {next(queue, '$')}")
        elif word in _OTHER_OPTIONS:
            next(queue, "")
        elif own := _OWN_PATH.fullmatch(word):
            extras += re.findall(r"[\w.-]+", own[1] or "")
        elif names_packages and (named := RequirementLine(word).requirement) and not _TOOLS.fullmatch(named.name):
            lines += [] if named.url else [word]
    return Needs(tuple(line for line in lines if "$" not in line), tuple(extras), tuple(groups))
