"""General tools that know nothing of m2m's job, such as errors, files, TOML, the cache, locks and URLs."""
