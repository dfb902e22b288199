"""The findings as SARIF 2.1.0, which code scanning and editors read."""

import hashlib
import json
import os
from collections import Counter
from typing import Any
from urllib.parse import quote

from m2m import __version__
from m2m.model.changes import Kind
from m2m.model.findings import Finding, Severity
from m2m.report.model import Report
from m2m.report.words import cause_label, printable, sentence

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
    Kind.BEHAVIOUR: "The body, a default or the errors of an upstream function changed",
    Kind.DEPRECATED: "An upstream name was deprecated",
    Kind.DEPENDENCY: "The upstream's requirements changed",
}
_HELP = (
    "An error follows from the source of the two upstream commits, and a warning is worth a person's look. "
    "Adapt this code to the upstream commit that the message names; `m2m fix` makes the mechanical edits. "
    "If the use is harmless, waive the finding in waivers.toml."
)


def to_sarif(report: Report) -> dict[str, Any]:
    seen: Counter[str] = Counter()
    results = [_result(finding, seen) for finding in report.findings]
    # Code scanning ignores `suppressions`, and would open an alert for a waived finding among the results.
    waived = [
        _result(each.finding, seen) | {"suppressions": [{"kind": "external", "justification": each.reason}]}
        for each in report.waived
    ]
    rules = [_rule(kind) for kind in sorted({finding.kind for finding in report.findings})]
    notes = [f"{skipped.file} was not analyzed: {skipped.reason}" for skipped in report.skipped] + list(report.notices)
    invocation = {
        "executionSuccessful": True,
        "toolExecutionNotifications": [{"level": "warning", "message": _message(note)} for note in notes],
    }
    run = {
        "tool": {"driver": {"name": "m2m", "version": __version__, "rules": rules}},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": results,
        "properties": {"waived": waived},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(kind: Kind) -> dict[str, Any]:
    title = _RULES.get(kind, kind)
    return {
        "id": kind,
        "shortDescription": {"text": title},
        "fullDescription": {"text": f"{title}, and this code depends on how it was before."},
        "help": {"text": _HELP},
    }


def _result(finding: Finding, seen: Counter[str]) -> dict[str, Any]:
    label = cause_label(finding.commit, finding.pr, finding.version)
    cause = f" Upstream {label}." if finding.commit or finding.version else ""
    place = {
        "artifactLocation": {"uri": quote(os.fsencode(finding.file)), "uriBaseId": "%SRCROOT%"},
        "region": _region(finding),
    }
    return {
        "ruleId": finding.kind,
        "level": "error" if finding.severity is Severity.BREAK else "warning",
        "message": _message(sentence(finding.message) + cause),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"primaryLocationLineHash": _fingerprint(finding, seen)},
        "properties": {name: getattr(finding, name) for name in ("symbol", "use", "lane", "commit", "pr")},
    }


def _region(finding: Finding) -> dict[str, int]:
    """The use's characters, or else its first line. The end is the position after the last character."""
    if finding.column and finding.end_column:
        start, end_line, end = finding.column, max(finding.line, finding.end_line), finding.end_column
    else:
        start, end_line, end = 1, finding.line + 1, 1
    return {"startLine": finding.line, "startColumn": start, "endLine": end_line, "endColumn": end}


def _fingerprint(finding: Finding, seen: Counter[str]) -> str:
    """Identifies an alert from run to run, though its line moves. `seen` counts the findings that are alike."""
    facts = json.dumps([finding.file, finding.scope, finding.lane, finding.problem])
    digest = hashlib.sha256(facts.encode()).hexdigest()[:16]
    seen[digest] += 1
    return f"{digest}:{seen[digest]}"


def _message(text: str) -> dict[str, str]:
    # Even a plain message makes a link of `[text](address)`.
    return {"text": printable(text).replace("](", "] (")}
