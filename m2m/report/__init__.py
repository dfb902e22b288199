"""The report of a run, and its formats: terminal, Markdown, HTML, JSON and SARIF."""
