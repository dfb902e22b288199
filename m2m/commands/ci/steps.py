"""The `m2m ci` commands, which the generated workflow's steps run."""

import json
from pathlib import Path

from m2m.commands.ci.annotations import annotations
from m2m.commands.ci.runner import SUMMARY_BYTES, add_summary, set_outputs
from m2m.commands.inputs import templates_of
from m2m.project import Project
from m2m.report.body import render_body
from m2m.report.files import load_report
from m2m.report.verification import result_of
from m2m.testrun.plan import Stage
from m2m.util.documents import read_document
from m2m.util.errors import InputError


def show_report(project: Project, path: Path, published: Path | None) -> list[str]:
    """Write a report's job summary and step outputs, and return its annotations as workflow commands."""
    document = read_document(path) if path.suffix == ".json" and path.is_file() else {}
    if document.get("command") in ("deps", "downstreams"):
        from m2m.commands.ci.tables import show_table

        return show_table(project, document, path)
    report = load_report(path)
    # The file is empty or missing when GitHub refused, and then the report matters all the more.
    publication = read_document(published) if published and published.is_file() and published.stat().st_size else {}
    set_outputs(
        {
            "result": result_of(report),
            "verified": json.dumps(report.verified),
            "from": report.range.old,
            "to": report.range.new,
            "commits": report.range.commits,
            "breaks": len(report.breaks),
            "new-failures": len(report.new_failures),
            "pr-number": publication.get("pr") or report.pr or "",
            "pr-url": publication.get("url") or report.url or "",
        }
    )
    add_summary(render_body(report, templates_of(project), budget=SUMMARY_BYTES))
    return [annotation.command() for annotation in annotations(report)]


def set_matrix(path: Path) -> None:
    """Hand the matrix that `m2m test plan` printed to the next job. GitHub refuses an empty one, so it is counted."""
    matrix = read_document(path).get("matrix")
    if not isinstance(matrix, dict) or not isinstance(matrix.get("include"), list):
        raise InputError(f"{path} holds no matrix.", "Give the output of `m2m test plan --format json`.")
    set_outputs({"matrix": json.dumps(matrix), "cells": len(matrix["include"])})
    for stage in Stage:
        cells = [cell for cell in matrix["include"] if isinstance(cell, dict) and cell.get("stage") == stage]
        set_outputs({f"{stage}-matrix": json.dumps({"include": cells}), f"{stage}-cells": len(cells)})


def anchor_at(project: Project, ref: str) -> str:
    commit = project.repo.find_commit(ref)
    if commit is None:
        raise InputError(f"This repository has no commit or branch {ref!r}.", "Fetch it first.")
    return project.anchor(commit)
