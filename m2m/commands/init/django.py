"""Finding how a project starts Django's test runner."""

import re
from pathlib import PurePosixPath

from m2m.commands.init.checkout import ProjectTexts

_RUNNERS = ("runtests.py", "run_tests.py")
_SETTINGS = ("settings.py", "test_settings.py")
_IMPORTS_DJANGO = re.compile(r"^\s*(?:from|import) django\b", re.MULTILINE)


def django_script(checkout: ProjectTexts) -> tuple[str, ...]:
    """The value for `tests.script`: the project's own script, else `manage.py test`, else Django's command."""
    files = sorted(map(PurePosixPath, checkout.texts), key=lambda file: (len(file.parts), file))
    scripts = [file for file in files if len(file.parts) <= 2 and _IMPORTS_DJANGO.search(checkout.texts[str(file)])]
    if runners := [file for file in scripts if file.name in _RUNNERS]:
        return (str(runners[0]),)
    managers = [file for file in scripts if file.name == "manage.py"]
    settings = [file for file in files if file.name in _SETTINGS and "INSTALLED_APPS" in checkout.texts[str(file)]]
    for_tests = [file for file in settings if "test" in str(file)]
    # A `manage.py` in a folder may belong to an example, so settings that are meant for tests come before it.
    if managers and (len(managers[0].parts) == 1 or not for_tests):
        return (str(managers[0]), "test", *map(str, managers[0].parts[:-1]))
    if settings := for_tests or settings:
        return ("-m", "django", "test", f"--settings={'.'.join(settings[0].with_suffix('').parts)}")
    return ()
