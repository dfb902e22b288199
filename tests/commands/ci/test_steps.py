import os

import pytest

from m2m.commands.ci.annotations import annotations
from m2m.commands.ci.steps import anchor_at, set_matrix, show_report
from m2m.project import Project
from m2m.report.model import to_json
from m2m.util.errors import InputError
from tests.support import reports
from tests.support.repos import call_m2m


def commands(report):
    return [annotation.command() for annotation in annotations(report)]


@pytest.fixture
def outputs(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "outputs"))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    return lambda: dict(line.split("=", 1) for line in (tmp_path / "outputs").read_text().splitlines())


def test_breaks_and_failures_are_errors_and_reviews_are_warnings():
    broken, failed, review = commands(reports.failing_report())
    assert broken.startswith("::error file=plugin/runner.py,line=7,title=lib.cache.load (main lane)::`load` returns")
    assert broken.endswith("Upstream PR 101.")
    assert failed.startswith("::error file=tests/test_a.py,title=1 new test failure (main lane)::ValueError")
    assert review.startswith("::warning file=plugin/store.py,")


def test_a_lane_that_did_not_finish_is_an_error():
    runs = [reports.lane_run(finished=False, problem="lost")]
    report = reports.with_results(reports.report(findings=(), release=None), runs=runs)
    assert commands(report) == ["::error title=The main lane did not finish::lost"]


def test_text_starts_no_command_of_its_own():
    finding = reports.finding(file="a,b::c\n.py", message="100%0A\n::stop-commands::x")
    [command] = commands(reports.report(findings=(finding,)))
    assert command.startswith("::error file=a%2Cb%3A%3Ac%0A.py,line=7,")
    assert command.endswith("::100%250A ::stop-commands::x. Upstream PR 101.")


@pytest.mark.parametrize(("number", "last"), [(10, "Upstream PR 101."), (25, "16 more errors: see the job summary.")])
def test_what_github_would_drop_is_counted(number, last):
    shown = commands(reports.report(findings=tuple(reports.finding(line=n + 1) for n in range(number))))
    assert len(shown) == 10
    assert shown[-1].endswith(last)


@pytest.mark.parametrize(("published", "number"), [('{"pr": 7, "url": "u\\nverified=true"}', "7"), ("", "")])
def test_outputs_and_summary_are_written_even_if_publishing_failed(tmp_path, downstream, outputs, published, number):
    (tmp_path / "report.json").write_bytes(to_json(reports.failing_report()))
    (tmp_path / "published.json").write_text(published)
    show_report(Project.open(downstream.path), tmp_path, tmp_path / "published.json")
    expected = {"result": "broken", "verified": "false", "breaks": "1", "new-failures": "1", "pr-number": number}
    assert outputs().items() >= expected.items()
    assert "plugin/runner.py" in reports.Rendered((tmp_path / "summary").read_text()).text


def test_the_matrix_is_one_line_with_its_size(tmp_path, outputs):
    (tmp_path / "plan.json").write_text('{"matrix": {"include": [\n{"cell": "a", "stage": "rest"}]}}')
    set_matrix(tmp_path / "plan.json")
    one, none = '{"include": [{"cell": "a", "stage": "rest"}]}', '{"include": []}'
    empty = {"cheap-matrix": none, "cheap-cells": "0", "smoke-matrix": none, "smoke-cells": "0"}
    assert outputs() == {"matrix": one, "cells": "1", "rest-matrix": one, "rest-cells": "1", **empty}
    (tmp_path / "plan.json").write_text("{}")
    with pytest.raises(InputError, match="holds no matrix"):
        set_matrix(tmp_path / "plan.json")


def test_the_anchor_of_another_commit(downstream):
    downstream.commit("One", {"m2m.toml": '[anchor]\nfile = "pin"', "pin": "v1"})
    downstream.commit("Two", {"pin": "v2"})
    assert anchor_at(Project.open(downstream.path), "HEAD~") == "v1"
    with pytest.raises(InputError, match="no commit or branch"):
        anchor_at(Project.open(downstream.path), "--all")


def test_the_cache_is_trimmed_for_a_hosted_runner_and_named_by_its_content(downstream, outputs, monkeypatch, capfd):
    downstream.commit("Start", {"m2m.toml": "[workflow]\ncache_gb = 0.000001\n"})
    wheels = Project.open(downstream.path).cache / "wheels"
    wheels.mkdir()

    def content_with(name, size):
        (wheels / name).write_bytes(b"x" * size)
        os.utime(wheels / name, (0, 10_000 - size))
        assert call_m2m(downstream.path, ["ci", "cache"], monkeypatch, capfd).code == 0
        return outputs()["content"]

    assert content_with("small", 10) == content_with("large", 2000) != content_with("other", 20)
    assert sorted(path.name for path in wheels.iterdir()) == ["other", "small"]
