"""What the Hatch environment that runs the tests installs."""

from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.model import TEST_NAME, Needs, strings, table
from m2m.util.toml import lookup

# `hatch test` brings these, so a project's settings and tests may use them unasked.
_BUILT_IN = ("pytest-mock", "pytest-rerunfailures", "pytest-xdist")


def hatch_needs(files: ProjectFiles) -> Needs:
    environments = table(lookup(files.pyproject, "tool", "hatch", "envs")) | table(files.toml("hatch.toml").get("envs"))
    names = [name for name in environments if name == "hatch-test" or TEST_NAME.fullmatch(name)]
    name = names[0] if names else "default"
    settings: dict[str, object] = {"dependencies": list(_BUILT_IN)} if name == "hatch-test" else {}
    settings |= _inherited(environments, name, set())
    lines = strings(settings.get("dependencies")) + strings(settings.get("extra-dependencies"))
    variables = {key: value for key, value in table(settings.get("env-vars")).items() if isinstance(value, str)}
    return Needs(
        tuple(line.replace("{root:uri}", files.folder.as_uri()) for line in lines),
        strings(settings.get("features")),
        strings(settings.get("dependency-groups")),
        {key: value for key, value in variables.items() if "{" not in value},
    )


def _inherited(environments: dict[str, object], name: str, seen: set[str]) -> dict[str, object]:
    """An environment's settings over those of its template, which is `default` unless it says otherwise."""
    own = table(environments.get(name))
    template = str(own.get("template", name if own.get("detached") or name == "hatch-test" else "default"))
    return own if template in {*seen, name} else _inherited(environments, template, {*seen, name}) | own
