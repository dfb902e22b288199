import os
import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import sync_playwright

from m2m.git.history import Commit
from m2m.model.findings import Waived
from m2m.model.images import ImageChange, ImagePackage
from m2m.model.lane import Lane
from m2m.project import Project
from m2m.report.build import with_worktree
from m2m.report.files import write_report
from m2m.report.model import Blocker, FileRows
from tests.support.reports import FIRST, failing_report, finding, report, review, row


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is missing: run .ci/setup/chromium.sh")
    with sync_playwright() as playwright:
        # Chromium calls its makers at every start, unless it can resolve no name.
        offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=program, args=offline)


@pytest.fixture
def show(browser, downstream, tmp_path):
    """Open a report's page. It may fetch nothing, and log no error."""
    downstream.commit("Start", {"plugin/runner.py": "\n".join(["pass"] * 6 + ["a, b = load()  # <b>", "pass"])})
    project, page, trouble = Project.open(downstream.path), browser.new_page(offline=True), []
    page.on("request", lambda request: request.url.endswith("/report.html") or trouble.append(request.url))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))

    def open_page(value):
        write_report(
            project.checkout,
            project.settings.report,
            with_worktree(value, project.checkout, project.settings.github),
            tmp_path / "out",
        )
        page.goto((tmp_path / "out/report.html").as_uri())
        return page

    yield open_page
    page.close()
    assert trouble == []


def places(page):
    return page.locator(".card:visible .place").all_inner_texts()


def test_findings_filter_by_lane_severity_and_pull_request(show):
    on_release = finding(file="plugin/old.py", lane=Lane.RELEASE, commit=None, pr=None)
    page = show(report(findings=(review(), on_release, finding()), waived=(Waived(finding(line=8), "Unused"),)))
    assert places(page) == ["plugin/runner.py:7", "plugin/old.py:7", "plugin/store.py:7", "plugin/runner.py:8"]
    page.select_option("[name=state]", "break")
    assert places(page) == ["plugin/runner.py:7", "plugin/old.py:7"]
    page.select_option("[name=lane]", "release")
    assert places(page) == ["plugin/old.py:7"]
    page.select_option("[name=pull]", "PR 101")
    assert (places(page), page.inner_text("output")) == ([], "0 of 4")

    assert page.locator(".timeline .break").get_attribute("title") == "PR 101: Return the boundary too"
    page.click(".timeline .review")
    assert places(page) == ["plugin/store.py:7"]


def test_the_upstream_diff_stands_beside_the_downstream_code_and_tests_are_by_lane(show):
    page = show(failing_report())
    added, here = page.locator(".card[open] .added"), page.locator(".card[open] .here")
    assert (added.inner_text().strip(), added.get_attribute("data-line")) == ("+     return a, b, c", "12")
    assert (here.inner_text().strip(), here.get_attribute("data-line")) == ("a, b = load()  # <b>", "7")
    assert added.bounding_box()["x"] + added.bounding_box()["width"] <= here.bounding_box()["x"]
    assert "1 new failure bisected to PR 101" in page.inner_text(".lane[data-lane=main]")
    assert "1 test passed" in page.inner_text(".lane[data-lane=release]")

    backgrounds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert backgrounds == ["rgb(255, 255, 255)", "rgb(13, 17, 23)"]

    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_the_next_blocker_is_named_with_what_it_breaks(show):
    blocker = Blocker(commit=FIRST, pr=101, subject="Return more", remaining=2, findings=(finding(),))
    text = show(report(findings=(), blocker=blocker)).inner_text("header")
    assert "Next blocker: PR 101, the first of 2 commits left: Return more" in text
    assert "plugin/runner.py:7 load returns 3 values" in text


def test_quoted_text_stays_text(show):
    text = '"></script></pre><marquee>`<marquee>`'
    value = replace(
        failing_report(text),
        upstream_web="javascript:alert(1)//",
        timeline=(Commit(FIRST, (), text, 2**62, 101),),
        findings=(finding(file=text, message=text, hunk=text, scope=text),),
        files=(FileRows(text, (row(change=text, adaptation=text, why=text),)),),
        image=ImageChange(old=text, new=text, platform=text, packages=(ImagePackage(text, text, None),)),
        notices=(text,),
    )
    page = show(value)
    assert page.locator("marquee, a:not(nav a)").count() == 0
    assert places(page) == [f"{text}:7"]


def test_control_characters_are_replaced_and_code_keeps_its_layout(show):
    hostile = "a\u202eb\x1b[2Jc\x07"
    hunk = f"@@ -1 +1 @@\r\n+x\t=  '{hostile}'\r\n"
    value = finding(file=f"{hostile}.py", message=hostile, change=hostile, effect=f"`{hostile}`", hunk=hunk)
    text = show(report(findings=(value,), notices=(hostile,))).content()
    assert not {"\u202e", "\x1b", "\x07"} & set(text)
    assert "x\t=  'a\ufffdbc\ufffd'" in text
