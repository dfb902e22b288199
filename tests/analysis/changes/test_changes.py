OLD = """
    from dataclasses import dataclass

    LIMIT = 3

    def _private(text):
        return text.upper()

    def travels(items):
        return sorted(items, key=len)

    def old_name(width, height):
        return width * height + border(width)

    def pair(x):
        return x, 1

    def commented(x):
        return x

    class Engine:
        def __init__(self):
            self.queue = []
            self.name = ""

        def step(self, batch): ...

    @dataclass
    class Config:
        size: int
"""
NEW = """
    from dataclasses import dataclass

    def new_name(width, height):
        return width * height + border(width)

    def pair(x):
        return x, 1, 2

    def commented(x: int) -> int:
        '''Only words and types.'''
        return x

    class Engine:
        def __init__(self):
            self.name = ""

        def step(self, batch, stream): ...

    @dataclass
    class Config:
        size: int
        rank: int
"""


def test_changes_are_classified_whether_or_not_the_downstream_uses_them(upstream, downstream, analyze):
    downstream.commit("Start", {"app.py": ""})
    old = upstream.commit("Start", {"lib/__init__.py": "", "lib/a.py": OLD})
    moved = "def travels(items):\n    return sorted(items, key=len)\n"
    commit = upstream.commit("Rework (#5)", {"lib/a.py": NEW, "lib/b.py": moved})
    changes = analyze(old).changes
    assert [(change.symbol, change.kind, change.successor) for change in changes] == [
        ("lib.a.Config", "field", None),
        ("lib.a.Engine.queue", "field", None),
        ("lib.a.Engine.step", "signature", None),
        ("lib.a.LIMIT", "removed", None),
        ("lib.a._private", "removed", None),
        ("lib.a.old_name", "renamed", "lib.a.new_name"),
        ("lib.a.pair", "return", None),
        ("lib.a.travels", "moved", "lib.b.travels"),
    ]
    assert {(change.commit, change.pr) for change in changes} == {(commit, 5)}
