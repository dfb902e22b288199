"""Small tools that know nothing of m2m's job: errors, files, documents, the cache, locks, progress and URLs."""
