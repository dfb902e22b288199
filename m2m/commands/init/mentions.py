"""Finding the places where the downstream already names an upstream commit or release."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from m2m.commands.init.checkout import ProjectTexts, code_lines
from m2m.commands.init.keys import belongs_to
from m2m.commands.init.known import Known
from m2m.project.pins.values import Span, find_values

_SHA = r"[0-9a-fA-F]{7,40}"
_VERSION = r"v?\d+(?:\.\d+)+[\w.+-]*"
# A pin is assigned (`KEY = "value"`, `key: value`) or follows the `@` of a requirement. A link's SHA follows a slash.
_ASSIGNS = r"=(?<![=<>!~]=)|:-?|@|checkout|--branch"
_VALUE = rf"""[ \t]*["']?({_SHA}|{_VERSION})(?![\w./-])"""
_ASSIGNED = re.compile(rf"(?:{_ASSIGNS}){_VALUE}")
_ASSIGNED_OR_LISTED = re.compile(rf"(?:{_ASSIGNS}|==|[\[,]|(?<!\S)-b? ){_VALUE}")
_ANY_PIN = re.compile(rf"(?<![\w.])(?:{_SHA}|{_VERSION})(?![\w.])")
# Workflows, Dockerfiles, scripts and the settings of docs, which repeat a pin in more spellings than other files.
_SETUP_FILE = re.compile(
    r"(?i)^\.(github|gitlab|circleci|buildkite)\b|(docker|container|jenkins|make)file[^/]*$|\.sh$"
    r"|(^|/)(conf\.py|(mkdocs|_config|\.readthedocs|(docker-)?compose)[^/]*\.ya?ml)$"
)
_LAST_WORD = re.compile(r"""[\w.-]+["']?[ \t]*(?:=|:-?|@)?[ \t]*["']?$""")
_NAMES_A_REF = re.compile(r"(?i)tag|ref|rev|release|branch|version")
# Words that stand before any project's pin, such as the fields of a workflow's input.
_ANY_PROJECTS = re.compile(r"(?i)commit|sha|checkout|-b\b|default|(required|type): *\w+")
_RECORDS = re.compile(r"^\.m2m/|(^|/)(m2m\.toml|m2m\.yml|verified\.json|report\.json)$")
MAX_CONTEXT_LINES = 6
MAX_LINE_LENGTH = 500


class PinRole(Enum):
    """What m2m can do with a place that names a commit or release."""

    SOURCE = auto()
    """Read the anchor or the release from it, or keep it as a copy."""
    COPY = auto()
    """Only keep it as a copy: its spelling does not show that the project supports that release."""
    FIXED = auto()
    """Nothing, since no pattern tells it from the file's other values."""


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
    role: PinRole = PinRole.SOURCE
    line: int = field(default=1, compare=False)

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
            found.extend(_with_patterns(file, text, dict(_inside(file, text, known))))
    return list(dict.fromkeys(found))


def _whole_file(file: str, value: str, known: Known) -> Iterator[PinMention]:
    if commit := known.commit(value, "upstream" if file.endswith(".commit") else file):
        yield PinMention(file, value, commit=commit)
    # A bare version may be anyone's, so the file must say whose it is.
    elif "." in value and (known.is_named_in(file.rpartition("/")[2]) or re.search(r"(?i)release[-_.]tag", file)):
        yield PinMention(file, value)


def _inside(file: str, text: str, known: Known) -> Iterator[tuple[Span, PinMention]]:
    is_setup = _SETUP_FILE.search(file) is not None
    for match in (_ASSIGNED_OR_LISTED if is_setup else _ASSIGNED).finditer(text):
        value, start = match[1], match.start(1)
        lead = _lead(text, start)
        before = lead.rpartition("\n")[2]
        if len(before) > MAX_LINE_LENGTH or code_lines(before)[0] != before:
            continue  # It is in generated text, or in a comment.
        is_ours = is_setup and belongs_to(known.names, lead, text[start : start + MAX_LINE_LENGTH].partition("\n")[0])
        commit = known.commit(value, "upstream" if is_ours else f"{file.rpartition('/')[2]} {before}")
        from_git = re.search(r"git\+|git\s*=", before) is not None and known.is_named_in(before)
        is_plain = bool(commit) or from_git or _is_release_key(before[-100:], known)
        if commit:
            # Source code also cites commits, such as the one that a function was copied from.
            is_pin = is_ours or not file.endswith(".py") or known.is_named_in(before)
        else:
            is_pin = "." in value and (is_plain or is_ours)
        if is_pin:
            role, line = PinRole.SOURCE if is_plain else PinRole.COPY, text.count("\n", 0, start) + 1
            yield match.span(1), PinMention(file, value, "", commit, from_git, role, line)


def _with_patterns(file: str, text: str, found: dict[Span, PinMention]) -> Iterator[PinMention]:
    for span, one in found.items():
        # Another project may be at the same version, but not at the same commit.
        alike = re.finditer(re.escape(one.value), text)
        allowed = {match.span() for match in alike if one.commit or match.span() in found}
        pattern = _pattern(file, text, span, allowed)
        yield replace(one, pattern=pattern) if pattern else replace(one, role=PinRole.FIXED)


def _lead(text: str, start: int) -> str:
    return text[max(0, start - MAX_CONTEXT_LINES * MAX_LINE_LENGTH) : start]


def _is_release_key(before: str, known: Known) -> bool:
    """Whether a key is made of the upstream's name and a word for a ref, like `LIB_TAG` and unlike `LIB_PLUGIN_TAG`."""
    key = _LAST_WORD.search(before)
    rest = _NAMES_A_REF.sub("", key[0]) if key and _NAMES_A_REF.search(key[0]) else ""
    return re.sub(r"[\W_]+", "_", rest).strip("_").lower() in (*known.names, "upstream")


def _pattern(file: str, text: str, span: Span, allowed: set[Span]) -> str | None:
    """The shortest pattern that finds this place, and only allowed ones. Other projects may use the same key."""
    lead, value = _lead(text, span[0]), text[slice(*span)]
    # The second group tells a commit from a release, where one key takes either.
    groups = r"([\w.+-]+)", rf"({_VERSION})" if "." in value else rf"({_SHA})\b"
    for pattern in (_literal(context) + group for context in _contexts(lead) for group in groups):
        if {span} <= set(find_values(text, re.compile(pattern), file)) <= allowed:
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
    words = _NAMES_A_REF.sub("", _ANY_PIN.sub("", context))
    return re.search(r"[a-zA-Z]", _ANY_PROJECTS.sub("", words)) is not None


def _literal(context: str) -> str:
    """A pattern for this text, whatever its indentation and line ends, and whatever other pins in it move to."""
    parts = (re.sub(r"[][\\.^$*+?{}()|]", r"\\\g<0>", part) for part in _ANY_PIN.split(context))
    return (r"\b" if re.match(r"\w", context) else "") + re.sub(r"\s+", r"\\s+", r"[\w.+-]+".join(parts))
