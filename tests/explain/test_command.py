import pytest

from m2m.commands.describe import describe
from m2m.explain.results import earlier_report, with_earlier_results
from m2m.project import Project
from m2m.report.files import output_folder, write_report
from m2m.util.errors import InputError
from tests.support.reports import lane_run, result, with_results

CODE = "def one():\n    return 1\n\n\nclass Box:\n    def two(self):\n        return 2\n"
EDITED = CODE.replace("1", "10").replace("2", "20")
NOTES = """
[[note]]
file = "./a.py"
why = "For the whole file."

[[note]]
file = "a.py"
scope = "two"
why = '''
Keeps `two` in step.
'''

[[note]]
file = "a.py"
scope = "three"
why = "Misspelt."
"""


@pytest.fixture
def started(branch, upstream):
    branch.start({}, {"a.py": CODE})
    upstream.commit("Next (#2)")
    return branch


def test_a_note_replaces_the_reason_and_outlives_a_rebase(started, downstream):
    downstream.commit("Adapt", {"a.py": EDITED, ".m2m/notes.toml": NOTES.replace("\n", "\r\n").encode("utf-16")})
    downstream.git("checkout", "-q", "main")
    downstream.commit(
        "Move every line", {"a.py": "import os\nimport re\n\n\n" + CODE, "b.py": "not_on_the_branch = 1\n"}
    )
    downstream.git("rebase", "-q", "main", "bump")
    report = started.describe()
    assert [(row.line, row.why, row.noted) for row in started.rows("a.py")] == [
        (6, "For the whole file.", True),
        (11, "Keeps `two` in step.", True),
    ]
    assert [file.path for file in report.files] == ["a.py", "anchor.txt"]
    assert "A note on `a.py three` fits no row." in report.notices


def test_a_faulty_note_is_refused(started):
    with pytest.raises(InputError, match=r"unknown key `note\[0\].wy`"):
        started.describe({".m2m/notes.toml": '[[note]]\nfile = "a.py"\nwy = "x"\n'})


def test_results_go_stale_when_the_code_changes_but_not_for_a_note(started, downstream):
    project = Project.open(downstream.path)
    folder, first = output_folder(project.checkout), started.describe({"a.py": EDITED})
    run = lane_run(upstream=first.range.new, tree=first.tree)
    write_report(project.checkout, project.settings.report, with_results(first, result("test_a"), runs=(run,)), folder)

    noted = with_earlier_results(
        started.describe({".m2m/notes.toml": NOTES}), project.checkout, earlier_report(project.checkout, folder)
    )
    assert (noted.verified, noted.stale) == (True, ())
    edited = with_earlier_results(
        started.describe({"a.py": CODE}), project.checkout, earlier_report(project.checkout, folder)
    )
    assert (edited.verified, edited.stale, len(edited.tests)) == (False, ("main",), 1)
    write_report(project.checkout, project.settings.report, edited, folder)
    assert "**main**, **stale**: 1 passed." in (folder / "pr-body.md").read_text()


def test_the_range_ends_where_the_branch_puts_the_anchor_and_the_diff_starts_at_the_fork(started, upstream, downstream):
    pinned = started.describe().range.new
    downstream.commit("Bump")
    upstream.commit("Later (#3)")
    downstream.git("checkout", "-q", "main")
    downstream.commit("Elsewhere", {"b.py": "x = 1\n"})
    downstream.git("checkout", "-q", "bump")
    report = describe(Project.open(downstream.path), "main")
    assert (report.range.new, report.range.commits) == (pinned, 1)
    assert [file.path for file in report.files] == ["anchor.txt"]


def test_an_edit_that_breaks_the_release_lane_is_an_open_break(branch, upstream, downstream):
    branch.start({"lib/core.py": "def clamp(): ...\n"}, {"a.py": "from lib.core import clamp\n"})
    upstream.git("tag", "v1.0")
    upstream.commit("Move it (#2)", {"lib/core.py": "", "lib/limits.py": "def clamp(): ...\n"})
    settings = {"m2m.toml": downstream.read("m2m.toml") + '[release]\nfile = "tag.txt"\n', "tag.txt": "v1.0\n"}
    report = branch.describe(settings | {"a.py": "from lib.limits import clamp\n"})
    assert [(finding.file, finding.lane) for finding in report.breaks] == [("a.py", "release")]
    assert branch.causes()["a.py"] == ("range", "finding", 2)


def test_the_command_needs_no_settings_and_leaves_the_repository_as_it_was(upstream, downstream):
    old, new = upstream.commit("Start", {"lib/__init__.py": ""}), upstream.commit("Next (#2)")
    base = downstream.commit("Start", {"a.py": CODE, "pin.yml": f"ref: {old[:10]}\n"})
    downstream.commit("Adapt", {"a.py": EDITED, "pin.yml": f"ref: {new[:10]}\n"})
    options = ("--upstream", upstream.path, "--package", "lib", "--from", old, "--to", new)

    ran = downstream.m2m("describe", "--base", base, *options, "--format", "json")
    origins = [(file["path"], [row["origin"] for row in file["rows"]]) for file in ran.json["files"]]
    assert (ran.code, origins) == (0, [("a.py", ["downstream"]), ("pin.yml", ["anchor"])])
    assert downstream.m2m("describe", "--base", base, *options).stdout == downstream.read(".m2m/out/pr-body.md")
    assert downstream.git("status", "--porcelain") == ""

    refused = downstream.m2m("describe", "--base=--nope", *options)
    assert (refused.code, "is no commit" in refused.stderr) == (2, True)
