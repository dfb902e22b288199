"""However a base's parameters change, a fixed override passes on what each lane gives it."""

import tempfile
from pathlib import Path

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from m2m.commands.fix import fix
from m2m.project import Project
from tests.codemod.fixes.test_fix_cases import printed
from tests.support.gates import GATE_FUNCTION, SETTINGS
from tests.support.repos import GitRepo


@st.composite
def signatures(draw):
    """Two lists of parameters, as `(name, kind)`: 0 is required, 1 optional, and 2 by keyword only."""
    kinds = st.integers(0, 2)
    old = sorted(zip("abc", draw(st.lists(kinds, max_size=3)), strict=False), key=lambda p: p[1])
    new = [(name + draw(st.sampled_from(["", "", "", "_new"])), kind) for name, kind in old if draw(st.integers(0, 5))]
    for name in "xy"[: draw(st.integers(1, 2))]:
        new.insert(draw(st.integers(0, len(new))), (name, draw(kinds)))
    return old, sorted(new, key=lambda p: p[1])


def header(parameters, joint=", "):
    plain = [name + "=0" * kind for name, kind in parameters if kind < 2]
    named = [name for name, kind in parameters if kind == 2]
    return joint.join(["self", *plain, *["*"] * bool(named), *named])


def arguments(parameters, keywords, value=str):
    return ", ".join(f"{n}={value(n)}" if k == 2 or keywords else value(n) for n, k in parameters)


def library(parameters, keywords, version):
    model = f"""
class Model:
    def step({header(parameters)}):
        return [{", ".join(name for name, _ in parameters)}]

    def run(self):
        return self.step({arguments(parameters, keywords, repr)})
"""
    return {"lib/__init__.py": f'__version__ = "{version}"\n', "lib/model.py": model}


@settings(max_examples=6, phases=[Phase.generate])
@given(signatures(), st.booleans(), st.booleans(), st.booleans())
def test_an_override_passes_everything_on(pair, called_by_keyword, passes_by_keyword, exploded):
    old, new = pair
    release, main = library(old, called_by_keyword, "1.0"), library(new, called_by_keyword, "1.1.dev0")
    own = "\n        " + header(old, ",\n        ") + ",\n    " if exploded else header(old)
    app = f"""from lib.model import Model


class Mine(Model):
    def step({own}):
        return ["mine", *super().step({arguments(old, passes_by_keyword)})]


print(Mine().run())
"""
    with tempfile.TemporaryDirectory() as folder:
        upstream, downstream = GitRepo(Path(folder, "upstream")), GitRepo(Path(folder, "downstream"))
        anchor = upstream.commit("Release", release)
        upstream.git("tag", "v1.0")
        upstream.commit("Change", main)
        pins = {"m2m.toml": SETTINGS, "anchor": anchor, "release": "v1.0"}
        downstream.commit("Start", {**pins, "utils.py": GATE_FUNCTION, "app.py": app})
        report = fix(Project.open(downstream.path))
        if report.fixed:
            for name, files, parameters in (("release", release, old), ("main", main, new)):
                expected = f"{['mine', *(name for name, _ in parameters)]}\n"
                assert printed(downstream, files, Path(folder, name)) == expected, downstream.read("app.py")
        else:
            assert downstream.read("app.py") == app
            assert not report.breaks, [left.reason for left in report.left]
