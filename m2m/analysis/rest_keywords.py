"""What a change to a `**kwargs` means for a call: it swallows a keyword that had a parameter, or it is gone."""

from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.changes.parameters import SignatureChange
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.calls import Passage


class IgnoredKeyword(Details, frozen=True):
    """A keyword now falls into a `**kwargs` that nothing reads."""

    rule: ClassVar[str] = "ignored-keyword"
    signature: SignatureChange
    keyword: str
    rest: str

    def change(self) -> str:
        return self.signature.clause()

    def effect(self, raises: str) -> str:
        return f"`{self.keyword}` now falls into `**{self.rest}`, which is never read"


class UnclaimedKeyword(IgnoredKeyword, frozen=True):
    """A keyword now falls into a `**kwargs` that is stored, or goes on to code that m2m cannot read."""

    rule: ClassVar[str] = "unclaimed-keyword"

    def effect(self, raises: str) -> str:
        return f"`{self.keyword}` now falls into `**{self.rest}`, where no code asks for it by name"


class UnknownKeywords(Details, frozen=True):
    """A call spreads a dict of unknown keys into a function that no longer takes just any keyword."""

    rule: ClassVar[str] = "unknown-keywords"
    function: str

    def change(self) -> str:
        return f"`{self.function}` no longer takes keywords that it does not name"

    def effect(self, raises: str) -> str:
        return f"this call raises {raises} if the dict that it spreads has any other key"


def closed_to_keywords(before: Passage, after: Passage) -> Iterator[DraftFinding]:
    """A finding on the function that was the last to take any keyword."""
    opened = (each for each in reversed(before.signatures) if each.module.upstream)
    if (old := next(opened, None)) and not any(each.module.is_stub for each in after.signatures):
        yield review(
            DraftFinding(
                details=UnknownKeywords(old.title),
                symbol=old.symbol,
                kind=Kind.SIGNATURE,
                use=Use.CALL,
                raises=after.signatures[-1].rules.error,
                assumes_old_is_right=True,
            )
        )


def ignored_keywords(before: Passage, after: Passage) -> Iterator[DraftFinding]:
    """A finding for each keyword that had a parameter, and now ends in a `**kwargs`."""
    olds = {landing.given.key: landing for landing in before.landings}
    kept = {landing.given.key for landing in after.landings}
    for new in (*after.swallowed, *after.unclaimed):
        if (old := olds.get(new.given.key)) and old.signature.module.upstream and new.given.key not in kept:
            details = UnclaimedKeyword if new in after.unclaimed else IgnoredKeyword
            signature = SignatureChange.between(old.signature, new.signature)
            yield review(
                DraftFinding(
                    symbol=old.signature.symbol,
                    kind=Kind.SIGNATURE,
                    use=Use.CALL,
                    details=details(signature, str(new.given.key), new.parameter.name),
                    names=(old.parameter.name,),
                )
            )
