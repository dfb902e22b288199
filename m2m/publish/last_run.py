"""Stores a checkout's last report, and what it has published, in its git folder."""

from contextlib import suppress
from pathlib import Path

import msgspec

from m2m.git import compose
from m2m.git.snapshot import changed_files
from m2m.project.checkout import Checkout
from m2m.project.state import store
from m2m.report.files import load_report
from m2m.report.model import Report, to_json
from m2m.util.errors import InputError
from m2m.util.files import write_atomic

_MAX_PUBLISHED_TREES = 20


class _PublishedTree(msgspec.Struct, frozen=True):
    """A working tree that was published, with its HEAD and the commit that it became on the bot's branch."""

    head: str
    tree: str
    commit: str


class _PublishedTrees(store.Stored, frozen=True):
    sendings: tuple[_PublishedTree, ...] = ()
    """Newest first. Each is recorded before its push, which may fail, so older ones are kept too."""


def remember_run(checkout: Checkout, report: Report) -> None:
    write_atomic(_run_file(checkout), to_json(report))


def last_run(checkout: Checkout) -> Report:
    if not _run_file(checkout).exists():
        raise InputError(
            "No run of `m2m advance` has finished in this checkout.",
            "Run it first, or name the folder of a run's report with --out.",
        )
    return load_report(_run_file(checkout))


def remember_sent(checkout: Checkout, head: str, tree: str, commit: str) -> None:
    sendings = dict.fromkeys([_PublishedTree(head, tree, commit), *_published_trees(checkout)])
    store.save(_sent_file(checkout), _PublishedTrees(sendings=tuple(sendings)[:_MAX_PUBLISHED_TREES]))


def edited_from(checkout: Checkout, head: str, tree: str, branch: str) -> str:
    """Return the base for merging the local edits in `tree` into the commit `branch`.

    That is `head`, except for files that this checkout has published before. Otherwise, a line that is edited,
    published and edited again would conflict with itself.
    """
    repo = checkout.repo
    sent = next(
        (sent for sent in _published_trees(checkout) if sent.head == head and repo.is_ancestor(sent.commit, branch)),
        None,
    )
    if sent is None or not compose.exists(repo, sent.tree):
        return head
    # A file that is no longer edited here stays as it was published: dropping a local edit takes nothing back.
    return compose.overlay(repo, head, compose.entries(repo, sent.tree, changed_files(repo, head, tree)))


def _published_trees(checkout: Checkout) -> tuple[_PublishedTree, ...]:
    with suppress(InputError):  # Without the file, the worst that can happen is a conflict.
        return store.load(_sent_file(checkout), _PublishedTrees).sendings
    return ()


def _run_file(checkout: Checkout) -> Path:
    return checkout.private_dir / "last-run.json"


def _sent_file(checkout: Checkout) -> Path:
    return checkout.private_dir / "sent.json"
