"""Finding the root exception. The interpreter writes the tracebacks, and the tests dress them as workers do."""

import traceback
from itertools import chain, zip_longest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2m.model.testing import Outcome, SourceLine
from m2m.testrun.paths import RepositoryFiles
from m2m.testrun.results import Frame
from m2m.testrun.runners.failures import fail_alike, failure, printed_in
from m2m.testrun.runners.logs import parse_log
from m2m.testrun.runners.roots import is_out_of_memory
from m2m.testrun.runners.tracebacks import MAX_OPEN, read_tracebacks

PARENT = "lib/engine.py:9: in start\nE   RuntimeError: Start-up failed."


def printed(source):
    """What Python prints for a program that fails. It can call `fail(error)`."""
    try:
        exec(compile(f"def fail(error): raise error\n{source}", "/app/work.py", "exec"), {})
    except BaseException as error:
        return "".join(traceback.format_exception(error.with_traceback(error.__traceback__.tb_next)))
    raise AssertionError("It did not fail.")


def behind(prefix, text):
    return [prefix.format(tick=tick % 60) + line for tick, line in enumerate(text.splitlines())]


def root(output, text=PARENT):
    return failure("test", Outcome.FAILED, text, printed=printed_in(output)).root.error


PREFIXES = [
    "(Worker pid=7RANK) ERROR 07-16 10:00:{tick:02} [loop.py:12] ",
    "\x1b[1;36m(Engine_RANK pid=5)\x1b[0;0m ",
    "[rankRANK]: ",
    "(Trainer pid=4, ip=10.0.0.RANK) [rank1]: ",
    "[1,RANK]<stderr>:",
    "[2026-07-16 10:00:{tick:02},123 TPRANK] ",
    "worker-RANK  | 2026-07-16T10:00:00.0{tick:02}Z ",
    "E0716 10:00:00.0000{tick:02} 12RANK api.py:8] ",
    "RANK: [1784196000.1{tick:02}] ",
]


@given(st.sampled_from(PREFIXES), st.lists(st.integers(0, 2), max_size=30))
def test_each_rank_keeps_its_own_frames_however_they_are_interleaved(prefix, turns):
    errors = ["TypeError('a')", "KeyError('b')", "OSError('c')"]
    ranks = [
        behind(prefix.replace("RANK", str(rank)), printed("\n" * rank + f"fail({error})"))
        for rank, error in enumerate(errors)
    ]
    lines = [line for rank in turns if ranks[rank] for line in (ranks[rank].pop(0), "INFO: Loading")]
    found = read_tracebacks("\r\n".join([*lines, *chain(*ranks)]))
    assert {each.error: [frame.line for frame in each.frames] for each in found} == {
        "TypeError: a": [2, 1],
        "KeyError: 'b'": [3, 1],
        "OSError: c": [4, 1],
    }


@pytest.mark.parametrize("prefix", ["", "[rank1]: "])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("try: fail(TypeError('a'))\nexcept Exception as e: raise RuntimeError('b') from e", "TypeError: a"),
        ("try: fail(TypeError('a'))\nfinally: fail(AttributeError('clean-up'))", "TypeError: a"),
        ("try: {}['k']\nexcept KeyError: fail(ValueError('a'))", "ValueError: a"),
        ("try: fail(TypeError('a'))\nexcept Exception as e: raise ExceptionGroup('g', [e]) from None", "TypeError: a"),
        ("class Refused(Exception): pass\nfail(Refused('a\\nb'))", "Refused: a"),
        ("compile('a b', 'c.py', 'exec')", "SyntaxError: invalid syntax"),
        ("fail(EOFError())", "RuntimeError: Start-up failed."),
    ],
)
def test_the_root_of_a_chain_or_a_group(prefix, source, expected):
    assert root("\n".join(behind(prefix, printed(source)))) == expected


REAL = printed("fail(ValueError('real'))")
NOISE = printed("fail(OSError('noise'))")


@pytest.mark.parametrize(
    "before",
    [
        behind("WARNING 07-16 10:00:00 [plugins.py:3] ", NOISE),
        ["Exception ignored in: <function A.__del__ at 0x7f>", NOISE],
        behind("[rank0]: ", printed("fail(RuntimeError('[pair.cc:5] Connection closed by peer [::1]:80'))")),
        ["Stack (most recent call last):", '  File "/app/a.py", line 3, in f', "    g()", "it goes on", "Note: this"],
        NOISE.splitlines()[:-1],
    ],
)
def test_what_was_handled_or_only_followed_from_another_failure_is_no_root(before):
    assert [
        each.error for each in failure("", Outcome.FAILED, PARENT, printed=printed_in("\n".join([*before, REAL]))).roots
    ] == ["ValueError: real"]


def test_a_traceback_in_a_message_is_the_root_and_a_direct_error_needs_none():
    message = behind("E   ", f"torch.multiprocessing.spawn.ProcessRaisedException:\n-- Process 1 ended:\n{REAL}")
    assert root("", "\n".join(["t.py:3: in test", *message])) == "ValueError: real"
    assert root(NOISE, "t.py:3: in test\nE   TypeError: own") == "TypeError: own"


def test_more_ranks_than_the_limit_still_give_a_root():
    ranks = [behind(f"[rank{rank}]: ", REAL) for rank in range(MAX_OPEN + 50)]
    assert root("\n".join(chain(*zip_longest(*ranks)))) == "ValueError: real"


def test_one_error_of_the_parent_with_another_root_is_another_failure():
    def failed(message):
        return failure("", Outcome.FAILED, PARENT, printed=printed_in(printed(f"fail(ValueError({message!r}))")))

    assert fail_alike(failed("rank 0 is bad"), failed("rank 1 is bad"))
    assert not fail_alike(failed("rank 0 is bad"), failed("no such model"))
    assert fail_alike(failed("rank 0 is bad"), failure("", Outcome.FAILED, PARENT))


def test_a_long_log_keeps_the_root_and_drops_what_a_passing_test_prints_too():
    chatter = "INFO step\n" * 2000
    section = f"___ a ___\n{PARENT}\n--- Captured stdout call ---\n{chatter}{REAL}{chatter}"
    live = f"t.py::ok {NOISE}PASSED\nt.py::a FAILED\nt.py::b {NOISE}FAILED\n{REAL}"
    run = parse_log(f"=== test session starts ===\n{live}=== FAILURES ===\n{section}== 2 failed, 1 passed in 1s ==")
    assert [[each.error for each in run.results[f"t.py::{name}"].roots] for name in "ab"] == [["ValueError: real"]] * 2
    hung = parse_log(f"=== test session starts ===\nt.py::a {REAL}").results["t.py::a"]
    assert (hung.outcome, hung.root.error) == ("not-run", "ValueError: real")


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB", True),
        ("RuntimeError: NPU out of memory. Tried to allocate 52.00 MiB", True),
        ("jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory", True),
        ("MemoryError", True),
        ("assert 'out of memory' in 'MemoryError'", False),
        ("RuntimeError: CUDA error: an illegal memory access was encountered", False),
    ],
)
def test_running_out_of_memory(error, expected):
    assert is_out_of_memory(error) is expected


@pytest.mark.parametrize(
    ("path", "file", "upstream"),
    [
        ("/usr/local/lib/python3.12/dist-packages/lib/core.py", "python/lib/core.py", True),
        ("../venv/lib/python3.12/site-packages/app/core.py", "src/app/core.py", False),
        ("C:\\env\\Lib\\site-packages\\app\\core.py", "src/app/core.py", False),
        ("/workspace/checkout/src/app/core.py", "src/app/core.py", False),
        ("/opt/app/core.py", "src/app/core.py", False),
        ("/workspace/lib/python/lib/core.py", "python/lib/core.py", True),
        ("lib/core.py", "python/lib/core.py", True),
        ("queue.py", "queue.py", False),
        ("/usr/lib/python3.12/queue.py", None, None),
        ("/venv/lib/python3.12/site-packages/other/queue.py", None, None),
        ("/elsewhere/core.py", None, None),
    ],
)
def test_a_path_is_found_in_either_repository(path, file, upstream):
    files = RepositoryFiles(["src/app/core.py", "queue.py"], ["python/lib/core.py"])
    assert files.locate(Frame(path, 3)) == (file and SourceLine(file=file, line=3, upstream=upstream))
