"""Which of the branch's commits wrote each edit."""

from collections import defaultdict
from collections.abc import Sequence

from m2m.explain.code import Code
from m2m.explain.model import Edit
from m2m.git import Repo
from m2m.git.diff import commit_entries


def attach_messages(edits: Sequence[Edit], repo: Repo, base: str) -> None:
    """Give each edit the messages of the commits that wrote its code.

    Lines are matched by their text, so an edit keeps its commit when later ones move it.
    """
    log = repo.run("log", "-z", "--no-merges", "--format=%H%n%B", f"{base}..HEAD", "--") if edits else ""
    messages = dict(record.partition("\n")[::2] for record in log.split("\0") if record)
    by_path = defaultdict(list)
    for edit in edits:
        by_path[edit.file.path].append(edit)
    written: dict[Edit, list[tuple[int, str]]] = defaultdict(list)
    for entry in commit_entries(repo, messages):
        if entry.path not in by_path:
            continue
        blobs = repo.read_blobs(filter(None, [entry.old_blob, entry.new_blob]))
        old, new = (_lines(Code(entry.path, blobs.get(blob, b""))) for blob in (entry.old_blob, entry.new_blob))
        for edit in by_path[entry.path]:
            removed, added = set(edit.removed_text), set(edit.added_text)
            if lines := len((new - old) & added) + len((old - new) & removed):
                written[edit].append((lines, messages[entry.commit]))
    for edit, shares in written.items():
        edit.messages = [message for _, message in sorted(shares, key=lambda share: -share[0])]
        edit.subject = edit.messages[0].partition("\n")[0] if len(messages) > 1 else ""


def _lines(code: Code) -> set[str]:
    return set(code.text(range(1, len(code.lines) + 1)))
