"""What the tox environment that runs the tests installs."""

import configparser
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from m2m.testrun.environments.errors import BuildError
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.model import TEST_NAME, Needs, strings, table
from m2m.util.toml import lookup

_PYTHON = re.compile(r"(?:py|cpython|python)?(3)\.?(\d{1,2})")
_CONDITION = re.compile(r"([\w{}!.,-][\w{}!., -]*):(?:\s+(.*)|$)")
_OTHER_JOB = re.compile(r"docs?|lint|flake8|mypy|typ(e|es|ing)|style|isort|pypy.*|min.*|old.*|low.*|legacy")
_UNRELEASED = re.compile(r"://|(^|\s)--pre\b")
# They make environments, which here is m2m's part.
_MANAGER = re.compile(r"(?i)(poetry|pdm|pipenv)(?![\w-])")
_MAX_ENVIRONMENTS = 5000
_MAX_DEPTH = 5


def tox_needs(files: ProjectFiles, python: str) -> Needs:
    """For a Python such as `3.12`. Of a matrix, it takes the environment with the newest released versions."""
    native, root = _native(files), str(files.folder)
    if ini := _ToxIni.find(files):
        return ini.needs(ini.environment(python), root)
    stated = table(lookup(native, "set_env")).items()
    variables = {key: _substituted(value, root) for key, value in stated if isinstance(value, str)}
    return Needs(
        _requirements([_substituted(line) for line in strings(lookup(native, "deps"))]),
        strings(lookup(native, "extras")),
        strings(lookup(native, "dependency_groups")),
        {key: value for key, value in variables.items() if "{" not in value},
    )


def tox_commands(files: ProjectFiles) -> list[str]:
    """The command lines of the environment that runs the tests, unless they start outside the project's root."""
    if ini := _ToxIni.find(files):
        name = ini.environment(f"3.{sys.version_info.minor}")
        return [] if ini.values(name, "changedir") or ini.values(name, "change_dir") else ini.values(name, "commands")
    commands = None if lookup(_native(files), "change_dir") else lookup(_native(files), "commands")
    return [_substituted(shlex.join(_spread(each))) for each in commands] if isinstance(commands, list) else []


def _native(files: ProjectFiles) -> object:
    """The settings of every environment, where they are written as TOML."""
    return lookup(files.pyproject, "tool", "tox", "env_run_base") or files.toml("tox.toml").get("env_run_base")


def _spread(command: object) -> Iterator[str]:
    """The words of a command in TOML, where a table stands for `{posargs}`."""
    for word in command if isinstance(command, list) else ():
        yield from [word] if isinstance(word, str) else strings(lookup(word, "default"))


def tox_pythons(files: ProjectFiles) -> set[str]:
    """The minor versions of Python in tox.ini's list of environments."""
    ini = _ToxIni.find(files)
    return {python for name in (ini.names() if ini else ()) if (python := _python_of(name))}


@dataclass(frozen=True)
class _ToxIni:
    sections: dict[str, dict[str, str]]

    @classmethod
    def find(cls, files: ProjectFiles) -> "_ToxIni | None":
        legacy = lookup(files.pyproject, "tool", "tox", "legacy_tox_ini") or ""
        texts = {"tox.ini": files.text("tox.ini"), "setup.cfg": files.text("setup.cfg"), "pyproject.toml": str(legacy)}
        for path, text in texts.items():
            if "[testenv" not in text.lower():
                continue
            parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
            try:
                parser.read_string(text, path)
            except configparser.Error as error:
                cause = f"tox's settings cannot be read: {' '.join(str(error).split())}"
                raise BuildError(cause, "Correct them, or name what the tests need in `tests.dependencies`.") from error
            return cls({name.strip().lower(): dict(parser[name]) for name in parser.sections()})
        return None

    def names(self) -> list[str]:
        core = self.sections.get("tox") or self.sections.get("tox:tox") or {}
        return list(_expanded(core.get("env_list") or core.get("envlist") or ""))

    def environment(self, python: str) -> str:
        """The name of the environment to copy. If none is for this Python, one for another is adapted."""
        own = f"py{python.replace('.', '')}"

        def rank(name: str) -> tuple[bool, bool, bool, bool, list[int]]:
            factors = name.split("-")
            return (
                not any(map(_OTHER_JOB.fullmatch, factors)),
                not any(map(_UNRELEASED.search, self.values(name, "deps"))),
                _python_of(name) == python,
                any(map(TEST_NAME.fullmatch, factors)),
                [int(number) for number in re.findall(r"\d+", name)],
            )

        names = [
            *self.names(),
            *(name.removeprefix("testenv:") for name in self.sections if name.startswith("testenv:")),
        ]
        testing = [name for name in self.names() if _python_of(name) or name.split("-")[0] == "py"]
        best = max(testing or list(filter(TEST_NAME.fullmatch, names)) or [own], key=rank)
        if _python_of(best) in (python, None):
            return best if _python_of(best) or self._section(best) else f"{own}-{best}"
        return "-".join(own if _PYTHON.fullmatch(factor) else factor for factor in best.split("-"))

    def needs(self, name: str, root: str) -> Needs:
        def words(key: str) -> tuple[str, ...]:
            return tuple(word for line in self.values(name, key) for word in re.split(r"[\s,]+", line) if word)

        settings = (line.partition("=") for key in ("setenv", "set_env") for line in self.values(name, key, root))
        return Needs(
            _requirements(self.values(name, "deps")),
            words("extras"),
            words("dependency_groups"),
            {key.strip(): value.strip() for key, sign, value in settings if sign and "{" not in value},
        )

    def _section(self, name: str) -> dict[str, str]:
        """The settings that an environment has besides `[testenv]`."""
        headed = (item for item in self.sections.items() if item[0].startswith("testenv:"))
        return next((keys for head, keys in headed if name in _expanded(head.removeprefix("testenv:"))), {})

    def values(self, name: str, key: str, root: str = ".") -> list[str]:
        text = (self.sections.get("testenv", {}) | self._section(name)).get(key, "")
        return [_substituted(line, root) for line in self._lines(text, set(name.split("-")), _MAX_DEPTH)]

    def _lines(self, text: str, factors: set[str], depth: int) -> Iterator[str]:
        """The lines that apply to an environment, with those that `{[section]key}` stands for."""
        for line in map(str.strip, re.sub(r"\\\n\s*", " ", text).split("\n")):
            condition = _CONDITION.fullmatch(line)
            if condition and not any(_meets(factors, each) for each in _expanded(condition[1])):
                continue
            value = (condition[2] or "") if condition else line
            if other := re.fullmatch(r"\{\[([^\]]+)\]([\w-]+)\}", value):
                referred = self.sections.get(other[1].lower(), {}).get(other[2].lower(), "")
                yield from self._lines(referred, factors, depth - 1) if depth else ()
            elif value:
                yield value


def _requirements(lines: list[str]) -> tuple[str, ...]:
    return tuple(line for line in lines if "{" not in line and not _MANAGER.match(line))


def _substituted(line: str, root: str = ".") -> str:
    line = re.sub(r"\{(toxinidir|tox_root)\}", lambda _: root, line).replace("{/}", "/").replace("{:}", ":")
    line = re.sub(r"\{posargs:?([^{}]*)\}", r"\1", line)
    return re.sub(r"\{env:\w+:([^{}]*)\}", r"\1", line)


def _meets(factors: set[str], condition: str) -> bool:
    return all((part.removeprefix("!") in factors) != part.startswith("!") for part in condition.split("-"))


def _python_of(name: str) -> str | None:
    return next((f"{found[1]}.{found[2]}" for each in name.split("-") if (found := _PYTHON.fullmatch(each))), None)


def _expanded(text: str) -> Iterator[str]:
    """The names in a list such as `py{310,311}-{a,b}, docs` or `py3{9-12}`."""
    queue = re.findall(r"(?:[^\s,{}]|\{[^{}]*\})+", text)[::-1]
    for _ in range(_MAX_ENVIRONMENTS):
        if not queue:
            return
        name = queue.pop()
        if choice := re.search(r"\{([^{}]*)\}", name):
            queue += [name[: choice.start()] + each + name[choice.end() :] for each in _options(choice[1])][::-1]
        else:
            yield name


def _options(text: str) -> Iterator[str]:
    for option in map(str.strip, text.split(",")):
        span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", option)
        yield from map(str, range(int(span[1]), int(span[2]) + 1)) if span else [option]
