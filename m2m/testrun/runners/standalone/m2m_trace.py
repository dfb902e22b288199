"""Writes down which functions and files of the two projects each test uses. Needs only Python 3.8.

`sitecustomize.py` starts it in every Python process. Each process appends JSON lines to a file of its own in the folder
that `M2M_TRACE` names. The process that runs the tests says which test is running, and which other processes are alive.
"""

# ruff: noqa: PTH100, PTH118, PTH208 (pathlib would slow every call)

from __future__ import annotations

import atexit
import contextlib
import os
import re
import sys
import threading
from json import dumps, loads
from os import close, getpid, kill, listdir, write  # bound now, since a test may replace them in `os`
from os import open as open_file
from os.path import abspath, lexists, realpath
from types import CodeType, FrameType
from typing import Any

from m2m_state import StateWatch

ANYTHING = "*"
_TOOL = 4
_IMPORTLIB = vars(sys.modules["_frozen_importlib"])
_IMPORT_ENDS = _IMPORTLIB["_ModuleLockManager"].__exit__.__code__
_WRITING = os.O_WRONLY | os.O_RDWR
_SCRATCH = re.compile(r"^/(dev(?!/shm/)|proc)/|/(__pycache__|\.pytest_cache|\.hypothesis)(/|$)")
_READS_SOURCE = re.compile(r"importlib\._bootstrap|/_pytest/|/(linecache|tokenize)\.py")
_ISOLATED = re.compile(r"python[\d.]*\s+(-\w+\s+)*-[a-zA-Z]*[IES]|\benv\s+-|PYTHONPATH=")
_SYSTEM_PROGRAM = re.compile(r"(\S*/)?(ldconfig|uname|git|gcc|cc|ld|objdump|lscpu|file)( |$)")

tracer: Tracer | None = None


class Tracer:
    def __init__(self, folder: str, prefixes: list[str]) -> None:
        self.folder, self.prefixes = folder, tuple(prefixes)
        self.temporary = os.path.join(realpath(os.environ.get("TMPDIR", "/tmp")), "")
        self.ours = re.compile(rf"{re.escape(folder)}/|{re.escape(folder.rpartition('/')[0])}/[^/]+$")
        """Matches the files in which m2m's own helpers write."""
        self.own: dict[str, str] = {}
        """The real path of each file of the two projects, by the name that its code has. Empty for other files."""
        self.foreign: set[object] = set()
        self.called: set[tuple[object, int]] = set()
        """The file and the line of each function that is noted for this test."""
        self.functions: dict[tuple[object, int], str] = {}
        """The note for each of those in any test, which saves making it again."""
        self.loading: list[FrameType] = []
        """The modules of the two projects that are being imported."""
        self.monitoring: Any = getattr(sys, "monitoring", None)
        self.state = StateWatch()
        self.test = ""
        self.writers: dict[str, str] = {}
        self.written: set[str] = set()
        self.variables: dict[bytes, bytes] | None = None
        self.begin_process()

    def begin_process(self) -> None:
        self.called.clear()
        self.name = f"{getpid()}-{os.urandom(4).hex()}"
        self.seen: set[tuple[Any, ...]] = set()
        self.pending: list[str] | None = None
        """The notes that are not written yet. Only the process that runs the tests holds any back."""
        self.ended = {self.name}

    def install(self) -> None:
        if self.monitoring:
            self.monitoring.use_tool_id(_TOOL, "m2m")
            self.monitoring.register_callback(_TOOL, self.monitoring.events.PY_START, self.on_start)
            self.monitoring.set_events(_TOOL, self.monitoring.events.PY_START)
        else:
            self.trace = self.tracing_function()
            threading.settrace(self.trace)
            sys.settrace(self.trace)
        sys.addaudithook(self.audit_function())
        os.register_at_fork(after_in_child=self.begin_process)
        atexit.register(self.stop)

    def stop(self) -> None:
        """Before the interpreter takes this module apart."""
        if self.monitoring:
            self.monitoring.set_events(_TOOL, 0)
        else:
            sys.settrace(None)
        self.flush()

    def on_start(self, code: CodeType, _: int) -> Any:
        key = (code.co_filename, code.co_firstlineno)
        if key in self.called or self.repeat(key):
            return None
        if self.own_path(code.co_filename) or code is _IMPORT_ENDS:
            self.on_call(code, sys._getframe(1))
            return self.remember(key, code)
        if code.co_name == "<module>":
            self.note("foreign", code.co_filename)
        return self.monitoring.DISABLE

    def tracing_function(self) -> Any:
        foreign, called, repeat = self.foreign, self.called, self.repeat

        def trace(frame: FrameType, _: str, __: Any) -> None:
            # By the module and the line, since each look at `f_code` calls the audit hook.
            file = frame.f_globals.get("__file__")
            if file not in foreign and (key := (file, frame.f_lineno)) not in called and not repeat(key):
                self.on_new_call(frame, file)

        return trace

    def repeat(self, key: tuple[object, int]) -> bool:
        """Note a function that an earlier test ran, if it is one."""
        if self.loading or self.pending is None or key not in self.functions:
            return False
        self.called.add(key)
        self.pending.append(self.functions[key])
        return True

    def remember(self, key: tuple[object, int], code: CodeType) -> None:
        path = self.own_path(code.co_filename)
        # A module starts at line 1 too, and its next import must not pass for a call.
        if path and not self.loading and code.co_filename == key[0] and key[1] > 1 and code.co_name != "<module>":
            self.called.add(key)
            self.functions[key] = dumps(["used", path, code.co_firstlineno])

    def on_new_call(self, frame: FrameType, file: Any) -> None:
        code = frame.f_code
        if self.own_path(code.co_filename) or code is _IMPORT_ENDS:
            self.on_call(code, frame)
            self.remember((file, frame.f_lineno), code)
        elif type(file) is str and frame.f_globals is not _IMPORTLIB and not self.own_path(file):
            self.foreign.add(file)
            self.note("foreign", file)

    def own_path(self, name: str) -> str:
        path = self.own.get(name)
        if path is None:
            real = "" if name.startswith("<") else realpath(name)
            path = self.own[name] = real if real.startswith(self.prefixes) else ""
        return path

    def on_call(self, code: CodeType, frame: FrameType) -> None:
        if code is _IMPORT_ENDS:
            self.importer(frame)
        elif code.co_name != "<module>" or not code.co_filename.endswith(".py"):  # such as a compiled template
            self.use(frame, self.own[code.co_filename], code.co_firstlineno)
        else:
            self.note("loaded", self.own[code.co_filename])
            # The statements of a script are no import: the tests themselves may run inside one.
            if frame.f_globals.get("__name__") == "__main__":
                self.note("script", self.own[code.co_filename])
            else:
                self.loading.append(frame)
                self.called.clear()

    def use(self, frame: FrameType, path: str, line: int) -> None:
        """Note a function, or with line 0 a whole file. During an import it counts for the statement that is run."""
        if self.loading and (module := self.importer(frame)):
            self.note("at-import", path, line, self.own[module.f_code.co_filename], module.f_lineno)
        elif ("used", path, line) not in self.seen:
            self.note("used", path, line)

    def importer(self, frame: FrameType | None) -> FrameType | None:
        """The innermost module that this thread is importing. Those that have finished are watched from here on."""
        while self.loading and frame and frame not in self.loading:
            frame = frame.f_back
        for module in [each for each in self.loading if each is not frame and not _is_running(each)]:
            self.loading.remove(module)
            if module.f_globals.get("__name__") in sys.modules:
                self.state.add_module(module.f_globals)
            else:
                self.note("failed", self.own[module.f_code.co_filename])
        return frame if frame in self.loading else None

    def audit_function(self) -> Any:
        handlers = {
            "open": lambda path, _, flags: self.on_write(path) if flags & _WRITING else self.on_read(path),
            "sqlite3.connect": self.on_database,
            "os.mkdir": lambda path, *_: self.on_write(path, is_folder=True),
            "os.rename": lambda _, path, *__: self.on_write(path),
            "os.listdir": self.on_read,
            "os.scandir": self.on_read,
            "subprocess.Popen": lambda _, words, __, variables: self.on_spawn(words, variables),
            "os.exec": lambda _, words, variables: self.on_spawn(words, variables),
            "os.posix_spawn": lambda _, words, variables: self.on_spawn(words, variables),
            "os.system": lambda command: self.on_spawn([command], None),
            "sys.settrace": self.on_settrace,
        }

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers:
                try:
                    handlers[event](*arguments)  # type: ignore[operator]
                except Exception:  # it would be raised in the test
                    self.note("unseen")

        return audit

    def on_database(self, path: Any) -> None:
        self.on_read(path)
        self.on_write(path)

    def on_read(self, name: Any) -> None:
        path = _path(name)
        if not path or _SCRATCH.search(path):
            return
        if self.writers.get(path, self.test) != self.test:
            self.note("shares", self.writers[path])
        if ".dist-info/" in path or self.own_path(path) or f"{path}/" in self.prefixes:
            frame: Any = sys._getframe()
            while frame.f_code.co_filename == __file__ and frame.f_back:
                frame = frame.f_back
            callers = _files(frame)
            if ".dist-info/" in path:
                if any(map(self.own_path, callers[:12])):
                    self.use(frame, path, 0)
            elif not any(map(_READS_SOURCE.search, callers[: 4 if path.endswith(".py") else 1])) or (
                "." in os.path.basename(path) and not path.endswith(".py")  # noqa: PTH119
            ):
                self.use(frame, realpath(path), 0)

    def on_write(self, name: Any, is_folder: bool = False) -> None:
        path = _path(name)
        if path and not self.ours.match(path) and not _SCRATCH.search(path):
            if not is_folder:  # pytest makes one temporary folder for all tests, and lists it for each
                self.writers[path] = self.test
            if path.startswith(self.prefixes) or not path.startswith(self.temporary):
                self.written.add(path)
                if self.pending is None:
                    self.note("left", ANYTHING)

    def on_spawn(self, words: Any, variables: Any) -> None:
        command = " ".join(map(os.fsdecode, [words] if isinstance(words, (str, bytes)) else words))
        given = {os.fsdecode(key): os.fsdecode(value) for key, value in (variables or os.environ).items()}
        follows = "M2M_TRACE" in given and os.path.dirname(__file__) in given.get("PYTHONPATH", "")  # noqa: PTH120
        if (variables == {} or not follows or _ISOLATED.search(command)) and not _SYSTEM_PROGRAM.match(command):
            self.note("unseen")

    def on_settrace(self) -> None:
        if not self.monitoring and sys._getframe(2).f_code.co_name not in ("_bootstrap_inner", "follow", "stop"):
            self.note("unseen")

    def note(self, *fields: Any) -> None:
        if fields not in self.seen:
            self.seen.add(fields)
            if self.pending is None:
                self.append([dumps(fields)])
            else:
                self.pending.append(dumps(fields))

    def append(self, notes: list[str]) -> None:
        with contextlib.suppress(OSError):
            # Opened each time, since a daemon closes the descriptors that it does not know.
            descriptor = open_file(f"{self.folder}/{self.name}", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
            write(descriptor, f"[{','.join(notes)}]\n".encode())
            close(descriptor)

    def flush(self) -> None:
        if self.pending is not None:
            for name in set(listdir(self.folder)) - self.ended:
                self.note("process", name)
                if not _is_alive(int(name.partition("-")[0])):
                    self.ended.add(name)
            notes, self.pending = self.pending, []
            self.append(notes)

    def enter(self, kind: str, name: str = "") -> None:
        """From here on, what runs counts for a `test`, a `fixture`, a path to `collect`, and so on."""
        if self.pending is None:
            self.pending = []
            self.ended.update(listdir(self.folder))
        self.flush()
        self.seen = set()
        self.called.clear()
        self.note("enter", kind, name)

    def follow(self, event: str, name: str) -> None:
        """Take in an event that the runner reports to m2m, or that a shared `fixture` starts or a test is `resumed`."""
        if self.monitoring:
            self.take(event, name)
            return
        if sys.gettrace() is not self.trace:
            self.note("unseen")
        sys.settrace(None)
        self.take(event, name)
        sys.settrace(self.trace)

    def take(self, event: str, name: str) -> None:
        if event == "collecting":
            self.enter("collect", name.partition("::")[0])
        elif event in ("collected", "found", "end"):
            self.enter("start")
        elif event == "started":
            if self.variables is None:
                self.leftovers()
            self.test = name
            self.enter("test", name)
        elif event in ("finished", "fixture", "resumed"):
            for state in self.leftovers():
                self.note("left", state)
            self.enter(
                *{"finished": ("between", ""), "fixture": ("fixture", name), "resumed": ("test", self.test)}[event]
            )

    def leftovers(self) -> set[str]:
        """The names of the state that has changed since the last call."""
        self.importer(None)
        before, written, self.written = self.variables, self.written, set()
        self.variables = os.environ._data.copy()  # type: ignore[attr-defined]
        self.variables.pop(b"PYTEST_CURRENT_TEST", None)
        outside = before != self.variables or any(map(lexists, written))
        return set(self.state.changes()) | ({ANYTHING} if outside else set())


def _path(name: Any) -> str:
    return "" if name is None or isinstance(name, int) else abspath(os.fsdecode(name))


def _files(frame: FrameType | None) -> list[str]:
    files = []
    while frame:
        files.append(frame.f_code.co_filename)
        frame = frame.f_back
    return files


def _is_running(module: FrameType) -> bool:
    for top in sys._current_frames().values():
        frame: FrameType | None = top
        while frame and frame is not module:
            frame = frame.f_back
        if frame:
            return True
    return False


def _is_alive(process: int) -> bool:
    try:
        kill(process, 0)
    except OSError:
        return False
    return True


def start() -> None:
    global tracer
    tracer = Tracer(*loads(os.environ["M2M_TRACE"]))
    tracer.install()
