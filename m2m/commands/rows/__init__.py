"""What `m2m deps` and `m2m downstreams` share: a table with one result for each project, and its views."""
