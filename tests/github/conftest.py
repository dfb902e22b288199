from tests.support.github import github, pauses  # noqa: F401
