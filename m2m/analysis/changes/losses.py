"""A name that the new end lacks, and what became of it."""

from typing import Literal

import msgspec

from m2m.analysis.changes.proofs import Proof
from m2m.analysis.changes.successors import Fate, Successors
from m2m.model.changes import Kind
from m2m.semantic.inference.values import Member
from m2m.semantic.syntax.code import Function


class Loss(msgspec.Struct, frozen=True):
    """An upstream name that was removed, moved or renamed."""

    what: Literal["module", "definition", "member", "star-export", "re-export"]
    symbol: str
    kind: Kind
    successor: str | None
    title: str
    """The name without its module, such as `Runner.step`."""
    module: str
    proof: Proof | None = None
    """What shows that `successor` or `named` takes its place. Without it, the successor is only a suggestion."""
    named: str | None = None
    """For a removal: what its old source says to use."""
    body_changed: bool = False
    """Whether it is a function that only its callers tie to the successor, since its code is not the same."""

    @classmethod
    def of_definition(cls, gone: Member, fate: Fate) -> "Loss":
        """For a name in the module or class that defined it."""
        title = f"{gone.owner.name}.{gone.name}" if gone.owner else gone.name
        what: Literal["member", "definition"] = "member" if gone.owner else "definition"
        changed = fate.proof is Proof.CALLERS and isinstance(gone.definition, Function)
        return cls(what, gone.symbol, fate.kind, fate.symbol, title, gone.module.name, fate.proof, fate.named, changed)

    @classmethod
    def of(cls, member: Member, successors: Successors) -> "Loss":
        """For a name as the downstream reaches it at the old end, which may be through a re-export."""
        origin = member if member.owner else successors.old.names.origin(member)
        if not origin.name:
            moved = successors.module(origin.module)
            kind, proof = (Kind.MOVED, Proof.SAME) if moved else (Kind.REMOVED, None)
            return cls("module", origin.symbol, kind, moved, "", origin.module.name, proof)
        fate = successors.fate(origin)
        if fate.symbol == origin.symbol and (origin is member or origin.module is not member.module):
            what: Literal["star-export", "re-export"] = "star-export" if origin is member else "re-export"
            return cls(what, member.symbol, fate.kind, fate.symbol, member.name, member.module.name, fate.proof)
        return cls.of_definition(origin, fate)

    def clause(self) -> str:
        title, (new_home, _, new_name) = self.title, (self.successor or "").rpartition(".")
        if self.what == "module":
            return f"the module `{self.symbol}` " + (
                f"moved to `{self.successor}`" if self.successor else "was removed"
            )
        if self.what == "star-export":
            return f"`{title}` is no longer exported by `import *` from `{self.module}`"
        if self.what == "re-export":
            return f"`{title}` is no longer in `{self.module}`, and is still in `{new_home}`"
        if self.successor is None:
            removed = f"`{title}` was removed" + ("" if self.what == "member" else f" from `{self.module}`")
            link = {Proof.ALIAS: "was another name for", Proof.WRAPPER: "only wrapped"}.get(self.proof or Proof.MESSAGE)
            return f"{removed}, and {link or 'was deprecated in favour of'} `{self.named}`" if self.named else removed
        if self.kind is Kind.MOVED:
            return f"`{title}` {'moved' if self.proof else 'may have moved'} from `{self.module}` to `{new_home}`"
        nearby = self.what == "member" or new_home == self.module
        verb = "was renamed" if self.proof else "is gone, and may have been renamed"
        return f"`{title}` {verb} to `{new_name if nearby else self.successor}`"
