import pytest

ONE, TWO = "def run(a): ...\n", "def run(a, b): ...\n"


@pytest.fixture
def old(upstream, downstream):
    downstream.commit("Start", {"app.py": "from lib import run\nrun(1)\n"})
    return upstream.commit("Start", {"lib/__init__.py": "from lib.core import run\n", "lib/core.py": ONE})


def test_the_commit_is_the_one_that_breaks_and_not_the_last_to_touch_the_file(upstream, old, analyze):
    upstream.commit("Comment (#1)", {"lib/core.py": "# a\n" + ONE})
    blamed = upstream.commit("Need b (#2)", {"lib/core.py": "# a\n" + TWO})
    upstream.commit("Comment (#3)", {"lib/core.py": "# b\n# c\n" + TWO})
    analysis = analyze(old)
    [finding] = analysis.findings
    assert (finding.commit, finding.pr, finding.symbol) == (blamed, 2, "lib.core.run")
    assert (finding.place.path, finding.place.line) == ("lib/core.py", 2)
    assert "+def run(a, b): ..." in finding.hunk
    assert [(c.symbol, c.kind, c.commit) for c in analysis.changes] == [("lib.core.run", "signature", blamed)]


def test_a_change_that_was_reverted_is_no_cause(upstream, old, analyze):
    upstream.commit("Need b (#1)", {"lib/core.py": TWO})
    upstream.commit("Revert (#2)", {"lib/core.py": ONE})
    assert analyze(old).findings == analyze(old).changes == ()
    again = upstream.commit("Need b again (#3)", {"lib/core.py": TWO})
    assert [finding.commit for finding in analyze(old).findings] == [again]


def test_a_move_before_the_break_is_followed(upstream, old, analyze):
    upstream.commit("Move (#1)", {"lib/core.py": "from lib.impl import run\n", "lib/impl.py": ONE})
    blamed = upstream.commit("Need b (#2)", {"lib/impl.py": TWO})
    assert [finding.commit for finding in analyze(old).findings] == [blamed]


def test_blame_goes_into_a_merged_branch(upstream, old, analyze):
    upstream.git("switch", "-qc", "topic")
    blamed = upstream.commit("Need b", {"lib/core.py": TWO})
    upstream.commit("Tidy", {"lib/core.py": TWO + "# tidy\n"})
    upstream.git("switch", "-q", "main")
    upstream.commit("Elsewhere", {"lib/other.py": "X = 1\n"})
    upstream.git("merge", "-q", "--no-ff", "-m", "Merge pull request #9 from someone/topic", "topic")
    assert [(finding.commit, finding.pr) for finding in analyze(old).findings] == [(blamed, 9)]


def test_drift_is_blamed_on_the_commit_that_changed_most(upstream, downstream, analyze):
    def base(*lines):
        return {"lib/__init__.py": "class Base:\n    def go(self):\n" + "".join(f"        {x}\n" for x in lines)}

    downstream.commit("Start", {"app.py": "from lib import Base\nclass Mine(Base):\n    def go(self): print()\n"})
    old = upstream.commit("Start", base("a()"))
    upstream.commit("Small (#1)", base("a()", "b()"))
    large = upstream.commit("Large (#2)", base("a()", "b()", "c()", "d()", "e()"))
    upstream.commit("Small (#3)", base("a()", "b()", "c()", "d()", "e()", "f()"))
    assert [(finding.kind, finding.commit) for finding in analyze(old).findings] == [("behaviour", large)]


def test_a_move_to_a_src_layout_breaks_nothing(upstream, old, analyze):
    (upstream.path / "src").mkdir()
    upstream.git("mv", "lib", "src/lib")
    upstream.commit("Use a src layout")
    assert analyze(old).findings == analyze(old).changes == ()


def test_an_override_breaks_when_the_new_parameter_is_first_passed(upstream, downstream, analyze):
    base = "class Base:\n    def run(self):\n        self.step({})\n    def step(self{}): ...\n"
    downstream.commit("Start", {"app.py": "from lib import Base\nclass Mine(Base):\n    def step(self): ...\n"})
    old = upstream.commit("Start", {"lib.py": base.format("", "")})
    upstream.commit("Offer it (#1)", {"lib.py": base.format("", ", size=0")})
    upstream.commit("Pass it (#2)", {"lib.py": base.format("size=1", ", size=0")})
    assert [(f.severity, f.pr) for f in analyze(old).findings] == [("break", 2)]


def test_the_repair_of_a_syntax_error_is_not_the_cause(upstream, downstream, analyze):
    downstream.commit("Start", {"app.py": "from lib import run\nrun(1)\n"})
    old = upstream.commit("Start", {"lib.py": "def run(a): ...\n"})
    upstream.commit("Drop it (#1)", {"lib.py": "def run(): ...\n"})
    upstream.commit("Oops (#2)", {"lib.py": "def run(): ...\nclass (:\n"})
    upstream.commit("Repair (#3)", {"lib.py": "def run(): ...\nclass A: ...\n"})
    assert [f.pr for f in analyze(old).findings] == [1]


def test_drift_is_blamed_on_what_stays_and_not_on_a_larger_change_that_was_reverted(upstream, downstream, analyze):
    def job(*steps):
        return "class Job:\n    def run(self):\n" + "".join(f"        self.{step}()\n" for step in steps)

    downstream.commit("Start", {"app.py": "import lib\n" + job("load").replace("Job", "Mine(lib.Job)")})
    old = upstream.commit("Start", {"lib.py": job("load")})
    blamed = upstream.commit("Check (#1)", {"lib.py": job("load", "check")})
    upstream.commit("Try more (#2)", {"lib.py": job("load", "check", "warm", "trace", "flush")})
    upstream.commit("Revert (#3)", {"lib.py": job("load", "check")})
    assert [finding.commit for finding in analyze(old).findings] == [blamed]
