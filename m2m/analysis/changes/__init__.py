"""What changed between two versions of an upstream symbol, and in which commit."""
