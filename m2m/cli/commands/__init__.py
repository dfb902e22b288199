"""A module for each command. Each has `register(app)`, and imports its stage only when it runs."""
