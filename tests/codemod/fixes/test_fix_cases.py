"""Each case of `fix_cases.md`: the edit, that it runs on both lanes, and that a second run changes nothing."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from m2m.codemod.gates.retire import retire_in_worktree
from m2m.commands.fix import fix
from m2m.commands.inputs import analyzer_of
from m2m.project import Project
from tests.support.gates import GATE_FUNCTION, SETTINGS

TEXT = Path(__file__).with_name("fix_cases.md").read_text()
CASES = re.findall(r"## (.*)\n\n```diff\n((?s:.*?))```\n\n```diff\n((?s:.*?))```", TEXT)


def side(diff, other):
    return "".join(f"{line[1:]}\n" for line in diff.splitlines() if not line.startswith(other))


def upstream_files(diff, other, version):
    parts = re.split(r"=== (.*)\n", side(diff, other))[1:]
    files = {path: text for path, text in zip(parts[::2], parts[1::2], strict=True) if text}
    return {"lib/__init__.py": f'__version__ = "{version}"\n', **files}


def printed(downstream, files, folder):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    command = [sys.executable, "-S", "-B", "app.py"]
    done = subprocess.run(command, cwd=downstream.path, env={"PYTHONPATH": str(folder)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def marks(text, word):
    return {n: line.partition(f"# {word}: ")[2] for n, line in enumerate(text.splitlines(), 1) if f"# {word}: " in line}


def test_every_case_is_read():
    assert len(CASES) == TEXT.count("\n## ")


@pytest.mark.parametrize(("title", "change", "edit"), CASES, ids=[case[0] for case in CASES])
def test_case(title, change, edit, upstream, downstream, tmp_path):
    release, main = upstream_files(change, "+", "1.0"), upstream_files(change, "-", "1.1.dev0")
    anchor = upstream.commit("Release", release)
    upstream.git("tag", "v1.0")
    change = upstream.commit("Change (#7)", dict.fromkeys(release) | main)
    declared = re.search(r"\((lib>=.*)\)$", title)
    one_lane, before, after = declared or title.endswith("(one lane)"), side(edit, "+"), side(edit, "-")
    settings = SETTINGS.partition("[release]")[0] if one_lane else SETTINGS
    own = {"pkg/__init__.py": "", "pkg/helper.py": "NAME = 1\n", "pkg/utils.py": GATE_FUNCTION, "app.py": before}
    own |= {"requirements.txt": declared[1]} if declared else {}
    downstream.commit("Start", {"m2m.toml": settings, "anchor": anchor, "release": "v1.0", **own})
    expected = printed(downstream, release, tmp_path / "release")

    project = Project.open(downstream.path)
    report = fix(project)

    assert downstream.read("app.py") == after, "\n".join([report.diff, *(left.reason for left in report.left)])
    reasons = {left.finding.line: left.reason for left in report.left}
    assert reasons.keys() == marks(after, "left").keys(), reasons
    assert all(part in reasons[line] for line, part in marks(after, "left").items()), reasons
    doubts = {finding.line: finding.effect for finding in report.reviews}
    assert all(part in doubts[line] for line, part in marks(after, "review").items())
    if before == after:
        return
    assert report.breaks == []
    assert printed(downstream, main, tmp_path / "main") == expected
    again = fix(project)
    assert (again.edited, again.findings) == ((), report.findings)
    if declared or not one_lane:
        assert printed(downstream, release, tmp_path / "release") == expected
    if not one_lane:
        downstream.write({"anchor": change})
        assert retire_in_worktree(analyzer_of(project), "1.0", dry_run=False).left == ()
        assert printed(downstream, main, tmp_path / "main") == expected
