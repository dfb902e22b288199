"""Recognizing the edits that move the anchor or the release tag."""

import contextlib
import re
from dataclasses import dataclass

from m2m.explain.model import Edit, Unit
from m2m.git.history import Range
from m2m.project.checkout import Checkout
from m2m.report.model import Origin, Row
from m2m.report.words import quote, short
from m2m.semantic.gates.versions import bare_version
from m2m.util.errors import InputError


@dataclass(frozen=True)
class PinMove:
    """The old and the new value of the anchor or the release tag."""

    old: str
    new: str
    file: str = ""
    is_release: bool = False

    def made_by(self, edit: Edit) -> bool:
        if edit.unit is Unit.FILE:
            return edit.file.path == self.file
        # A comment that names the pin must not hide the cause of the code beside it.
        removed, added = edit.lines_as_written if edit.only_comments else (edit.removed_text, edit.added_text)
        if (edit.file.path == self.file or (self.file and edit.file.is_lock)) and _holds(added, self.new):
            return True
        return len(added) == len(removed) and _holds(removed, self.old) and _holds(added, self.new)

    def row(self, edit: Edit) -> Row:
        what, lane = ("release tag", "release") if self.is_release else ("anchor", "main")
        is_copy = self.file not in ("", edit.file.path)
        return Row(
            origin=Origin.ANCHOR,
            change=f"Move {'a copy of ' if is_copy else ''}the {what}",
            adaptation=f"Pins {quote(short(self.new))} instead of {quote(short(self.old))}.",
            why=f"It must agree with {quote(self.file)}." if is_copy else f"The {lane} lane is built from this pin.",
            line=edit.line,
        )


def moves(checkout: Checkout, span: Range, base: str) -> list[PinMove]:
    """The pins that the branch moves. The range's ends count as one too, for a project that has no settings."""
    found = []
    for pin, is_release in ((checkout.anchor_pin, False), (checkout.release_pin, True)):
        with contextlib.suppress(InputError):
            if (
                pin
                and pin.file
                and (old := pin.read_at(checkout.repo, base))
                and old != (new := pin.read(checkout.root))
            ):
                found.append(PinMove(old, new, pin.file, is_release))
    return [*found, PinMove(span.old, span.new)] if span.old != span.new else found


def _holds(lines: list[str], value: str) -> bool:
    text = "\n".join(lines)
    if re.fullmatch("[0-9a-fA-F]{40}", value):
        return any(value.lower().startswith(sha) for sha in re.findall("[0-9a-f]{7,40}", text.lower()))
    return re.search(rf"(?<![\d.]){re.escape(bare_version(value))}(?!\.?\d)", text) is not None
