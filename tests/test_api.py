import pytest

from m2m import api


@pytest.fixture
def commits(upstream, downstream):
    old = upstream.commit("Start", {"lib/__init__.py": "def load(): ...\n"})
    downstream.commit("Start", {"app.py": "from lib import load\n", "anchor": old})
    return old, upstream.commit("Drop load (#5)", {"lib/__init__.py": ""})


def test_analyze_needs_no_settings_and_gives_what_the_command_prints(upstream, downstream, commits, capfd):
    report = api.analyze(downstream.path, old=commits[0], upstream=str(upstream.path), packages="lib")
    assert [(finding.file, finding.pr) for finding in report.breaks] == [("app.py", 5)]
    assert capfd.readouterr() == ("", "")
    ran = downstream.m2m("analyze", "--from", commits[0], "--upstream", upstream.path, "--package=lib", "--format=json")
    assert (api.to_json(report).decode(), report.exit_code) == (ran.stdout, ran.code)


def test_advance_moves_the_anchor_that_check_reads(downstream, commits):
    downstream.write({"m2m.toml": 'upstream = {repo = "../upstream", packages = ["lib"]}\nanchor.file = "anchor"\n'})
    assert api.advance(downstream.path, tests=False, dry_run=True).breaks
    assert not api.check(downstream.path).breaks
    assert api.advance(str(downstream.path), tests=False).range.new == downstream.read("anchor") == commits[1]
    assert api.check(downstream.path).breaks


@pytest.mark.parametrize("folder", ["missing", "."])
def test_a_folder_that_is_no_repository_is_bad_input(tmp_path, folder):
    with pytest.raises(api.InputError):
        api.analyze(tmp_path / folder)
