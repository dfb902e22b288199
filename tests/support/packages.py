"""Projects that build with no download, and releases for an index on loopback."""

from tests.support.index import wheel

# A build backend that needs no download. It takes its version from git, and generates a module, as many do.
BACKEND = """
    import pathlib, subprocess, tomllib, zipfile

    def build(folder, contents):
        project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
        extras = project.get("optional-dependencies", {})
        described = subprocess.run(["git", "describe", "--tags", "--dirty"], capture_output=True, text=True).stdout
        version = described.strip().lstrip("v").replace("-", "+", 1).replace("-", ".") or "0"
        stem = f"{project['name']}-{version}"
        needs = "".join(f"Requires-Dist: {line}\\n" for line in project["dependencies"])
        for extra, lines in extras.items():
            needs += f"Provides-Extra: {extra}\\n"
            needs += "".join(f"Requires-Dist: {line}; extra == '{extra}'\\n" for line in lines)
        names = f"Name: {project['name']}\\nVersion: {version}"
        contents[f"{stem}.dist-info/METADATA"] = f"Metadata-Version: 2.1\\n{names}\\n{needs}"
        contents[f"{stem}.dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
        contents[f"{stem}.dist-info/RECORD"] = ""
        with zipfile.ZipFile(f"{folder}/{stem}-py3-none-any.whl", "w") as archive:
            for name, text in contents.items():
                archive.writestr(name, text)
        return f"{stem}-py3-none-any.whl"

    def build_wheel(folder, *args, **kwargs):
        return build(folder, {str(file): file.read_text() for file in pathlib.Path("lib").rglob("*.py")})

    def build_editable(folder, *args, **kwargs):
        pathlib.Path("generated.py").touch()
        return build(folder, {"app.pth": str(pathlib.Path.cwd())})
"""


def packaging(name, dependencies, more=""):
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    project = f'[project]\nname = "{name}"\ndynamic = ["version"]\ndependencies = {dependencies}'
    return {"backend.py": BACKEND, "pyproject.toml": f"{system}\n{project}\n{more}"}


def publish(index, name, version, files=None, requires=(), uploaded="2020-01-01"):
    """Put a release on an index. Only an index that answers in JSON gives the day of its upload."""
    files, filename = files or {}, f"{name}-{version}-py3-none-any.whl"
    needs = "".join(f"Requires-Dist: {line}\n" for line in requires)
    info = f"{name}-{version}.dist-info"
    metadata = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "".join(f"{file},,\n" for file in files),
    }
    index.add(filename, wheel(files | metadata))
    index.details[filename] |= {"upload-time": f"{uploaded}T00:00:00Z"} if index.json else {}
