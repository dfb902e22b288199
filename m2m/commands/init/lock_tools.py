"""The tools that the workflow must install, so that m2m can move an anchor that is a lock's entry."""

import re
from contextlib import suppress

from m2m.project import Project
from m2m.util.errors import InputError
from m2m.util.files import read_text

# uv comes with m2m.
_PACKAGES = {"poetry": "poetry", "pdm": "pdm", "pipenv": "pipenv", "pip-compile": "pip-tools"}
_POETRY_VERSION = re.compile(r"#.* by Poetry (\d+\.\d+\.\d+) ")


def lock_tools(project: Project) -> dict[str, str]:
    """The requirement that installs each such program, by the program's name."""
    tools = {}
    with suppress(InputError):  # `m2m advance` says what is wrong with the anchor.
        for file, program in project.checkout.anchor_pin.lock_programs(project.root).items():
            if program in _PACKAGES:
                # Another Poetry would write the whole lock again in its own format.
                version = _POETRY_VERSION.match(read_text(project.root / file)) if program == "poetry" else None
                tools[program] = f"{program}=={version[1]}" if version else _PACKAGES[program]
    return tools
