"""Binding the arguments of a call to parameters, as Python does."""

from collections.abc import Collection, Sequence
from enum import Enum, auto

import msgspec

from m2m.semantic.syntax.code import Parameter, Passing


class Mismatch(Enum):
    UNEXPECTED = auto()
    MISSING = auto()
    TOO_MANY = auto()
    TWICE = auto()


class Binding(msgspec.Struct):
    landed: dict[int | str, Parameter]
    """The parameter that takes each position and each keyword."""
    problems: list[tuple[Mismatch, str]]


def bind(
    parameters: Sequence[Parameter],
    positions: int,
    keywords: Collection[str],
    *,
    more_positions: bool = False,
    more_keywords: bool = False,
    any_case: bool = False,
) -> Binding:
    """Match arguments with parameters. The `more_` flags say that `*values` or `**values` may add unknown ones."""
    by_position = [p for p in parameters if p.passing in (Passing.POSITION, Passing.EITHER)]
    named = [p for p in parameters if p.passing in (Passing.EITHER, Passing.KEYWORD)]
    by_name = {alias: p for p in named for alias in p.aliases} | {p.name: p for p in named}
    rests = {p.passing: p for p in parameters if p.is_rest}
    binding = Binding(dict(enumerate(by_position[:positions])), [])
    filled = {parameter.name for parameter in by_position[:positions]}
    if positions > len(by_position):
        if Passing.REST in rests:
            binding.landed.update(dict.fromkeys(range(len(by_position), positions), rests[Passing.REST]))
        else:
            binding.problems.append((Mismatch.TOO_MANY, ""))
    for name in keywords:
        match = by_name.get(name) or (by_name.get(name.lower()) if any_case else None)
        # Of two names for one field, the second is an unknown keyword.
        parameter = None if match and match.aliases and match.name in filled else match
        parameter = parameter or rests.get(Passing.REST_KEYWORDS)
        if parameter is None:
            binding.problems.append((Mismatch.UNEXPECTED, name))
        elif parameter is match and parameter.name in filled:
            binding.problems.append((Mismatch.TWICE, name))
        else:
            binding.landed[name] = parameter
            filled.add(parameter.name)
    for parameter in parameters:
        maybe = (more_positions and parameter in by_position) or (more_keywords and parameter.name in by_name)
        if parameter.required and parameter.name not in filled and not maybe:
            binding.problems.append((Mismatch.MISSING, parameter.name))
    return binding
