"""What `m2m init` found and did, as text."""

from m2m.commands.init.write import FileAction, Setup
from m2m.config.anchor import AnchorSettings
from m2m.config.tests import TestSettings
from m2m.report.labels import labelled, noted
from m2m.report.words import series
from m2m.util.urls import without_credentials

_NEXT = (
    "Commit these files, and run `m2m test baseline` to see that your tests run at the anchor. "
    "Then try `m2m analyze`. On GitHub, under Settings > Actions > General, allow Actions to create pull requests."
)
_WOULD = {FileAction.CREATED: "Would create", FileAction.REPLACED: "Would replace"}


def setup_lines(setup: Setup, width: int) -> list[str]:
    settings = setup.settings
    branch = f", branch {settings.upstream.branch}" if settings.upstream.branch else ""
    found = [
        ("Upstream", without_credentials(settings.upstream.repo) + branch),
        ("Packages", ", ".join(settings.upstream.packages) or "those of each release"),
        ("Anchor", _places(settings.anchor)),
        ("Release", _places(settings.release) if settings.release else "none, so there is one lane"),
        ("Gates", ", ".join(settings.gates.equals) or "none"),
        ("Tests", _tests(settings.tests)),
        ("Base", settings.github.base or "the default branch"),
    ]
    lines = [*labelled(found, width), "", *file_lines(setup, width)]
    if not setup.dry_run and any(file.action is FileAction.CREATED for file in setup.files):
        lines += ["", *labelled([("Next", _NEXT)], width)]
    return lines


def file_lines(setup: Setup, width: int) -> list[str]:
    verbs = _WOULD if setup.dry_run else {}
    done = [(verbs.get(file.action, file.action.capitalize()), file.path) for file in setup.files]
    return [*labelled(done, width), *noted(setup.notices, width)]


def _tests(tests: TestSettings) -> str:
    runner = " ".join(("python", *tests.script) if tests.script else (tests.framework, *tests.args))
    variables = f" and {series(tests.env, 4)} set" if tests.env else ""
    return f"{', '.join(tests.paths)}, run with `{runner}`{variables}" if tests.paths else "none"


def _places(pin: AnchorSettings) -> str:
    copies = f", repeated in {series((copy.file for copy in pin.copies), 2)}" if pin.copies else ""
    return pin.file + (f", found by {pin.pattern}" if pin.pattern else "") + copies
