"""The results of `m2m gates` as lines for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from m2m.codemod.gates.leftovers import Leftover
from m2m.codemod.gates.survey import Gate, Survey
from m2m.report.terminal import Line
from m2m.report.words import count, series
from m2m.semantic.gates.sites import GateForm

if TYPE_CHECKING:
    from m2m.codemod.gates.retire import Retirement

_VALUES = {True: "true", False: "false", None: "unknown"}


def survey_lines(survey: Survey) -> list[list[Line]]:
    """A section for each condition, the dead ones last."""
    groups = defaultdict(list)
    for gate in sorted(survey.gates, key=lambda gate: (gate.dead, gate.form, gate.text)):
        groups[gate.text, gate.main, gate.release].append(gate)
    sections = [list(_group(gates, survey.release)) for gates in groups.values()]
    dead = [gate for gate in survey.gates if gate.dead]
    total = f"{count(len(survey.gates), 'gate')} in {count(len({gate.file for gate in survey.gates}), 'file')}"
    summary = [Line(f"{total}; {len(dead):,} dead." if dead else f"{total}.", style="bold")]
    if versions := sorted({gate.version for gate in dead if gate.version and gate.form is GateForm.CALL}):
        summary.append(Line(f"To remove them: {series(f'`m2m gates --retire {version}`' for version in versions)}."))
    return [*sections, _notes(survey.notices), summary]


def retirement_lines(result: "Retirement") -> list[list[Line]]:
    verb = "Retired" if result.written else "Would retire"
    done = f"{verb} {count(len(result.retired), 'gate')} of {result.version} in {count(len(result.files), 'file')}"
    if not result.retired and not result.left:
        done = f"No gate names {result.version}"
    return [
        [Line(path, 2, "cyan") for path in result.files if result.written],
        list(_places("Left as they are", result.left, "bold red")),
        list(_places("To tidy by hand", result.leftovers, "bold yellow")),
        _notes(result.notices),
        [Line(f"{done}; {len(result.left):,} left." if result.left else f"{done}.", style="bold")],
    ]


def _group(gates: list[Gate], release: str | None) -> Iterator[Line]:
    first = gates[0]
    lanes = f"main: {_VALUES[first.main]}" + (f", release {release}: {_VALUES[first.release]}" if release else "")
    yield Line(first.text, style="bold yellow" if first.dead else "bold")
    yield Line(lanes, 2, "dim")
    yield from (Line(f"{gate.file}:{gate.line}{' dead' if gate.dead else ''}", 4, "cyan", wrap=False) for gate in gates)


def _places(title: str, entries: Sequence[Leftover], style: str) -> Iterator[Line]:
    by_reason = defaultdict(list)
    for entry in entries:
        by_reason[entry.reason].append(entry)
    if entries:
        yield Line(title, style=style)
    for reason, group in by_reason.items():
        yield from (Line(f"{entry.file}:{entry.line}", 2, "cyan") for entry in group)
        yield Line(reason, 4, "dim")


def _notes(notices: Sequence[str]) -> list[Line]:
    return [Line(f"Note: {notice}") for notice in notices]
