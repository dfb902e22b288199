import pytest
from packaging.version import Version

from m2m.commands.init.anchors import AnchorChoices
from m2m.commands.init.propose import Choices
from m2m.commands.init.write import Overwrite, set_up
from m2m.project import Project
from m2m.upstream.release_tags import release_tags
from m2m.util.errors import InputError
from m2m.util.progress import Progress

OTHER = "0123456789" * 4


def test_the_anchor_and_the_release_tag_are_told_apart(init, commits):
    files = {
        ".github/lib-main.commit": f"{commits[1]}\n",
        ".github/lib-release-tag.commit": "v1.0\n",
        "Dockerfile": "ARG LIB_TAG=v1.0\nARG LIB_PLUGIN_TAG=v1.0\nARG OTHER_TAG=v1.0\n",
        "VERSION": "1.0\n",
        "other.commit": OTHER,
    }
    setup = init(files)
    anchor, release = setup.settings.anchor, setup.settings.release
    assert (anchor.file, anchor.pattern, anchor.copies) == (".github/lib-main.commit", "", ())
    assert (release.file, release.package) == (".github/lib-release-tag.commit", "")
    assert [(copy.file, copy.pattern) for copy in release.copies] == [("Dockerfile", r"\bLIB_TAG=([\w.+-]+)")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_anchor_is_found_however_it_was_saved(init, commits, encoding):
    setup = init({"lib.commit": f"\r\n {commits[1][:9].upper()} \r\n".encode(encoding)})
    assert setup.settings.anchor.file == "lib.commit"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (
            "requirements.txt",
            "other @ git+https://h.invalid/other@OTHER\nlib @ git+https://h.invalid/lib.git@SHA#egg=l\n",
        ),
        ("pyproject.toml", '[project]\ndependencies = ["lib @ git+https://h.invalid/lib@SHA"]\n'),
        (
            "pyproject.toml",
            '[tool.uv.sources]\nx = { git = "../x", rev = "OTHER" }\nlib = { git = "../lib", rev = "SHA" }',
        ),
        ("Dockerfile", "# was LIB_COMMIT=SHA_IN_COMMENT\nARG LIB_COMMIT=SHA\n"),
        ("docs/conf.py", "values = {\n    'lib_commit': 'SHA',\n}\n"),
        ("ci.yml", "- repository: a/other\r\n  ref: OTHER\r\n- repository: a/lib\r\n  ref: SHA\r\n"),
        ("ci.yml", "commit: SHA\n"),
        ("setup.sh", "cd lib && git checkout SHA\n"),
    ],
)
def test_a_pattern_moves_the_anchor_and_nothing_else(init, commits, downstream, file, text):
    def holding(commit):
        return text.replace("SHA_IN_COMMENT", commits[1]).replace("SHA", commit).replace("OTHER", OTHER).encode()

    assert init({file: holding(commits[1])}).settings.anchor.file == file
    assert Project.open(downstream.path).anchor_pin.move(downstream.path, commits[2]) == (file,)
    assert (downstream.path / file).read_bytes() == holding(commits[2])


def test_a_git_requirement_on_a_tag_is_the_anchor(init, downstream):
    setup = init({"requirements.txt": "lib @ git+https://h.invalid/lib.git@v1.0\n"})
    assert (Project.open(downstream.path).anchor(), setup.settings.release) == ("v1.0", None)


def test_copies_follow_and_citations_stay(init, commits):
    files = {
        "lib.commit": commits[1],
        "Dockerfile": f"ARG LIB_COMMIT={commits[1]}\n",
        ".github/workflows/nightly.yml": f"env:\n  LIB_REF: {commits[1][:8]}\n",
        "old.yml": f"pinned: {commits[0]}\n",
        "plugin/copy.py": f"COPIED_FROM = '{commits[1]}'\nURL = 'https://h.invalid/lib/blob/{commits[1]}/a.py'\n",
        "CHANGES.md": f"lib: {commits[1]}\n",
    }
    setup = init(files)
    assert [copy.file for copy in setup.settings.anchor.copies] == [".github/workflows/nightly.yml", "Dockerfile"]
    assert any("old.yml" in notice for notice in setup.notices)
    assert any("`workflows` permission" in notice for notice in setup.notices)


def test_records_are_not_taken_for_copies(init, commits):
    files = {"lib.commit": commits[1], "state/verified.json": f'{{\n"to": "{commits[1]}"\n}}'}
    assert init(files, Overwrite.EVERYTHING).settings.anchor.copies == ()


@pytest.mark.parametrize(
    ("files", "start", "expected"),
    [
        ({}, "", 2),
        ({"requirements.txt": "Lib[fast] == 1.0\n"}, "", 0),
        ({"lib-release": "1.0"}, "", 0),
        ({}, "HEAD~", 1),
        ({"uv.lock": "version = 1\npackage = [{ name = 'lib', version = '1.0.0', source.registry = 'x' }]"}, "", 0),
        ({"poetry.lock": "package = [{ name = 'Lib', version = '1.0' }]", "requirements.txt": "lib>=0.5"}, "", 0),
    ],
)
def test_a_new_anchor_starts_at_what_is_known_to_work(init, commits, downstream, files, start, expected):
    setup = init(files, anchors=AnchorChoices(start=start))
    assert downstream.read(setup.settings.anchor.file) == f"{commits[expected]}\n"
    assert "Nothing has been verified" in setup.notices[0]


@pytest.mark.parametrize("tag", ["1.2", "v1.2.0", "rel_1_2", "lib2-core==1.2", "core/v1.2", "lib2-core-1.2"])
def test_the_locked_release_is_found_however_its_tag_is_spelled(tag):
    assert release_tags(["other==1.2", "v1.20", "nightly", tag], ["lib2-core"])[Version("1.2")] == tag


def test_a_locked_version_without_a_tag_is_named(init):
    setup = init({"pdm.lock": "package = [{ name = 'lib', version = '0.9' }]"})
    assert "no tag for 0.9, which pdm.lock locks" in setup.notices[0]


def test_a_monorepos_package_and_locked_release_are_found(init, upstream, downstream):
    parts = {f"{part}/src/ns/{part}/__init__.py": "" for part in ("api", "sdk")}
    parts |= {f"{part}/pyproject.toml": f"project.name = 'ns-{part}'" for part in ("api", "sdk")}
    released = upstream.commit("Split", parts)
    upstream.git("tag", "ns-sdk==2.0")
    upstream.commit("Later")
    setup = init({"plugin/__init__.py": "import ns.sdk", "requirements.txt": "ns-sdk==2.0"})
    assert setup.settings.upstream.packages == ("ns",)
    assert downstream.read(setup.settings.anchor.file) == f"{released}\n"


@pytest.mark.parametrize("pinned", [False, True])
def test_force_and_from_start_the_anchor_again(init, commits, downstream, pinned):
    first = init({"Dockerfile": f"ARG LIB_COMMIT={commits[2]}\n"} if pinned else {})
    again = AnchorChoices(start="v1.0")
    init(overwrite=Overwrite.EVERYTHING, upstream="", anchors=again, dry_run=True)
    assert Project.open(downstream.path).anchor() == commits[2]
    setup = init(overwrite=Overwrite.EVERYTHING, upstream="", anchors=again)
    assert (Project.open(downstream.path).anchor(), setup.settings) == (commits[0], first.settings)
    assert [file.path for file in setup.files if file.action == "replaced"] == [first.settings.anchor.file]


def test_the_workflow_checks_out_submodules_and_lfs_files(init):
    [plain] = [file.text for file in init(dry_run=True).files if file.path.endswith(".yml")]
    setup = init({".gitmodules": "", ".gitattributes": "*.bin filter=lfs", "data.bin": ""})
    [text] = [file.text for file in setup.files if file.path.endswith(".yml")]
    for option in ("submodules: recursive", "lfs: true"):
        assert (plain.count(option), text.count(option)) == (0, 3)


def test_an_anchor_that_the_upstream_lacks_is_not_replaced(init):
    with pytest.raises(InputError, match=r"lib\.commit looks like the anchor"):
        init({"lib.commit": OTHER})


def test_a_release_without_a_tag_comes_from_the_index(init, commits):
    assert init({"lib.commit": commits[1], "lib-release": "v2.0"}).settings.release.package == "lib"


def test_options_name_the_files(init, commits, downstream):
    files = {"a.commit": commits[0], "pins.txt": f"at <{commits[1]}>\n", "stable": "v1.0\n"}
    init(files, anchors=AnchorChoices("pins.txt", r"at <(\w+)>", release="stable"))
    project = Project.open(downstream.path)
    assert (project.anchor(), project.release_tag()) == (commits[1], "v1.0")


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        (AnchorChoices("../outside"), "outside the repository"),
        (AnchorChoices("wrong"), "no commit, tag or branch"),
        (AnchorChoices("empty"), "is empty"),
        (AnchorChoices("wrong", "("), "is not valid"),
        (AnchorChoices(start="nowhere"), "no commit, tag or branch"),
        (AnchorChoices(release="missing"), "Cannot read the release file"),
    ],
)
def test_a_bad_choice_writes_nothing(init, downstream, choices, expected):
    with pytest.raises(InputError, match=expected):
        init({"wrong": OTHER, "empty": ""}, anchors=choices)
    assert downstream.git("status", "--porcelain") == ""


REPEATS = {
    ".github/workflows/matrix.yml": """
        one:
          lib_version: [<main>, v<release>]
        two:
          lib_version: [v<release>]
          lib_plugin_version: [v1.0]
          python: [1.0, "1.0"]
        three:
          lib:
            - <main>
            - "v<release>"
    """,
    ".github/workflows/inputs.yml": """
        inputs:
          lib_ref:
            type: string
            default: v<release>
          other:
            default: v1.0
        steps:
          - with:
              repository: acme/lib
              ref: v<release>
          - with:
              ref: v1.0
          - lib: v<release>
    """,
    "docker/Dockerfile.lint": """
        ARG LIB_COMMIT=v<release>
        ARG MIN_LIB_VERSION=1.0
        RUN pip install lib[web]==<release> lib-plugin==1.0
        RUN git clone -b v<release> https://h.invalid/lib.git
        RUN git clone -b v1.0 https://h.invalid/lib-plugin.git
    """,
    "docs/conf.py": "values = {'pip_lib_version': '<release>', 'main_lib_commit': '<main>'}\n",
    "lib.commit": "<main>\n",
    "lib-release-tag": "v<release>\n",
}


def test_every_spelling_of_a_repeated_pin_moves_and_older_values_are_reported(init, commits, downstream):
    def holding(main, release):
        return {name: text.replace("<main>", main).replace("<release>", release) for name, text in REPEATS.items()}

    stale = {"mkdocs.yml": "extra:\n  lib_version: v0.9\n", ".github/workflows/old.yml": f"lib: [{commits[0]}]\n"}
    notices = "\n".join(init(holding(commits[1], "1.0") | stale).notices)
    assert "older than v1.0 is named in mkdocs.yml:2 (v0.9)." in notices
    assert f"older than the anchor is named in .github/workflows/old.yml:1 ({commits[0][:8]})." in notices

    downstream.commit("Expected", holding(commits[2], "2.0"))
    downstream.write(holding(commits[1], "1.0"))
    checkout = Project.open(downstream.path).checkout
    assert r"\blib_ref:\s+type:" in downstream.read("m2m.toml"), "A new input's default must not match."
    checkout.anchor_pin.move(downstream.path, commits[2])
    checkout.release_pin.move(downstream.path, "v2.0")
    assert downstream.git("diff") == ""


def test_a_release_that_the_upstream_has_no_tag_for_is_reported_unless_a_test_made_it_up(init):
    notices = init({"Dockerfile": "ARG LIB_TAG=v7.0\n", "tests/test_a.py": "LIB_VERSION = '8.0'\n"}).notices
    assert any("a release is named in Dockerfile:1 (v7.0). " in notice for notice in notices)


def test_a_pin_that_no_pattern_singles_out_is_reported(init, commits):
    files = {"lib-release-tag": "v1.0\n", "ci.sh": "LIB_TAG=v1.0\nLIB_TAG=v0.9\n"}
    assert any("No pattern tells the release" in notice and "ci.sh:1" in notice for notice in init(files).notices)


def test_a_submodule_at_an_upstream_commit_is_the_anchor(upstream, downstream):
    upstream.commit("Start", {"motor/__init__.py": ""})
    downstream.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(upstream.path), "vendor/motor")
    downstream.commit("Start", {"app.py": "import motor\n"})
    setup = set_up(downstream.path, Choices(upstream=str(upstream.path)), Progress(), dry_run=True)
    assert setup.settings.anchor.file == "vendor/motor"
