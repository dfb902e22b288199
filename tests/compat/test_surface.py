"""All that the release offered is still there. `released/` lists it; adding is fine, and removing fails."""

import json
import shutil

import jinja2
import pytest

from m2m.util.errors import Exit
from tests.compat import surface
from tests.compat.surface import merged, missing
from tests.compat.world import RELEASED, rendered_templates, use_every_command

ROOT = RELEASED.parents[2]
TEMPLATES = RELEASED / "templates"
SURFACE = {
    part: {place: names.split() for place, names in places.items()}
    for part, places in json.loads((RELEASED / "surface.json").read_text()).items()
}


def test_a_removal_is_noticed_and_an_addition_is_not():
    released = merged(surface.printed_keys({"a": [{"b": 1, "c": None}]}, "$"))
    assert missing(released, merged(surface.printed_keys({"a": [{"b": 2, "c": "x", "d": 3}], "e": 4}, "$"))) == {}
    assert missing(released, merged(surface.printed_keys({"a": [{"b": "1"}]}, "$"))) == {"$.a[]": ["b:int", "c"]}


def test_the_python_api():
    assert missing(SURFACE["python"], merged(surface.python_api())) == {}


def test_commands_and_options():
    assert missing(SURFACE["command line"], merged(surface.command_line())) == {}


def test_exit_codes():
    assert {0, 1, 2, 3, 130} <= set(Exit)


def test_the_inputs_and_outputs_of_the_action():
    assert missing(SURFACE["action"], merged(surface.action(ROOT / "action.yml"))) == {}


def test_each_key_that_a_document_or_the_settings_could_hold():
    """The types are private and may be renamed, so each released one is compared with its closest match."""
    today = [merged(surface.declared_keys(kind)) for kind in surface.document_types()]
    lost = {
        part: min((missing(keys, each) for each in today), key=lambda lost: sum(map(len, lost.values())))
        for part, keys in SURFACE.items()
        if part.startswith("document ")
    }
    assert {part: keys for part, keys in lost.items() if keys} == {}


def test_every_command_and_the_released_workflow_with_the_released_templates_as_overrides(world):
    shutil.copytree(TEMPLATES, world.app.path / ".m2m/templates")
    with rendered_templates() as calls:
        commands = list(use_every_command(world))
    errors = "".join(f"{name}: {ran.stderr}" for name, ran in commands if ran.code > 1)
    results = merged(surface.results(commands))
    # The one correction: among SARIF's results, waived findings were open alerts. They are whole, beside the results.
    for place in [place for place in results if ".runs[].properties.waived[]" in place]:
        released = place.replace(".properties.waived[]", ".results[]")
        results[released] = [*results.get(released, ()), *results[place]]
    assert missing(SURFACE["results"], results) == {}, errors
    assert missing(SURFACE["templates"], merged(surface.template_context(calls, TEMPLATES))) == {}
    assert all(template.filename.startswith(str(world.app.path)) for template, _ in calls)

    # Most users override one partial, which must then fit between today's other templates.
    for path in sorted(TEMPLATES.glob("*/*")):
        name = path.relative_to(TEMPLATES).as_posix()
        family = [call for call in calls if call[0].name.startswith(f"{path.parent.name}/")]
        if not any(name in _render_with_only(name, *call) for call in reversed(family)):
            pytest.fail(f"No template includes {name} any more.")


def _render_with_only(override, template, values):
    """Render with one template overridden and the others built in. Returns the names of those that were used."""
    used, environment = set(), template.environment

    def source(name):
        used.add(name)
        return environment.loader.get_source(environment, name if name == override else f"m2m/{name}")

    environment.overlay(loader=jinja2.FunctionLoader(source), cache_size=0).get_template(template.name).render(values)
    return used
