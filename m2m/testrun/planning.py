"""From a range and its findings to a plan: which upstream each lane gets, and which tests it runs."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from m2m.config.tests import TestSettings
from m2m.git import Repo
from m2m.git.history import Range
from m2m.git.snapshot import changed_files, tree_id
from m2m.model.findings import Finding
from m2m.model.images import ImageRange
from m2m.model.lane import Lane
from m2m.project.checkout import Checkout
from m2m.project.pins.submodule import SubmodulePin
from m2m.semantic.gates.versions import parse_version
from m2m.semantic.layout import find_roots
from m2m.semantic.trees import Tree
from m2m.testrun.inputs import StageInputs
from m2m.testrun.plan import LanePlan, RunPlan, Selection, UpstreamVersion
from m2m.testrun.releases import as_steps
from m2m.testrun.selection.chooser import BumpChooser, Chooser
from m2m.testrun.selection.select import EVERYTHING, Impact, UpstreamChanges
from m2m.util.errors import InputError


def plan_range(
    inputs: StageInputs, repo: Repo, span: Range, findings: Sequence[Finding], everything: bool, smoke: bool = False
) -> RunPlan:
    """The plan for the working tree of `repo`, as yet without cells."""
    base, tree = inputs.checkout.base_commit(), tree_id(repo)
    settings = inputs.settings
    main = LanePlan(
        lane=Lane.MAIN,
        source=_main_source(inputs, span.new),
        baseline=_main_source(inputs, span.old),
        exclude=settings.main.exclude,
        other_anchor=_other_anchor(inputs, span, base),
    )
    lanes = (main, *_release_lane(inputs, repo, base))
    changes = _upstream_changes(inputs, span, any(lane.source != lane.baseline for lane in lanes[1:]))
    findings = as_steps(findings) if span.package else findings
    impact = Impact(findings, _edited(inputs.checkout, repo, base, tree), changes)
    return BumpChooser(inputs, Chooser(settings, repo, base, tree, impact), span).plan(lanes, everything, smoke)


def plan_recording(inputs: StageInputs, span: Range) -> RunPlan:
    """The plan that records every test of the working tree on the main lane. `span` starts and ends at the anchor."""
    repo, settings = inputs.checkout.repo, inputs.settings
    version = UpstreamVersion(label=inputs.upstream().branch, commit=span.new)
    lane = LanePlan(lane=Lane.MAIN, source=version, baseline=version, exclude=settings.main.exclude, traced=True)
    chooser = Chooser(settings, repo, inputs.checkout.base_commit(), tree_id(repo), Impact((), (), UpstreamChanges()))
    paths, files = chooser.suite.paths, chooser.suite.files
    selection = Selection(paths=paths, known=files, reasons=dict.fromkeys(files, EVERYTHING))
    return replace(chooser.plan_of(selection, (lane,)), span=span)


def _other_anchor(inputs: StageInputs, span: Range, base: str) -> str:
    """The base branch's anchor, if the bump moves it and `--from` names another start.

    What broke between the two would fail on the baseline too, and pass for an old failure.
    """
    if isinstance(span, ImageRange):  # `--from` then says what the anchor's image was built from
        return ""
    with suppress(InputError):  # with `--from`, there need be no anchor
        anchor = inputs.anchor_commit(base)
        return "" if anchor in (span.old, span.new) else anchor
    return ""


def _main_source(inputs: StageInputs, revision: str) -> UpstreamVersion:
    if inputs.index:
        return UpstreamVersion(label=inputs.index.name, package=inputs.index.name, version=revision)
    return UpstreamVersion(label=inputs.upstream().branch, commit=revision)


def _upstream_changes(inputs: StageInputs, span: Range, release_moves: bool) -> UpstreamChanges:
    if inputs.index:
        # Only a release's source is read, and its data and compiled code may have changed too.
        old, new, files = inputs.index.files(span.old), inputs.index.files(span.new), []
        release_moves |= span.moves
    else:
        repo = inputs.upstream().repo
        old, new = (Tree.of_commit(repo, end) for end in (span.old, span.new))
        files = changed_files(repo, span.old, span.new)
    roots = {name: find_roots(new.blobs, name) or find_roots(old.blobs, name) for name in inputs.packages}
    return UpstreamChanges(new, roots, files, "the release moved" if release_moves else "")


def plan_edits(settings: TestSettings, repo: Repo, base: str) -> RunPlan:
    """The plan for a project that is itself under test: one lane, and no upstream."""
    tree = tree_id(repo)
    lane = LanePlan(
        lane=Lane.MAIN,
        source=UpstreamVersion(),
        baseline=UpstreamVersion(),
        exclude=settings.main.exclude,
    )
    chooser = Chooser(settings, repo, base, tree, Impact((), changed_files(repo, base, tree), UpstreamChanges()))
    return chooser.without_removed(chooser.by_imports((lane,)))


def _release_lane(inputs: StageInputs, repo: Repo, base: str) -> list[LanePlan]:
    release, pin = inputs.release, inputs.checkout.release_pin
    if release is None or pin is None:
        return []
    tag = pin.read(repo.path)
    return [
        LanePlan(
            lane=Lane.RELEASE,
            source=release_source(inputs, tag),
            baseline=release_source(inputs, inputs.checkout.release_tag(base) or tag),
            exclude=(*release.exclude, *inputs.settings.release.exclude),
        )
    ]


def release_source(inputs: StageInputs, tag: str) -> UpstreamVersion:
    package = (inputs.release and inputs.release.package) or (inputs.index and inputs.index.name)
    if not package:
        return UpstreamVersion(label=tag, commit=inputs.upstream().resolve(tag))
    version = parse_version(tag)
    if version is None:
        raise InputError(
            f"The release tag {tag!r} is not a version, so it cannot be installed from the package index.",
            "Correct the tag, or remove `release.package` to take it from git.",
        )
    return UpstreamVersion(label=tag, package=package, version=str(version))


def _edited(checkout: Checkout, repo: Repo, base: str, tree: str) -> list[str]:
    """The changed files, less m2m's own state and those in which only a pinned value moved."""
    state = f"{checkout.state_dir.relative_to(checkout.root).as_posix()}/"
    changed = [
        file for file in changed_files(repo, base, tree) if not (file.startswith(state) or file.endswith(".pyc"))
    ]
    moved: dict[str, bytes] = {}
    if isinstance(checkout.anchor_pin, SubmodulePin):
        changed = [file for file in changed if file != checkout.anchor_pin.file]
    for pin in (pin for pin in (checkout.anchor_pin, checkout.release_pin) if pin and pin.settings.file):
        for file, patterns in pin.patterns(repo.path).items():
            before = moved.get(file) or repo.read_file(base, file) if file in changed else None
            if before is not None:
                try:
                    moved[file] = pin.rewrite(file, patterns, before, pin.read(repo.path))
                except InputError:
                    continue  # the base branch did not pin anything in this file yet
    return [file for file in changed if file not in moved or moved[file] != repo.read_file(tree, file)]
