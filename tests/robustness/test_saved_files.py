"""Files as people save them give the same result as clean ones."""

import pytest

from tests.robustness.world import BREAKS, SETTINGS, breaks_in

WAYS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "blank lines and spaces": lambda text: ("\n\n" + text.replace("\n", " \t\n\n")).encode(),
}
WHY = "Café \N{EN DASH} on purpose"
NOTES = f'[[note]]\nfile = "plugin/third.py"\nwhy = "{WHY}"\n'
WAIVERS = f'[[waiver]]\nsymbol = "lib.util*"\nkind = "Moved"\nreason = "{WHY}"\n'
LOG = """\
=== test session starts ===
tests/test_plugin.py::test_read[é] FAILED [100%]
=== short test summary info ===
FAILED tests/test_plugin.py::test_read[é] - KeyError: 'é'
=== 1 failed in 0.1s ===
"""
JUNIT = """\
<?xml version="1.0" encoding="utf-8"?>
<testsuite>
<testcase classname="tests.test_plugin" name="test_read[é]"/>
</testsuite>
"""
GIT_SETTINGS = """
[clone]
defaultRemoteName = source
[color]
ui = always
[commit]
gpgSign = true
[core]
autocrlf = true
[diff]
external = false
interHunkContext = 9
noprefix = true
[format]
pretty = oneline
[i18n]
logOutputEncoding = UTF-16
[log]
decorate = full
showSignature = true
[safe]
bareRepository = explicit
"""

each_way = pytest.mark.parametrize("saved", WAYS.values(), ids=WAYS)


@each_way
def test_settings_anchors_notes_and_waivers(world, m2m, saved):
    pins = {"ci/anchor": "{}\n", "Dockerfile": "# é\nARG LIB={}\n"}
    texts = {"m2m.toml": SETTINGS, "ci/release": "1.0\n", ".m2m/notes.toml": NOTES, ".m2m/waivers.toml": WAIVERS}
    texts |= {name: text.format(world.anchor[:9].upper()) for name, text in pins.items()}
    world.downstream.commit("Save again", {name: saved(text) for name, text in texts.items()})
    world.downstream.write({"plugin/third.py": "A = 2\n"})
    ran = m2m("advance", "--no-tests", "--format", "json")
    assert (ran.code, breaks_in(ran), ran.json["range"]["from"]) == (1, BREAKS[1:], world.anchor)
    assert [waived["reason"] for waived in ran.json["waived"]] == [WHY]
    assert WHY in (world.downstream.path / ".m2m/out/pr-body.md").read_text(encoding="utf-8")
    for name, text in pins.items():
        assert (world.downstream.path / name).read_bytes() == saved(text.format(world.tip))


@each_way
def test_logs_and_junit(world, m2m, saved, tmp_path):
    (tmp_path / "now.log").write_bytes(saved(LOG))
    (tmp_path / "before.xml").write_bytes(saved(JUNIT))
    ran = m2m("test", "collect", "--to", "latest", "../now.log", "--baseline", "../before.xml", "--format", "json")
    tests = [(test["id"], test["verdict"], test["error"]) for test in ran.json["tests"] if test["lane"] == "main"]
    assert tests == [("tests/test_plugin.py::test_read[é]", "new", "KeyError: 'é'")]


def test_git_settings_as_people_have_them(world, m2m, tmp_path, monkeypatch):
    (tmp_path / "gitconfig").write_text(GIT_SETTINGS)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    for source in (world.upstream.path.as_uri(), world.upstream.path / ".git"):
        assert breaks_in(m2m("advance", "--no-tests", "--upstream", source, "--format", "json")) == BREAKS
    world.upstream.git("checkout", "-q", "v1.0")
    url = world.upstream.path.as_uri()
    built = m2m("extract", "--source", url, "v1.1", "--no-tests", "--format", "json", folder="../upstream").json
    assert [(each["commit"], each["subject"]) for each in built["commits"]] == [(world.tip, "Rename a parameter (#3)")]
    assert [check["result"] for check in built["validation"]] == ["passed", "passed", "not-run"]


def test_source_that_is_odd_is_analyzed_and_source_that_is_broken_is_named(world):
    call = "import lib; lib.load(name='é')\n"
    sources = {
        "plugin/läuft.py": f"# coding: cp1252\n{call}".encode("cp1252"),
        "plugin/newer.py": f"type Names[T] = list[T]\n{call}",
        "plugin/broken.py": "def (:\n",
    }
    world.downstream.write(sources)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert world.downstream.m2m("analyze", env=ascii_only).code == 1
    ran = world.downstream.m2m("analyze", "--format", "json")
    assert breaks_in(ran) == sorted([*BREAKS, ("plugin/läuft.py", 2, 3), ("plugin/newer.py", 2, 3)])
    assert [skipped["file"] for skipped in ran.json["skipped"]] == ["plugin/broken.py"]
    assert "plugin/broken.py" in ran.stderr
