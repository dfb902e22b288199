"""A second check of edited files, by ruff, which shares no code with the analysis that proposed the edits."""

import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from ruff.__main__ import find_ruff_bin

from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.source_file import SourceFile
from m2m.semantic.syntax.parse import decode_source
from m2m.util.errors import RunError

# An undefined name, one in `__all__`, and a local variable that is read before it is assigned.
_RULES = ("F821", "F822", "F823")


class _Diagnostic(msgspec.Struct):
    code: str | None
    filename: str
    message: str


def new_undefined_names(edits: Edits) -> dict[str, set[str]]:
    """For each edited file, the names that it reads without defining them more often than its original did.

    A file without such a name is left out. `SourceFile.checked_against` checks that a file still compiles.
    """
    return newly_undefined([(edits.originals[path], edits[path]) for path in edits.paths])


def newly_undefined(versions: Sequence[tuple[SourceFile, SourceFile]]) -> dict[str, set[str]]:
    """`new_undefined_names` for pairs of a file before and after an edit."""
    found = _undefined_names(source for pair in versions for source in pair)
    fresh = {after.path: set(found[2 * n + 1] - found[2 * n]) for n, (_, after) in enumerate(versions)}
    return {path: names for path, names in fresh.items() if names}


def _undefined_names(sources: Iterable[SourceFile]) -> dict[int, Counter[str]]:
    """By each file's position. One process checks them all, without the project's settings or `noqa` comments."""
    found: dict[int, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory(prefix="m2m-names-") as folder:
        texts = [decode_source(source.data) for source in sources]
        for number, text in enumerate(texts):
            Path(folder, f"{number}.py").write_text(text, encoding="utf-8")
        for diagnostic in _run_ruff(folder) if texts else ():
            if diagnostic.code in _RULES:
                found[int(Path(diagnostic.filename).stem)][diagnostic.message.split("`")[1]] += 1
    return found


def _run_ruff(folder: str) -> list[_Diagnostic]:
    options = ("--isolated", "--no-cache", "--no-respect-gitignore", "--ignore-noqa", "--exit-zero")
    command = [find_ruff_bin(), "check", *options, f"--select={','.join(_RULES)}", "--output-format=json", "."]
    # `RUFF_OUTPUT_FILE` and the like would send the answer elsewhere.
    done = subprocess.run(command, cwd=folder, env={}, capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise RunError(f"ruff could not check the edited files, so nothing was written: {cause}", "Reinstall m2m.")
    return msgspec.json.decode(done.stdout, type=list[_Diagnostic])
