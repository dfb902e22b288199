"""The upstream hunk of a finding without its comments and docstrings, for comparing with an edit."""

from collections.abc import Iterable

from msgspec.structs import replace

from m2m.analysis.changes.hunks import FileDiff, locate
from m2m.git import Repo
from m2m.git.diff import commit_entries
from m2m.model.findings import Finding
from m2m.semantic.layout import module_name
from m2m.semantic.modules import Module
from m2m.semantic.syntax.blanking import code_of
from m2m.util.files import decode_text


def with_code_hunks(upstream: Repo, findings: Iterable[Finding]) -> dict[Finding, Finding]:
    """For each finding, a copy whose hunk shows only code. A hunk alone does not show where a docstring starts."""
    findings = list(findings)
    wanted = {(f.commit, f.place.path) for f in findings if f.commit and f.place and f.place.path.endswith(".py")}
    entries = commit_entries(upstream, sorted({commit for commit, _ in wanted})) if wanted else []
    blobs = {(e.commit, e.path): (e.old_blob, e.new_blob) for e in entries if (e.commit, e.path) in wanted}
    contents = upstream.read_blobs({blob for pair in blobs.values() for blob in pair if blob})
    code = {blob: _only_code(data) for blob, data in contents.items()}
    diffs: dict[tuple[str, str], FileDiff] = {}

    def with_code_hunk(finding: Finding) -> Finding:
        if not (finding.commit and finding.place and (pair := blobs.get((finding.commit, finding.place.path)))):
            return finding
        path = finding.place.path
        if (finding.commit, path) not in diffs:
            name = _module_of(path, finding.symbol)
            before, after = (Module(name, path, True, code[blob]) if blob else None for blob in pair)
            diffs[finding.commit, path] = FileDiff(path, before, after)
        leaf = finding.symbol.removesuffix(".__init__").rpartition(".")[2]
        return replace(finding, hunk=locate(finding.symbol, [leaf], [diffs[finding.commit, path]])[1])

    return {finding: with_code_hunk(finding) for finding in findings}


def _only_code(data: bytes) -> bytes:
    """Without blank lines too, since a hunk is cut off after a number of lines."""
    return "\n".join(filter(str.strip, code_of(decode_text(data)).split("\n"))).encode()


def _module_of(path: str, symbol: str) -> str:
    """The path's import name, without a leading folder such as `src`."""
    parts = module_name(path).split(".")
    names = (".".join(parts[start:]) for start in range(len(parts)))
    return next((name for name in names if symbol.startswith(f"{name}.")), "")
