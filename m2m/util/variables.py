"""The environment variables for a program that runs code of others."""

import os

_TOKENS = (
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
)
# Writing to these files changes the later steps of a workflow, which may hold a token.
_WORKFLOW_FILES = ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE")
_SHORTEST_TOKEN = 8


def inherited_variables() -> dict[str, str]:
    """m2m's own variables, less the tokens and any other variable that holds one."""
    secrets = [os.environ[name] for name in _TOKENS if len(os.environ.get(name, "")) >= _SHORTEST_TOKEN]
    return {
        name: value
        for name, value in os.environ.items()
        if name not in _TOKENS + _WORKFLOW_FILES and not any(secret in value for secret in secrets)
    }
