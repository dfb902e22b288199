from datetime import date
from typing import Annotated, Literal

import msgspec

from m2m.config.section import Section

Seconds = Annotated[float, msgspec.Meta(ge=0)]
Command = Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]


class LaneSettings(Section, frozen=True):
    """What one lane has in addition to `[tests]`, or for `python`, instead of it."""

    python: str = ""
    dependencies: tuple[str, ...] = ()
    env: dict[str, str] = msgspec.field(default_factory=dict)
    exclude: tuple[str, ...] = ()


class Route(Section, frozen=True):
    paths: tuple[str, ...]
    runner: str
    shards: Annotated[int, msgspec.Meta(ge=1)] = 1
    costly: bool = True


class TestSettings(Section, frozen=True):
    paths: tuple[str, ...] = ()
    framework: Literal["pytest", "unittest", "django"] = "pytest"
    script: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: dict[str, str] = msgspec.field(default_factory=dict)
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 600
    shared_device: bool = False

    python: str = ""
    python_version: str = ""
    as_of: date | None = None
    dependencies: tuple[str, ...] | None = None
    requirements: tuple[str, ...] | None = None
    install: tuple[Command, ...] = ()

    always: tuple[str, ...] = ()
    selector: tuple[str, ...] = ()

    retries: Annotated[int, msgspec.Meta(ge=0)] = 1
    known_failures: tuple[str, ...] = ()
    infrastructure: tuple[str, ...] = ()
    fixed_budget: Seconds = 1
    bisect_budget: Seconds = 1200

    runner: str = "ubuntu-latest"
    shards: Annotated[int, msgspec.Meta(ge=1)] = 1
    routes: tuple[Route, ...] = ()

    main: LaneSettings = LaneSettings()
    release: LaneSettings = LaneSettings()
