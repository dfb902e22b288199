import inspect

from hypothesis import given, settings
from hypothesis import strategies as st

from m2m.semantic.inference.binding import bind
from m2m.semantic.syntax.summarize import outline_of

NAMES = "abcde"


@st.composite
def headers(draw):
    names = list(NAMES[: draw(st.integers(0, len(NAMES)))])
    slash, star = sorted(draw(st.integers(0, len(names))) for _ in range(2))
    first_default = draw(st.integers(0, star))
    parts = [name + "=0" * (first_default <= n if n < star else draw(st.booleans())) for n, name in enumerate(names)]
    rest = ["*args"] if draw(st.booleans()) else ["*"] * (star < len(names))
    listed = [*parts[:slash], *["/"] * bool(slash), *parts[slash:star], *rest, *parts[star:]]
    return f"def f({', '.join(listed + ['**kwargs'] * draw(st.booleans()))}): return locals()"


@settings(max_examples=500)
@given(headers(), st.integers(0, 6), st.sets(st.sampled_from([*NAMES, "z"])))
def test_binding_agrees_with_python(header, positions, keywords):
    namespace = {}
    exec(header, namespace)
    args, kwargs = range(1, positions + 1), {name: name for name in keywords}
    binding = bind(outline_of(header).functions[0].header.parameters, positions, keywords)
    try:
        namespace["f"](*args, **kwargs)
    except TypeError:
        assert binding.problems
        return
    assert not binding.problems
    assert binding.landed.keys() == {*range(positions), *keywords}
    signature = inspect.signature(namespace["f"])
    # Before 3.13, `Signature.bind` wrongly refuses a keyword for `**kwargs` named like a positional-only parameter.
    if any(p.kind is p.POSITIONAL_ONLY and p.name in keywords for p in signature.parameters.values()):
        return
    bound = signature.bind(*args, **kwargs).arguments
    for key, parameter in binding.landed.items():
        value = key + 1 if isinstance(key, int) else key
        assert value in bound[parameter.name] if parameter.is_rest else bound[parameter.name] == value
