"""The findings as SARIF 2.1.0, which code scanning and editors read."""

import os
from typing import Any
from urllib.parse import quote

from m2m import __version__
from m2m.model.changes import Kind
from m2m.model.findings import Finding, Severity
from m2m.report.model import Report
from m2m.report.words import cause_label, sentence

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_RULES = {
    Kind.REMOVED: "An upstream name was removed",
    Kind.MOVED: "An upstream name was moved",
    Kind.RENAMED: "An upstream name was renamed",
    Kind.SIGNATURE: "The parameters of an upstream function changed",
    Kind.RETURN: "The result of an upstream function changed shape",
    Kind.FIELD: "The fields of an upstream class changed",
    Kind.LAYOUT: "The order of an upstream structure's fields changed",
    Kind.PROTOCOL: "The upstream needs more of an object that it is given",
    Kind.ABSTRACT: "An upstream base class has a new abstract method",
    Kind.BEHAVIOUR: "The body of an upstream function changed",
    Kind.DEPRECATED: "An upstream name was deprecated",
    Kind.DEPENDENCY: "The upstream's requirements changed",
}


def to_sarif(report: Report) -> dict[str, Any]:
    results = [_result(finding) for finding in report.findings]
    for waived in report.waived:
        results.append(
            _result(waived.finding) | {"suppressions": [{"kind": "external", "justification": waived.reason}]}
        )
    kinds = sorted({result["ruleId"] for result in results})
    rules = [{"id": kind, "shortDescription": {"text": _RULES.get(kind, kind)}} for kind in kinds]
    notes = [f"{skipped.file} was not analyzed: {skipped.reason}" for skipped in report.skipped] + list(report.notices)
    invocation = {
        "executionSuccessful": True,
        "toolExecutionNotifications": [{"level": "warning", "message": _message(note)} for note in notes],
    }
    run = {
        "tool": {"driver": {"name": "m2m", "version": __version__, "rules": rules}},
        "invocations": [invocation],
        "results": results,
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> dict[str, Any]:
    cause = f" Upstream {cause_label(finding.commit, finding.pr)}." if finding.commit else ""
    place = {
        "artifactLocation": {"uri": quote(os.fsencode(finding.file)), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": finding.line},
    }
    return {
        "ruleId": finding.kind,
        "level": "error" if finding.severity is Severity.BREAK else "warning",
        "message": _message(sentence(finding.message) + cause),
        "locations": [{"physicalLocation": place}],
        "properties": {name: getattr(finding, name) for name in ("symbol", "use", "lane", "commit", "pr")},
    }


def _message(text: str) -> dict[str, str]:
    # Even a plain message makes a link of `[text](address)`.
    return {"text": text.replace("](", "] (")}
