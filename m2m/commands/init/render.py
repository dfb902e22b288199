"""The text of the settings file and of the workflow."""

import json
import re
from contextlib import suppress
from pathlib import PurePosixPath

from m2m.commands.init.lock_tools import lock_tools
from m2m.commands.inputs import templates_of
from m2m.config import Settings
from m2m.git import Repo
from m2m.project import Project
from m2m.report.templates import Templates
from m2m.util.errors import InputError
from m2m.util.urls import is_url, without_password

SETTINGS = "m2m.toml"
WORKFLOW = ".github/workflows/m2m.yml"

_CRON = re.compile(r"(?:[\d*,/-]+ ){3}[\w*,/-]+ [\w*,/-]+")
_CRON_LIMITS = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))


def render_settings(settings: Settings, name: str = "", shared: bool = True) -> str:
    """With a `name`, as one of several upstreams. Without `shared`, only the tables that belong to the upstream."""
    return Templates().render("init/m2m.toml.j2", settings=settings, name=name, shared=shared, toml=_toml)


def workflow_path(settings: Settings) -> str:
    return WORKFLOW.replace(".yml", f"-{name}.yml") if (name := settings.upstream.name) else WORKFLOW


def render_workflow(project: Project) -> str:
    workflow = project.settings.workflow
    return templates_of(project).render(
        "init/workflow.yml.j2",
        **workflow_values(project),
        upstream_name=project.settings.upstream.name,
        schedule=_schedule(workflow.schedule),
        base=project.base_branch,
        branch=project.settings.github.branch,
        edits_workflows=workflow.edit_workflows or _anchor_is_in_a_workflow(project),
        asks_a_team=any("/" in name for name in project.settings.github.reviewers),
        lock_tools=lock_tools(project),
        has_stages=any(route.costly for route in project.settings.tests.routes),
    )


def workflow_values(project: Project) -> dict[str, object]:
    """What the template of every workflow gets."""
    return {
        "workflow": project.settings.workflow,
        "install": _requirement(project.settings.workflow.install),
        "has_submodules": (project.root / ".gitmodules").is_file(),
        "has_lfs": _has_lfs(project.repo),
        "yaml": _yaml,
        "gh": lambda expression: "${{ " + expression + " }}",
    }


def workflow_notices(project: Project) -> list[str]:
    """What would stop the first scheduled run."""
    notices, settings = [], project.settings
    if not settings.workflow.install:
        notices.append(
            "The workflow does not know where to install m2m from. Set `workflow.install` to its git URL and run "
            "`m2m init --update-workflow`, or set the repository variable M2M_INSTALL."
        )
    if not is_url(settings.upstream.repo) or settings.upstream.repo.startswith("file:"):
        notices.append("`upstream.repo` is on this machine. A hosted runner needs its URL there.")
    if _anchor_is_in_a_workflow(project):
        notices.append(
            "The anchor is in a workflow file, which the default token may not change. "
            "Give m2m an App or a personal token with the `workflows` permission."
        )
    return notices


def _has_lfs(repo: Repo) -> bool:
    return bool(repo.run("ls-files", "--", ":(attr:filter=lfs)"))


def _anchor_is_in_a_workflow(project: Project) -> bool:
    anchor = project.settings.anchor
    files = [place.file for place in (anchor, *anchor.copies)]
    with suppress(InputError):  # `m2m advance` says what is wrong with the anchor.
        files += project.checkout.anchor_pin.patterns(project.root)
    return any(PurePosixPath(file).is_relative_to(".github/workflows") for file in files)


def _schedule(cron: str) -> str:
    cron = " ".join(cron.split())
    fields = (re.findall(r"(?<![/\d])\d+", field) for field in cron.split())
    in_range = (low <= int(n) <= high for found, (low, high) in zip(fields, _CRON_LIMITS, strict=False) for n in found)
    if len(cron) > 200 or not _CRON.fullmatch(cron) or not all(in_range):
        raise InputError(
            f"`workflow.schedule` = {cron!r} is not a schedule that GitHub takes.",
            'Give minute, hour, day, month and weekday in UTC, such as "17 3 * * *".',
        )
    return cron


def _requirement(install: str) -> str:
    """What pip is given. A bare name is refused: on the package index it would be somebody else's code."""
    if install == "." or install.startswith("./"):
        return install
    url = install.strip().removeprefix("git+")
    if url and ("://" not in url or not is_url(url) or " " in url or without_password(url) != url):
        raise InputError(
            "`workflow.install` is not a git URL, or holds credentials.",
            "Give one such as git+https://HOST/OWNER/m2m@COMMIT, or ./PATH for a copy in this repository.",
        )
    return url and f"git+{url}"


def _yaml(value: str) -> str:
    if "${{" in value:
        raise InputError(f"The setting {value!r} would be run as an expression by GitHub.", "Give a plain value.")
    return json.dumps(value, ensure_ascii=False)


def _toml(value: str | tuple[str, ...]) -> str:
    if not isinstance(value, str):
        return f"[{', '.join(map(_toml, value))}]"
    # A literal string keeps a pattern readable.
    if "\\" in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)
