"""Finding the settings file, and laying the command line's options over it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from m2m.config.settings import Settings
from m2m.documents import convert, read_document
from m2m.errors import InputError
from m2m.state.store import check_version


@dataclass(frozen=True)
class Overrides:
    upstream: str | None = None
    packages: tuple[str, ...] = ()
    gates: tuple[str, ...] = ()


def load_settings(root: Path, overrides: Overrides | None = None) -> Settings:
    """The settings of the repository at `root`, or the defaults where it has none."""
    document, origin = _find(root)
    check_version(document, origin)
    return _override(convert(document, Settings, origin), overrides or Overrides())


def _find(root: Path) -> tuple[dict[str, Any], str]:
    if (root / "m2m.toml").exists():
        return read_document(root / "m2m.toml"), "m2m.toml"
    if not (root / "pyproject.toml").exists():
        return {}, "the default settings"
    tool = read_document(root / "pyproject.toml").get("tool")
    table = tool.get("m2m", {}) if isinstance(tool, dict) else {}
    if not isinstance(table, dict):
        raise InputError("pyproject.toml: `tool.m2m` is not a table.", "Write it as [tool.m2m.upstream] and so on.")
    return table, "pyproject.toml, [tool.m2m]"


def _override(settings: Settings, overrides: Overrides) -> Settings:
    repo = settings.upstream.repo
    if overrides.upstream:
        # A path on the command line starts from the working directory; one in the settings, from the root.
        path = Path(overrides.upstream).expanduser()
        repo = str(path.resolve()) if path.exists() else overrides.upstream
    upstream = replace(settings.upstream, repo=repo, packages=overrides.packages or settings.upstream.packages)
    gates = replace(settings.gates, equals=overrides.gates or settings.gates.equals)
    return replace(settings, upstream=upstream, gates=gates)
