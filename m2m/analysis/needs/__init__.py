"""What the upstream needs from an object, a function or a class that the downstream gives it."""
