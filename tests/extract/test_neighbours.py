import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2m.extract import neighbours

SHA = "a" * 40


def marked(ours, before, theirs, head="", tail=""):
    return f"{head}<<<<<<< {SHA}\n{ours}||||||| {SHA[:7]}\n{before}=======\n{theirs}>>>>>>> {SHA}\n{tail}".encode()


def test_entries_beside_those_of_other_commits_bring_nothing_along(forks):
    def version(*names):
        return {
            "CHANGES.rst": "Next\n====\n\n" + "".join(f"- {name}\n" for name in names),
            "lib.py": "".join(f"import {name}\n" for name in names)
            + "".join(f"\n\ndef use_{name}():\n    x = 1\n    return {name}\n" for name in names),
        }

    repos = forks(version("os"))
    repos.source.commit("Unrelated", version("os", "re"))
    feature = repos.source.commit("Feature", version("os", "re", "sys"))

    (pick,) = repos.build(feature).commits

    assert pick.settled == ("CHANGES.rst", "lib.py")
    for path, text in version("os", "sys").items():
        assert repos.down.git("show", f"feature:{path}") == text.strip()


def test_a_function_added_after_one_that_changed_does_not_need_the_change(forks):
    repos = forks({"lib.py": "def old():\n    return 1\n"})
    repos.edit("Unrelated", "lib.py", "1", "2")
    assert len(repos.build(repos.edit("Feature", "lib.py", "2\n", "2\n\n\ndef new():\n    return 3\n")).commits) == 1
    assert repos.down.git("show", "feature:lib.py") == "def old():\n    return 1\n\n\ndef new():\n    return 3"


def test_an_entry_of_a_table_is_settled():
    text = marked("", "    'b': 2,\n", "    'b': 2,\n    'c': 3,\n", "TABLE = {\n", "}\n")
    assert neighbours.settle("a.py", text) == b"TABLE = {\n    'c': 3,\n}\n"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", marked("", "    a()\n", "    a()\n    b()\n", "def f():\n    pass\n")),
        ("a.py", marked("", "class B:\n    x = 1\n", "class B:\n    x = 1\n    y = 2\n", "class A:\n    z = 0\n")),
        ("a.py", marked("", "def f(): ...\n", "@cache\ndef f(): ...\n", "", "def g(): ...\n")),
        ("a.md", marked("ours\n", "", "theirs\n")),
        ("a.md", marked("", "old\n", "new\n")),
        ("a.md", marked("x\n", "a\nb\n", "a\nnew\nb\n")),
        ("a.c", marked("", "a();\n", "a();\nb();\n")),
    ],
    ids=[
        "in a function",
        "in another class",
        "a decorator",
        "both add",
        "an edit",
        "inside a rewrite",
        "another language",
    ],
)
def test_what_may_depend_on_its_neighbour_is_not_settled(path, text):
    assert neighbours.settle(path, text) is None


@given(st.lists(st.tuples(st.sampled_from(["a\n", "b\n", "\n"]), st.integers(0, 2)), max_size=12))
def test_settling_keeps_exactly_the_bases_lines_and_the_added_ones(lines):
    ours, before, theirs = ("".join(line for line, age in lines if age <= side) for side in range(3))
    settled = neighbours.settle("a.md", marked(ours, before, theirs)).decode()
    assert sorted(settled.splitlines(keepends=True)) == sorted(line for line, age in lines if age != 1)
