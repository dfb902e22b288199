"""Hands a command line to the server in `warm.py`. It imports next to nothing, since it starts for every run."""

import marshal
import os
import socket
import sys

COLD = 1000
"""The server's answer where a variable differs that Python reads only as it starts."""


def receive(connection):
    streams = socket.recv_fds(connection, 1, 3)[1]
    with connection.makefile("rb") as request:
        return streams, *marshal.loads(request.read())


def run(address, arguments):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"."], [0, 1, 2])
        connection.sendall(marshal.dumps((os.path.realpath("."), dict(os.environ), arguments)))
        connection.shutdown(socket.SHUT_WR)
        code = int(connection.recv(16))
    if code == COLD:
        os.execv(sys.executable, [sys.executable, "-P", "-m", "m2m", *arguments])
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(run(sys.argv[1], sys.argv[2:]))
