def project(python, *dependencies):
    return (
        f'[project]\nname = "x"\nrequires-python = "{python}"\ndependencies = [\n'
        + "".join(f'  "{dependency}",\n' for dependency in (*dependencies,))
        + "]\n"
    )


def summary(analysis):
    return [(f.file, f.line, f.symbol, f.severity, f.pr) for f in analysis.findings]


def test_a_dropped_requirement_is_flagged_where_it_is_imported_and_not_declared(upstream, downstream, analyze):
    code = "import os\nimport yaml\nimport six\ntry:\n    import scipy\nexcept ImportError:\n    pass\n"
    downstream.commit("Start", {"app.py": code, "requirements.txt": "six\n"})
    old = upstream.commit("Start", {"lib.py": "", "pyproject.toml": project(">=3.9", "PyYAML", "six", "scipy")})
    upstream.commit("Slim down (#4)", {"pyproject.toml": project(">=3.9")})
    assert summary(analyze(old)) == [("app.py", 2, "pyyaml", "review", 4)]


def test_a_pin_that_can_no_longer_be_met_is_a_break(upstream, downstream, analyze):
    downstream.commit("Start", {"pyproject.toml": project(">=3.9", "numpy<2", "torch>=2")})
    old = upstream.commit("Start", {"lib.py": "", "requirements/common.txt": "numpy>=1.20\ntorch==2.1\n"})
    upstream.commit("Newer torch (#1)", {"requirements/common.txt": "numpy>=1.20\ntorch==2.2\n"})
    upstream.commit("Newer numpy (#2)", {"requirements/common.txt": "numpy>=2.0  # needed\ntorch==2.2\n"})
    assert summary(analyze(old)) == [("pyproject.toml", 5, "numpy", "break", 2)]


def test_a_higher_minimum_python(upstream, downstream, analyze):
    downstream.commit("Start", {"setup.py": "setup(\n    python_requires='>=3.9',\n)\n"})
    old = upstream.commit("Start", {"lib.py": "", "setup.cfg": "[options]\npython_requires = >=3.8\n"})
    upstream.commit("Drop 3.8 (#1)", {"setup.cfg": "[options]\npython_requires = >=3.9\n"})
    assert summary(analyze(old)) == []
    upstream.commit("Drop 3.9 (#2)", {"setup.cfg": "[options]\npython_requires = >=3.10\n"})
    assert summary(analyze(old)) == [("setup.py", 2, "python", "review", 2)]


def test_the_tools_that_the_upstream_develops_with_bind_nobody(upstream, downstream, analyze):
    downstream.commit("Start", {"pyproject.toml": project(">=3.9", "pytest<8")})
    files = {"lib.py": "", "pyproject.toml": project(">=3.9", "anyio"), "requirements.txt": "pytest==7.2\n"}
    old = upstream.commit("Start", files)
    upstream.commit("Newer tools (#1)", {"requirements.txt": "pytest==8.3\n"})
    assert summary(analyze(old)) == []


def test_the_requirements_of_a_poetry_project(upstream, downstream, analyze):
    poetry = '[tool.poetry.dependencies]\npython = "^3.9"\nanyio = {version = "^3.1"}\n'
    downstream.commit("Start", {"app.py": "import six\n"})
    old = upstream.commit("Start", {"lib.py": "", "pyproject.toml": poetry + 'six = "*"\n'})
    upstream.commit("Slim down (#1)", {"pyproject.toml": poetry})
    assert summary(analyze(old)) == [("app.py", 1, "six", "review", 1)]
