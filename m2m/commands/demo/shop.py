"""Making an application with locked dependencies, and a folder of their releases, from `shop.toml`."""

import zipfile
from importlib import resources
from pathlib import Path

import msgspec

from m2m.commands.demo.example import start_repository


class Shop(msgspec.Struct, frozen=True):
    application: dict[str, str]
    releases: dict[str, dict[str, str]]
    """The source of each version of each package, which is one module."""


def build_shop(folder: Path) -> Path:
    shop = msgspec.toml.decode(resources.files(__package__).joinpath("shop.toml").read_bytes(), type=Shop)
    (folder / "releases").mkdir()
    for name, versions in shop.releases.items():
        for version, source in versions.items():
            info = f"{name}-{version}.dist-info"
            with zipfile.ZipFile(folder / "releases" / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
                wheel.writestr(f"{name}.py", source)
                wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
                wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
                wheel.writestr(f"{info}/RECORD", f"{name}.py,,\n")
    return start_repository(folder / "shop", shop.application).path
