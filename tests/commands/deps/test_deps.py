import json
import sys

import pytest

from tests.commands.deps.conftest import APP, pins
from tests.support.index import sdist
from tests.support.packages import publish

JSON = ("--format", "json")


def results(ran):
    return {row["name"]: row["result"] for row in ran.json["dependencies"]}


def row(ran, name):
    return next(each for each in ran.json["dependencies"] if each["name"] == name)


def test_each_locked_package_is_checked_against_its_newest_release(m2m):
    ran = m2m("deps", *JSON)
    assert ran.code == 1
    assert results(ran) == {
        "motor": "broken",
        "clock": "clear",
        "paint": "clear",
        "spare": "unused",
        "wheel2": "unused",
    }
    expected = {"from": "1.0", "to": "2.0", "furthest_clear": "1.1", "furthest_unbroken": "1.2"}
    assert row(ran, "motor").items() >= expected.items()
    assert [(f["dependency"], f["file"], f["line"], f["version"]) for f in ran.json["findings"]] == [
        ("motor", "app.py", 3, "2.0")
    ]
    text = m2m("deps", "Motor", "paint").stdout
    assert "paint    1.0     2.0     clear   2 uses checked" in text
    assert "Clear up to 1.1; no break up to 1.2." in text
    assert "clock" not in text


def test_a_base_gives_the_versions_that_differ(m2m, downstream):
    assert m2m("deps", "--base", "main", *JSON).json["dependencies"] == []
    downstream.write({"requirements.txt": "motor==1.2\npaint==2.0\nwheel2==1.0\n"})
    ran = m2m("deps", "--base", "main", *JSON)
    assert (ran.code, results(ran)) == (0, {"clock": "review", "motor": "review", "paint": "clear"})
    assert (row(ran, "clock")["to"], ran.json["removed"]) == (None, ["clock", "spare"])


def test_a_package_that_cannot_be_read_is_not_checked_and_the_rest_go_on(m2m, downstream, index):
    index.hashes["clock-2.0-py3-none-any.whl"] = "0" * 64
    for version in ("1.0", "2.0"):
        publish(index, "native", version, {"native.cpython-311-x86_64-linux-gnu.so": "ELF"})
        publish(index, "typo", version, {"typo.py": "def f(): pass\n" if version == "1.0" else "def f(:\n"})
    lock = pins("1.0", ["clock", "paint", "native", "typo", "unknown"]) + "spare==9\n"
    downstream.write({"requirements.txt": lock, "more.py": "import native, typo\nnative.run()\ntypo.f()\n"})
    ran = m2m("deps", *JSON)
    reasons = {each["name"]: each["reason"] for each in ran.json["dependencies"] if each["result"] == "not-checked"}
    words = {"clock": "hash", "native": "no Python source", "typo": "Could not analyze", "unknown": "No package"}
    words["spare"] = "no release 9"
    assert {name: words[name] in reason for name, reason in reasons.items()} == dict.fromkeys(words, True)
    assert (ran.code, results(ran)["paint"]) == (3, "clear")


@pytest.mark.parametrize(
    ("files", "result"),
    [
        ({"settings.py": 'APPS = ["spare"]\n'}, "review"),
        ({"settings.py": 'DATABASE = "sql+spare://host/name"\n'}, "review"),
        ({"a.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": ["import spare\n"]}]})}, "review"),
        ({"a.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": ["%load_ext spare"]}]})}, "review"),
        ({"a.ipynb": '<<<<<<< HEAD\n{"source": ["x = 1\\nfrom spare import A\\n"]'}, "review"),
        ({"fast.pyx": "from spare cimport A\n"}, "review"),
        ({"bin/tool": "#!/usr/bin/env python3\nimport spare\n"}, "review"),
        ({"lazy.py": "def f():\n    from spare import A\n"}, "broken"),
        ({"setup.py": 'setup(install_requires=["spare"])\n', "b.py": "# import spare\nimport spare2\n"}, "unused"),
    ],
)
def test_only_a_package_that_nothing_names_is_unused(m2m, downstream, files, result):
    downstream.write(files)
    assert results(m2m("deps", "spare", *JSON)) == {"spare": result}


def test_a_package_that_a_notebook_imports_too_is_neither_clear_nor_dropped_in_silence(m2m, downstream):
    cells = [
        {"cell_type": "code", "source": text} for text in ("!echo it's\n%matplotlib inline", "import paint, spare")
    ]
    downstream.commit("Add a notebook", {"a.ipynb": json.dumps({"cells": cells})})
    paint = row(m2m("deps", "paint", *JSON), "paint")
    assert (paint["result"], paint["furthest_clear"], "`a.ipynb`" in paint["reason"]) == ("review", None, True)
    downstream.write({"requirements.txt": pins("1.0", ["motor", "clock", "paint"])})
    assert results(m2m("deps", "--base", "main", *JSON)) == {"spare": "review"}


@pytest.mark.parametrize("limit", ["MAX_UNANALYZED_BYTES", "MAX_FILE_BYTES"])
def test_beside_a_notebook_past_its_limit_nothing_is_unused_or_clear(m2m, downstream, monkeypatch, limit):
    monkeypatch.setattr(f"m2m.analysis.named_modules.{limit}", 100)
    downstream.write({"big.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": "x = 1\n" * 20}]})})
    ran = m2m("deps", "motor", "paint", "spare", *JSON)
    assert results(ran) == {"motor": "broken", "paint": "not-checked", "spare": "not-checked"}
    assert all("`big.ipynb`" in each["reason"] and not each["furthest_clear"] for each in ran.json["dependencies"])
    downstream.write({"requirements.txt": pins("1.0", ["motor", "clock", "paint", "wheel2"])})
    assert results(m2m("deps", "--base", "main", *JSON)) == {"spare": "review"}


@pytest.mark.parametrize(
    ("more", "result"), [({"code/py_native.egg-info/PKG-INFO": ""}, "broken"), ({}, "not-checked")]
)
def test_a_source_archive_of_an_unusual_layout_is_not_called_unused(m2m, downstream, index, more, result):
    for version, text in (("1.0", "A = 1\n"), ("2.0", "")):
        files = {"code/native/__init__.py": text, **more}
        index.add(f"py-native-{version}.tar.gz", sdist(f"py-native-{version}", files))
    downstream.write({"requirements.txt": "py-native==1.0\n", "app.py": "from native import A\n"})
    assert results(m2m("deps", *JSON)) == {"py-native": result}


def test_a_use_counts_in_a_file_that_does_not_import_the_package(m2m, downstream):
    files = {
        "app.py": None,
        "one.py": "import spare\ndef part():\n    return spare\n",
        "two.py": "from one import part\nPART = part()\n",
        "three.py": "from two import PART\nprint(PART.A)\n",
    }
    downstream.write(files)
    assert [(f["file"], f["line"]) for f in m2m("deps", "spare", *JSON).json["findings"]] == [("three.py", 2)]


def test_the_lock_may_be_in_a_folder(m2m, downstream):
    nested = {"api/requirements.txt": pins("1.0", ["motor"]), "api/main.py": "import gears\n"}
    downstream.commit("Add a service", nested)
    assert results(m2m("deps", *JSON, folder="api")) == {"motor": "clear"}
    downstream.write({"api/requirements.txt": pins("2.0", ["motor"])})
    assert m2m("deps", "--base", "main", *JSON).json["locks"] == ["api/requirements.txt"]


@pytest.mark.parametrize("lock", ["docker/requirements.txt", "tests/requirements.txt", "ci/requirements/base.txt"])
def test_a_lock_in_a_folder_that_is_no_project_is_for_the_code_above(m2m, downstream, lock):
    downstream.commit("Add a lock", {lock: pins("1.0", ["motor"]), "tests/test_a.py": ""})
    downstream.write({lock: pins("2.0", ["motor"])})
    assert results(m2m("deps", "--base", "main", *JSON)) == {"motor": "broken"}


def test_changed_locks_in_several_folders_are_not_passed_over(m2m, downstream):
    locks = ["api/requirements.txt", "web/requirements.txt"]
    downstream.commit("Add services", dict.fromkeys(locks, pins("1.0")))
    downstream.write(dict.fromkeys(locks, pins("2.0")))
    ran = m2m("deps", "--base", "main")
    assert (ran.code, "Several folders have a changed lock: api/ and web/" in ran.stderr) == (2, True)


def test_no_package_is_clear_while_a_file_cannot_be_read(m2m, downstream):
    downstream.commit("Add a part", {"part/more.py": "import paint\npaint.V\n"})
    downstream.git("sparse-checkout", "set", "other")
    assert results(m2m("deps", "paint", *JSON)) == {"paint": "not-checked"}


@pytest.mark.parametrize(
    ("files", "args", "words"),
    [
        ({"uv.lock": "version = 2\n"}, (), "format 2"),
        ({"requirements.txt": "motor>=1\n"}, (), "No lock file"),
        ({}, ("moter",), "Did you mean motor?"),
        ({}, ("--base", "nowhere"), "no commit, branch or tag"),
        ({}, ("--test",), "needs --base"),
    ],
)
def test_bad_input(m2m, downstream, files, args, words):
    downstream.write(files)
    ran = m2m("deps", *args)
    assert (ran.code, ran.stdout, words in ran.stderr) == (2, "", True), ran.stderr


def test_fix_edits_the_code_and_reports_what_is_left(m2m, downstream):
    downstream.write({"requirements.txt": pins("2.0")})
    ran = m2m("deps", "motor", "--base", "main", "--fix", *JSON)
    assert (ran.code, results(ran), ran.json["edited"]) == (0, {"motor": "clear"}, ["app.py"])
    assert downstream.read("app.py") == APP.replace("gears.old", "gears.new")


def test_the_tests_name_the_package_that_broke_a_name_and_the_one_that_broke_behaviour(m2m, downstream):
    files = {
        "m2m.toml": f"[tests]\npython = '{sys.executable}'\nretries = 0\n",
        "requirements.txt": pins("1.0") + "spring==1.0\n",
        "tests/test_a.py": """
            import clock, paint
            def test_name():
                import app
            def test_behaviour():
                assert clock.tick() == 1
            def test_fine():
                assert paint.red() == "red"
        """,
    }
    downstream.commit("Test", files)
    downstream.write({"requirements.txt": pins("2.0")})
    ran = m2m("deps", "--base", "main", "--test", *JSON)
    blamed = {test["id"].partition("::")[2]: (test["dependency"], test["evidence"]) for test in ran.json["tests"]}
    assert blamed == {
        "test_name": ("motor", "matched"),
        "test_behaviour": ("clock", "bisected"),
        "test_fine": (None, None),
    }
    assert (ran.code, [name for name, result in results(ran).items() if result == "broken"]) == (1, ["clock", "motor"])


def test_fix_shows_a_review_again_until_its_line_is_edited_by_hand(m2m, downstream, index):
    for version, more, module in (("1.0", "", "old"), ("2.0", ", fast=False", "new")):
        base = f"class Base:\n    def run(self, a{more}): ...\n    def start(self): self.run(1{more})\n"
        publish(index, "axle", version, {"axle.py": base})
        publish(index, "belt", version, {"belt/__init__.py": "", f"belt/{module}.py": "def turn(): ...\n"})
    # The edit for `belt` rewrites the line that the one for `axle` left for review.
    heir = "import axle\nimport belt.old\nclass Mine(axle.Base):\n    def run(self, a): return belt.old.turn()\n"
    downstream.write({"requirements.txt": "axle==1.0\nbelt==1.0\n", "heir.py": heir})
    for _ in ("the run that edits", "a later one"):
        ran = m2m("deps", "--fix", *JSON)
        assert results(ran) == {"axle": "review", "belt": "clear"}
        [line] = (downstream.read("heir.py").split("\n")[each["line"] - 1] for each in ran.json["findings"])
        assert "fast" in line and "belt.old" not in line
    downstream.write({"heir.py": downstream.read("heir.py").replace(line, f"{line}  # It is always fast.")})
    assert results(m2m("deps", "--fix", *JSON)) == {"axle": "clear", "belt": "clear"}


def test_an_excluded_notebook_does_not_count(m2m, downstream):
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": ["import spare"]}]})
    downstream.write({"notes/a.ipynb": notebook, "m2m.toml": '[analysis]\nexclude = ["notes"]\n'})
    assert results(m2m("deps", "spare", *JSON)) == {"spare": "unused"}
