import pytest

CACHE = "def load(key):\n    return key, 1\n\n\ndef save(key, flush=False):\n    pass\n"
RUNNER = """
from lib.cache import load, save


def step():
    value, size = load("a")
    return value


def other_step():
    value, size = load("b")
    return size


def stop():
    save("a", flush=True)
"""


def test_an_edit_has_the_cause_of_the_finding_that_it_resolves_and_the_rest_stays_open(branch, upstream):
    branch.start({"lib/cache.py": CACHE}, {"plugin/runner.py": RUNNER, "README.md": "Hello\n"})
    longer = CACHE.replace("key, 1", "key, 1, 2")
    commit = upstream.commit("Return more (#2)", {"lib/cache.py": longer})
    upstream.commit("Always flush (#3)", {"lib/cache.py": longer.replace(", flush=False", "")})
    adapted = RUNNER.replace('size = load("a")', 'size, _ = load("a")').replace(", flush=True", "")
    report = branch.describe({"plugin/runner.py": adapted.replace("\n\n\n", "\n\n\n\n"), "README.md": "Hi\n"})

    assert branch.causes() == {
        "README.md": ("downstream", None),
        "plugin/runner.py step": ("range", "finding", 2),
        "plugin/runner.py stop": ("range", "finding", 3),
    }
    assert [file.path for file in report.files] == ["README.md", "anchor.txt", "plugin/runner.py"]
    assert branch.rows("anchor.txt")[0].origin == "anchor"
    step = branch.rows("plugin/runner.py")[0]
    assert (step.line, step.causes[0].commit, step.causes[0].place.path) == (6, commit, "lib/cache.py")
    assert step.adaptation == "Unpacks 3 values from `load` instead of 2."
    assert [(finding.scope, finding.pr) for finding in report.breaks] == [("other_step", 2)]
    assert sorted(finding.scope for finding in report.resolved) == ["step", "stop"]


def test_an_edit_beside_an_open_break_is_not_blamed_on_it(branch, upstream):
    branch.start({"lib/cache.py": CACHE}, {"plugin/runner.py": RUNNER})
    upstream.commit("Return more (#2)", {"lib/cache.py": CACHE.replace("key, 1", "key, 1, 2")})
    report = branch.describe({"plugin/runner.py": RUNNER.replace("return value", "return value or 0")})
    assert branch.causes() == {"plugin/runner.py step": ("unexplained", None)}
    assert len(report.breaks) == 2


def test_a_patch_that_takes_up_a_changed_body_is_tied_to_that_change(branch, upstream):
    body = "def pick(scores):\n    scores = sorted(scores)\n    return scores[0]\n"
    patch = "import lib.pick\n\n\n" + body.replace("pick", "own").replace("0", "-1") + "\n\nlib.pick.pick = own\n"
    branch.start({"lib/pick.py": body + "\n\ndef run(x):\n    return pick(x)\n"}, {"plugin/patch.py": patch})
    change = ("    return scores[", "    scores = drop_invalid(scores)\n    return scores[")
    upstream.commit("Drop the invalid (#2)", {"lib/pick.py": upstream.read("lib/pick.py").replace(*change)})
    branch.describe({"plugin/patch.py": patch.replace(*change)})
    (row,) = branch.rows("plugin/patch.py")
    assert (row.basis, row.causes[0].pr, row.causes[0].detail) == ("finding", 2, "`pick` now uses `drop_invalid`")

    report = branch.describe({"plugin/patch.py": patch.replace("scores[-1]", "drop_invalid(scores, 1)[-1]")})
    assert report.taken_up == report.findings != ()

    report = branch.describe({"plugin/patch.py": patch.replace("-1", "-2")})
    assert branch.causes() == {"plugin/patch.py own": ("range", "behaviour", 2)}
    assert branch.rows("plugin/patch.py")[0].causes[0].likely
    assert report.findings and not report.taken_up


def test_a_shim_follows_the_import_that_it_mends_and_a_common_import_ties_nothing(branch, upstream):
    other = "from lib.ranks import my_rank\n\n\ndef show():\n    pass\n"
    files = {"plugin/runner.py": "from lib.cache import save\n", "plugin/compat.py": "\n", "plugin/other.py": other}
    files["plugin/step.py"] = "from lib.cache import load\n" + other + "\n\ndef step():\n    a, b = load(1)\n"
    branch.start({"lib/cache.py": CACHE, "lib/ranks.py": "def my_rank(): ...\n"}, files)
    upstream.commit("Drop it (#2)", {"lib/cache.py": "def load(key):\n    return key, 1\n"})
    upstream.commit("Return more (#3)", {"lib/cache.py": "def load(key):\n    return key, 1, 2\n"})
    branch.describe(
        {
            "plugin/runner.py": "from plugin.compat import save\n",
            "plugin/compat.py": "def save(key):\n    pass\n",
            "plugin/step.py": files["plugin/step.py"].replace("b = load(1)", "b, c = load(my_rank())"),
            "plugin/other.py": other.replace("pass", "step = my_rank()"),
        }
    )
    assert branch.causes() == {
        "plugin/runner.py": ("range", "finding", 2),
        "plugin/compat.py save": ("range", "follows", 2),
        "plugin/step.py step": ("range", "finding", 3),
        "plugin/other.py show": ("unexplained", None),
    }


def test_a_gate_that_keeps_main_from_a_failing_import_resolves_it(branch, upstream):
    test = "from lib.cache import save\n\n\ndef test_save():\n    save(1)\n"
    branch.start({"lib/cache.py": CACHE}, {"tests/test_a.py": test})
    upstream.commit("Drop it (#2)", {"lib/cache.py": CACHE.partition("\n\n")[0]})
    skip = 'import pytest\n\nif not version_is("1.0"):\n    pytest.skip("gone", allow_module_level=True)\n\n'
    branch.describe({"tests/test_a.py": skip + test})
    assert [(row.basis, row.adaptation) for row in branch.rows("tests/test_a.py")] == [
        ("finding", "Calls `pytest.skip` on main only.")
    ]


def test_an_edit_without_a_cause_quotes_its_commit_unless_that_is_the_whole_branch(branch, downstream):
    branch.start({}, {"a.cfg": "0\n", "b.cfg": "0\n"})
    downstream.commit("Keep going after a failure", {"a.cfg": "1\n"})
    branch.describe()
    assert "“" not in branch.rows("a.cfg")[0].why
    downstream.commit("Something else", {"b.cfg": "1\n"})
    branch.describe()
    assert branch.rows("a.cfg")[0].why.endswith("Its commit: “Keep going after a failure”")


PLATFORM = "from lib.base import Base\n\n\nclass Platform(Base):\n    name = 'x'\n"
TESTS = """
from plugin.platform import Platform


def test_sleep():
    assert Platform()


def test_arithmetic():
    assert 1 + 1
"""


def test_names_explain_an_edit_that_resolves_nothing_and_tests_and_helpers_follow_it(branch, upstream):
    base = "class Base:\n    pass\n"
    branch.start(
        {"lib/base.py": base}, {"plugin/platform.py": PLATFORM, "tests/test_p.py": TESTS, "plugin/aid.py": "\n"}
    )
    upstream.commit("Add a hook (#2)", {"lib/base.py": base + "\n    def can_sleep(self):\n        return False\n"})
    upstream.commit("Unrelated (#3)", {"lib/other.py": "def f(items):\n    result = items.copy()\n    return result\n"})
    hook = "\n    def can_sleep(self):\n        result = probe().copy()\n        return result\n"
    branch.describe(
        {
            "plugin/platform.py": "from plugin.aid import probe\n" + PLATFORM + hook,
            "plugin/aid.py": "def probe():\n    return [1]\n",
            "tests/test_p.py": TESTS.replace("Platform()", "Platform().name").replace("1 + 1", "2 + 2"),
        }
    )
    assert branch.causes() == {
        "plugin/aid.py probe": ("range", "follows", 2),
        "plugin/platform.py Platform.can_sleep": ("range", "names", 2),
        "tests/test_p.py test_sleep": ("range", "follows", 2),
        "tests/test_p.py test_arithmetic": ("unexplained", None),
    }
    cause = branch.rows("plugin/platform.py")[0].causes[0]
    assert (cause.detail, cause.place.line) == ("adds `Base.can_sleep`", 4)


def test_a_name_that_came_and_went_within_the_range_is_no_cause(branch, upstream):
    branch.start({"lib/base.py": "class Base:\n    pass\n"}, {"plugin/platform.py": PLATFORM})
    upstream.commit("Add (#2)", {"lib/base.py": "class Base:\n    can_sleep = False\n"})
    upstream.commit("Revert (#3)", {"lib/base.py": "class Base:\n    pass\n"})
    branch.describe({"plugin/platform.py": PLATFORM + "    can_sleep = True\n"})
    assert branch.causes() == {"plugin/platform.py Platform": ("unexplained", None)}


def test_debt_from_before_the_range_is_inherited(branch, upstream):
    longer = CACHE.replace("key, 1", "key, 1, 2")
    upstream.commit("First", {"lib/__init__.py": "", "lib/cache.py": CACHE})
    upstream.commit("Return more (#6)", {"lib/cache.py": longer})
    upstream.commit("Add a hint (#7)", {"lib/cache.py": longer.replace("False", "False, size_hint=0")})
    branch.start({}, {"plugin/runner.py": RUNNER})
    upstream.commit("Docs (#8)", {"README": "x"})
    gated = RUNNER + '    if not version_is("1.0"):\n        save("b", size_hint=1)\n'
    branch.describe({"plugin/runner.py": gated.replace('size = load("a")', 'size, _ = load("a")')})
    assert branch.causes() == {
        "plugin/runner.py step": ("inherited", "finding", 6),
        "plugin/runner.py stop": ("inherited", "names", 7),
    }


def test_a_citation_counts_only_if_history_has_it_and_only_for_the_lines_of_its_commit(branch, upstream, downstream):
    messages = {
        "in-range": "Follow lib PR 2",
        "by-link": "Follow\n\nhttps://github.com/acme/lib/pull/2",
        "before": "Catch up with upstream #1",
        "unknown": "Follow upstream #999",
        "own-issue": "Fixes #2",
        "own-number": "Tidy (#1)",
        "foreign": "See other/project#2",
    }
    branch.start({}, {f"{name}.cfg": "0\n" for name in messages} | {"shared.cfg": "a\n-\nb\n", "code.py": "x = 1\n"})
    upstream.commit("Be stricter (#2)")
    for name, message in messages.items():
        downstream.commit(message, {f"{name}.cfg": "1\n"})
    downstream.commit("For lib#2", {"shared.cfg": "A\n-\nb\n"})
    branch.describe({"shared.cfg": "A\n-\nB\n", "code.py": "# See shim.py, for lib #2.\nx = 2\n", "shim.py": "y = 1\n"})
    assert branch.rows("code.py")[0].why.endswith("“See shim.py, for lib #2.”")

    assert [row.origin for row in branch.rows("shared.cfg")] == ["range", "downstream"]
    assert {name: found for name, found in branch.causes().items() if found[1]} == {
        "in-range.cfg": ("range", "cited", 2),
        "by-link.cfg": ("range", "cited", 2),
        "code.py": ("range", "cited", 2),
        "shim.py": ("range", "cited", 2),
        "before.cfg": ("inherited", "cited", 1),
    }


def test_a_requirement_follows_the_upstream_only_to_the_same_version(branch, upstream):
    branch.start({"requirements.txt": "alpha>=1\nbeta>=1\n"}, {"requirements.txt": "alpha==1.0\nkeep\nbeta==5\n"})
    upstream.commit("Bump (#2)", {"requirements.txt": "alpha >= 2.0\nbeta>=2\n"})
    upstream.commit("Support gamma 3.1 (#3)")
    report = branch.describe(
        {"requirements.txt": "alpha==2.0.0\nkeep\nbeta==7\n", "pyproject.toml": 'x = ["gamma>=3.1"]'}
    )
    assert branch.causes()["pyproject.toml"] == ("range", "names", 3)
    assert [row.origin for row in branch.rows("requirements.txt")] == ["range", "downstream"]
    assert [remark.text for remark in report.remarks] == [
        "requires `gamma>=3.1`",
        "requires `alpha==2.0.0` instead of `alpha==1.0`",
        "requires `beta==7` instead of `beta==5`",
    ]


def test_upstream_comments_and_docstrings_neither_hide_a_cause_nor_take_the_blame(upstream, branch):
    base = 'class Base:\n    """{}"""\n\n    def run(self):  # {}\n        pass\n'
    hook = "\n    def can_sleep(self):\n        return False\n"
    mine = "from lib.base import Base\n\n\nclass Mine(Base):\n    pass\n"
    branch.start({"lib/base.py": base.format("Will get can_sleep.", "")}, {"a.py": mine})
    upstream.commit("Add a hook (#2)", {"lib/base.py": base.format("Will get can_sleep.", "") + hook})
    upstream.commit("Docs (#3)", {"lib/base.py": base.format("A base.", "can_sleep") + hook})
    branch.describe({"a.py": mine.replace("    pass\n", hook)})
    assert branch.causes()["a.py Mine.can_sleep"] == ("range", "names", 2)


def test_a_docstring_in_the_upstreams_hunk_proves_no_cause(upstream, branch):
    base = 'class Base:\n    def run(self, job):\n        """Run.\n\n        {}\n        """\n        return job.{}()\n'
    mine = "from lib.base import Base\n\n\nclass Mine(Base):\n    def run(self, job):\n        return job.start({})\n"
    branch.start({"lib/base.py": base.format("Now.", "start")}, {"a.py": mine.format("")})
    upstream.commit("Begin (#2)", {"lib/base.py": base.format("Mind the retry_budget.", "begin")})
    report = branch.describe({"a.py": mine.format("retry_budget=1")})
    assert [finding.scope for finding in report.reviews] == ["Mine.run"]
    assert branch.causes() == {"a.py Mine.run": ("range", "behaviour", 2)}


@pytest.mark.parametrize("prose", ["", "# {}", '"""{}"""', '"""See:\n\n    {}\n    """'])
def test_downstream_comments_and_docstrings_change_no_cause(upstream, branch, prose):
    def source(call, limit, notes):
        bodies = [f"a, b{call} = load(1)", f"return {limit}", "return 0"]
        said = (prose.format(note) for note in notes)
        functions = (f"def {name}():\n    {next(said)}\n    {body}\n" for name, body in zip("fgh", bodies, strict=True))
        return "from lib.cache import load\n" + "".join(functions)

    branch.start({"lib/cache.py": CACHE}, {"a.py": source("", 1, ["", "", ""])})
    old = upstream.git("rev-parse", "HEAD")
    branch.downstream.commit("Note", {"a.py": source("", 1, [f"As of {old}", "", ""])})
    branch.downstream.git("branch", "-f", "main")
    new = upstream.commit("Return more (#2)", {"lib/cache.py": CACHE.replace("key, 1", "key, 1, 2")})
    branch.describe({"a.py": source(", c", 2, [f"As of {new}", "upstream load version_is('1.0')", "load"])})
    assert branch.causes() == {
        "a.py f": ("range", "finding", 2),
        "a.py g": ("downstream", None),
    }
