import json

import pytest

from tests.support.index import serve_index
from tests.support.packages import publish
from tests.support.repos import call_m2m

JSON = ("--format", "json")
USES_OLD = "from lib import old\n"


@pytest.fixture
def m2m(upstream, monkeypatch, capfd):
    files = {"pyproject.toml": '[project]\nname = "lib"\n', "tests/test_lib.py": ""}
    upstream.commit("Start", files | {"src/lib/__init__.py": "def old(): return 1\ndef kept(a): return a\n"})
    upstream.git("checkout", "-q", "-b", "topic")
    upstream.commit("Drop old (#7)", {"src/lib/__init__.py": "def kept(a): return a\n"})
    return lambda *args: call_m2m(upstream.path, ("downstreams", *args), monkeypatch, capfd)


def test_each_kind_of_downstream_gets_a_row_in_the_order_given(m2m, downstream, tmp_path, monkeypatch):
    downstream.commit("Start", {"app.py": USES_OLD})
    downstream.git("tag", "v1")
    downstream.commit("Adapt", {"app.py": "from lib import kept\nkept(1)\n"})
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain/main.py").write_text("import library\n")
    url = downstream.path.as_uri()
    expected = {
        "pypi:plugin": "broken",
        "pypi:plugin==1.0": "clear",
        "../downstream": "clear",
        f"git+{url}@v1": "broken",
        url: "clear",
        "../plain": "unused",
        "pypi:unknown": "not-checked",
        "../missing": "not-checked",
    }
    with serve_index(monkeypatch) as index:
        publish(index, "plugin", "1.0", {"plugin.py": "import lib\n"})
        publish(index, "plugin", "2.0", {"plugin.py": USES_OLD}, requires=["lib<3"])
        ran = m2m(*expected, *JSON)
    rows = ran.json["downstreams"]
    assert (ran.code, [(row["name"], row["result"]) for row in rows]) == (1, list(expected.items()))
    assert [(f["file"], f["line"], f["pr"]) for f in rows[0]["findings"]] == [("plugin.py", 1, 7)]
    assert (rows[0]["version"], rows[0]["requires"], rows[2]["checked"]) == ("2.0", "lib<3", 2)


@pytest.mark.parametrize("code", ["", "from lib import kept\nkept(1)\n"])
@pytest.mark.parametrize(("limit", "result"), [(1000, "review"), (10, "not-checked")])
def test_a_notebook_keeps_a_downstream_from_being_clear_or_unused(m2m, downstream, monkeypatch, code, limit, result):
    monkeypatch.setattr("m2m.analysis.named_modules.MAX_UNANALYZED_BYTES", limit)
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": USES_OLD}]})
    downstream.commit("Start", {"app.py": code, "a.ipynb": notebook})
    rows = m2m("../downstream", downstream.path.as_uri(), *JSON).json["downstreams"]
    assert [(row["result"], "`a.ipynb`" in row["reason"]) for row in rows] == [(result, True)] * 2


def test_the_settings_list_them_and_uncommitted_changes_count(m2m, upstream, downstream):
    downstream.commit("Start", {"app.py": "from lib import kept\nkept(1)\n"})
    upstream.commit("List", {"m2m.toml": '[downstreams]\nprojects = ["../downstream"]\n'})
    assert m2m().code == 0
    upstream.write({"src/lib/__init__.py": "def kept(a, b): return a\n"})
    ran = m2m()
    assert (ran.code, "app.py:2" in ran.stdout) == (1, True)
    assert upstream.git("status", "--short") == "M src/lib/__init__.py"


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ((), "No downstream is named"),
        ((".", "--to", "main"), "no range to check"),
        ((".", "--from", "v9"), "no commit, tag or branch"),
        ((".", "--package", "other"), "no package 'other'"),
    ],
)
def test_bad_input(m2m, args, words):
    ran = m2m(*args)
    assert (ran.code, words in ran.stderr) == (2, True), ran.stderr
