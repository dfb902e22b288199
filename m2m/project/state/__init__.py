"""The files in the state folder. Each has a format version and is readable in a diff."""
