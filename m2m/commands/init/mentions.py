"""Finding the places where the downstream already names an upstream commit or release."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from m2m.commands.init.checkout import ProjectTexts, code_lines
from m2m.commands.init.known import Known
from m2m.project.pins.values import find_values

_SHA = r"[0-9a-fA-F]{7,40}"
_VERSION = r"v?\d+(?:\.\d+)+[\w.+-]*"
# A pin is assigned (`KEY = "value"`, `key: value`) or follows the `@` of a requirement. A link's SHA follows a slash.
_ASSIGNED = re.compile(rf"""(?:=(?<![=<>!~]=)|:-?|@|checkout|--branch)[ \t]*["']?({_SHA}|{_VERSION})(?![\w./-])""")
_LAST_WORD = re.compile(r"""[\w.-]+["']?[ \t]*(?:=|:-?|@)?[ \t]*["']?$""")
_NAMES_A_REF = re.compile(r"(?i)tag|ref|rev|release|branch|version")
_RECORDS = re.compile(r"^\.m2m/|(^|/)(m2m\.toml|m2m\.yml|verified\.json|report\.json)$")
MAX_CONTEXT_LINES = 4
MAX_LINE_LENGTH = 500


@dataclass(frozen=True)
class PinMention:
    file: str
    value: str
    pattern: str = ""
    """Finds the value in the file, as its one group. Empty where the file holds nothing else."""
    commit: str | None = None
    """The full SHA, where the value is a SHA and not a tag."""
    from_git: bool = False
    """Whether it is the ref of a git requirement."""

    @property
    def place(self) -> tuple[str, str]:
        return self.file, self.pattern

    @property
    def version(self) -> str:
        return self.value.removeprefix("v")

    @property
    def can_hold_commit(self) -> bool:
        """Whether a SHA may take the place of its value, which a file such as `lib-release-tag` rules out."""
        own_file = not self.pattern and not re.search(r"(?i)release|tag|version", self.file.rpartition("/")[2])
        return own_file or self.from_git


def find_mentions(checkout: ProjectTexts, known: Known) -> list[PinMention]:
    found: list[PinMention] = []
    for file, text in sorted(checkout.texts.items()):
        words = " ".join(code_lines(text)).split() if len(text) <= MAX_LINE_LENGTH else []
        if len(words) == 1 and re.fullmatch(f"{_SHA}|{_VERSION}", words[0]):
            found.extend(_whole_file(file, words[0], known))
        elif not _RECORDS.search(file):
            found.extend(_inside(file, text, known))
    return list(dict.fromkeys(found))


def _whole_file(file: str, value: str, known: Known) -> Iterator[PinMention]:
    if commit := known.commit(value, "upstream" if file.endswith(".commit") else file):
        yield PinMention(file, value, commit=commit)
    # A bare version may be anyone's, so the file must say whose it is.
    elif "." in value and (known.is_named_in(file.rpartition("/")[2]) or re.search(r"(?i)release[-_.]tag", file)):
        yield PinMention(file, value)


def _inside(file: str, text: str, known: Known) -> Iterator[PinMention]:
    for match in _ASSIGNED.finditer(text):
        value, start = match[1], match.start(1)
        lead = text[max(0, start - MAX_CONTEXT_LINES * MAX_LINE_LENGTH) : start]
        before = lead.rpartition("\n")[2]
        commit = known.commit(value, f"{file.rpartition('/')[2]} {before}")
        from_git = re.search(r"git\+|git\s*=", before) is not None and known.is_named_in(before)
        if commit:
            # Source code also cites commits, such as the one that a function was copied from.
            is_pin = not file.endswith(".py") or known.is_named_in(before)
        else:
            is_pin = "." in value and (from_git or _is_release_key(before[-100:], known))
        if is_pin and len(before) <= MAX_LINE_LENGTH and (pattern := _pattern(file, text, lead, value)):
            yield PinMention(file, value, pattern, commit, from_git)


def _is_release_key(before: str, known: Known) -> bool:
    """Whether a key is made of the upstream's name and a word for a ref, like `LIB_TAG` and unlike `LIB_PLUGIN_TAG`."""
    key = _LAST_WORD.search(before)
    rest = _NAMES_A_REF.sub("", key[0]) if key and _NAMES_A_REF.search(key[0]) else ""
    return re.sub(r"[\W_]+", "_", rest).strip("_").lower() in (*known.names, "upstream")


def _pattern(file: str, text: str, lead: str, value: str) -> str | None:
    """The shortest pattern that finds this value and no other. Other dependencies may be pinned by the same key."""
    if code_lines(lead)[-1] != lead.rpartition("\n")[2]:
        return None  # It is in a comment.
    for context in _contexts(lead):
        pattern = rf"{_literal(context)}([\w.+-]+)"
        if {text[first:last] for first, last in find_values(text, re.compile(pattern), file)} == {value}:
            return pattern
    return None


def _contexts(before: str) -> Iterator[str]:
    """Ever more of the text before a value."""
    lines = before.split("\n")
    if (word := _LAST_WORD.search(lines[-1])) and _is_specific(word[0]):
        yield word[0]
    for count in range(1, MAX_CONTEXT_LINES + 1):
        context = "\n".join(lines[-count:]).lstrip()
        if _is_specific(context) or count == MAX_CONTEXT_LINES:
            yield context


def _is_specific(context: str) -> bool:
    """A bare `ref` or `rev` would also catch the next dependency that is added to the file."""
    return re.search(r"[a-zA-Z]", re.sub(r"(?i)commit|sha|checkout", "", _NAMES_A_REF.sub("", context))) is not None


def _literal(context: str) -> str:
    """A pattern for this text, whatever its indentation and line ends."""
    words = (re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", word) for word in re.split(r"\s+", context))
    return (r"\b" if re.match(r"\w", context) else "") + r"\s+".join(words)
