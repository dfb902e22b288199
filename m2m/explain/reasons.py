"""A row's causes and its reason, from the evidence for its edits."""

from collections.abc import Sequence

from m2m.explain.excerpts import first_sentences
from m2m.explain.model import Attribution, Edit, Unit
from m2m.explain.places import place_of
from m2m.model.changes import Kind
from m2m.report.model import Basis, Cause
from m2m.report.words import count, sentence

_DETAILS_OF_A_CAUSE = 2
_REASONS = 2


def evidence_for(edit: Edit) -> list[Attribution]:
    """A cause in the range outweighs one from before it."""
    return [attribution for attribution in edit.attributions if not attribution.inherited] or edit.attributions


def ranked_evidence(edits: Sequence[Edit]) -> list[tuple[Attribution, Edit]]:
    """The strongest first. A changed contract says more than a changed body."""

    def weakness(pair: tuple[Attribution, Edit]) -> tuple[bool, int, bool, bool]:
        each, edit = pair
        return each.likely, list(Basis).index(each.basis), _is_about_a_body(each), each.leader is edit.file

    return sorted(((attribution, edit) for edit in edits for attribution in evidence_for(edit)), key=weakness)


def causes_of(edits: Sequence[Edit]) -> tuple[Cause, ...]:
    by_cause: dict[int | str, list[Attribution]] = {}
    for attribution, _ in ranked_evidence(edits):
        by_cause.setdefault(attribution.cause, []).append(attribution)
    return tuple(map(_cause, by_cause.values()))


def reason_for(edits: Sequence[Edit]) -> str:
    """What would happen without the edits. Each cause has its say first, then each edit that resolves a finding."""
    ranked = ranked_evidence(edits)
    chosen: list[tuple[Attribution, Edit]] = []
    for attribution, edit in ranked:
        if all(attribution.cause != other.cause and not _agree(attribution, other) for other, _ in chosen):
            chosen.append((attribution, edit))
    for attribution, edit in ranked:
        if attribution.finding and all(edit is not each and not _agree(attribution, other) for other, each in chosen):
            chosen.append((attribution, edit))
    (best, first), *others = chosen[:_REASONS]
    is_about_all = not edits[1:] or all(_agree(attribution, best) for attribution, _ in ranked)
    texts = [_sentence(best, None if is_about_all else first)]
    for attribution, edit in others:
        goes_on = edit is first and best.without and attribution.without
        texts.append(sentence(f"Also, {attribution.without}") if goes_on else _sentence(attribution, edit))
    return " ".join(texts) + ("" if best.finding else _quoted_comment(first))


def authors_reason(edit: Edit) -> str:
    """For an edit without a cause: its comment, or else its commit."""
    return _quoted_comment(edit) or (f" Its commit: “{edit.subject}”" if edit.subject else "")


def _agree(one: Attribution, other: Attribution) -> bool:
    return (one.without or one.why) == (other.without or other.why)


def _quoted_comment(edit: Edit) -> str:
    comment = first_sentences(edit.comment)
    return f" Its comment: “{comment}”" if comment else ""


def _sentence(attribution: Attribution, edit: Edit | None) -> str:
    """`edit` is the one that it is about, if that needs saying."""
    subject = "it"
    if edit:
        subject = (
            f"the edit at line {edit.line}" if edit.unit is Unit.STATEMENTS else f"the edit to {place_of(edit, True)}"
        )
    return sentence(f"Without {subject}, {attribution.without}" if attribution.without else attribution.why)


def _is_about_a_body(attribution: Attribution) -> bool:
    return attribution.finding is not None and attribution.finding.kind is Kind.BEHAVIOUR


def _cause(attributions: list[Attribution]) -> Cause:
    """`attributions` has the strongest first, and the weaker ones add little to it."""
    first = attributions[0]
    peers = (each for each in attributions if (each.commit, each.basis) == (first.commit, first.basis))
    details = list(dict.fromkeys(each.detail for each in peers if _is_about_a_body(each) == _is_about_a_body(first)))
    more = len(details) - _DETAILS_OF_A_CAUSE
    detail = "; ".join(details[:_DETAILS_OF_A_CAUSE]) + (f"; and {count(more, 'more change')}" if more > 0 else "")
    version = first.finding.version if first.finding else None
    commit = None if first.commit == version else first.commit
    return Cause(commit, first.pr, detail, first.place, version, first.likely)
