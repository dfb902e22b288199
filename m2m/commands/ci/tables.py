"""`m2m ci report` for the documents of `m2m deps` and `m2m downstreams`."""

from pathlib import Path
from typing import Any

from m2m.commands.ci.runner import set_outputs
from m2m.commands.deps import view
from m2m.commands.deps.model import DepsReport
from m2m.commands.downstreams import model
from m2m.commands.rows.github import show_in_job
from m2m.commands.rows.model import TableReport, breaks
from m2m.project import Project
from m2m.project.state.verified import VerificationResult
from m2m.report.files import check_schema
from m2m.util.documents import convert
from m2m.util.errors import Exit

_RESULTS = {Exit.BROKEN: VerificationResult.BROKEN, Exit.UNFINISHED: VerificationResult.UNFINISHED}


def show_table(project: Project, document: dict[str, Any], path: Path) -> list[str]:
    """Write the job's summary and the step's outputs, and return the annotations as workflow commands."""
    check_schema(document.get("schema"), path)
    report: TableReport
    if document["command"] == "deps":
        report = convert(document, DepsReport, str(path))
        table, tested = view.table_of(report), bool(report.lanes)
    else:
        report = convert(document, model.DownstreamsReport, str(path))
        table, tested = model.table_of(report), False
    set_outputs(
        {
            "result": _RESULTS.get(table.exit_code, "passed" if tested else VerificationResult.UNTESTED),
            "verified": "false",
            "breaks": sum(len(breaks(entry.findings)) for entry in table.entries),
            "new-failures": len(table.unblamed) + sum(len(entry.failures) for entry in table.entries),
            "pr-number": report.pr or "",
        }
    )
    return [] if report.in_job_summary else show_in_job(project, report, table)
