"""Finds and renders the Jinja templates, in a sandbox. A downstream's own template replaces the built-in one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from m2m.config.report import ReportSettings
from m2m.project.checkout import Checkout
from m2m.report import markdown, words
from m2m.util.errors import InputError, M2MError
from m2m.util.files import inside, read_text
from m2m.util.run_cache import run_cache

if TYPE_CHECKING:
    from jinja2 import BytecodeCache, Environment

_PACKAGE = Path(__file__).parent.parent
# A wheel has the templates inside the package. A checkout, and so an editable install, has them beside it.
BUILT_IN = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"
# An override reaches the template that it replaces under this prefix.
_BUILT_IN_PREFIX = "m2m/"


class Syntax(Enum):
    """What a template writes, and so how its values are escaped."""

    MARKDOWN = "markdown"
    HTML = "html"
    PLAIN = "plain"


@dataclass(frozen=True)
class Templates:
    overrides: Path | None = None

    @classmethod
    def of(cls, checkout: Checkout, settings: ReportSettings) -> "Templates":
        folder = settings.templates
        if not folder:
            return cls(checkout.state_dir / "templates")
        path = inside(checkout.root, folder, "report.templates")
        if not path.is_dir():
            raise InputError(f"report.templates = {folder!r} is not a folder.", "Create it, or remove the setting.")
        return cls(path)

    def render(self, name: str, /, **values: object) -> str:
        """Run one template. Its ending, `.md.j2` or `.html.j2`, says how values are escaped; any other, not at all."""
        return self.load(name)(values)

    def load(self, name: str) -> Callable[[Mapping[str, object]], str]:
        """Return a function that renders the template `name`, for rendering it more than once."""
        syntax = {"md": Syntax.MARKDOWN, "html": Syntax.HTML}.get(name.removesuffix(".j2").rpartition(".")[2])
        environment = self._environment(syntax or Syntax.PLAIN)

        def run(values: Mapping[str, object]) -> str:
            try:
                return environment.get_template(name).render(values)
            except M2MError:
                raise
            except Exception as error:
                place = self._place_in_override(error)
                if place is None:
                    raise
                raise InputError(f"{place}: {error}.", "Correct that template, or delete it.") from error

        return run

    def _environment(self, syntax: Syntax) -> "Environment":
        from jinja2 import FunctionLoader, StrictUndefined
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        environment = ImmutableSandboxedEnvironment(
            loader=FunctionLoader(self._source),
            bytecode_cache=_compiled(syntax),
            undefined=StrictUndefined,
            autoescape=syntax is Syntax.HTML,
            finalize={Syntax.MARKDOWN: markdown.escape, Syntax.HTML: _printable}.get(syntax),
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters |= _FILTERS | (_MARKDOWN_FILTERS if syntax is Syntax.MARKDOWN else {})
        environment.globals["cause_label"] = words.cause_label
        return environment

    def _source(self, name: str) -> tuple[str, str, None] | None:
        own = [(self.overrides, name)] if self.overrides else []
        for folder, relative in [*own, (BUILT_IN, name.removeprefix(_BUILT_IN_PREFIX))]:
            path = folder / relative
            if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
                return read_text(path), str(path), None
        return None

    def _place_in_override(self, error: Exception) -> str | None:
        """Return the file and line of the downstream's template in which an error arose, if it did in one."""
        place, frames = None, error.__traceback__
        while frames and self.overrides:
            file = frames.tb_frame.f_code.co_filename
            if Path(file).is_relative_to(self.overrides):
                place = f"{file}, line {frames.tb_lineno}"
            frames = frames.tb_next
        return place


def _printable(value: object) -> object:
    """A value for an HTML page, without control characters. Text that is marked as HTML stays so marked."""
    text = words.printable(str(value))
    return type(value)(text) if isinstance(value, str) and hasattr(value, "__html__") else text


@run_cache(8)
def _compiled(syntax: Syntax) -> "BytecodeCache":
    """Return a cache of compiled templates, since compiling costs more than rendering. Jinja checks the text."""
    from jinja2.bccache import Bucket, BytecodeCache

    stored: dict[str, bytes] = {}

    class InMemory(BytecodeCache):
        def load_bytecode(self, bucket: Bucket) -> None:
            bucket.bytecode_from_string(stored.get(bucket.key, b""))

        def dump_bytecode(self, bucket: Bucket) -> None:
            stored[bucket.key] = bucket.bytecode_to_string()

    return InMemory()


_FILTERS: dict[str, Any] = {
    "clip": words.clip,
    "counted": words.count,
    "day": words.day,
    "sentence": words.sentence,
    "series": words.series,
    "short": words.short,
    "spans": words.spans,
}
_MARKDOWN_FILTERS: dict[str, Any] = {
    "code": markdown.code,
    "join": markdown.join,
    "link": markdown.link,
    "prose": markdown.prose,
    "safe": markdown.Markdown,
}
