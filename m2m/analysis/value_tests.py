"""Whether the conditions around a use test the value first, so that the use may be meant for another kind of value."""

import re
from collections.abc import Iterator

from m2m.analysis.case import Case
from m2m.semantic.inference.values import Func
from m2m.semantic.syntax import terms as t

_TYPE_TESTS = ("isinstance", "type", "hasattr", "getattr")
_TESTS_A_TYPE = re.compile(rf"\breturn\b.*\b({'|'.join(_TYPE_TESTS)})\(")


def is_under_a_type_test(case: Case) -> bool:
    """Whether a condition asks for a type or an attribute, itself or through a helper."""
    for part in _tested(case):
        match part:
            case t.Attribute(_, "__class__"):
                return True
            case t.Call(callee, (_, *_)):
                helpers = (each for each in case.new.types.of(case.scope, callee) if isinstance(each, Func))
                if t.leaf(part) in _TYPE_TESTS or any(_TESTS_A_TYPE.search(x.function.bare_code) for x in helpers):
                    return True
    return False


def is_under_a_key_test(case: Case, holder: t.Term, keys: frozenset[str]) -> bool:
    """Whether a condition asks a dict, by `in` or by `get`, for one of these keys."""
    for part in _tested(case):
        match part:
            case t.Operation("In" | "NotIn", (key, subject)) | t.Call(t.Attribute(subject, "get"), (key, *_)):
                if t.text_of(key) in keys and t.leaf(subject) == t.leaf(holder):
                    return True
    return False


def is_under_an_open_test(case: Case) -> bool:
    """Whether the use has a condition that the lane does not decide."""
    return any(case.new.conditions.truth(case.scope, each) is None for each in _conditions(case))


def _conditions(case: Case) -> list[t.Term]:
    guard = case.use_site.site.guard
    return [link.condition for link in guard.chain() if link.condition] if guard else []


def _tested(case: Case) -> Iterator[t.Term]:
    return (part for each in _conditions(case) for part in t.parts(each))
