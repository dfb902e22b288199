"""Checking requests and answers against `@octokit/openapi`, which .ci/setup/github-openapi.sh installs."""

import functools
import re
from pathlib import Path

import msgspec

FILE = Path(__file__).parents[3] / ".tools" / "github-openapi.json"
_checked = set()


def check(exchange):
    """Raises unless the description has this operation, its parameters, its request and its answer."""
    if exchange.path == "/graphql":
        return
    template = "/repos/{owner}/{repo}" + re.sub(r"^/repos/[^/]+/[^/]+|^/repositories/1", "", exchange.path)
    template = re.sub(r"/(pull|issue)s/\d+", r"/\1s/{\1_number}", template)
    template = "/user" if exchange.path == "/user" else re.sub(r"/comments/\d+", "/comments/{comment_id}", template)
    operation = _description()["paths"][template][exchange.method.lower()]
    parameters = {parameter["name"]: parameter for parameter in map(_resolve, operation.get("parameters", ()))}
    for name, value in exchange.query.items():
        assert name in parameters, f"{template} has no parameter {name}"
        _validate(int(value) if value.isdigit() else value, parameters[name]["schema"])
    if exchange.body is not None:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        _validate(exchange.body, schema)
        known = {name for option in schema.get("oneOf", [schema]) for name in option.get("properties", {})}
        assert set(exchange.body) <= known, f"{template} takes no {set(exchange.body) - known}"
    # Any operation can redirect, or answer 401, 403 or 404, without listing it. An injected fault is not GitHub's word.
    if exchange.status not in (301, 307, 401, 403, 404) and not exchange.injected:
        answer = _resolve(operation["responses"][str(exchange.status)])
        if (shape := (template, exchange.method, exchange.status, _shape(exchange.answer))) not in _checked:
            _validate(exchange.answer, answer["content"]["application/json"]["schema"])
            _checked.add(shape)


def _shape(value):
    """A value's keys and types. Validation is slow, so each shape of answer is checked once."""
    if isinstance(value, dict):
        return tuple((key, _shape(item)) for key, item in value.items())
    return frozenset(map(_shape, value)) if isinstance(value, list) else type(value)


def _validate(value, schema):
    from openapi_schema_validator import OAS30Validator

    validator = OAS30Validator({**schema, "components": _description()["components"]})
    # The errors' own text would print the whole description.
    problems = [f"{error.json_path}: {error.message}" for error in validator.iter_errors(value)]
    if problems:
        raise AssertionError("\n".join(problems))


def _resolve(node):
    if "$ref" not in node:
        return node
    return functools.reduce(dict.__getitem__, node["$ref"].split("/")[1:], _description())


@functools.cache
def _description():
    return msgspec.json.decode(FILE.read_bytes())
