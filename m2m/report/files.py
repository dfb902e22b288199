"""Reads and writes `report.json`, and writes the PR body and the HTML page beside it."""

from pathlib import Path

import msgspec

from m2m.config.report import ReportSettings
from m2m.project.checkout import Checkout
from m2m.report.body import render_body
from m2m.report.model import SCHEMA, Report, to_json
from m2m.report.page import render_page
from m2m.report.templates import Templates
from m2m.util.documents import convert, read_document
from m2m.util.errors import InputError
from m2m.util.files import write_atomic

BODY = "pr-body.md"
JSON = "report.json"
PAGE = "report.html"


def output_folder(checkout: Checkout, out: Path | None = None) -> Path:
    """The folder for `--out`, which defaults to `out` in the state folder."""
    folder = out.resolve() if out else checkout.state_dir / "out"
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise InputError(f"{folder} is not a folder.", "Give --out a folder, or a path where one can be made.")
    return folder


def write_report(checkout: Checkout, settings: ReportSettings, report: Report, folder: Path) -> None:
    """Write the JSON, the PR body and the page. The JSON goes first, so a broken template loses no results."""
    ignore = folder / ".gitignore"
    if checkout.root.resolve() in folder.resolve().parents and not ignore.exists():
        # Otherwise one run's output would be part of the next one's diff. A folder in use keeps its other files.
        is_ours = not folder.exists() or folder == output_folder(checkout)
        write_atomic(ignore, "*\n" if is_ours else "".join(f"/{name}\n" for name in (ignore.name, BODY, JSON, PAGE)))
    write_atomic(folder / JSON, to_json(report))
    templates = Templates.of(checkout, settings)
    write_atomic(folder / BODY, render_body(report, templates))
    write_atomic(folder / PAGE, render_page(report, templates, checkout.repo).encode(errors="replace"))


def load_report(path: Path) -> Report:
    """The report in a `report.json`, or in the folder that holds one."""
    file = path / JSON if path.is_dir() else path
    if not file.is_file():
        raise InputError(f"There is no report at {path}.", "Run `m2m advance` first, or name the folder of its --out.")
    try:
        report = msgspec.json.decode(file.read_bytes(), type=Report)
    except (ValueError, RecursionError):
        # The slow way reads what an editor has saved, and explains what is wrong.
        document = read_document(file)
        check_schema(document.get("schema"), file)
        report = convert(document, Report, str(file))
    check_schema(report.schema, file)
    return report


def check_schema(schema: object, file: Path) -> None:
    if schema != SCHEMA:
        raise InputError(
            f"{file} has schema {schema!r}, and this m2m reads schema {SCHEMA}.",
            "Use the same release of m2m for every step.",
        )
