"""`m2m init`: reading a downstream to propose its settings, and writing them with the workflow."""
