"""Pushing a branch and keeping its pull request up to date, without ever losing what people added to either."""
