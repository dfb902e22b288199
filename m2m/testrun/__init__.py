"""Running the tests on each lane, and giving each a verdict."""
