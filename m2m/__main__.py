import sys
from pathlib import Path

# `python -m` puts the working directory first on the path. That is the project under analysis, and a module of its
# that shares a name with one of m2m's libraries must not be imported.
if not sys.flags.safe_path and sys.path[0] == str(Path.cwd()):
    del sys.path[0]

from m2m.cli import main

main()
