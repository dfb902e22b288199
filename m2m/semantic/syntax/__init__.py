"""Reading one file's text into a summary of its definitions and uses."""
