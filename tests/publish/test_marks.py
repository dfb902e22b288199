from hypothesis import given
from hypothesis import strategies as st

from m2m.publish.body_markers import BODY_BUDGET, Body, BodyMarker, PullKind

OLD, NEW = BodyMarker(PullKind.ADVANCE, "a" * 40), BodyMarker(PullKind.ADVANCE, "b" * 40)
QUOTED = st.lists(st.one_of(st.text(), st.sampled_from(OLD.around("x").splitlines()))).map("\n".join)


@given(st.text(), QUOTED, st.text())
def test_only_m2ms_part_is_replaced_whatever_it_quotes(before, text, after):
    body = Body.parse(f"{before}\n{OLD.around(text)}\n{after}")
    assert body.mark == OLD
    assert body.with_part(NEW.around("new")) == f"{before}\n{NEW.around('new')}\n{after}"


def test_text_on_the_line_of_a_mark_is_kept():
    assert Body.parse(f"Before {OLD.around('x')} after").with_part("part") == "Before part after"


def test_with_the_end_mark_gone_nothing_is_lost():
    body = Body.parse(OLD.around("table").removesuffix("*End of m2m's report.*") + "Theirs")
    mended = Body.parse(body.with_part(NEW.around("new")))
    assert (mended.mark, mended.part, mended.after) == (NEW, NEW.around("new"), "\n\ntable\n\nTheirs")


def test_a_body_without_a_mark_gets_the_part_at_its_end():
    body = Body.parse(f"Theirs\n> {OLD.around('').splitlines()[0]}")
    assert body.mark is None
    assert body.with_part("part") == body.before + "part"
    assert Body.parse(None).with_part("part") == "part"


def test_peoples_text_counts_against_the_budget():
    body = Body.parse("é" * 1000 + "\n" + OLD.around("x" * 50_000))
    assert BODY_BUDGET - 100 < len(body.with_part(NEW.around("x" * body.room)).encode()) <= BODY_BUDGET
