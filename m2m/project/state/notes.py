"""The reasons that users write for their edits. They are keyed by file and scope, and so survive a rebase."""

from pathlib import Path

import msgspec

from m2m.project.state import store

FILE_NAME = "notes.toml"


class Note(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    file: str
    scope: str = ""
    """A class or function, such as `Runner.step`. Without one, the note is for every row of the file."""
    pr: int | None = None
    """Keeps the note to the rows that this upstream pull request caused."""
    why: str


class _NotesFile(store.Stored, frozen=True):
    note: tuple[Note, ...] = ()


def load_notes(state_dir: Path) -> list[Note]:
    return [
        Note(file=_path(note.file), scope=note.scope.strip(), pr=note.pr, why=" ".join(note.why.split()))
        for note in store.load(state_dir / FILE_NAME, _NotesFile).note
        if note.why.strip()
    ]


def _path(written: str) -> str:
    return written.strip().replace("\\", "/").removeprefix("./")
