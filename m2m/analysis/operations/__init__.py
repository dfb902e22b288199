"""What a value of a given type allows, and where a type that changed comes from."""
