"""One report value for each run, and its views: terminal, Markdown, HTML, JSON and SARIF."""
