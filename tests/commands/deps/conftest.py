import pytest

from tests.support.github import github, pauses  # noqa: F401
from tests.support.index import serve_index
from tests.support.packages import publish
from tests.support.repos import call_m2m

START = "def start(fuel):\n    return [fuel, fuel]\n"
RELEASES = {
    # 1.2 deprecates the function, and 2.0 moves it.
    "motor": {
        "1.0": {"gears/__init__.py": "", "gears/old.py": START},
        "1.1": {"gears/__init__.py": "SPEED = 1\n", "gears/old.py": START},
        "1.2": {
            "gears/__init__.py": "",
            "gears/old.py": f"from typing_extensions import deprecated\n@deprecated('Moved')\n{START}",
        },
        "2.0": {"gears/__init__.py": "", "gears/new.py": START},
    },
    # 1.0 needs a package that 2.0 does not.
    "clock": {
        "1.0": {"clock.py": "import spring\ndef tick():\n    return 1\n"},
        "2.0": {"clock.py": "def tick():\n    return 2\n"},
    },
    "paint": {version: {"paint.py": f"def red():\n    return 'red'\nV = {version}\n"} for version in ("1.0", "2.0")},
    "spare": {"1.0": {"spare.py": "A = 1\n"}, "2.0": {"spare.py": ""}},
    "wheel2": {"1.0": {"wheel2.py": "A = 1\n"}, "2.0": {"wheel2.py": ""}},
}
APP = "import clock\nimport paint\nfrom gears.old import start\n\nstart(paint.red())\nclock.tick()\n"


def pins(version, names=RELEASES):
    return "".join(f"{name}=={version}\n" for name in names)


@pytest.fixture
def index(monkeypatch):
    with serve_index(monkeypatch) as index:
        for name, versions in RELEASES.items():
            for version, files in versions.items():
                publish(index, name, version, files)
        publish(index, "spring", "1.0", {"spring.py": ""})
        yield index


@pytest.fixture
def m2m(index, downstream, monkeypatch, capfd):
    downstream.commit("Start", {"requirements.txt": pins("1.0"), "app.py": APP})
    return lambda *args, folder="": call_m2m(downstream.path / folder, args, monkeypatch, capfd)
