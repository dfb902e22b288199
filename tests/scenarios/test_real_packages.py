"""Real code from the package index: click 8.1.8 and 8.2.0 as two commits, and typer 0.15.3 as the downstream."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

SETTINGS = f"""
[upstream]
repo = "../upstream"
packages = ["click"]

[anchor]
file = "click.commit"

[release]
file = "click.tag"

[tests]
paths = ["tests"]
python = {json.dumps(sys.executable)}
"""
TESTS = """
import typer
from typer.testing import CliRunner

app = typer.Typer()

@app.command()
def greet(name: str):
    print(name)

def test_run():
    assert CliRunner().invoke(app, ["world"]).output == "world\\n"

def test_help():
    assert CliRunner().invoke(app, ["--help"], catch_exceptions=False).exit_code == 0
"""


def unpack(name, version, into, scratch, env):
    command = [find_uv_bin(), "pip", "install", "-q", "--no-deps", "--python", sys.executable, "--target", scratch]
    done = subprocess.run([*command, f"{name}=={version}"], env=env, capture_output=True, text=True)
    if done.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} could not be downloaded: {done.stderr}")
    shutil.rmtree(into / name, ignore_errors=True)
    shutil.copytree(scratch / name, into / name)


def test_typer_against_click_8_2(upstream, downstream, tmp_path, package_index):
    unpack("click", "8.1.8", upstream.path / "src", tmp_path / "old", package_index)
    old = upstream.commit("Release 8.1.8")
    upstream.git("tag", "8.1.8")
    unpack("click", "8.2.0", upstream.path / "src", tmp_path / "new", package_index)
    new = upstream.commit("Release 8.2.0 (#2)")
    unpack("typer", "0.15.3", downstream.path, tmp_path / "typer", package_index)
    downstream.commit(
        "Start",
        {
            "m2m.toml": SETTINGS,
            "click.commit": old,
            "click.tag": "8.1.8",
            "pytest.ini": "[pytest]\npythonpath = .\n",
            "tests/test_cli.py": TESTS,
        },
    )

    ran = downstream.m2m("advance", "--all", "--format", "json")

    breaks = [finding for finding in ran.json["findings"] if finding["severity"] == "break"]
    assert {(f["file"], f["line"], f["symbol"].rpartition(".")[2], f["use"]) for f in breaks} == {
        ("typer/core.py", 378, "make_metavar", "override"),
        ("typer/core.py", 386, "get_metavar", "call"),
        ("typer/core.py", 501, "make_metavar", "call"),
        ("typer/rich_utils.py", 373, "make_metavar", "call"),
    }
    assert {(finding["commit"], finding["pr"]) for finding in breaks} == {(new, 2)}
    assert {(test["id"].rpartition(":")[2], test["lane"], test["verdict"]) for test in ran.json["tests"]} == {
        ("test_run", "main", "ok"),
        ("test_help", "main", "new"),
        ("test_run", "release", "ok"),
        ("test_help", "release", "ok"),
    }
    assert (ran.code, downstream.read("click.commit")) == (1, new)
