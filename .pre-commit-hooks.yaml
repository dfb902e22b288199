- id: m2m-check
  name: m2m check
  description: Check the project against the upstream's main and release lanes, as they are pinned.
  entry: m2m check
  language: python
  # An edit to one file, or to a pin, can break a use in any other.
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
