"""A small runner for GitHub Actions. It runs the `run:` steps as they are written, and stands in for the `uses:`."""

import fnmatch
import json
import os
import re
import shutil
import subprocess
import sys
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support.warm import warm_m2m

_TOKEN = re.compile(r"'[^']*'|[\w.-]+\(?|&&|\|\||[!=]=|\S")
_WORDS = {"&&": "and", "||": "or", "!": "not", "true": "True", "false": "False"}


def evaluate(expression, context):
    """As much of the expression language as m2m's workflows use. A missing value is empty, as on GitHub."""

    def look_up(path):
        value = context
        for key in path.split("."):
            value = value.get(key, "") if isinstance(value, dict) else ""
        return value

    def python(token):
        is_path = re.fullmatch(r"[a-z][\w-]*\.[\w.-]+", token)
        return f"look_up({token!r})" if is_path else _WORDS.get(token, token)

    functions = {"cancelled": lambda: False, "contains": lambda text, part: part in text, "fromJSON": json.loads}
    functions["endsWith"] = str.endswith
    return eval(" ".join(map(python, _TOKEN.findall(expression))), {"look_up": look_up, **functions})


def expand(value, context):
    def text(match):
        result = evaluate(match[1], context)
        return result if isinstance(result, str) else json.dumps(result)

    return re.sub(r"\$\{\{(.*?)\}\}", text, str(value), flags=re.DOTALL)


def should_run(condition, context, failed):
    condition = re.sub(r"^\$\{\{|\}\}$", "", condition or "true")
    return (not failed or "cancelled()" in condition) and bool(evaluate(condition, context))


@dataclass
class Job:
    folder: Path
    context: dict
    env: dict
    failed: bool = False
    log: str = ""
    outputs: dict = field(default_factory=dict)

    @property
    def workspace(self):
        return self.folder / "workspace"

    @property
    def summary(self):
        return (self.folder / "summary").read_text()


class Runner:
    """Each job gets a checkout, a home and a cache of its own, and no git identity."""

    def __init__(self, folder, github=None, install=False):
        self.folder, self.github, self.install = folder, github, install
        self.artifacts, self.jobs, self.lost = {}, {}, lambda name: False
        self.variables, self.caches = {}, []
        """The repository's variables, and the keys of its caches."""
        self.hosted, self.python, self.owner = True, sys.executable, None
        """`python` is what setup-python gives, or None if it fails. `owner` is a user id to give the checkout to."""

    def run_workflow(self, text, event="schedule", ref="main", inputs=None):
        workflow = yaml.safe_load(text)
        assert event in workflow[True]  # YAML reads the key `on` as true
        context = self.event(event, ref) | {"inputs": inputs or {}, "vars": self.variables}
        context["needs"] = needs = {}
        for name, job in workflow["jobs"].items():
            blocked = any(need["result"] != "success" for need in needs.values())
            if not should_run(job.get("if"), context, blocked):
                needs[name] = {"result": "skipped"}
                continue
            cells = json.loads(expand(job["strategy"]["matrix"], context))["include"] if "strategy" in job else [{}]
            assert cells, "GitHub refuses an empty matrix"
            runs = [self._run_job(name, job, context | {"matrix": cell}, workflow["env"]) for cell in cells]
            needs[name] = {"result": "failure" if any(run.failed for run in runs) else "success"}
            needs[name]["outputs"] = runs[-1].outputs
        return needs

    def event(self, name, ref):
        author, committer, message = self.github.git("log", "-1", "--format=%ae%n%ce%n%B", ref).split("\n", 2)
        head = {"message": message, "author": {"email": author}, "committer": {"email": committer}}
        event = {"head_commit": head} if name == "push" else {}
        for pull in (pull for pull in self.github.pulls if name == "pull_request" and pull.branch == ref):
            event = {"pull_request": {"number": pull.number, "base": {"sha": self.github.tip(pull.base)}}}
        facts = {"event_name": name, "ref_name": ref, "sha": self.github.tip(ref), "token": self.github.token}
        return {"github": facts | {"event": event}}

    def run_action(self, root, checkout, inputs, event=None):
        action = yaml.safe_load((root / "action.yml").read_text())
        context = {"inputs": {name: one["default"] for name, one in action["inputs"].items()} | inputs, "github": {}}
        job = self.new_job("action", context | (event or {}), {"GITHUB_ACTION_PATH": str(root)})
        job.workspace.rmdir()
        job.workspace.symlink_to(checkout)
        return self.run_steps(job, action["runs"]["steps"], {k: v["value"] for k, v in action["outputs"].items()})

    def _run_job(self, name, definition, context, env):
        job = self.new_job("-".join(filter(None, [name, context["matrix"].get("cell")])), context, env)
        if self.lost(job.folder.name):
            job.failed = True
            return job
        return self.run_steps(job, definition["steps"], definition.get("outputs", {}))

    def new_job(self, name, context, env):
        folder = self.folder / name
        for part in ("workspace", "temp", "home"):
            (folder / part).mkdir(parents=True)
        runner = {"temp": str(folder / "temp"), "environment": "github-hosted" if self.hosted else "self-hosted"}
        context = context | {"steps": {}, "runner": runner}
        shutil.copy(os.environ["GIT_CONFIG_GLOBAL"], folder / "home/gitconfig")
        variables = {key: value for key, value in os.environ.items() if key != "GITHUB_TOKEN"} | {
            "RUNNER_TEMP": str(folder / "temp"),
            "M2M_CACHE_DIR": str(folder / "home/cache"),
            "GIT_CONFIG_GLOBAL": str(folder / "home/gitconfig"),
            "GITHUB_ACTIONS": "true",
            "GITHUB_SERVER_URL": "https://github.example.invalid",
            "GITHUB_REPOSITORY": "acme/plugin",
            "GITHUB_RUN_ID": str(zlib.crc32(bytes(self.folder))),
            "GITHUB_EVENT_NAME": context["github"].get("event_name", ""),
            "GITHUB_REF_NAME": context["github"].get("ref_name", ""),
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        self.jobs[name] = Job(folder, context, variables | {key: expand(value, context) for key, value in env.items()})
        return self.jobs[name]

    def run_steps(self, job, steps, outputs):
        for step in steps:
            if not should_run(step.get("if"), job.context, job.failed):
                job.context["steps"][step.get("id")] = {"outcome": "skipped"}
                continue
            succeeded, results = self._shell(job, step) if "run" in step else self._use(job, step)
            job.context["steps"][step.get("id")] = {
                "outputs": results,
                "outcome": "success" if succeeded else "failure",
            }
            job.failed |= not succeeded and not step.get("continue-on-error")
        job.outputs = {name: expand(value, job.context) for name, value in outputs.items()}
        return job

    def _shell(self, job, step):
        if step.get("name") == "Install m2m" and not self.install:
            # The real step takes half a minute and the package index, so it has a test of its own.
            (job.folder / "temp/m2m").mkdir()
            (job.folder / "temp/m2m/path").symlink_to(warm_m2m().parent)
            return True, {}
        files = {name: job.folder / name for name in ("GITHUB_OUTPUT", "GITHUB_PATH")}
        for file in files.values():
            file.write_text("")
        env = job.env | files | {key: expand(value, job.context) for key, value in step.get("env", {}).items()}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, cwd=job.workspace, env=env, capture_output=True, text=True, input="")
        job.log += done.stdout + done.stderr
        job.env["PATH"] = ":".join([*files["GITHUB_PATH"].read_text().split(), job.env["PATH"]])
        return not done.returncode, dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())

    def _use(self, job, step):
        options = {key: expand(value, job.context) for key, value in step["with"].items()}
        name = step["uses"].partition("@")[0].removeprefix("actions/").replace("-", "_").replace("/", "_")
        outputs = getattr(self, f"_{name}")(job, options)
        return outputs is not False, outputs or {}

    def _checkout(self, job, options):
        assert options["persist-credentials"] == "False"
        place = (
            ["-B", options["ref"], f"origin/{options['ref']}"] if self.github.tip(options["ref"]) else [options["ref"]]
        )
        for args in (
            ["init"],
            ["remote", "add", "origin", self.github.bare],
            ["fetch", "origin"],
            ["checkout", *place],
        ):
            subprocess.run(["git", *args], cwd=job.workspace, check=True, capture_output=True)
        if self.owner:
            subprocess.run(["chown", "-R", str(self.owner), job.workspace], check=True)

    def _setup_python(self, job, options):
        if self.python and options.get("update-environment") != "False":
            job.env["PATH"] = f"{Path(self.python).parent}:{job.env['PATH']}"
        return {"python-path": str(self.python)} if self.python else False

    def _cache_restore(self, job, options):
        """It finds the newest key, and restores no files."""
        keys = [key for key in self.caches if key.startswith(options["restore-keys"])]
        return {"cache-matched-key": keys[-1] if keys else ""}

    def _cache_save(self, job, options):
        self.caches.append(options["key"])

    def _create_github_app_token(self, job, options):
        self.github.permissions = {key.removeprefix("permission-") for key in options if key.startswith("permission-")}
        return {"token": self.github.token}

    def _upload_artifact(self, job, options):
        assert options["name"] not in self.artifacts or options.get("overwrite") == "True"
        assert not re.search(r'[":<>|*?\\/]', options["name"])
        if Path(options["path"]).exists():
            stored = self.artifacts[options["name"]] = self.folder / "artifacts" / str(len(self.artifacts))
            shutil.copytree(options["path"], stored, ignore=shutil.ignore_patterns(".*"))
            return {"artifact-id": stored.name}
        return None

    def _download_artifact(self, job, options):
        for name, stored in self.artifacts.items():
            if stored.name == options.get("artifact-ids") or fnmatch.fnmatch(name, options.get("pattern", "")):
                shutil.copytree(stored, options["path"], dirs_exist_ok=True)
