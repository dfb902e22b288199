"""Random upgrades: an upstream change and a downstream, which is fixed and then executed on each lane.

One project holds many examples, each with modules of its own, since opening a project costs more than an example does.
In the texts, `@@` stands for the example's number.
"""

import importlib
import random
import sys
import textwrap
import warnings
from collections import Counter
from pathlib import Path

from m2m.commands.fix import fix
from m2m.project import Project
from tests.support.gates import GATE_FUNCTION, SETTINGS
from tests.support.repos import GitRepo

SCALE = """
def scale@@(value, factor=2, spare=None, offset=0):
    return value * factor + offset + @@
"""
STRETCH = """
def stretch@@(value, factor=2):
    warnings.warn("use `scale@@`", DeprecationWarning)
    return scale@@(value, factor)
"""
TRIPLE = STRETCH.replace("stretch", "triple").replace("factor=2", "factor=3")
SMALL = """
class Small@@(Store@@):
    limit = 1
"""
LIBRARY = f"""import warnings
from textwrap import shorten as shorten@@
{SCALE}{STRETCH}{TRIPLE}
def split@@(text):
    head, tail, size = text[0], text[1:], len(text)
    return head, tail

def pairs@@(items):
    for index, item in enumerate(items):
        last = False
        yield index, item

def each@@(items, callback):
    return [callback(item) for item in items]

class Store@@:
    def __init__(self):
        self.page_size@@ = 4
        self.enable_log@@ = False

    def put@@(self, key, ttl=3):
        return key, ttl + @@

    def refuse@@(self, key):
        text = "no room for " + str(key).upper()
        raise ValueError(text)

    def drive(self):
        logged = 1 if self.enable_log@@ else 0
        return self.put@@("p", ttl=5), self.page_size@@ * 2, logged
{SMALL}"""
MOVED = "from lib.far@@ import scale@@ as _scale\n"

# By topic. Each is a list of replacements in the library. Some keep the meaning, and some only look as if they did.
CHANGES = {
    "scale": [
        [("scale@@", "resize@@")],
        [("scale@@", "scaled@@"), ("value * factor", "factor * value")],
        [("scale@@", "scaled@@"), ("value * factor", "value / factor"), ("(value, factor)", "(value, 1 / factor)")],
        [(SCALE, MOVED), ("return scale@@", "return _scale")],
        [("factor", "times")],
        [
            ("factor=2, spare", "*, part=2, spare"),
            ("value * factor", "value * 4 / part"),
            (", factor)", ", part=4 / factor)"),
        ],
        [("spare=None, ", "")],
        [("spare=None, offset=0", "spare=None"), (" + offset", "")],
        [("factor=2, spare=None, offset=0", "factor=2, offset=0, spare=None")],
        [("factor=2, spare=None", "factor=2, strict=False, spare=None")],
        [("factor=2, spare=None", "factor=2, *, spare=None")],
    ],
    "old": [[(STRETCH, ""), (TRIPLE, "")], [("from textwrap import shorten as shorten@@", "")], [(SMALL, "")]],
    "tuple": [
        [("return head, tail", "return head, tail, size"), ("index, item\n", "index, item, last\n")],
        [("return head, tail", "return head, size, tail"), ("yield index, item", "yield last, index, item")],
    ],
    "callback": [[("callback(item)", "callback(item, last=False)")], [("callback(item)", "callback(item, 0)")]],
    "field": [
        [("page_size@@", "pages_size@@")],
        [("page_size@@", "unit@@")],
        [
            ("log@@ = False", "log@@ = True"),
            ("enable_log@@", "disable_log@@"),
            ("1 if self.disable_log@@ else 0", "0 if self.disable_log@@ else 1"),
        ],
    ],
    "method": [
        [("put@@", "store@@")],
        [("ttl", "life")],
        [("key, ttl=3", "key, ttl=3, sync=False"), ("ttl=5", "ttl=5, sync=True")],
        [("key, ttl=3", "key, shard, ttl=3"), ('"p", ttl', '"p", 0, ttl')],
        [("refuse@@", "refusal@@"), ("raise ValueError", "return ValueError")],
    ],
}
MINE = "class Mine(<Store>):\n    def put@@(self, key, ttl=3):\n        {}\nout.append(Mine().drive())"
# `<name>` is a name of the library, as the example imports it.
USES = {
    "scale": [
        "out.append(<scale>(3))",
        "out.append(<scale>(3, 4, None, 5))",
        "out.append(<scale>(3, factor=4, spare=None))",
        "out.append(<scale>(3, offset=0) + <scale>(1, offset=7))",
        "out.append(<scale>(see(1), see(2), see(None), see(3)))",
        "options = {'factor': 5}\nout.append(<scale>(1, **options))",
        "options = {'factor': 5}\nout.append((<scale>(1, **options), options['factor']))",
        "def logged(**given):\n    return given.get('factor'), <scale>(1, **given)\nout.append(logged(factor=6))",
        "resize@@ = 9\nout.append((<scale>(resize@@), resize@@))",
        "out.append([<scale>(n, factor=n) for n in (1, 2) if <scale>(n, factor=3)])",
        "out.append(f'{<scale>(2, factor=3)=}')",
        "if <scale>(1, 2, None, 3) > 2:\n    out.append('large')",
    ],
    "old": [
        "out.append(<stretch>(3))",
        "out.append(<stretch>(3, factor=5))",
        "out.append(<triple>(3))",
        "out.append(<shorten>('a b c', 20))",
        "textwrap = 1\nout.append((<shorten>('a b', 20), textwrap))",
        "out.append(isinstance(<Store>(), (<Small>, <Store>)))",
        "out.append(isinstance(<Store>(), (<Small>, int)))",
    ],
    "tuple": [
        "head, tail = <split>('abc')\nout.append((head, tail))",
        "_size = 'mine'\nhead, tail = <split>('abc')\nout.append((tail, _size))",
        "head, *rest = <split>('abc')\nfirst, second = <split>('de')\nout.append((head, second))",
        "_ = str.upper\nfor index, item in <pairs>('ab'):\n    out.append((index, _(item)))",
        "out.append({index: item for index, item in <pairs>('ab')})",
    ],
    "callback": [
        "out.append(<each>([1, 2], lambda item: -item))",
        "def visit(item):\n    kwargs = item\n    return kwargs\nout.append(<each>([1], visit))",
        "def names(item):\n    return sorted(locals())\nout.append(<each>([1], names))",
    ],
    "field": [
        "out.append(<Store>().page_size@@)",
        "store = <Store>()\nout.append((store.page_size@@, store.enable_log@@))",
        "store = <Store>()\nstore.page_size@@ = 9\nout.append((store.page_size@@, store.drive()))",
        "store = <Store>()\nstore.enable_log@@ = True\nout.append(store.drive())",
        "store = <Store>()\nstore.page_size@@ = 9\nout.append(getattr(store, 'page_size@@', None))",
        "store = <Store>()\nout.append([store.page_size@@, (lambda it: it.page_size@@)(see(store, False))])",
        "store = <Store>()\nout.append(store.page_size@@)\ndel store.page_size@@",
        "match <Store>():\n    case <Store>(page_size@@=4):\n        out.append(<Store>().page_size@@)",
    ],
    "method": [
        "out.append(<Store>().put@@('k', ttl=1))",
        "store = <Store>()\nout.append((store.put@@('k', 2), store.put@@('k')))",
        "try:\n    <Store>().refuse@@('k')\nexcept ValueError:\n    out.append('refused')",
        MINE.format("return 'mine', super().put@@(key, ttl)"),
        MINE.format("return super().put@@(key, ttl=ttl + 1)") + "\nout.append(Mine().put@@('own', ttl=2))",
        MINE.format("return '{key}:{ttl}'.format(**locals())"),
        MINE.format("return (lambda ttl: ttl * 2)(ttl=ttl + 1)"),
        MINE.format("return f'{ttl=}'"),
    ],
}
NAMES = ("scale", "stretch", "triple", "shorten", "split", "pairs", "each", "Store", "Small")
SEE = "out = []\ndef see(value, note=True):\n    out.extend([value] * note)\n    return [value].pop()\n"
ONE_LANE = SETTINGS.partition("[gates]")[0]
PROJECTS = {
    "gate": {"m2m.toml": SETTINGS, "release": "v1.0", "utils.py": GATE_FUNCTION},
    "release": {"m2m.toml": SETTINGS.replace('["version_is"]', "[]"), "release": "v1.0"},
    "range": {"m2m.toml": ONE_LANE, "requirements.txt": "lib>=1.0"},
    "wide range": {"m2m.toml": ONE_LANE, "requirements.txt": "lib>=0.5"},
    "one lane": {"m2m.toml": ONE_LANE},
}


def example(chance, number):
    """The library's files before and after, and the downstream's file."""
    topics, new, code = chance.sample(sorted(CHANGES), chance.choice([1, 1, 2])), LIBRARY, []
    for topic in topics:
        for before, after in chance.choice(CHANGES[topic]):
            new = new.replace(before, after)
        code += chance.sample(USES[topic], chance.choice([1, 2]))
    body = "\n".join(code)
    used = [name for name in NAMES if f"<{name}>" in body]
    head, spelled = chance.choice(
        [
            (f"from lib.core@@ import {', '.join(f'{name}@@' for name in used)}", "{}@@"),
            ("\n".join(f"from lib.core@@ import {name}@@ as my_{name}" for name in used), "my_{}"),
            ("from lib import core@@", "core@@.{}@@"),
            ("import lib.core@@", "lib.core@@.{}@@"),
        ]
    )
    for name in used:
        body = body.replace(f"<{name}>", spelled.format(name))
    in_function = "def run():\n{}\nrun()\n".format
    app = chance.choice(
        [
            f"{head}\n{SEE}{body}\n",
            f"{head}\n{SEE}{in_function(textwrap.indent(body, '    '))}",
            SEE + in_function(textwrap.indent(f"{head}\n{body}", "    ")),
        ]
    )
    moved = {"lib/far@@.py": SCALE} if MOVED in new else {}
    sides = ({"lib/core@@.py": LIBRARY}, {"lib/core@@.py": new, **moved}, {"app@@.py": app})
    return [
        {path.replace("@@", str(number)): text.replace("@@", str(number)) for path, text in side.items()}
        for side in sides
    ]


def results(folder, library, apps):
    """What each file computes beside one version of the library, or the error that it raises."""
    for path, text in library.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    (folder / "utils.py").write_text(textwrap.dedent(GATE_FUNCTION))
    known, found = dict(sys.modules), {}
    sys.modules.pop("utils", None)
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        for path, text in apps.items():
            try:
                with warnings.catch_warnings(action="ignore"):
                    exec(text, names := {"__name__": "app"})
                found[path] = names["out"]
            except Exception as error:
                found[path] = error
    finally:
        sys.path.remove(str(folder))
        for name in [name for name in sys.modules if name.partition(".")[0] in ("lib", "utils")]:
            del sys.modules[name]
        sys.modules.update(known)
    return found


def try_upgrades(folder: Path, kind, seed, count):
    """Fix `count` examples in a project of one kind. Returns their tally, and a text for each that an edit harmed."""
    chance = random.Random(f"{kind} {seed}")
    old, new, apps = {"lib/__init__.py": '__version__ = "1.0"\n'}, {"lib/__init__.py": '__version__ = "2.0"\n'}, {}
    for number in range(100, 100 + count):
        for files, more in zip((old, new, apps), example(chance, number), strict=True):
            files.update(more)
    upstream, downstream = GitRepo(folder / "upstream"), GitRepo(folder / "downstream")
    anchor = upstream.commit("Release", old)
    upstream.git("tag", "v1.0")
    upstream.commit("Change", new)
    downstream.commit("Start", {**PROJECTS[kind], "anchor": anchor, **apps})
    report = fix(Project.open(downstream.path))

    edited = {path: downstream.read(path) for path in apps}
    expected, on_old, on_new = (
        results(folder / n, *each) for n, each in (("old", (old, apps)), ("old", (old, edited)), ("new", (new, edited)))
    )
    assert not any(isinstance(result, Exception) for result in expected.values()), expected
    # An assignment to a field that is gone raises nothing, so the analysis gives it a review. No other review counts.
    severities = {finding.file: "review reported" for finding in report.reviews if finding.rule == "unread-assignment"}
    severities |= {finding.file: "break reported" for finding in report.breaks}
    tally, harmed = Counter(examples=count), []
    for path in apps:
        works, is_edited = on_new[path] == expected[path], path in report.edited
        outcome = "works" if works else severities.get(path, "nothing reported")
        tally[f"{'edited' if is_edited else 'not edited'}, {outcome}"] += 1
        if is_edited and (outcome == "nothing reported" or (kind != "one lane" and on_old[path] != expected[path])):
            told = f"expected {expected[path]!r}, old end {on_old[path]!r}, new end {on_new[path]!r}"
            harmed.append(f"{kind}, seed {seed}, {path}: {told}\n{apps[path]}---\n{edited[path]}")
    return tally, harmed
