import re

import cmarkgfm
import pytest
from msgspec.structs import replace

from m2m.commands import extract as stage
from m2m.commands.inputs import templates_of
from m2m.extract import proposal
from m2m.extract.model import FileState
from m2m.publish.pulls import PullAction
from m2m.util.errors import InputError

WITH_PR = stage.ExtractOptions(tests=False, pr=True)


@pytest.fixture
def hosted(numbers, github):
    numbers.down.commit("Settings", {"m2m.toml": f'[github]\nrepo = "{github.repo}"\n'})
    github.host(numbers.down)
    return numbers


def test_the_draft_says_what_was_carried_left_out_and_not_checked(hosted, github):
    needed = hosted.edit("Needed", "a.txt", "line 5.", "five")
    unwanted = hosted.source.commit("Unwanted", {"c.txt": "x\n"})
    hosted.source.write({"b.txt": "other feature\n"})
    feature = hosted.edit("Feature for @team, fixes #4 | <b> (#12)", "a.txt", "five", "5")
    github.push("copy", f"Needed\n\n(cherry picked from commit {needed})", {"z.txt": "x"})
    github.push("near", "Near", {"a.txt": "x"})
    github.push("far", "Far", {"y.txt": "x"})
    copy, near, _ = (github.open_pull(name).number for name in ("copy", "near", "far"))
    asked = {"exclude": [unwanted], "paths": [f"{feature}:a.txt"], "options": WITH_PR}

    built = hosted.extract(feature, **asked).extraction

    pull = github.pulls[-1]
    assert (pull.draft, github.tip("feature"), built.pr) == (True, built.head, pull.number)
    assert re.findall("^## (.*)", pull.body, re.MULTILINE) == ["Overview", "Claims", "Validation", "Details"]
    assert [(each.pr, each.commits, each.files) for each in built.overlaps.pulls] == [
        (copy, (needed,), ()),
        (near, (), ("a.txt",)),
    ]
    left_out = pull.body.partition("### Left out")[2]
    assert "`b.txt`" in left_out
    assert "Unwanted: it was excluded" in left_out
    assert "**Still outstanding:** selected tests." in pull.body
    assert built.base in pull.body
    assert not re.search(r"@team|#\d", pull.title + pull.body)
    assert str(hosted.source.path) not in pull.body
    html = cmarkgfm.github_flavored_markdown_to_html(pull.body)
    assert "<b>" not in html
    assert html.count("<td>") == 2 * 4 + 2

    hosted.down.git("branch", "-D", "feature")
    assert hosted.extract(feature, **asked).publication.action is PullAction.UNCHANGED


def test_what_would_spoil_the_pr_is_refused_before_the_branch_is_made(hosted, monkeypatch):
    feature = hosted.edit("Feature", "a.txt", "line 5.", "five")
    hosted.down.commit("Not pushed", {"private.txt": "x"})
    with pytest.raises(InputError, match="which the PR would show"):
        hosted.extract(feature, options=WITH_PR)
    monkeypatch.delenv("GITHUB_TOKEN")
    with pytest.raises(InputError, match="GITHUB_TOKEN"):
        hosted.extract(feature, options=WITH_PR)
    assert hosted.down.git("branch", "--list", "feature") == ""


def test_a_long_body_loses_files_first(numbers):
    built = numbers.build(numbers.edit("Feature", "a.txt", "line 5.", "five"))
    files = tuple(FileState(f"folder/{number}.py", number > 0) for number in range(500))
    body = proposal.body(templates_of(numbers.project), replace(built, files=files), 4000)
    assert len(body.encode()) <= 4000
    assert re.search(r"Left out to fit:\*\* \d+ matching files", body)
    assert "`folder/0.py` | differs" in body
    assert "Not checked: that is done with `--pr`" in body
