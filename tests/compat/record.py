"""Write `released/` from a release of m2m. Run it from this repository's root, with that release's Python:

    RELEASE/.venv/bin/python -P tests/compat/record.py RELEASE

Never run it to make a failing test pass: the files are what users already depend on.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import m2m  # noqa: F401 (imported before the path changes, so that it is the release's)

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.compat import surface
from tests.compat.world import RELEASED, World, rendered_templates, use_every_command
from tests.support.github import TOKEN, FakeGitHub

STORED = {
    "workflow": ("app/.m2m/*.json", "app/.git/m2m/*.json", "temp/*/*.json", "temp/plan/*.patch"),
    "new anchor": ("app/.git/m2m/anchor-starts.json",),
    "extract": ("app/.git/m2m/stopped/*/*.json",),
    "fix": ("app/.git/m2m/fixes.json", "app/app/loading.py"),
}


def record(release, folder, github):
    world, stored = World(folder, github), {}

    def keep(stage):
        paths = sorted(path for glob in STORED[stage] for path in folder.glob(glob))
        texts = {str(path.relative_to(folder)): path.read_text() for path in paths}
        stored[stage] = {name: text.replace(str(folder), "WORLD") for name, text in texts.items()}
        if stage == "workflow":
            changed = github.git("diff", "--name-only", "main", "m2m/advance").split()
            stored["pull"] = {
                "title": github.pulls[0].title,
                "body": github.pulls[0].body,
                "commit": github.git("cat-file", "commit", "m2m/advance") + "\n",
                "files": {name: github.git("show", f"m2m/advance:{name}") + "\n" for name in changed},
            }

    shutil.rmtree(RELEASED, ignore_errors=True)
    # No setting overrides the template of the settings file.
    shutil.copytree(release / "templates", RELEASED / "templates", ignore=shutil.ignore_patterns("m2m.toml.j2"))
    [workflow] = [file for file in world.m2m("init --dry-run --format json").json["files"] if ".yml" in file["path"]]
    (RELEASED / "workflow.yml").write_text(workflow["text"])
    with rendered_templates() as calls:
        results = list(surface.results(use_every_command(world, keep)))
    world.app.git("rm", "-q", "--cached", "-f", "lib.commit")
    world.app.git("commit", "-qm", "Leave the anchor uncommitted")
    world.app.git("push", "-q")
    world.app.write({"lib.commit": world.old})
    world.m2m("advance --no-tests")
    keep("new anchor")
    parts = {
        "python": surface.python_api(),
        "command line": surface.command_line(),
        "action": surface.action(release / "action.yml"),
        "results": results,
        "templates": surface.template_context(calls, RELEASED / "templates"),
        **{f"document {kind.__name__}": surface.declared_keys(kind) for kind in surface.document_types()},
    }
    listed = {
        part: {place: " ".join(sorted(names)) for place, names in sorted(surface.merged(pairs).items()) if names}
        for part, pairs in parts.items()
    }
    for name, content in (("surface.json", listed), ("stored.json", stored)):
        (RELEASED / name).write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temp, FakeGitHub(Path(temp, "github")) as fake:
        os.environ |= {
            "GITHUB_API_URL": fake.api_url,
            "GITHUB_TOKEN": TOKEN,
            "GIT_ALLOW_PROTOCOL": "file",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "M2M_CACHE_DIR": f"{temp}/cache",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        record(Path(sys.argv[1]), Path(temp).resolve(), fake)
