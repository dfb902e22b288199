"""The commands that the pages show. docs/design/contributing.md has the conventions."""

import re
import sys

import pytest

from tests.docs.commands import COMMANDS, commands_in, options_of, split
from tests.docs.pages import MANUAL, ROOT, page
from tests.support.repos import GitRepo, call_m2m

SHELLS = ("sh", "bash", "shell", "console")


def mistakes(words, whole):
    """What is wrong with a command. One in running text is not `whole`: it may leave out or stand in for values."""
    program, *rest = words
    if program == "make":
        targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
        return [word for word in rest if "=" not in word and word not in targets]
    if program != "m2m":
        return [word for word in words if re.fullmatch(r"(bench|\.ci)/[\w./]+", word) and not (ROOT / word).exists()]
    name, args = split(rest)
    if name is None:
        vague = {"COMMAND", "--help", "--version"} | (set() if whole else {name.split()[0] for name in COMMANDS})
        return [word for word in rest if word not in vague]
    if not whole:
        return [
            option for option in re.findall(r"--[\w-]+", " ".join(args)) if option not in options_of(COMMANDS[name])
        ]
    try:
        COMMANDS[name].make_context(name, [arg for arg in args if arg != "--help"])
    except Exception as error:
        return [str(error)]
    return []


@pytest.mark.parametrize("name", MANUAL)
def test_every_command_parses(name):
    scripts = [block.text for block in page(name).blocks if block.info.partition(" ")[0] in SHELLS]
    shown = [(words, True) for script in scripts for words in commands_in(script)]
    shown += [(span.split(), False) for span in page(name).spans if re.match(r"(m2m|make) \w", span)]
    assert {" ".join(words): wrong for words, whole in shown if (wrong := mistakes(words, whole))} == {}


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("command", ["m2m analyse", "m2m test walk", "m2m check --to v2", "make tests", ".ci/walk"])
def test_a_wrong_command_is_noticed(command, whole):
    assert mistakes(command.split(), whole)


def runnable(block):
    for words in commands_in(block.text) if block.info == "sh" else ():
        if words[0] == "m2m" or words == ["make", "demo"]:
            yield words[1:]


@pytest.fixture
def stand_ins(example, github, tmp_path):
    """Puts the example on the fake GitHub. Returns what takes the place of the pages' made-up values."""
    engine = GitRepo(tmp_path / "engine")
    engine.git("tag", "v2.1.0")
    settings = f'{example.read("m2m.toml")}bisect_budget = 0\nfixed_budget = 0\n\n[github]\nrepo = "{github.repo}"\n'
    example.commit("Publish on GitHub", {"m2m.toml": settings})
    github.host(example)
    example.git("clone", "-q", ".", "../fork")
    fork = GitRepo(tmp_path / "fork")
    fork.git("checkout", "-q", "-b", "topic")
    feature = fork.commit("Add a feature", {"plugin/feature.py": "ON = True\n"})
    return {"https://github.com/acme/lib": str(engine.path), "1a2b3c4d": feature, "123": "1", "DIR": ".m2m/out"}


@pytest.mark.parametrize("name", [name for name in MANUAL if any(any(runnable(b)) for b in page(name).blocks)])
def test_a_page_can_be_followed_from_top_to_bottom(name, example, stand_ins, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    output = ""
    for block in page(name).blocks:
        if block.info == "text output":
            printed = " ".join(output.split())
            assert [line for line in block.text.splitlines() if " ".join(line.split()).strip(".") not in printed] == []
        output = ""
        for words in runnable(block):
            args = [stand_ins.get(word, word) for word in words]
            assert not any("://" in arg for arg in args), "Mark the block `sh no-run`, or add a stand-in."
            if is_set_up := args[0] == "init" and "--update-workflow" not in args:
                example.commit("Before m2m", {"m2m.toml": None})
            ran = call_m2m(example.path, args, monkeypatch, capfd)
            assert ran.code in (0, 1), f"m2m {' '.join(words)}\n{ran.stderr}"
            output += ran.stdout + ran.stderr
            if is_set_up:  # Building an environment would need the package index.
                offline = f"[tests]\npython = '{sys.executable}'\nbisect_budget = 0"
                example.write({"m2m.toml": example.read("m2m.toml").replace("[tests]", offline)})
