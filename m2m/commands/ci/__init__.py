"""Speaking to GitHub Actions: annotations, the job summary and step outputs."""
