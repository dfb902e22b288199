"""An `m2m` command that starts quickly: each run is a fork of a process that has imported m2m.

A run is still a process of its own, with the caller's folder, variables and streams. It gets no signal from the caller.
"""

import atexit
import functools
import importlib
import os
import pkgutil
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from select import select

from tests.support.warm_client import COLD, receive

CLIENT = Path(__file__).with_name("warm_client.py")
READ_AT_START = ("PYTHON", "LC_", "LANG", "GIT_PYTHON")


@functools.cache
def warm_m2m():
    """The path of the command. It is alone in its folder, which can go on the PATH."""
    folder = tempfile.TemporaryDirectory(prefix="m2m-")
    address, command = Path(folder.name, "socket"), Path(folder.name, "bin/m2m")
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", "-S", str(CLIENT), str(address)])} "$@"\n')
    command.chmod(0o755)
    with socket.create_server(str(address), family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-m", __name__, str(listener.fileno())],
            cwd=CLIENT.parents[2],
            env={"PATH": os.environ["PATH"], **_read_at_start(os.environ)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )
    atexit.register(lambda: (server.communicate(), folder.cleanup()))
    return command


def _read_at_start(variables):
    return {name: value for name, value in variables.items() if name.startswith(READ_AT_START)}


def _import_m2m():
    import m2m

    for module in pkgutil.walk_packages(m2m.__path__, "m2m."):
        if not module.name.endswith("__main__") and ".standalone" not in module.name:
            importlib.import_module(module.name)


def _serve(listener):
    """Returns only in a fork that is set up to run m2m."""
    started_with = _read_at_start(os.environ)
    _import_m2m()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while listener in select([listener, 0], [], [])[0]:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                listener.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return _answer(connection, started_with)
    sys.exit()


def _answer(connection, started_with):
    streams, folder, variables, sys.argv[1:] = receive(connection)
    if _read_at_start(variables) != started_with:
        code = COLD
    elif child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    else:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        return
    connection.sendall(str(code).encode())
    os._exit(0)


if __name__ == "__main__":
    del sys.path[0]
    _serve(socket.socket(fileno=int(sys.argv[1])))
    importlib.import_module("m2m.cli").main()
