"""What a project's tests need installed, read from the places where projects say it."""
