"""Targets for anchors, logs, images, archives, git's output and Python source."""

import ast
import difflib
import gzip
import io
import os
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from packaging.version import Version

from m2m.analysis import engine
from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.config.anchor import AnchorSettings
from m2m.explain.requirements import requirements_in
from m2m.extract import neighbours, provenance
from m2m.git import Repo, changes, diff, history
from m2m.model.testing import Outcome
from m2m.project.pins import Pin
from m2m.publish.body_markers import Body, BodyMarker, PullKind
from m2m.semantic.gates.sites import find_gates
from m2m.semantic.requirements import read_requirements
from m2m.semantic.syntax.blocks import split_functions
from m2m.semantic.syntax.code import FunctionSite
from m2m.semantic.syntax.downgrade import downgrade
from m2m.semantic.syntax.parse import UnreadableSource, decode_source
from m2m.semantic.syntax.summarize import outline_of
from m2m.semantic.trees import Tree
from m2m.testrun.paths import RepositoryFiles
from m2m.testrun.runners.failures import failure, printed_in, root_signature, signature
from m2m.testrun.runners.junit import parse_junit
from m2m.testrun.runners.logs import parse_log
from m2m.testrun.runners.roots import MAX_ROOTS, is_out_of_memory
from m2m.testrun.runners.tracebacks import MAX_DEPTH, MAX_ERROR
from m2m.upstream import index_files
from m2m.upstream.archives import read_archive
from m2m.upstream.images import layers, metadata
from m2m.upstream.images.reference import ImageReference
from m2m.upstream.index_pages import html_links
from m2m.util import urls
from m2m.util.errors import InputError, RunError
from m2m.util.files import decode_text
from m2m.util.progress import Step

from .base import DIGEST, OTHER_SHA, SHA, examples, target


@target(
    f"a\0\0{SHA}\r\n",
    b"a\0\0" + "# pinned\n v1.2 \n".encode("utf-16"),
    f"a.yml\0ref: (\\S+)\0# ref: old\nref: {SHA} # why\nname: 'a # b'\n",
    f"a.md\0@(\\w+)\0<!-- lib@old -->\nlib@{SHA}\n",
    f"Dockerfile\0\0FROM --platform=x host:5/a/b:1@{DIGEST} AS base\nimage: 'a:2'\n",
    b"a\0ref: (.+)\0\0N\nref: 0a1\n",
)
def anchors(data: bytes) -> None:
    """A value that was written is the value that is read, and writing it again changes nothing."""
    file, pattern, content = [*data.split(b"\0", 2), b"", b""][:3]
    settings = AnchorSettings(file=file.decode("latin-1"), pattern=pattern.decode("latin-1"))
    pin = Pin("anchor", settings, "")
    try:
        value = f"a/b:2@{DIGEST}" if ":" in pin.parse(content) else OTHER_SHA
        written = pin.rewrite(pin.file, [settings.pattern], content, value)
    except InputError:
        return
    assert pin.parse(written) == value
    assert pin.rewrite(pin.file, [settings.pattern], written, value) == written


@target(
    "=== test session starts ===\nt/a.py::A::b[1] \x1b[31mFAILED\x1b[0m [ 50%]\nt/a.py::c SKIPPED (why)\n"
    "=== FAILURES ===\n___ A.b[1] ___\nt/a.py:3: in b\nE   KeyError: 1\n--- Captured stderr call ---\nOSError: 2\n"
    "=== short test summary info ===\nFAILED t/a.py::A::b[1] - KeyError: 1\n=== 1 failed, 1 skipped in 0.1s ===\n",
    "job\tstep\t2026-01-02T03:04:05.6Z ##[error]t/a.py .Fs [100%]\n[gw0] [ 5%] PASSED t/a.py::b\n"
    "SKIPPED [1] t/b.py:3: no\n!!! stopping after 1 failures !!!\n1 passed, 2 errors in 1.0s (0:00:01)\n",
    '=== test session starts ===\nt/a.py::b Fatal Python error: Aborted\n  File "t/a.py", line 3 in b\n',
    "ImportError while loading conftest '/a/conftest.py'.\nE   ImportError: no\n=== ERRORS ===\n"
    "___ ERROR collecting t/a.py ___\n",
    '=== test session starts ===\nt/a.py::b [0]   File "a.py", line 1, in f\n[0] OSError: 1\nFAILED\n1 failed in 1s\n',
)
def logs(data: bytes) -> None:
    for test, result in parse_log(decode_text(data)).results.items():
        assert test == result.id
        assert "\n" not in signature(result)


@target(
    'E   RuntimeError: no\0(W pid=1) ERROR 01-02 03:04:05 [a.py:1]   File "/x/site-packages/a/b.py", line 3, in f\n'
    '[rank1]:   File "C:\\src\\a\\b.py", line 4\n(W pid=1) ERROR 01-02 03:04:06 [a.py:1] KeyError: 1\n'
    "[rank1]: torch.OutOfMemoryError: 2.5 GiB\n"
    "[rank1]: During handling of the above exception, another exception occurred:\n",
    "a/b.py:3: in f\nE   OSError\nThe above exception was the direct cause of the following exception:\n"
    '  |   File "a/b.py", line 1, in f\n  | ExceptionGroup: g (1 sub-exception)\n'
    '    |   File "b.py", line 2\n    | A: b\n',
    "\0Exception ignored in: f\nTraceback (most recent call last):\n"
    '  File "/lib/python3.9/b.py", line 1, in f\nEOFError',
)
def tracebacks(data: bytes) -> None:
    """A test's traceback, and then its output."""
    text, _, output = data.decode(errors="replace").partition("\0")
    roots = failure("t/a.py::b", Outcome.FAILED, text, printed=printed_in(output)).roots
    files = RepositoryFiles(["src/a/b.py"], ["b.py"])
    assert len(roots) <= MAX_ROOTS
    for root in roots:
        assert len(root.error) <= MAX_ERROR and len(root.frames) <= MAX_DEPTH and "\n" not in root_signature(root)
        assert all(found.line == frame.line for frame in root.frames if (found := files.locate(frame)))
        is_out_of_memory(root.error)


@target(
    '<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite><testcase classname="t.a.A" name="b[1]" time="0.1">'
    '<failure message="KeyError: 1">t/a.py:3: in b\nE   KeyError</failure><system-err>OSError</system-err></testcase>'
    '<testcase classname="" name="t.b"><error message="collection failure"><![CDATA[E  x]]></error></testcase>'
    '<testcase classname="pytest" name="internal"><skipped/></testcase></testsuite></testsuites>',
    '<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;&#10;</testsuite>',
)
def junit(data: bytes) -> None:
    with suppress(InputError):
        for result in parse_junit(decode_text(data), {"t.a": "t/a.py"}.get).results.values():
            assert result.id and 0 <= result.seconds < 1e9


@target(f"localhost:5000/a/b_c:1.2@{DIGEST}", "[::1]:5/a", "python:3", "https://u:p@host:1/a/b.git", "git@host:a/b")
def addresses(data: bytes) -> None:
    """Image references and repository URLs."""
    text = data.decode(errors="surrogateescape")
    assert urls.is_url(text) or not urls.web_address(text)
    urls.without_credentials(text)
    try:
        reference = ImageReference.parse(text)
    except InputError:
        return
    assert ImageReference.parse(str(reference)) == reference
    assert reference.host and reference.repository and reference.short


def _tar(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue().rstrip(b"\0") + bytes(1024)


_NEGATIVE_SIZE = _tar({"a/b.egg-info": b"c"}).replace(b"00000000001\0", b"\xff" + bytes(11))


def _with_checksums(data: bytes) -> bytes:
    """Correct each tar header's checksum. Otherwise every mutated header would be refused at once."""
    blocks = [data[start : start + 512] for start in range(0, len(data), 512)]
    return b"".join(
        block[:148] + b"%06o\0 " % (sum(block[:148] + block[156:]) + 256) + block[156:]
        if block[257:262] == b"ustar"
        else block
        for block in blocks
    )


@target(
    _tar({"lib/a-1.dist-info/METADATA": b"Name: a\nVersion: 1\n\n", "lib/a-1.dist-info/RECORD": b"a/__init__.py,,\n"}),
    _tar({"lib/.wh.b": b"", "é" * 60 + "/pyvenv.cfg": b"include-system-site-packages = true"}),
    gzip.compress(_tar({"a.egg-info/top_level.txt": b"a\nb/c\n"}), mtime=0),
    _NEGATIVE_SIZE,
    layers.zstd.compress(_tar({"a.egg-info": b"name: a"})),
    'a/b.cpython-311.so,,\n"a/c,d.py",,\n',
)
def image_layers(data: bytes) -> None:
    with suppress(layers.UnreadableLayer, layers.OversizedLayer):
        layers.summarize(io.BufferedReader(io.BytesIO(_with_checksums(data))))
    text = decode_text(data)
    metadata.identity(text)
    metadata.identity_of_folder(text)
    assert all(metadata.modules_in_record(text) + metadata.modules_in_top_level(text))


@target(
    "a[b]>=1.0,<2 ; python_version<'4' # c\n-r d.txt\ne @ git+https://host/e@1 \\\n --hash=1\n",
    '[project]\nrequires-python=">=3"\ndependencies=["a==1.*",\n "b",\n]\n[project.optional-dependencies]\nc=["d"]\n',
    "[options]\npython_requires = >=3\ninstall_requires =\n  a~=1.0\n[options.extras_require]\nb = c\n",
    "setup(install_requires=['a>1'], extras_require={'b': ['c']}, python_requires='>=3')\n",
)
def requirements(data: bytes) -> None:
    files = dict.fromkeys(("pyproject.toml", "setup.cfg", "setup.py", "requirements.txt"), data)
    lines = decode_text(data).split("\n")
    for declared in read_requirements(files).declared.values():
        assert all(1 <= each.line <= len(lines) for each in declared)
    for path in files:
        requirements_in(path, lines)


def _answering(output: bytes) -> Repo:
    class Answering(Repo):
        def raw(self, *args: str, **options: object) -> bytes:
            return output

    return Answering(Path())


@target(
    "Add a thing (#12)\0PR-URL: https://host/a/pull/3\0a\nb\n\0a\nc\n@@ -1 +1 @@\n",
    "Merge pull request #4 from a\0See merge request a!5\0index 1..2\0:100644\n",
)
def git_output(data: bytes) -> None:
    """Fuzz the messages, paths and lines in git's output. The format around them is trusted."""
    subject, body, old, new = [*data.split(b"\0"), b"", b"", b""][:4]
    log = b"%b\n%b\n1\n%b\n%b\0" % (SHA.encode(), OTHER_SHA.encode(), subject.replace(b"\n", b" "), body)
    assert [commit.sha for commit in history.walk(_answering(log), OTHER_SHA, SHA).commits] == [SHA]

    meta = f":100644 100644 {OTHER_SHA} {SHA} ".encode()
    listing = meta + b"M\0%b\0" % (old or b"a")
    assert len(changes.changed_files(_answering(listing), "", "")) == 1
    assert len(diff.entries(_answering(listing + meta + b"R90\0%b\0%b\0" % (old or b"a", new or b"b")), "", "")) == 2

    before, after = old.split(b"\n"), new.split(b"\n")
    lines = difflib.diff_bytes(difflib.unified_diff, before, after, n=0, lineterm=b"")
    repo = _answering(b"\n".join([b"index 1..2 100644", *lines]))
    for hunk in reversed(diff.blob_hunks(repo, "", "")):
        removed, added = (slice(lines.start - 1, lines.stop - 1) for lines in (hunk.removed, hunk.added))
        before[removed] = after[added]
    assert before == after


@target(
    "a = {\n\0  1: 2,\n\0  3: 4,\n\0  3: 4,\n  5: 6,\n\0}\n",
    f"Fix\n\nBy: a\n(cherry picked from commit {SHA})\nExtracted-paths: b\0import a\n\0\0import b\n\0",
)
def extraction(data: bytes) -> None:
    """Conflict markers, and the lines by which a commit names its source."""
    head, ours, before, theirs, tail = [*data.split(b"\0"), b"", b"", b"", b""][:5]
    sha = SHA.encode()
    marked = b"%b<<<<<<< %b\n%b||||||| %b\n%b=======\n%b>>>>>>> %b\n%b" % (
        head,
        sha,
        ours,
        sha,
        before,
        theirs,
        sha,
        tail,
    )
    for path in ("a.py", "a.md"):
        neighbours.settle(path, marked)
    assert not neighbours.regions(marked) or neighbours.has_markers(neighbours.relabel(marked, SHA))
    paths = [os.fsdecode(ours)] if ours else []
    message = provenance.with_source(os.fsdecode(head), OTHER_SHA, paths, (), "")
    assert provenance.LoggedCommit(SHA, message).carries(OTHER_SHA, paths)


def zip_of(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


@target(
    '<!DOCTYPE html><![CDATA[x]]><a href="//[::1]:5/a/lib-1.0-py3-none-any.whl#sha256=1">a</a><a href=lib-1.0.tar.gz>',
    zip_of({"lib-1.data/purelib/lib/é.py": b"a = 1"}),
    _tar({"lib-1/lib/a.py": b"a = 1"}),
    zip_of({"é.py": b""}).replace("é".encode(), b"\x9d\x9d"),
    _NEGATIVE_SIZE,
    "<![C x]>",
    "<a href=//[x]/>",
)
def releases(data: bytes) -> None:
    """A package index's page, and the archives that it links to."""
    with suppress(RunError):
        links = html_links(data.decode(errors="replace"), "https://user:secret@host/simple/lib/")
        for link in index_files.by_release(links).get("lib", {}).get(Version("1.0"), []):
            index_files.runs_on(link, Version("3.12"))
    for name, content in (("a.whl", data), ("a.tar.gz", gzip.compress(_with_checksums(data), 0))):
        with suppress(RunError):
            read_archive(io.BytesIO(content), name, bool)


@target(*examples("[a-z]*"), "# coding: latin-1\ndef a(\n  b='''\ndef c''',\n):\n\tpass \\\n\n")
def source_blocks(data: bytes) -> None:
    """Cutting out the functions moves no line, and refuses no text that Python accepts."""
    try:
        text = decode_source(data)
    except UnreadableSource:
        return
    try:
        assert split_functions(text)[0].count("\n") == text.count("\n")
        for site in outline_of(text).sites:
            if isinstance(site, FunctionSite):
                _ = site.function.header, site.function.sites
    except UnreadableSource as refusal:
        if "deeply" not in str(refusal):
            with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                ast.parse(data)
                raise


@target(
    "type A[T] = list[T]\nclass B[\n  T: int = str, *U, **V\n](C):\n    def d[T](self): ...\n",
    "try:\n    a = f'{b['c']!r:>{\n d}}' + t'{e}'\nexcept A, B:\n    pass\n",
)
def syntax_downgrade(data: bytes) -> None:
    text = data.decode(errors="replace")
    if "\0" not in text:
        downgrade(text)


@target(
    *examples("gates"),
    "import lib\nfrom packaging.version import Version\nV = tuple(map(int, lib.__version__.split('.')[:2]))\n"
    "if V >= (1, 2) or Version(lib.__version__).minor in (1, 2) or lib.__version__.startswith('1.'): lib.run(1)\n",
)
def gate_conditions(data: bytes) -> None:
    try:
        sites = find_gates(data, ["version_is"], ["lib"])
    except (SyntaxError, UnreadableSource):
        return
    for site in sites:
        assert site.line >= 1
        assert site.text
    old, new = (Tree.of_files({"lib/__init__.py": b"__version__ = '1.0'\ndef run(%b): ..." % p}) for p in (b"a", b""))
    comparison = Comparison(AnalysisOptions(("lib",), ("version_is",)), Tree.of_files({"app.py": data}), old, new, None)
    with tempfile.TemporaryDirectory() as cache:
        engine.run(comparison, ["app.py"], Path(cache), Step())


@target("Mine\r\n\r\n" + BodyMarker(PullKind.ADVANCE, SHA).around("| a |") + "\n> End of m2m's report.\nMine too")
def body_marks(data: bytes) -> None:
    """People's text survives an update, and m2m finds its own part again whatever that quotes."""
    text = data.decode(errors="replace")
    body = Body.parse(text)
    assert body.mark is None or body.with_part(body.part) == text
    mark = BodyMarker(PullKind.EXTRACT, OTHER_SHA)
    part = mark.around(text)
    assert Body.parse(part) == Body(mark, "", part, "")
    updated = Body.parse(body.with_part(part))
    assert (updated.mark, updated.part) == (mark, part)
