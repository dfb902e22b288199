"""`m2m downstreams`: in an upstream's repository, which lines of its dependents a range breaks."""
