"""`[upstreams.NAME]`, `--name`, and `--upstream` for another project."""

import pytest

from m2m import api
from m2m.config import Overrides, load_settings
from m2m.project import Project
from m2m.util.errors import InputError
from tests.support.index import serve_index
from tests.support.packages import publish
from tests.support.repos import call_m2m

PLAIN = '[upstream]\nrepo = "../upstream"\npackages = ["motor"]\n[anchor]\nfile = "motor.commit"\n'
NAMED = '[upstreams.oil]\nrepo = "pypi:oil"\n[upstreams.oil.anchor]\nfile = "requirements.txt"\n'
THIRD = '[upstreams.gear]\nrepo = "https://example.com/acme/gear.git"\npackages = ["cog"]\nanchor = { file = "cog" }\n'


@pytest.mark.parametrize(
    ("text", "options", "anchor", "folder"),
    [
        (PLAIN + NAMED, {}, "motor.commit", ".m2m"),
        (PLAIN + NAMED, {"name": "Oil"}, "requirements.txt", ".m2m/oil"),
        (NAMED, {}, "requirements.txt", ".m2m/oil"),
        (NAMED + THIRD, {"upstream": "pypi:OIL"}, "requirements.txt", ".m2m/oil"),
        (NAMED + THIRD, {"upstream": "pypi:gear"}, "cog", ".m2m/gear"),
        (NAMED + THIRD, {"upstream": "/fork", "packages": ("cog",)}, "cog", ".m2m/gear"),
        (NAMED + THIRD, {"upstream": "/fork", "name": "gear"}, "cog", ".m2m/gear"),
        (PLAIN, {"upstream": "/fork"}, "motor.commit", ".m2m"),
        (PLAIN, {"upstream": "/belt", "packages": ("belt",)}, "", ".m2m/belt"),
        (PLAIN, {"upstream": "pypi:belt"}, "", ".m2m/belt"),
        (THIRD, {"upstream": "/gear", "packages": ("belt",)}, "", ".m2m/other-gear"),
    ],
)
def test_the_options_choose_the_anchor_the_state_and_the_branch(tmp_path, text, options, anchor, folder):
    (tmp_path / "m2m.toml").write_text(text)
    settings = load_settings(tmp_path, Overrides(**options))
    assert (settings.anchor.file, settings.state.dir) == (anchor, folder)
    assert settings.github.branch == folder.replace("/", "-").replace(".m2m", "m2m/advance")


@pytest.mark.parametrize(
    ("text", "name", "says"),
    [
        (NAMED + THIRD, None, "several upstreams: oil, gear.\nChoose one with --name"),
        (NAMED + THIRD, "belt", "Give one of: oil, gear"),
        ('[upstreams."../x"]\nrepo = "x"\n', None, "cannot name an upstream"),
        (NAMED + '[anchor]\nfile = "x"\n', None, r"Write them as \[upstreams.NAME.anchor\]"),
    ],
)
def test_a_choice_that_cannot_be_made_is_refused(downstream, text, name, says):
    downstream.commit("Start", {"m2m.toml": text})
    with pytest.raises(InputError, match=says):
        api.advance(downstream.path, name=name)


def test_init_adds_an_upstream_and_each_moves_alone(downstream, upstream, monkeypatch, capfd):
    first = upstream.commit("Start", {"motor/__init__.py": ""})
    second = upstream.commit("Go on", {"motor/__init__.py": "x = 1\n"})
    files = {"m2m.toml": PLAIN, "motor.commit": first, "requirements.txt": "oil==1.0\n", "app.py": "import motor, oil"}
    downstream.commit("Start", files)

    def m2m(*args):
        done = call_m2m(downstream.path, args, monkeypatch, capfd)
        assert done.code == 0, done.stderr
        return downstream.read("motor.commit"), downstream.read("requirements.txt")

    with serve_index(monkeypatch) as index:
        for version in ("1.0", "2.0"):
            publish(index, "oil", version, {"oil.py": ""})
        m2m("init", "--name", "oil", "--upstream", "pypi:oil")
        assert downstream.read("m2m.toml").startswith(PLAIN)
        assert 'M2M_UPSTREAM_NAME: "oil"' in downstream.read(".github/workflows/m2m-oil.yml")
        m2m("init")
        assert "M2M_UPSTREAM_NAME" not in downstream.read(".github/workflows/m2m.yml")
        downstream.commit("Set up")
        assert m2m("advance", "--no-tests", "--name", "oil") == (first, "oil==2.0\n")
    assert m2m("advance", "--no-tests") == (second, "oil==2.0\n")
    for name, target in ((None, second), ("oil", "2.0")):
        project = Project.open(downstream.path, Overrides(name=name))
        assert f'"to": "{target}"' in (project.private_dir / "last-run.json").read_text()
        assert f'"to": "{target}"' in (project.state_dir / "out/report.json").read_text()
