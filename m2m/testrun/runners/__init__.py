"""Starting a test runner, and reading its results."""
