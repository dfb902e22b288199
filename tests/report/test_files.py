import pytest

from m2m.project import Project
from m2m.report.build import with_worktree
from m2m.report.files import load_report, output_folder, write_report
from m2m.util.errors import InputError
from tests.support.reports import failing_report, finding, report


@pytest.fixture
def project(downstream):
    downstream.commit("Start", {"a.py": "", "b.py": ""})
    return Project.open(downstream.path)


def test_a_report_comes_back_as_it_was_written_and_stays_out_of_git(project, downstream):
    folder = output_folder(project.checkout)
    write_report(project.checkout, project.settings.report, failing_report(), folder)
    assert load_report(folder) == load_report(folder / "report.json") == failing_report()
    assert "Still to adapt" in (folder / "pr-body.md").read_text()
    assert downstream.git("status", "--porcelain") == ""

    (folder / "report.json").write_text((folder / "report.json").read_text(), encoding="utf-16")
    assert load_report(folder) == failing_report()


def test_a_folder_in_use_hides_only_the_report(project, downstream):
    downstream.write({"docs/new.md": ""})
    write_report(project.checkout, project.settings.report, report(), project.root / "docs")
    assert downstream.git("status", "--porcelain", "--untracked-files") == "?? docs/new.md"


def test_a_path_that_is_not_utf8_is_written(project, tmp_path):
    write_report(
        project.checkout, project.settings.report, report(findings=(finding(file="caf\udce9.py"),)), tmp_path / "out"
    )
    assert load_report(tmp_path / "out").findings[0].file == "caf?.py"


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "no report"), ("{", "not valid JSON"), ('{"schema": 2}', "schema 2"), ('{"schema": 1}', "is missing")],
)
def test_a_bad_report_is_refused(tmp_path, content, message):
    if content:
        (tmp_path / "report.json").write_text(content)
    with pytest.raises(InputError, match=message):
        load_report(tmp_path)


def test_a_file_is_no_output_folder(project):
    with pytest.raises(InputError, match="not a folder"):
        output_folder(project.checkout, project.root / "a.py/out")


@pytest.mark.parametrize(
    ("remote", "web"),
    [
        ("git@github.com:acme/plugin.git", "https://github.com/acme/plugin"),
        ("https://user:secret@git.example.com/acme/plugin/", "https://git.example.com/acme/plugin"),
        ("ssh://git@git.example.com:2222/acme/plugin.git", "https://git.example.com/acme/plugin"),
        ("/srv/acme/plugin.git", ""),
    ],
)
def test_the_downstream_is_found_through_its_remote(project, downstream, remote, web):
    downstream.git("remote", "add", "origin", remote)
    downstream.write({"b.py": "edited = 1", "c.py": ""})
    found = with_worktree(report(), project.checkout, project.settings.github).downstream
    assert (found.web, found.uncommitted) == (web, ("b.py", "c.py"))
    assert downstream.git("diff", "--cached", "--name-only") == ""
