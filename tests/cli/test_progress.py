import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from m2m.cli.progress import QUIET_SECONDS, LiveProgress, PlainProgress


def test_a_piped_step_says_how_far_it_is_only_now_and_then(capsys):
    now = [0.0]
    with PlainProgress(lambda: now[0]).step("Testing") as step:
        for done in range(1, 6):
            now[0] += QUIET_SECONDS / 2
            step.update(done, 5)
    assert capsys.readouterr() == ("", "Testing\nTesting: 2/5\nTesting: 4/5\n")


def test_quoted_text_steers_neither_a_terminal_nor_a_runner(capsys):
    PlainProgress().notice("a\x1b[2Jb\n::error::c ##[error]d")
    assert capsys.readouterr().err == "note: a [2Jb\n  | ::error::c ## [error]d\n"


@pytest.mark.parametrize("kind", [PlainProgress, LiveProgress])
def test_steps_run_side_by_side(capsys, monkeypatch, kind):
    monkeypatch.setenv("FORCE_COLOR", "1")
    progress = kind()

    def work(number):
        with progress.step(f"[/step {number}]") as step:
            step.update(1, 2)
            progress.notice(f"[/bold] {number}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(20)))
    shown = capsys.readouterr()
    assert shown.out == ""
    assert sorted(map(int, re.findall(r"note: \[/bold\] (\d+)\n", shown.err))) == list(range(20))
