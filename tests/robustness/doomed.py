"""`python doomed.py STEP DELAY WHOM ARGS...` runs m2m, and sends it SIGKILL `DELAY` seconds into its step `STEP`.

A step is anything with an effect outside the process. Counting steps, not seconds, spreads the kills over the moments
that matter on a machine of any speed. WHOM is `group` to kill the children too. The last line lists the steps that
replaced a file under the working directory, and then says how many steps ran.
"""

import atexit
import os
import signal
import sys
import threading

EFFECTS = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "subprocess.Popen", "http.client.send"}
last, delay, whom = int(sys.argv[1]), float(sys.argv[2]), sys.argv[3]
victim, steps = -os.getpgrp() if whom == "group" else os.getpid(), 0
home, writes = f"{os.path.realpath('.')}/", []


def count(event, args):
    global steps
    if event in EFFECTS or (event == "open" and args[2] & os.O_CREAT):
        steps += 1
        if event == "os.rename" and os.fspath(args[1]).startswith(home):
            writes.append(steps)
        if steps == last and delay:
            threading.Timer(delay, os.kill, (victim, signal.SIGKILL)).start()
        elif steps == last:
            os.kill(victim, signal.SIGKILL)


if __name__ == "__main__":
    sys.dont_write_bytecode = True  # Only a first run would write it, and its steps would be numbered otherwise.
    from m2m.cli import main

    del sys.argv[1:4]
    atexit.register(lambda: print("\n", *writes, steps, file=sys.stderr))
    sys.addaudithook(count)
    main()
