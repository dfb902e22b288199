"""`advance --fix --pr`."""

import json
import sys

import pytest

TOOL = """
import pathlib
pathlib.Path("plugin/compat.py").write_text("def gone(): ...\\n")
file = pathlib.Path("plugin/own.py")
file.write_text(file.read_text().replace("lib.parts", "plugin.compat"))
"""
MOVES = "def load(name):\n    return f'loaded {name}'\n"


@pytest.mark.parametrize("untracked", [{}, {"notes.txt": "mine"}], ids=["in place", "in a copy"])
def test_the_fixes_and_a_tools_new_file_are_published_and_stay_in_the_working_tree(bot, upstream, untracked):
    anchor = upstream.commit("Add parts", {"lib/parts.py": f"{MOVES}\ndef gone(): ...\n"})
    bot.targets.append(upstream.commit("Move (#9)", {"lib/parts.py": "", "lib/files.py": MOVES}))
    uses = {"plugin/use.py": "from lib.parts import load\n", "plugin/own.py": "from lib.parts import gone\n"}
    bot.checkout.commit("Use parts", {"anchor.txt": f"{anchor}\n", "tool.py": TOOL, **uses})
    bot.configure(f"[fix]\ncommand = [{json.dumps(sys.executable)}, 'tool.py']\n")
    bot.checkout.write(untracked)

    bot.advance(-1, "--fix", "--pr")

    for read in (bot.read, bot.checkout.read):
        assert read("plugin/use.py").strip() == "from lib.files import load"
        assert read("plugin/compat.py").strip() == "def gone(): ..."
