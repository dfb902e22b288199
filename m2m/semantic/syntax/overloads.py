"""One header for a function that is declared only by its `@overload`s, as in a stub."""

from collections.abc import Sequence

from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Header, Parameter, Passing


def merged_header(headers: Sequence[Header]) -> Header:
    """A header that takes every call which one of these takes. It refuses only what all of them refuse."""
    required = set.intersection(*({p.name for p in header.parameters if p.required} for header in headers))
    leading, is_whole = _shared_positions(headers)
    listed = [parameter for header in headers for parameter in header.parameters]
    by_keyword = {p.name: None for p in listed if p.passing in (Passing.EITHER, Passing.KEYWORD)}
    rests = {p.passing: p for p in listed if p.is_rest}
    if not is_whole:
        rests.setdefault(Passing.REST, Parameter("args", Passing.REST))
        required &= set(leading)

    def parameter(name: str, passing: Passing) -> Parameter:
        return Parameter(name, passing, None, None if name in required else t.OPAQUE)

    parameters = [parameter(name, Passing.EITHER if name in by_keyword else Passing.POSITION) for name in leading]
    parameters += [rests[Passing.REST]] if Passing.REST in rests else []
    parameters += [parameter(name, Passing.KEYWORD) for name in by_keyword if name not in leading]
    parameters += [rests[Passing.REST_KEYWORDS]] if Passing.REST_KEYWORDS in rests else []
    results = tuple(header.returns or t.OPAQUE for header in headers)
    return Header(tuple(parameters), t.Operation("BitOr", results))


def _shared_positions(headers: Sequence[Header]) -> tuple[list[str], bool]:
    """The names of the leading positions on which the headers agree, and whether those are all of them."""
    orders = [[p.name for p in header.parameters if p.passing <= Passing.EITHER] for header in headers]
    longest = max(orders, key=len)
    for position, name in enumerate(longest):
        if any(order[position] != name for order in orders if len(order) > position):
            return longest[:position], False
    return longest, True
