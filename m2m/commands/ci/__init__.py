"""Output for GitHub Actions: annotations, the job summary and step outputs."""
