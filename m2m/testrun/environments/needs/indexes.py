"""Making uv take each package from where the project says, in uv's own settings or in Poetry's, PDM's or Pipenv's."""

import json
from collections.abc import Collection
from pathlib import Path

from packaging.utils import canonicalize_name

from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.groups import standard_groups
from m2m.testrun.environments.needs.model import Needs, table
from m2m.util.toml import lookup


def index_arguments(files: ProjectFiles, needs: Needs, required: Collection[str], scratch: Path) -> list[str]:
    """Inputs, which are the words that end in `.toml`, and then options, for `uv pip compile`."""
    sources = _sources(files)
    pinned = {name: sources[source] for name, source in _pins(files).items() if name in required and source in sources}
    inputs = [_write_pins(pinned, scratch)] if pinned else []
    options = [f"--index={name}={each['url']}" for name, each in sources.items() if _serves_all(each)]
    # uv applies `tool.uv.sources` only to the requirements that it reads from pyproject.toml itself.
    if lookup(files.pyproject, "tool", "uv", "sources"):
        inputs += ["pyproject.toml"] if not files.is_package and "project" in files.pyproject else []
        options += [f"--group={name}" for name in needs.groups if name in standard_groups(files)]
    return [*inputs, *options]


def _sources(files: ProjectFiles) -> dict[str, dict[str, object]]:
    """The indexes besides the public one, which is left to this machine's settings."""
    lists = [lookup(files.pyproject, "tool", tool, "source") for tool in ("poetry", "pdm")]
    entries = [table(entry) for each in lists if isinstance(each, list) for entry in each]
    if isinstance(pipenv := files.toml("Pipfile").get("source"), list):
        # Pipenv asks only the first, unless a package names another.
        entries += [table(entry) | {"priority": "explicit" if n else "primary"} for n, entry in enumerate(pipenv)]
    usable = (entry for entry in entries if "name" in entry and "$" not in str(entry.get("url", "$")))
    return {str(entry["name"]): entry for entry in usable if str(entry["name"]).lower() != "pypi"}


def _serves_all(source: dict[str, object]) -> bool:
    narrowed = source.keys() & {"secondary", "include_packages", "type"}
    return not narrowed and source.get("priority", "primary") in ("primary", "default")


def _pins(files: ProjectFiles) -> dict[str, str]:
    """The name of the index for each package that names one."""
    poetry, pipfile = lookup(files.pyproject, "tool", "poetry"), files.toml("Pipfile")
    tables = [lookup(each, "dependencies") for each in (poetry, *table(lookup(poetry, "group")).values())]
    tables += [lookup(poetry, "dev-dependencies"), pipfile.get("packages"), pipfile.get("dev-packages")]
    entries = ((name, table(entry)) for each in tables for name, entry in table(each).items())
    return {canonicalize_name(name): str(entry.get("source") or entry.get("index")) for name, entry in entries}


def _write_pins(pinned: dict[str, dict[str, object]], folder: Path) -> str:
    """A project that only says where some packages come from, which a requirements file cannot."""
    indexes = {json.dumps(each["name"]): json.dumps(each["url"]) for each in pinned.values()}
    lines = [
        f'project = {{ name = "m2m-indexes", version = "0", dependencies = {json.dumps(sorted(pinned))} }}',
        *(f"tool.uv.sources.{name}.index = {json.dumps(each['name'])}" for name, each in pinned.items()),
        *(f"[[tool.uv.index]]\nname = {name}\nurl = {url}\nexplicit = true" for name, url in indexes.items()),
    ]
    folder.mkdir(exist_ok=True)
    (folder / "pyproject.toml").write_text("\n".join(lines))
    return str(folder / "pyproject.toml")
