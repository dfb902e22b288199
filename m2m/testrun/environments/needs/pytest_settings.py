"""What a project's settings for pytest ask of the environment."""

import re

from m2m.config.tests import TestSettings
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.model import Needs
from m2m.testrun.selection.discovery import pytest_options, words_of

# pytest does not start with an option that it does not know.
_BY_OPTION = {
    "pytest-asyncio": r"--asyncio-mode",
    "pytest-benchmark": r"--benchmark-.+",
    "pytest-cov": r"--cov(-.+)?|--no-cov.*",
    "pytest-django": r"--ds|--(reuse|create)-db|--no-?migrations",
    "pytest-rerunfailures": r"--reruns",
    "pytest-socket": r"--disable-socket",
    "pytest-timeout": r"--timeout",
    "pytest-xdist": r"-n(auto|logical|\d+)?|--numprocesses|--dist",
}
# It ignores a key that it does not know, and before release 8.4 it then skips every `async` test.
_BY_KEY = {"asyncio_mode": "pytest-asyncio", "django_settings_module": "pytest-django"}


def plugin_needs(files: ProjectFiles, arguments: tuple[str, ...]) -> Needs:
    """The plugins that pytest's settings and `arguments` call for, whether or not the project lists them."""
    options = {key.lower(): value for key, value in pytest_options(files.folder).items()}
    given = [word.partition("=")[0] for word in (*words_of(options.get("addopts")), *arguments)]
    names = [name for name, option in _BY_OPTION.items() if any(re.fullmatch(option, word) for word in given)]
    names += [name for key, name in _BY_KEY.items() if key in options]
    return Needs((*names, *words_of(options.get("required_plugins"))))


def fails_on_warnings(files: ProjectFiles, settings: TestSettings, needs: Needs) -> bool:
    """Whether any filter turns warnings into errors."""
    options, variables = pytest_options(files.folder), {**needs.variables, **settings.env}
    texts = (options.get("filterwarnings"), options.get("addopts"), variables.get("PYTHONWARNINGS"), [*settings.args])
    return any(re.match(r"(-W|.*,)?error\b", word) for text in texts for word in words_of(text))
